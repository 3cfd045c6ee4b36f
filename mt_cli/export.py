"""Exporting a model: check its CTranslate2 form, choose int8 or float32, and write its model card."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec
import torch

from mt_cli.bundle import CALIBRATION, EXPORT_FILES, EXPORT_FOLDER, MODEL_FILES, Bundle, ExportRecord, has_manifest
from mt_cli.bundle.weights import as_arrays, load_model
from mt_cli.config import DecodingConfig
from mt_cli.config.loading import SHIPPED_CONFIGS, as_yaml
from mt_cli.corpus.pair import Pair
from mt_cli.corpus.records import AUDIT_FILE, load_audit
from mt_cli.engines import Engine, ScoringEngine, output_limit
from mt_cli.engines.ct2 import open_ct2
from mt_cli.engines.ct2_model import write_ct2
from mt_cli.engines.torch import TorchEngine
from mt_cli.errors import UserError
from mt_cli.io import files
from mt_cli.io.console import note, warn
from mt_cli.model.masks import pad_batch
from mt_cli.model.transformer import Transformer

# Scoring needs the text pipeline, which opens models through this module, so callers pass it in.
Scores = Callable[[Bundle, Engine, Sequence[Pair]], Mapping[str, tuple[float, str]]]

# For each token. int8 changes the dev BLEU at random by more than it costs, so BLEU cannot judge it.
MAX_INT8_LOSS_RISE = 0.015
MIN_WIDTH_WITHOUT_DEV = 256  # a narrower model is fast enough as it is
COMPARED_SENTENCES, SAMPLE_SENTENCES, SCORED_PAIRS = 32, 16, 250
SAMPLE = SHIPPED_CONFIGS.parent / "data/toy/dev.tsv"
SCORE_TOLERANCE = 1e-3
MIN_AGREEMENT = 0.9  # rounding may break a near tie the other way; a wrong export almost never agrees
SENTENCES_WITHOUT_DEV = ("The dog runs fast", "Where is the station?", "She did not buy 3 books last year.")

CARD = "README.md"
_USAGE = '    mt translate --model THIS_FOLDER "The dog runs fast"\n'
_NO_PAIRS = "It holds no sentence pairs. But"
_PAIRS = "**It holds every pair of a translation memory, as plain text.** The scores are without it. Also,"
_PRIVACY = (
    "## What this folder reveals\n\n"
    f"{_NO_PAIRS} `words.bin` has a checksum of every source word in the training data, with its "
    "capitals, so anyone with this folder can check whether a word or a name occurred there, even once. The tokenizer "
    "and `profile.json` list common words, and the weights can repeat parts of training sentences.\n"
)


class ExportError(UserError):
    """CTranslate2 cannot run this model faithfully."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"The CTranslate2 export was discarded, as {cause}. The model is intact, and runs on torch.")


def export_or_warn(bundle: Bundle, model: Transformer, dev: Sequence[Pair] = ()) -> None:
    """For callers whose real product is the model, which works on the torch engine without an export."""
    try:
        export_ct2(bundle, model, dev)
    except ExportError as error:
        warn(str(error))


