"""What a run keeps of its corpus: the counts, the dropped pairs, the held-out sets and the training keys."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from mt_cli.corpus.pair import Pair
from mt_cli.io.files import write_bytes

TRAINING_KEYS_FILE = "train_keys.bin"  # `key_hash` of each training source, then of each target, as int64

AUDIT_FILE = "audit.json"
DROPPED_FILE = "dropped.tsv"
DROPPED_HEADER = "\ufeffreason\tfile\tline\tsource\ttarget\n"  # without a BOM, Excel garbles Chinese

_BREAKS_A_CELL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class Audit(msgspec.Struct):
    """`read` is `kept` plus all of `dropped`. `kept` is `train` plus the pairs that were held out."""

    read: int = 0
    kept: int = 0
    dropped: dict[str, int] = {}  # by reason
    altered: dict[str, int] = {}  # by kind of change; one pair may have several
    train: int = 0
    dev: int = 0
    test: int = 0

    @property
    def held_out(self) -> int:
        """The pairs that went from the corpus into the dev and test sets."""
        return self.kept - self.train

    def drop_from_training(self, reason: str, count: int) -> None:
        if count:
            self.dropped = self.dropped | {reason: count}
            self.kept -= count
            self.train -= count

    def summary(self) -> str:
        parts = [f"Read {self.read:,} pairs"]
        if self.dropped:
            parts.append(f"dropped {sum(self.dropped.values()):,} ({_listed(self.dropped)})")
        if self.held_out:
            parts.append(f"held out {self.held_out:,}")
        if self.altered:
            parts.append(f"fixed {_listed(self.altered)}")
        return f"{'; '.join(parts)}.\nSplit: {self.train:,} train, {self.dev:,} dev, {self.test:,} test."


def save_audit(audit: Audit, folder: Path) -> None:
    write_bytes(folder / AUDIT_FILE, msgspec.json.format(msgspec.json.encode(audit)) + b"\n")


def load_audit(folder: Path) -> Audit:
    return msgspec.json.decode((folder / AUDIT_FILE).read_bytes(), type=Audit)


def dropped_row(reason: str, pair: Pair) -> str:
    return "\t".join([reason, _cell(pair.file), str(pair.line), _cell(pair.source), _cell(pair.target)]) + "\n"


def dropped_examples(folder: Path, count: int) -> dict[str, list[Pair]]:
    """The first `count` pairs that were dropped for each reason."""
    examples: dict[str, list[Pair]] = {}
    with (folder / DROPPED_FILE).open(encoding="utf-8", errors="replace") as rows:
        next(rows, None)
        for reason, file, line, *sides in (row.removesuffix("\n").split("\t") for row in rows):
            if len(found := examples.setdefault(reason, [])) < count:
                source, target = (side[1:] if _cell(side[1:]) == side else side for side in sides)
                found.append(Pair(source=source, target=target, file=file, line=int(line)))
    return examples


def write_held_out(path: Path, pairs: Sequence[Pair]) -> None:
    records = [{"source": pair.source, "target": pair.target, "file": pair.file, "line": pair.line} for pair in pairs]
    write_bytes(path, msgspec.json.Encoder().encode_lines(records))


def write_as_corpus(path: Path, pairs: Sequence[Pair], encoding: str | None) -> None:
    """Held-out pairs as a file to give as `--dev` or `--test`, which is read in the `encoding` of the user's files."""
    rows = "".join(json.dumps({"source": pair.source, "target": pair.target}) + "\n" for pair in pairs)
    write_bytes(path, rows.encode(encoding or "ascii"))


def read_held_out(path: Path) -> list[Pair]:
    return [Pair(**record) for record in msgspec.json.Decoder().decode_lines(path.read_bytes())]


def _cell(text: str) -> str:
    """Escape a cell. A spreadsheet would run a leading = + - or @ as a formula, and misread a leading quote."""
    text = _BREAKS_A_CELL.sub(" ", text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", '"')) else text


def _listed(counts: dict[str, int]) -> str:
    largest_first = sorted(counts.items(), key=lambda item: -item[1])
    return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in largest_first)
