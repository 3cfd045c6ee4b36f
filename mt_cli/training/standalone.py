"""`mt export`: a model in a folder of its own, with a card that says what it is."""

import shutil
import tempfile
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import msgspec
import yaml

from mt_cli.bundle import MANIFEST, Bundle
from mt_cli.convert.opening import is_hub_name
from mt_cli.corpus.audit import AUDIT_FILE, load_audit
from mt_cli.engines.export_record import current_record
from mt_cli.errors import UserError
from mt_cli.evaluation.evaluate import score_translator
from mt_cli.evaluation.metrics import LABELS
from mt_cli.files import PARTIAL_SUFFIX, write_bytes
from mt_cli.training.export import export_checked
from mt_cli.translate.translator import Translator

CARD = "README.md"


def refresh_export(bundle: Bundle) -> str:
    return export_checked(bundle, bundle.held_out("dev"))


def export_standalone(bundle: Bundle, output: Path, overwrite: bool) -> str:
    """The model that it is made from is only read."""
    output = output.resolve()
    if bundle.folder.resolve().is_relative_to(output):
        raise UserError(f"{output} holds the model itself. Give another folder with --output.")
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        if not ((output / MANIFEST).is_file() and (output / CARD).is_file()):
            raise UserError(f"{output} holds other files. Give a new folder with --output.")
        if not overwrite:
            raise UserError(f"{output} holds an exported model. Give a new folder, or add --overwrite.")

    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", output.parent) as scratch:
        copy = _without_paths(bundle, Path(scratch, "export"))
        copy.save(bundle.weights.read_bytes())
        outcome = export_checked(copy, bundle.held_out("dev"))
        old_card = bundle.folder / CARD  # an export of an export has no data to score on
        write_bytes(copy.folder / CARD, old_card.read_bytes() if old_card.is_file() else _card(bundle, copy).encode())
        output.mkdir(exist_ok=True)
        for path in copy.folder.iterdir():  # one by one, so that the user's own files there stay
            shutil.rmtree(output / path.name, ignore_errors=True)
            path.replace(output / path.name)
    return outcome


def _without_paths(bundle: Bundle, folder: Path) -> Bundle:
    """Only the files' names are handed on: a path or an address may hold a user's name or a password."""

    def name(location: str) -> str:
        return PurePosixPath(urlsplit(location).path).name if "://" in location else Path(location).name

    data = bundle.config.data
    names = {split: tuple(map(name, getattr(data, split))) for split in ("train", "dev", "test")}
    train = bundle.config.train
    if train.start_from and not is_hub_name(train.start_from):
        train = msgspec.structs.replace(train, start_from=Path(train.start_from).absolute().name)
    config = msgspec.structs.replace(bundle.config, data=msgspec.structs.replace(data, **names), train=train)
    return Bundle(folder, config, bundle.vocabulary)


def _card(original: Bundle, copy: Bundle) -> str:
    config, record = copy.config, current_record(copy.folder)
    assert record
    languages = "English to Chinese" if config.data.direction == "en-zh" else "Chinese to English"
    settings = yaml.safe_dump(msgspec.json.decode(msgspec.json.encode(config)), sort_keys=False, allow_unicode=True)
    data, scores = "The run's data were not at hand.", "Not measured: the run's test set was not at hand."
    if audit := original.run_data(AUDIT_FILE):
        data = load_audit(audit.parent).summary()
    if pairs := original.held_out("test"):
        found, _ = score_translator(Translator.load(copy.folder, "ct2"), pairs, None, ("bleu", "chrf"))
        rows = (f"- {LABELS[name]} {value:.2f} `{signature}`" for name, (value, signature) in found.items())
        scores = f"On {len(pairs):,} test pairs, at beam {config.decoding.beam}:\n\n" + "\n".join(rows)
    origin = "trained with mt"
    if start := config.train.start_from:
        origin = f"made with mt from {start}, whose licence applies to it too"
    indented = "".join(f"    {line}\n" for line in settings.splitlines())  # a code block that no name can close
    return (
        f"# {languages} translation model\n\n"
        f"A Transformer {origin}. `ct2/` holds it for CTranslate2, in {record.compute_type}.\n\n"
        f'    mt translate --model THIS_FOLDER "The dog runs fast"\n\n'
        f"## Data\n\n{data}\n\n## Scores\n\n{scores}\n\n## Settings\n\n{indented}"
    )
