"""A trained model's CTranslate2 export, judged on its dev set."""

from collections.abc import Sequence

from mt_cli.bundle import Bundle
from mt_cli.convert.checked_export import write_checked_export
from mt_cli.convert.weights import load_model
from mt_cli.corpus.pair import Pair
from mt_cli.engines.engine import Engine
from mt_cli.evaluation.evaluate import score_translator
from mt_cli.translate.translator import Translator


def export_checked(bundle: Bundle, dev: Sequence[Pair]) -> str:
    """Put a checked export into the bundle's folder, and say what it is."""

    def dev_bleu(engine: Engine) -> float:
        return score_translator(Translator(bundle, engine), dev, beam=1)[0]["bleu"].value

    return write_checked_export(bundle, load_model(bundle), [pair.source for pair in dev], dev_bleu if dev else None)
