"""A run's folder: its lock, the record of how it was started, its checkpoint and its metrics."""

import io
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import torch
from filelock import FileLock, Timeout
from torch import Tensor

from mt_cli import bundle
from mt_cli.bundle import (
    DATA_SUBDIR,
    MANIFEST,
    MEMORY_FILES,
    MODEL_FILES,
    MODEL_SUBDIR,
    RUN_RECORD,
    Bundle,
    Provenance,
    damaged,
)
from mt_cli.bundle.weights import load_model
from mt_cli.config import Config
from mt_cli.config.loading import BUDGET_KEYS, PATH_KEYS, Settings, as_yaml, build_config, flatten, spelled
from mt_cli.corpus.records import AUDIT_FILE, DROPPED_FILE, TRAINING_KEYS_FILE, read_held_out
from mt_cli.errors import UserError
from mt_cli.io import files
from mt_cli.io.console import shell_quoted
from mt_cli.training.data import SAMPLE_FILE

if TYPE_CHECKING:
    from torch.utils.tensorboard import SummaryWriter


CONFIG, CHECKPOINT, METRICS, LOCK = "config.yaml", "checkpoint.pt", "metrics.jsonl", ".lock"
REPORT, TENSORBOARD = "report.html", "tensorboard"
REPLACEMENT = ".replacement"  # where --overwrite trains, so that the old model stays in use until then
RUN_VERSION = 3

BACK_TRANSLATED = "back-translated.tsv"
DATA_FILES = (
    SAMPLE_FILE,
    BACK_TRANSLATED,
    "dev.jsonl",
    "test.jsonl",
    TRAINING_KEYS_FILE,
    DROPPED_FILE,
    AUDIT_FILE,
    MEMORY_FILES,
)
# All that mt writes in a run's folder, in the order of removal: a checkpoint must never meet another run's record.
RUN_FILES = (
    *(CHECKPOINT, METRICS, REPORT, CONFIG, f"{TENSORBOARD}/events.out.tfevents.*"),
    *(f"{MODEL_SUBDIR}/{name}" for name in MODEL_FILES),
    *(f"{DATA_SUBDIR}/{name}" for name in DATA_FILES),
    RUN_RECORD,
)
_NEW_IN_FORMAT_2 = ("train.augment", "train.lexicon_tying", "decoding.rerank")
_NEW_IN_FORMAT_3 = ("train.grow_vocabulary", "train.rehearsal", "train.anchor")
_BATCH_KEYS = ("train.batch_tokens", "train.accumulate")


class Progress(msgspec.Struct):
    """With the optimiser's tensors, all that resuming needs. Batches and dropout follow from the step."""

    step: int = 0
    target_tokens: int = 0
    seconds: float = 0.0
    fraction: float = 0.0  # of the budget
    overtime: float = 0.0  # seconds added to the budget, to make up for getting ready
    validations: int = 0
    validation_seconds: float = 0.0
    best_step: int = 0
    best_bleu: float = -1.0
    best_loss: float = 1e9  # the best model's
    lowest_loss: float = 1e9
    validations_without_gain: int = 0
    keeps_last: bool = False  # the newest model counts as the best, as the dev set is too small to choose one
    metrics_bytes: int = 0
    start_bleu: float | None = None  # in fine-tuning, the starting model's on the new dev set
    old_dev_bleu: tuple[float, float] | None = None  # and on its own dev set, before and after


