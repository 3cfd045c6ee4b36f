"""A run's folder: who may write it, what it was started with, its checkpoint and its metrics."""

import io
import pickle
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import torch
import yaml
from filelock import FileLock, Timeout
from torch import Tensor

from mt_cli.bundle import DATA_IN_RUN, IN_RUN, RUN_RECORD, damaged
from mt_cli.config.loading import PATH_KEYS, Settings, build_config, flatten
from mt_cli.config.schema import Config
from mt_cli.errors import UserError
from mt_cli.files import PARTIAL_SUFFIX, write_bytes

CONFIG, CHECKPOINT, METRICS, LOCK = "config.yaml", "checkpoint.pt", "metrics.jsonl", ".lock"
REPORT, TENSORBOARD = "report.html", "tensorboard"
RUN_VERSION = 1


class Progress(msgspec.Struct):
    """With the optimiser's tensors, all that resuming needs. Batches and dropout follow from the step."""

    step: int = 0
    target_tokens: int = 0
    seconds: float = 0.0
    fraction: float = 0.0  # of the budget
    validations: int = 0
    validation_seconds: float = 0.0
    best_step: int = 0
    best_bleu: float = -1.0
    best_loss: float = 1e9  # the best model's
    lowest_loss: float = 1e9
    validations_without_gain: int = 0
    metrics_bytes: int = 0
    start_bleu: float | None = None  # in fine-tuning, the starting model's on the new dev set
    old_dev_bleu: tuple[float, float] | None = None  # and on its own dev set, before and after


class RunRecord(msgspec.Struct):
    config: Config
    unchosen: Settings  # the sized values and defaults that stood for whatever the user left open
    data_fingerprint: str
    finished: Progress | None = None
    version: int = RUN_VERSION
    start_checksum: int | None = None  # of the weights that a fine-tuned run starts from

    def differences(self, settings: Settings, data_fingerprint: str, start_checksum: int | None) -> list[str]:
        """What a new command asks for that this run does not have."""
        saved = flatten(self.config)
        budget = {"train.time": None} if settings.get("train.steps") else {}
        try:
            asked = flatten(build_config(self.unchosen | budget | settings))
        except UserError:  # the new settings do not even fit this run's sizes
            asked = saved | settings
        ignored = (*PATH_KEYS, "name", "note", "train.start_from", "train.device", "train.compile", "train.tensorboard")
        changed = [
            f"{key} was {saved[key]}, now {asked[key]}"
            for key in saved
            if key not in ignored and saved[key] != asked[key]
        ]
        if start_checksum != self.start_checksum:
            changed.insert(0, "the starting model differs")
        return changed if data_fingerprint == self.data_fingerprint else ["the data differ", *changed]


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.model_folder = folder / IN_RUN
        self.data_folder = folder / DATA_IN_RUN
        self.metrics = folder / METRICS
        self.also_log: Callable[[dict[str, Any]], None] = lambda record: None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock with the process, so a killed run leaves none behind."""
        if self.folder.exists() and not self._is_ours():
            raise UserError(f"{self.folder} holds other files, and is not a run. Give a new folder with --out.")
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise UserError(f"Another mt train is writing {self.folder}. Wait for it, or use another --out.") from None
        try:
            for partial in self.folder.rglob(f".*{PARTIAL_SUFFIX}"):  # what a kill in mid-write left
                _remove(partial)
            yield
        finally:
            lock.release()

    def read_record(self) -> RunRecord | None:
        path = self.folder / RUN_RECORD
        try:
            record = msgspec.json.decode(path.read_bytes(), type=RunRecord) if path.exists() else None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise damaged(path, error) from None
        if record and record.version > RUN_VERSION:
            raise UserError(f"{self.folder} was made by a newer mt. Upgrade mt to go on with it.")
        return record

    def write_record(self, record: RunRecord) -> None:
        write_bytes(self.folder / RUN_RECORD, msgspec.json.format(msgspec.json.encode(record)) + b"\n")

    def begin(self, record: RunRecord) -> None:
        """Replace whatever run was here. The checkpoint goes first: it must never meet another run's record."""
        for name in (CHECKPOINT, METRICS, REPORT, TENSORBOARD, IN_RUN):
            _remove(self.folder / name)
        self.write_record(record)
        plain = msgspec.json.decode(msgspec.json.encode(record.config))
        write_bytes(self.folder / CONFIG, yaml.safe_dump(plain, sort_keys=False, allow_unicode=True).encode())

    def finish(self, record: RunRecord, progress: Progress) -> None:
        self.write_record(msgspec.structs.replace(record, finished=progress))
        _remove(self.folder / CHECKPOINT)

    def log(self, **record: Any) -> None:
        with self.metrics.open("ab") as file:
            file.write(msgspec.json.encode(record) + b"\n")
        self.also_log(record)

    def save_checkpoint(self, progress: Progress, tensors: dict[str, Tensor]) -> None:
        progress.metrics_bytes = self.metrics.stat().st_size if self.metrics.exists() else 0
        content = io.BytesIO()  # torch's own writer hides why a write failed
        torch.save({"progress": msgspec.to_builtins(progress), "tensors": tensors}, content)
        write_bytes(self.folder / CHECKPOINT, content.getvalue())

    def load_checkpoint(self) -> tuple[Progress, dict[str, Tensor] | None]:
        """Metrics from after the checkpoint are dropped, as those steps will be taken again."""
        path = self.folder / CHECKPOINT
        progress, tensors = Progress(), None
        if path.exists():
            try:
                saved = torch.load(path, map_location="cpu", weights_only=True)
                progress, tensors = msgspec.convert(saved["progress"], Progress), saved["tensors"]
            except (RuntimeError, EOFError, OSError, KeyError, ValueError, pickle.UnpicklingError):
                raise damaged(path, "it is not a whole checkpoint") from None
        with self.metrics.open("ab") as file:
            file.truncate(min(progress.metrics_bytes, file.tell()))
        return progress, tensors

    def _is_ours(self) -> bool:
        if (self.folder / RUN_RECORD).is_file():
            return True
        return self.folder.is_dir() and all(path.name.startswith(".") for path in self.folder.iterdir())


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
