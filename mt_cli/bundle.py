"""The model folder: weights, tokenizers and a manifest. Loading one never unpickles, and never needs torch."""

import os
import zlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from mt_cli.config.schema import Config
from mt_cli.console import note
from mt_cli.corpus.pair import Pair
from mt_cli.errors import UserError
from mt_cli.files import write_bytes
from mt_cli.text.marian_tokenizer import MarianForm, MarianTokenizer
from mt_cli.text.tokenizer import Tokenizer
from mt_cli.text.words import KnownWords

FORMAT_VERSION = 1
RUNS = Path("runs")
IN_RUN, DATA_IN_RUN = "model", "data"  # a run's subfolders
RUN_RECORD = "run.json"

MANIFEST = "model.json"
WEIGHTS = "model.safetensors"
TOKENIZER_MODELS = ("source.spm", "target.spm")
PIECES = "pieces.json"
WORDS = "words.bin"


@dataclass(frozen=True)
class Vocabulary:
    source: Tokenizer
    target: Tokenizer
    words: KnownWords

    def files(self) -> dict[str, bytes]:
        models = dict(zip(TOKENIZER_MODELS, (self.source.model, self.target.model), strict=True))
        forms = [side.form for side in (self.source, self.target) if isinstance(side, MarianTokenizer)]
        pieces = msgspec.json.encode([self.source.pieces, self.target.pieces, *forms])
        return {**models, PIECES: pieces, WORDS: self.words.stored}

    def save(self, folder: Path) -> None:
        for name, content in self.files().items():
            write_bytes(folder / name, content)

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        return cls.from_files({name: (folder / name).read_bytes() for name in (*TOKENIZER_MODELS, PIECES, WORDS)})

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> "Vocabulary":
        source_pieces, target_pieces, *forms = msgspec.json.decode(files[PIECES])
        source_model, target_model = (files[name] for name in TOKENIZER_MODELS)
        words = KnownWords(files[WORDS])
        if forms:
            source = MarianTokenizer(source_model, source_pieces, MarianForm(*forms[0]))
            return cls(source, MarianTokenizer(target_model, target_pieces, MarianForm(*forms[1])), words)
        return cls(Tokenizer(source_model, source_pieces), Tokenizer(target_model, target_pieces), words)


class Manifest(msgspec.Struct, frozen=True):
    format_version: int
    config: Config  # fully resolved, so that a later change of defaults changes no stored model
    checksums: dict[str, int]  # of the vocabulary's files


class _Versioned(msgspec.Struct):
    format_version: int


@dataclass(frozen=True)
class Bundle:
    folder: Path
    config: Config
    vocabulary: Vocabulary

    @property
    def weights(self) -> Path:
        return self.folder / WEIGHTS

    def run_data(self, name: str) -> Path | None:
        """A file of the run's data, if there is one. They are beside the bundle, so an export holds no data."""
        folder = self.folder.resolve()
        path = folder.parent / DATA_IN_RUN / name
        return path if folder.name == IN_RUN and (folder.parent / RUN_RECORD).is_file() and path.is_file() else None

    def held_out(self, split: str) -> list[Pair]:
        """The run's dev or test pairs. An export has none."""
        from mt_cli.corpus.held_out import read_held_out

        if not (path := self.run_data(f"{split}.jsonl")):
            return []
        try:
            return read_held_out(path)
        except (msgspec.DecodeError, UnicodeDecodeError, TypeError) as error:
            raise damaged(path, error) from None

    def save(self, weights: bytes) -> None:
        """The manifest goes last, and says nothing of the weights, so a bundle is whole at every moment."""
        write_bytes(self.weights, weights)
        self.vocabulary.save(self.folder)
        checksums = {name: zlib.crc32(content) for name, content in self.vocabulary.files().items()}
        manifest = msgspec.json.encode(Manifest(FORMAT_VERSION, self.config, checksums))
        write_bytes(self.folder / MANIFEST, msgspec.json.format(manifest) + b"\n")

    @classmethod
    def load(cls, model: str | os.PathLike[str] | None = None) -> "Bundle":
        """From a run or an exported folder. By default `MT_MODEL`, else the newest run under runs/."""
        folder = _find(model)
        manifest = _read_manifest(folder / MANIFEST)
        for name in (*TOKENIZER_MODELS, PIECES, WORDS, WEIGHTS):
            if not (folder / name).is_file():
                raise damaged(folder / name, "it is missing")
            if name != WEIGHTS and checksum(folder / name) != manifest.checksums.get(name):
                raise damaged(folder / name, "it is not the file that was saved")
        return cls(folder, manifest.config, Vocabulary.load(folder))


def checksum(path: Path) -> int:
    value = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            value = zlib.crc32(block, value)
    return value


def damaged(path: Path, reason: object) -> UserError:
    return UserError(f"{path} is damaged: {reason}. Restore it from a copy, or train again with --overwrite.")


def _read_manifest(path: Path) -> Manifest:
    content = path.read_bytes()
    try:
        if (version := msgspec.json.decode(content, type=_Versioned).format_version) > FORMAT_VERSION:
            raise UserError(f"{path} has format {version}, from a newer mt. Upgrade mt to open it.")
        return msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise damaged(path, error) from None


def _find(model: str | os.PathLike[str] | None) -> Path:
    given = model or os.environ.get("MT_MODEL")
    if not given:
        return _newest_run() / IN_RUN
    path = Path(given).expanduser()
    for folder in (path, path / IN_RUN):
        if (folder / MANIFEST).is_file():
            return folder
    for folder in (path, path / IN_RUN):
        if (folder / WEIGHTS).is_file():
            raise damaged(folder / MANIFEST, "it is missing")
    if (RUNS / path / IN_RUN).is_dir():
        raise UserError(f"No model in {path}. Did you mean --model {RUNS / path}?")
    raise UserError(f"No model in {path}. Give a run's folder or an exported one, or make one with `mt train`.")


def _newest_run() -> Path:
    bundles = {path.parent for name in (MANIFEST, WEIGHTS) for path in RUNS.glob(f"*/{IN_RUN}/{name}")}
    if not bundles:
        raise UserError("No trained model under runs/. Run `mt train --config base.yaml` first, or give --model.")
    newest = max(bundles, key=lambda folder: max(path.stat().st_mtime for path in folder.glob("model.*")))
    if len(bundles) > 1:
        note(f"Using {newest.parent}, the newest of {len(bundles)} runs.")
    return _find(newest).parent