class RunRecord(msgspec.Struct):
    config: Config
    # The sized values and defaults, which apply to whatever the user leaves open.
    defaults: Settings = msgspec.field(name="unchosen")
    data_fingerprint: str
    finished: Progress | None = None
    version: int = RUN_VERSION
    start_checksum: int | None = None  # of the weights that a fine-tuned run starts from
    provenance: Provenance | None = None  # formats 1 and 2 have none
    overwrite_id: str | None = None  # if --overwrite began the run: a hash of that command's settings

    @classmethod
    def new(
        cls,
        settings: Settings,
        sized: Settings,
        data_fingerprint: str,
        start_checksum: int | None,
        provenance: Provenance,
        overwrite: bool,
    ) -> RunRecord:
        stored = settings | {key: list(map(files.printable, settings[key])) for key in PATH_KEYS if key in settings}
        if start := settings.get("train.start_from"):
            stored["train.start_from"] = files.printable(start)
        config = build_config(sized | stored)
        return cls(
            config,
            flatten(Config()) | sized,
            data_fingerprint,
            start_checksum=start_checksum,
            provenance=provenance,
            overwrite_id=command_id(settings, data_fingerprint) if overwrite else None,
        )

    def differences(self, settings: Settings, data_fingerprint: str, start_checksum: int | None) -> dict[str, str]:
        """What a new command asks for that this run does not have: by key, the difference in the user's terms."""
        saved, asked = flatten(self.with_smaller_batches(settings).config), self._asked(settings)
        ignored = (*PATH_KEYS, "name", "note", "train.start_from", "train.device", "train.compile", "train.tensorboard")
        newer = _NEW_IN_FORMAT_2 * (self.version < 2) + _NEW_IN_FORMAT_3 * (self.version < 3)  # these may be set now
        changed = {}
        if data_fingerprint != self.data_fingerprint:
            changed["data.train"] = "the data differ"
        if start_checksum != self.start_checksum:
            changed["train.start_from"] = "the starting model differs"
        for key in saved:
            if key not in ignored + newer and saved[key] != asked[key]:
                changed[key] = f"it has {_as_typed(key, saved)}, and this command has {_as_typed(key, asked)}"
        return changed

    def budget_ratio(self, settings: Settings) -> float:
        """How many times its own budget a new command asks for."""
        own, asked = flatten(self.config), self._asked(settings)
        return max((float(asked[key]) / own[key] for key in BUDGET_KEYS if own[key] and asked[key]), default=0.0)

    def lengthened(self, settings: Settings, sized: Settings) -> RunRecord:
        """Unfinished again, with the budget of `settings`, and with `sized` for what the user left open."""
        changes = {key: value for key, value in sized.items() if key not in settings}
        budget = {key: self._asked(settings)[key] for key in BUDGET_KEYS}
        config = build_config(flatten(self.config) | changes | budget)
        defaults = self.defaults | changes
        return msgspec.structs.replace(self, config=config, defaults=defaults, finished=None, overwrite_id=None)

    def with_smaller_batches(self, settings: Settings) -> RunRecord:
        """A run that ran out of memory may go on with smaller batches and more of them in a step."""
        train, asked = self.config.train, self._asked(settings)
        tokens, accumulate = (int(asked[key]) for key in _BATCH_KEYS)
        if self.finished or tokens >= train.batch_tokens or accumulate <= train.accumulate:
            return self
        changes = {key: asked[key] for key in _BATCH_KEYS}
        config = build_config(flatten(self.config) | changes)
        return msgspec.structs.replace(self, config=config, defaults=self.defaults | changes)

    def _asked(self, settings: Settings) -> Settings:
        budget = dict.fromkeys(BUDGET_KEYS) if any(map(settings.get, BUDGET_KEYS)) else {}  # either replaces both
        try:
            return flatten(build_config(self.defaults | budget | settings))
        except UserError:  # the new settings do not even fit this run's sizes
            return flatten(self.config) | settings