def export_ct2(bundle: Bundle, model: Transformer, dev: Sequence[Pair] = ()) -> None:
    """Put an export into the bundle's folder, once it is known to match torch. It is int8 if that costs little."""
    vocabulary, weights = bundle.vocabulary, as_arrays(model)
    with files.scratch_folder(bundle.folder) as scratch:

        def convert(compute_type: str) -> ScoringEngine:
            try:
                write_ct2(weights, model.config, vocabulary, scratch / compute_type, compute_type)
                return open_ct2(scratch / compute_type, vocabulary, compute_type)
            except (RuntimeError, ValueError) as error:
                raise ExportError(f"CTranslate2 refused it: {error}") from error

        exact = convert("float32")
        sources = [pair.source for pair in dev[:: 1 + len(dev) // COMPARED_SENTENCES]] or SENTENCES_WITHOUT_DEV
        _require_same_output(bundle, TorchEngine(model, vocabulary.target), exact, sources)
        chosen, scores = "float32", ""
        if bundle.config.decoding.int8 and (dev or model.config.width >= MIN_WIDTH_WITHOUT_DEV):
            before, after = (
                _dev_loss(bundle, engine, dev) if dev else _sample_loss(bundle, model, engine)
                for engine in (exact, convert("int8"))
            )
            chosen = "int8" if after - before <= MAX_INT8_LOSS_RISE else "float32"
            scores = f" (loss on a sample: int8 {after:.3f}, float32 {before:.3f})"

        folder = bundle.folder / EXPORT_FOLDER
        files.remove_files(folder, EXPORT_FILES)
        folder.mkdir(exist_ok=True)
        for path in (scratch / chosen).iterdir():
            path.replace(folder / path.name)
    ExportRecord.write(bundle.folder, chosen)
    note(f"Exported to {chosen}{scores}.")


def export_standalone(
    bundle: Bundle,
    output: Path,
    overwrite: bool,
    scores: Scores,
    save_memory: Callable[[Path], None] | None = None,
) -> None:
    """Copy the model into a folder of its own, with an export and a model card. The original is only read."""
    output = output.resolve()
    if bundle.folder.resolve().is_relative_to(output):
        raise UserError(f"{output} holds the model itself. Give another folder with --output.")
    _check_output(output, overwrite)
    output.mkdir(parents=True, exist_ok=True)
    files.remove_partial_writes(output)
    with files.scratch_folder(output) as scratch:
        copy = _without_paths(bundle, scratch / "export")
        copy.save(bundle.weights.read_bytes())
        export_ct2(copy, load_model(copy), bundle.held_out("dev"))
        # An export of an export has no data to score on, so it keeps the card.
        card = (_read_card(bundle.folder) or _card(bundle, copy, scores)).replace(_PAIRS, _NO_PAIRS)
        card = card if _PRIVACY.partition("\n")[0] in card else f"{card}\n{_PRIVACY}"
        files.write_bytes(copy.folder / CARD, (card.replace(_NO_PAIRS, _PAIRS) if save_memory else card).encode())
        if save_memory:
            save_memory(copy.folder)
        if (bundle.folder / CALIBRATION).is_file():
            files.write_bytes(copy.folder / CALIBRATION, (bundle.folder / CALIBRATION).read_bytes())
        files.replace_files(output, (*MODEL_FILES, CARD), copy.folder)


def _encoded(bundle: Bundle, texts: Sequence[str]) -> list[list[int]]:
    tokenizer, room = bundle.vocabulary.source, min(bundle.config.model.max_length, 32) - 1
    return [[*tokenizer.encode(text)[:room], tokenizer.end] for text in texts]


def _dev_loss(bundle: Bundle, engine: ScoringEngine, dev: Sequence[Pair]) -> float:
    """For each token, of pairs from all through the dev set."""
    pairs, room = dev[:: -(-len(dev) // SCORED_PAIRS)], bundle.config.model.max_length - 1
    source, target = bundle.vocabulary.source, bundle.vocabulary.target
    sources = [[*source.encode(pair.source)[:room], source.end] for pair in pairs]
    targets = [target.encode(pair.target)[:room] for pair in pairs]
    return -sum(engine.score(sources, targets)) / sum(len(ids) + 1 for ids in targets)


@torch.inference_mode()
def _sample_loss(bundle: Bundle, model: Transformer, engine: Engine) -> float:
    """The float32 model's loss on an engine's translations. It needs no references."""
    column, target = int(bundle.config.data.from_chinese), bundle.vocabulary.target
    texts = sorted((line.split("\t")[column] for line in SAMPLE.read_text("utf-8").splitlines()), key=len)
    sources = _encoded(bundle, texts[-SAMPLE_SENTENCES:])
    outputs = [best.ids for (best,) in engine.search(sources, DecodingConfig(beam=1), nbest=1)]
    decoded = model(pad_batch(sources), pad_batch([[target.start, *ids] for ids in outputs]))
    losses = []
    for row, source, ids in zip(decoded, sources, outputs, strict=True):
        labels = torch.tensor([*ids, target.end][: output_limit(len(source))])  # one that was cut off has no end
        losses.append(torch.nn.functional.cross_entropy(model.logits(row[: len(labels)]), labels))
    return float(torch.stack(losses).mean())


def _require_same_output(bundle: Bundle, original: Engine, exported: Engine, texts: Sequence[str]) -> None:
    sources = _encoded(bundle, texts)
    expected, found = (engine.search(sources, DecodingConfig(beam=1), nbest=1) for engine in (original, exported))
    agreeing = sum(
        ours.ids == theirs.ids and abs(ours.score - theirs.score) <= SCORE_TOLERANCE
        for (ours,), (theirs,) in zip(expected, found, strict=True)
    )
    if agreeing < MIN_AGREEMENT * len(sources):
        raise ExportError(f"it differs from the model on {len(sources) - agreeing} of {len(sources)} sentences")


def _check_output(output: Path, overwrite: bool) -> None:
    current = files.current_folder(output)
    if _read_card(current) or (has_manifest(current) and (current / CARD).is_file()):
        if not overwrite:
            raise UserError(f"{output} holds an exported model. Give a new folder, or add --overwrite.")
        for name in (*MODEL_FILES, CARD):
            files.refuse_read_only(output / name)
    elif not files.is_unused(output):
        raise UserError(f"{output} holds other files. Give a new folder with --output.")


def _read_card(folder: Path) -> str | None:
    """None if there is no README, or it is not one that mt wrote."""
    card = (folder / CARD).read_text("utf-8", "replace") if (folder / CARD).is_file() else ""
    return card if _USAGE in card else None


def _without_paths(bundle: Bundle, folder: Path) -> Bundle:
    """Keep only the files' names, since a path or a URL may hold a user's name or a password."""
    data = bundle.config.data
    names = {
        split: tuple(map(files.bare_name, getattr(data, split))) for split in ("train", "dev", "test", "memory", "mono")
    }
    train, start = bundle.config.train, bundle.config.train.start_from
    if start and (Path(start).exists() or not re.fullmatch(r"\w[\w-]*/[\w.-]+", start)):  # not a Hugging Face name
        train = msgspec.structs.replace(train, start_from=Path(start).absolute().name)
    config = msgspec.structs.replace(bundle.config, data=msgspec.structs.replace(data, **names), train=train)
    return Bundle(folder, config, bundle.vocabulary)


def _card(original: Bundle, copy: Bundle, scores_of: Scores) -> str:
    config, record = copy.config, ExportRecord.current(copy.folder)
    assert record
    languages = "Chinese to English" if config.data.from_chinese else "English to Chinese"
    settings = as_yaml(config)
    data, scores = "The run's data were not available.", "Not measured: the run's test set was not available."
    if audit := original.run_data(AUDIT_FILE):
        data = load_audit(audit.parent).summary()
    if pairs := original.held_out("test"):
        found = scores_of(copy, open_ct2(copy.folder / EXPORT_FOLDER, copy.vocabulary, record.compute_type), pairs)
        rows = (f"- {label} {value:.2f} `{signature}`" for label, (value, signature) in found.items())
        scores = f"On {len(pairs):,} test pairs, at beam {config.decoding.beam}:\n\n" + "\n".join(rows)
    origin = "trained with mt"
    if start := config.train.start_from:
        origin = f"made with mt from {start}, whose licence applies to it too"
    made = ""
    if provenance := original.provenance():
        versions = ", ".join(f"{name} {version}" for name, version in provenance.versions.items())
        lines = [provenance.command, "", *(f"{content}  {name}" for name, content in provenance.sha256)]
        made = f"## Provenance\n\n{versions}; seed {provenance.seed}. The command, and the data's SHA-256:\n\n"
        made += _indented("\n".join(lines)) + "\n"
    return (
        f"# {languages} translation model\n\n"
        f"A Transformer {origin}. `ct2/` holds it for CTranslate2, in {record.compute_type}.\n\n"
        f"{_USAGE}\n## Data\n\n{data}\n\n{_PRIVACY}\n## Scores\n\n{scores}\n\n"
        f"{made}## Settings\n\n{_indented(settings)}"
    )


def _indented(text: str) -> str:
    """A code block that no name can close."""
    return "".join(f"    {line}\n" for line in text.splitlines())
