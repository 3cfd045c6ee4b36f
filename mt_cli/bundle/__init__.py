"""The model folder: weights, tokenizers and a manifest. Loading one never unpickles, and never needs torch."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from mt_cli.config import Config
from mt_cli.corpus.pair import Pair
from mt_cli.corpus.records import read_held_out
from mt_cli.errors import UserError
from mt_cli.io.files import current_folder, write_bytes
from mt_cli.text.vocabulary import PROFILE, VOCABULARY_FILES, Vocabulary

FORMAT_VERSION = 3
RUNS = Path("runs")
MODEL_SUBDIR, DATA_SUBDIR = "model", "data"  # a run's subfolders
RUN_RECORD = "run.json"

MANIFEST = "model.json"
WEIGHTS = "model.safetensors"
CALIBRATION = "mt-confidence.json"  # formats 1 and 2 have none
MEMORY_FILES = "mt-memory-*.jsonl"  # among a run's data, or in an export that was asked to hold them
EXPORT_FOLDER, EXPORT_RECORD = "ct2", "export.json"
# All that mt writes in a model's folder. Any other file there is the user's.
_EXPORT_VOCABULARIES = ("source_vocabulary.json", "target_vocabulary.json", "shared_vocabulary.json")
EXPORT_FILES = (EXPORT_RECORD, "model.bin", "config.json", *_EXPORT_VOCABULARIES)
MODEL_FILES = (
    MANIFEST,
    WEIGHTS,
    CALIBRATION,
    MEMORY_FILES,
    *VOCABULARY_FILES,
    *(f"{EXPORT_FOLDER}/{name}" for name in EXPORT_FILES),
)


class Manifest(msgspec.Struct, frozen=True):
    format_version: int
    config: Config  # fully resolved, so that a later change of defaults changes no stored model
    checksums: dict[str, int]  # of the vocabulary's files


class ExportRecord(msgspec.Struct, frozen=True):
    """Stored with a CTranslate2 export, to tell whether it still matches its model."""

    compute_type: str
    checksums: dict[str, int]  # of the model that was exported, and of the export

    @classmethod
    def write(cls, folder: Path, compute_type: str) -> None:
        names = [MANIFEST, WEIGHTS, *(f"{EXPORT_FOLDER}/{name}" for name in EXPORT_FILES)]
        record = cls(compute_type, {name: checksum(folder / name) for name in names if (folder / name).exists()})
        write_bytes(folder / EXPORT_FOLDER / EXPORT_RECORD, msgspec.json.encode(record))

    @classmethod
    def current(cls, folder: Path) -> ExportRecord | None:
        """None if the export is missing, damaged, or was made from other weights."""
        try:
            record = msgspec.json.decode((folder / EXPORT_FOLDER / EXPORT_RECORD).read_bytes(), type=cls)
            return record if all(checksum(folder / name) == value for name, value in record.checksums.items()) else None
        except OSError, msgspec.DecodeError, UnicodeDecodeError:
            return None


class Provenance(msgspec.Struct, frozen=True):
    """How a run was made. It has files' names but no folders or URLs, which may hold a user's name or a password."""

    versions: dict[str, str]
    command: str
    seed: int
    sha256: list[tuple[str, str]]  # each data file's name, and its hash


@dataclass(frozen=True)
class Bundle:
    folder: Path
    config: Config
    vocabulary: Vocabulary

    @property
    def weights(self) -> Path:
        return self.folder / WEIGHTS

    def run_data(self, name: str) -> Path | None:
        """A file of the run's data, if there is one. It is outside the bundle, so an export holds no data."""
        folder = self.folder.resolve()
        path = folder.parent / DATA_SUBDIR / name
        return (
            path if folder.name == MODEL_SUBDIR and (folder.parent / RUN_RECORD).is_file() and path.is_file() else None
        )

    def memory_files(self) -> list[Path]:
        """The stored copies of its translation memory, in order."""
        found = list[Path]()
        while path := self._stored(memory_name(len(found) + 1)):
            found.append(path)
        return found

    def _stored(self, name: str) -> Path | None:
        return self.folder / name if (self.folder / name).is_file() else self.run_data(name)

    def provenance(self) -> Provenance | None:
        """An export has it only in its card."""
        folder = self.folder.resolve()
        record = read_json_object(folder.parent / RUN_RECORD) if folder.name == MODEL_SUBDIR else None
        try:
            return msgspec.convert((record or {}).get("provenance"), Provenance | None)
        except msgspec.ValidationError as error:
            raise damaged(folder.parent / RUN_RECORD, error) from None

    def held_out(self, split: str) -> list[Pair]:
        """The run's dev or test pairs. An export has none."""
        if not (path := self.run_data(f"{split}.jsonl")):
            return []
        try:
            return read_held_out(path)
        except (msgspec.DecodeError, UnicodeDecodeError, TypeError) as error:
            raise damaged(path, error) from None

    def save(self, weights: bytes) -> None:
        """The manifest is written last and has no checksum of the weights, so the folder is valid at every moment."""
        write_bytes(self.weights, weights)
        self.vocabulary.save(self.folder)
        checksums = {name: zlib.crc32(content) for name, content in self.vocabulary.files().items()}
        manifest = msgspec.json.encode(Manifest(FORMAT_VERSION, self.config, checksums))
        write_bytes(self.folder / MANIFEST, msgspec.json.format(manifest) + b"\n")

    @classmethod
    def load(cls, path: Path) -> Bundle:
        """`path` is a run or an exported folder."""
        folder = _find(path)
        manifest = _read_manifest(folder / MANIFEST)
        names = [name for name in VOCABULARY_FILES if name != PROFILE or manifest.format_version > 1]
        for name in (*names, WEIGHTS):
            if not (folder / name).is_file():
                raise damaged(folder / name, "it is missing")
            if name != WEIGHTS and checksum(folder / name) != manifest.checksums.get(name):
                raise damaged(folder / name, "it is not the file that was saved")
        return cls(folder, manifest.config, Vocabulary.load(folder, names))