class Run:
    def __init__(self, home: Path, is_replacement: bool = False) -> None:
        """`home` is the folder that the user named. A replacement is written beside the run there until it finishes."""
        self.home, self.is_replacement = home, is_replacement
        self.folder = home / REPLACEMENT if is_replacement else home
        self.model_folder = self.folder / MODEL_SUBDIR
        self.data_folder = self.folder / DATA_SUBDIR
        self.metrics = self.folder / METRICS
        self.use_tensorboard = False
        self._tensorboard: SummaryWriter | None = None

    @property
    def has_model(self) -> bool:
        return (self.model_folder / MANIFEST).exists()

    def vocabulary_files(self) -> dict[str, bytes] | None:
        """A run resumes with its own vocabulary, since after an upgrade the same corpus may give another."""
        is_begun = (self.folder / CHECKPOINT).exists() or (
            self.has_model and not bundle.is_unfinished(self.model_folder)
        )
        return Bundle.load(self.folder).vocabulary.files() if is_begun else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The OS releases the lock when the process ends, so a killed run leaves none behind."""
        if not files.is_unused(self.home) and not _is_run(files.current_folder(self.home)):
            raise UserError(f"{self.home} holds other files, and is not a run of mt. Give a new folder with --out.")
        self.home.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.home / LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise UserError(f"Another mt train is writing {self.home}. Wait for it, or use another --out.") from None
        try:
            files.remove_partial_writes(self.home)
            files.finish_replacing(self.home, RUN_FILES)
            yield
        finally:
            lock.release()

    def read_record(self) -> RunRecord | None:
        path = self.folder / RUN_RECORD
        if self.has_model and not path.exists():
            raise damaged(path, "it is missing")
        try:
            record = msgspec.json.decode(path.read_bytes(), type=RunRecord) if path.exists() else None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise damaged(path, error) from None
        if record and record.version > RUN_VERSION:
            raise UserError(f"{self.folder} was made by a newer mt. Upgrade mt to go on with it.")
        return record

    def write_record(self, record: RunRecord) -> None:
        files.write_bytes(self.folder / RUN_RECORD, msgspec.json.format(msgspec.json.encode(record)) + b"\n")
        files.write_bytes(self.folder / CONFIG, as_yaml(record.config).encode())

    def begin(self, record: RunRecord) -> RunRecord:
        """Start afresh. The old record stays until the new one replaces it, as it marks the folder as a run."""
        files.remove_files(self.home / REPLACEMENT, RUN_FILES)
        files.remove_files(self.folder, [name for name in RUN_FILES if name != RUN_RECORD])
        self.write_record(record)
        return record

    def go_on(self, record: RunRecord, progress: Progress) -> Run:
        """Begin a replacement that resumes from this finished run's model, which is its best so far."""
        longer = Run(self.home, is_replacement=True)
        files.remove_files(longer.folder, RUN_FILES)
        old = Bundle.load(self.folder)
        Bundle(longer.model_folder, record.config, old.vocabulary).save(old.weights.read_bytes())
        for path in filter(Path.is_file, (self.metrics, *map(self.data_folder.joinpath, DATA_FILES))):
            files.write_bytes(longer.folder / path.relative_to(self.folder), path.read_bytes())
        longer.save_checkpoint(progress, {})
        longer.write_record(record)
        return longer

    def finish(self, record: RunRecord) -> None:
        """`record` has the final progress. A replacement now takes the old run's place."""
        if self._tensorboard:
            self._tensorboard.close()
        self.write_record(record)
        (self.folder / CHECKPOINT).unlink(missing_ok=True)
        if self.is_replacement:
            files.replace_files(self.home, RUN_FILES, self.folder)

    def log(self, **record: Any) -> None:
        with self.metrics.open("ab") as file:
            file.write(msgspec.json.encode(record) + b"\n")
        if self.use_tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            step = record.pop("step")  # a resumed run purges the steps that it takes again
            self._tensorboard = self._tensorboard or SummaryWriter(self.folder / TENSORBOARD, purge_step=step)
            for name, value in record.items():
                if isinstance(value, int | float):
                    self._tensorboard.add_scalar(name, value, step)
            self._tensorboard.flush()

    def save_checkpoint(self, progress: Progress, tensors: dict[str, Tensor]) -> None:
        progress.metrics_bytes = self.metrics.stat().st_size if self.metrics.exists() else 0
        content = io.BytesIO()  # torch's own writer hides why a write failed
        torch.save({"progress": msgspec.to_builtins(progress), "tensors": tensors}, content)
        files.write_bytes(self.folder / CHECKPOINT, content.getvalue())

    def load_checkpoint(self) -> tuple[Progress, dict[str, Tensor] | None]:
        """Metrics from after the checkpoint are dropped, as those steps will be taken again."""
        progress, tensors = Progress(), None
        if (path := self.folder / CHECKPOINT).exists():
            try:
                saved = torch.load(path, map_location="cpu", weights_only=True)
                progress, tensors = msgspec.convert(saved["progress"], Progress), saved["tensors"]
            except RuntimeError, EOFError, OSError, KeyError, ValueError, pickle.UnpicklingError:
                raise damaged(path, "it is not a whole checkpoint") from None
        (self.folder / REPORT).unlink(missing_ok=True)  # it tells of an ending that no longer holds
        with self.metrics.open("ab") as file:
            file.truncate(min(progress.metrics_bytes, file.tell()))
        return progress, tensors


