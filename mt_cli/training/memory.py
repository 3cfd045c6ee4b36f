"""What training does for a translation memory and for review: near matches to learn from, and calibration."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from mt_cli.bundle import Bundle, ExportRecord
from mt_cli.corpus.pair import Pair
from mt_cli.evaluation.metrics import SentenceStats
from mt_cli.text.vocabulary import Vocabulary, read_blocks
from mt_cli.training.batches import PairIds
from mt_cli.translate.loading import open_engine, open_memory
from mt_cli.translate.translator import Translator

if TYPE_CHECKING:
    from mt_cli.translate.memory import Memory

FEWEST_CALIBRATED, MOST_CALIBRATED = 30, 500  # dev pairs


@contextmanager
def corpus_as_memory(corpus: Path, from_chinese: bool) -> Iterator[Memory]:
    """The training pairs alone, so no dev or test pair is ever a match. A pair's origin is its row."""
    from mt_cli.translate.memory import Memory
    from mt_cli.translate.memory.index import Index, Unit, write_index

    rows = map(str, count())
    units = (Unit(*pair, next(rows)) for block in read_blocks(corpus) for pair in zip(*block, strict=True))
    with tempfile.TemporaryDirectory(dir=corpus.parent, ignore_cleanup_errors=True) as folder:
        write_index(units, Path(folder), from_chinese, learn_lexicon=False)
        yield Memory([Index(Path(folder))], from_chinese)


def append_matches(
    pairs: dict[int, PairIds],
    sources: Sequence[str],
    first_row: int,
    memory: Memory,
    vocabulary: Vocabulary,
    max_length: int,
) -> None:
    """After each source that has a near match, put that match's translation, so that the model learns to edit it."""
    for index, (source, _) in pairs.items():
        if match := memory.nearest(sources[index], own_origin=str(first_row + index)):
            ids = [*vocabulary.speller.encode(match.text), vocabulary.source.end]
            if len(source) + len(ids) <= max_length:
                source += ids


def calibrate(bundle: Bundle, dev: Sequence[Pair]) -> None:
    """Fit the model's confidence to the chrF that it gets on its dev set, as users will run it."""
    if len(dev) < FEWEST_CALIBRATED or not ExportRecord.current(bundle.folder):
        return
    memory = open_memory(bundle, True)
    memory = memory and memory.without([*dev, *bundle.held_out("test")])
    translator, pairs = (
        Translator(bundle, open_engine(bundle, "ct2"), memory=memory),
        dev[:: -(-len(dev) // MOST_CALIBRATED)],
    )
    found = translator.candidates([pair.source for pair in pairs], translator.decoding(None), 1)
    single = [(best, pair) for [best], pair in zip(found, pairs, strict=True) if len(best.evidence) == 1]
    if single := [(best, pair) for best, pair in single if best.evidence[0].fixed is None]:
        texts, references = [best.text for best, _ in single], [pair.target for _, pair in single]
        chrf = SentenceStats("chrf", texts, references, translator.from_chinese).sentence_scores()
        translator.estimator.fitted([best.evidence[0] for best, _ in single], [one / 100 for one in chrf]).save(bundle)
