"""Finds and opens the model that the user means, and chooses its engine.

A Marian model is converted once, into an ordinary bundle in the user's cache, so opening it again needs neither
torch nor the network.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from mt_cli.bundle import EXPORT_FOLDER, MANIFEST, MODEL_SUBDIR, RUNS, Bundle, ExportRecord, has_manifest, is_unfinished
from mt_cli.engines import Sampling, ScoringEngine
from mt_cli.errors import UserError
from mt_cli.io.console import note, shell_quoted, warn
from mt_cli.io.files import cache_folder, cached_folder, current_folder, digest
from mt_cli.text.vocabulary import PIECES

if TYPE_CHECKING:
    from mt_cli.translate.memory import Memory

EngineName = Literal["auto", "torch", "ct2"]
ModelName = str | os.PathLike[str] | None
MemorySource = bool | str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None

CONVERSION_VERSION = 2  # raise it when a Marian model would be converted differently


def named_model(model: ModelName) -> str:
    """The model that the user named, with an option or `MT_MODEL`. Empty if they named none."""
    return os.fspath(model or os.environ.get("MT_MODEL", ""))


def open_model(model: ModelName = None) -> Bundle:
    """A run, an export, a Marian folder or a name on Hugging Face. By default, the newest finished run."""
    name = named_model(model)
    path = Path(name).expanduser() if name else _newest_run()
    if (path / "config.json").is_file() and not any((path / at / MANIFEST).is_file() for at in ("", MODEL_SUBDIR)):
        return _open_marian(name, path.resolve())
    if is_hub_name(name):
        return _open_marian(name, None)
    bundle = Bundle.load(path)
    if is_unfinished(bundle.folder):
        warn(f"{bundle.folder.parent} is unfinished, so it may write nonsense. Its `mt train` command resumes it.")
    return bundle


def is_hub_name(name: str) -> bool:
    """OWNER/MODEL, unless it may be a mistyped path, which must not be sent over the network."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*/\w[\w.-]*", name, re.ASCII) or Path(owner := name.split("/")[0]).exists():
        return False
    import difflib

    folders = [RUNS.name, "models", *(path.name for path in Path().iterdir() if path.is_dir())]
    return not difflib.get_close_matches(owner, folders, cutoff=0.75)


def open_engine(bundle: Bundle, name: EngineName, sampling: Sampling | None = None) -> ScoringEngine:
    """Only the chosen engine's library is imported."""
    if name not in get_args(EngineName):
        raise UserError(f"No engine {name!r}. Choose from: {', '.join(get_args(EngineName))}.")
    if sampling and (name == "ct2" or not 1e-3 <= sampling.temperature <= 100 or sampling.top_k < 0):
        raise UserError("Sampling needs the torch engine, a temperature from 0.001 to 100, and a top-k of 0 or more.")
    if name != "torch" and not sampling:  # CTranslate2's threads share no seed, so its samples are not repeatable
        if export := ExportRecord.current(bundle.folder):
            from mt_cli.engines.ct2 import open_ct2

            return open_ct2(bundle.folder / EXPORT_FOLDER, bundle.vocabulary, export.compute_type, gpu=True)
        state = "out of date or damaged" if (bundle.folder / EXPORT_FOLDER).exists() else "missing"
        problem = f"The CTranslate2 export of {bundle.folder} is {state}"
        advice = f"`mt export --model {shell_quoted(bundle.folder)}` makes it, or says why it cannot"
        if name == "ct2":
            raise UserError(f"{problem}. {advice}; or use --engine torch.")

    from mt_cli.bundle.weights import load_model
    from mt_cli.engines.torch import SamplingEngine, TorchEngine
    from mt_cli.hardware import choose_device

    engine = TorchEngine(load_model(bundle).to(choose_device("auto")), bundle.vocabulary.target)
    if sampling:
        seed = int.from_bytes(os.urandom(4)) if sampling.seed is None else sampling.seed
        return SamplingEngine(engine.model, engine.target, sampling._replace(seed=seed))
    if name == "auto":
        note(f"{problem}, so torch is used, which is slower. {advice}.")
    return engine


def open_exact_engine(bundle: Bundle) -> ScoringEngine:
    """In float32, for probabilities. If the export is int8, converting the weights again is quicker than torch."""
    export = ExportRecord.current(bundle.folder)
    if not export or export.compute_type == "float32":
        return open_engine(bundle, "auto")
    import safetensors.numpy

    from mt_cli.engines.ct2 import open_ct2
    from mt_cli.engines.ct2_model import write_ct2

    weights = safetensors.numpy.load(bundle.weights.read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        write_ct2(weights, bundle.config.model, bundle.vocabulary, Path(folder), "float32")
        return open_ct2(Path(folder), bundle.vocabulary, "float32", gpu=True)


def open_memory(bundle: Bundle, memory: MemorySource, encoding: str | None = None) -> Memory | None:
    """The model's own memory, and then the given files. None if there is neither, or `memory` is False."""
    given = [memory] if isinstance(memory, str | os.PathLike) else [] if isinstance(memory, bool) else memory or []
    if memory is False or not (given or bundle.memory_files()):
        return None
    from mt_cli.translate.memory import Memory

    return Memory.of(bundle, [os.fspath(path) for path in given], encoding)


def _newest_run() -> Path:
    """The newest finished run. An unfinished one is used only if there is no other."""
    ranks = {}
    for run in RUNS.glob("*"):
        folder = current_folder(run) / MODEL_SUBDIR
        if (folder / PIECES).is_file() or has_manifest(folder):  # other tools write to runs/ too
            saved = [path.stat().st_mtime for path in folder.glob("model.*")]
            ranks[run] = not is_unfinished(folder), max(saved, default=0)
    if not ranks:
        raise UserError("No trained model under runs/. Run `mt train --config base.yaml` first, or give --model.")
    newest = max(ranks, key=ranks.__getitem__)
    if len(ranks) > 1:
        finished = sum(is_finished for is_finished, _ in ranks.values())
        which = "finished one " if 0 < finished < len(ranks) else ""
        note(f"Using {newest}, the newest {which}of {len(ranks)} runs.")
    return newest


def _open_marian(name: str, folder: Path | None) -> Bundle:
    """With no `folder`, `name` is downloaded. A folder is converted again whenever its files change."""
    version = None
    if folder:
        suffixes = (".json", ".spm", ".safetensors", ".bin")
        files = [path for path in folder.iterdir() if path.suffix in suffixes and path.exists()]
        version = sorted((os.fsencode(file.name), file.stat().st_size, file.stat().st_mtime_ns) for file in files)
    home = cache_folder("models") / digest(os.fsencode(folder or name))
    current, label = home / digest(version, CONVERSION_VERSION), (folder or Path(name)).name
    if not current.is_dir():
        from mt_cli.marian import convert

        cached_folder(current, lambda to: convert(name, folder, to / label))
        for older in home.iterdir():
            if older.is_dir() and older != current:
                shutil.rmtree(older, ignore_errors=True)
    return Bundle.load(current / label)