def command_id(settings: Settings, data_fingerprint: str) -> str:
    return files.digest(data_fingerprint, ascii(sorted(settings.items())))


def find_run(
    home: Path, overwrite: bool, settings: Settings, data_fingerprint: str, start_checksum: int | None
) -> tuple[Run, RunRecord | None]:
    """The run to write, and its record if it has begun already."""
    if overwrite:
        for run in (Run(home, is_replacement=True), Run(home)):
            if record := _begun_by(run, command_id(settings, data_fingerprint), start_checksum):
                return run, record
        return Run(home, is_replacement=Run(home).has_model), None
    refusals, has_new_data = [], False
    for run in (Run(home, is_replacement=True), Run(home)):
        if run.is_replacement and not (run.folder / RUN_RECORD).exists():  # it was stopped before it had begun
            continue
        if not (record := run.read_record()):
            continue
        differences = record.differences(settings, data_fingerprint, start_checksum)
        is_longer = record.finished and not run.is_replacement and record.budget_ratio(settings) > 1
        if differences and not (is_longer and all(key in BUDGET_KEYS for key in differences)):
            refusals.append("; ".join(list(dict.fromkeys(differences.values()))[:3]))
            has_new_data = has_new_data or (bool(record.finished) and "data.train" in differences)
            continue
        if is_longer and refusals:  # starting would delete the unfinished run's checkpoint
            raise UserError(
                f"{home} holds an unfinished run with other settings ({refusals[0]}). "
                f"Give its own command to finish it, or delete {home / REPLACEMENT} to give it up."
            )
        if record.finished and run.is_replacement:  # it was killed just before it took the old run's place
            run.finish(record)
        elif (resumed := record.with_smaller_batches(settings)) is not record:
            run.write_record(record := resumed)
        return run, record
    if refusals:
        raise UserError(
            f"{home} holds a run with other settings ({refusals[0]}). "
            "Use another --out, or add --overwrite to replace it."
            + f" To go on from its model with the new data, add --from {shell_quoted(home)} and another --out."
            * has_new_data
        )
    return Run(home), None


def _begun_by(run: Run, overwrite_id: str, start_checksum: int | None) -> RunRecord | None:
    """The record of an unfinished run that this very --overwrite command began, unless the run is damaged."""
    with suppress(UserError, msgspec.DecodeError, UnicodeDecodeError):
        record = run.read_record()
        is_own = record and (record.overwrite_id, record.start_checksum) == (overwrite_id, start_checksum)
        if not record or not is_own or record.finished:
            return None
        if run.load_checkpoint()[1]:
            load_model(Bundle.load(run.folder))
        for path in map(run.data_folder.joinpath, ("dev.jsonl", "test.jsonl")):
            if path.exists():
                read_held_out(path)
        return record
    return None


def _as_typed(key: str, settings: Settings) -> str:
    if key in BUDGET_KEYS and (seconds := settings["train.time"]):
        return f"--time {seconds / 60:g}m" if seconds % 60 == 0 else f"--time {seconds:g}s"
    if key in BUDGET_KEYS:
        return f"--steps {settings['train.steps']}" if settings["train.steps"] else "no budget"
    return f"--seed {settings[key]}" if key == "train.seed" else f"{key}={spelled(settings[key])}"


def _is_run(folder: Path) -> bool:
    """Other tools write a run.json too. If ours is damaged, the model beside it still tells."""
    record = bundle.read_json_object(folder / RUN_RECORD)
    if record is not None:
        return {"config", "unchosen", "data_fingerprint"} <= record.keys()
    return bundle.has_manifest(folder / MODEL_SUBDIR) and (folder / DATA_SUBDIR / TRAINING_KEYS_FILE).is_file()


def require_tensorboard(run_folder: Path) -> None:
    if not find_spec("tensorboard"):
        raise UserError("train.tensorboard needs TensorBoard. Install it with: pip install tensorboard")
    if os.fsencode(run_folder) != str(run_folder).encode(errors="replace"):
        raise UserError(
            f"TensorBoard cannot write to {run_folder}, as that name is not UTF-8. Give --out an ASCII one."
        )