def reads_matches(config: Config, vocabulary: Vocabulary) -> bool:
    """Whether a model is taught to read a near match's translation after the source, which needs shared pieces."""
    return bool(config.data.memory) and config.train.augment and vocabulary.speller is vocabulary.target


def memory_name(number: int) -> str:
    return MEMORY_FILES.replace("*", str(number))


def checksum(path: Path) -> int:
    value = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            value = zlib.crc32(block, value)
    return value


def damaged(path: Path, reason: object) -> UserError:
    return UserError(
        f"{path} is damaged: {reason}. Restore it from a copy, or train or export it again with --overwrite."
    )


def read_json_object(path: Path) -> dict[str, object] | None:
    """The top level of a JSON file, or None if it is missing or is not JSON."""
    try:
        content = msgspec.json.decode(path.read_bytes())
    except OSError, msgspec.DecodeError, UnicodeDecodeError:
        return None
    return content if isinstance(content, dict) else {}


def has_manifest(folder: Path) -> bool:
    """Other tools write a model.json too."""
    return {"format_version", "checksums"} <= (read_json_object(folder / MANIFEST) or {}).keys()


def is_unfinished(folder: Path) -> bool:
    """Whether the model in `folder` belongs to a run that was interrupted, or is still training."""
    folder = folder.resolve()
    record = read_json_object(folder.parent / RUN_RECORD) if folder.name == MODEL_SUBDIR else None
    return record is not None and record.get("finished", True) is None


def _read_manifest(path: Path) -> Manifest:
    version = (read_json_object(path) or {}).get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UserError(f"{path} has format {version}, from a newer mt. Upgrade mt to open it.")
    try:
        return msgspec.json.decode(path.read_bytes(), type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise damaged(path, error) from None


def _find(path: Path) -> Path:
    current = current_folder(current_folder(path.parent) / MODEL_SUBDIR if path.name == MODEL_SUBDIR else path)
    for folder in (current, current / MODEL_SUBDIR):
        if (folder / MANIFEST).is_file():
            return folder
    for folder in (current, current / MODEL_SUBDIR):
        if (folder / WEIGHTS).is_file():
            raise damaged(folder / MANIFEST, "it is missing")
    if (RUNS / path / MODEL_SUBDIR).is_dir():
        raise UserError(f"No model in {path}. Did you mean --model {RUNS / path}?")
    raise UserError(f"No model in {path}. Give a run's folder or an exported one, or make one with `mt train`.")
