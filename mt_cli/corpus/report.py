"""What `mt data check` finds in a corpus, and how it is printed."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path, PurePath

import msgspec

from mt_cli.config import DataConfig, ModelConfig
from mt_cli.corpus.cleaning import CleanPair, CorpusFilter, MostlyDroppedError, on_one_line
from mt_cli.corpus.formats import MODULE_BY_SUFFIX
from mt_cli.corpus.formats.delimited import tsv_lines
from mt_cli.corpus.pair import Pair
from mt_cli.corpus.reading import local_files
from mt_cli.corpus.records import DROPPED_HEADER, dropped_row
from mt_cli.errors import UserError
from mt_cli.io.files import atomic_write
from mt_cli.io.input_file import COMPRESSED_SUFFIXES
from mt_cli.text.chinese import is_written_in
from mt_cli.text.sentences import length_bucket, length_buckets

_EXAMPLES = 3
_LENGTH_BOUNDS = (5, 10, 20, 40, 80)
_SCRIPT_NAMES = {(True, False): "simplified", (False, True): "traditional", (True, True): "mixed"}
_EXAMPLE_CHARACTERS = 70
_BAR_CHARACTERS = 40


class Example(msgspec.Struct):
    file: str
    line: int
    source: str
    target: str
    mended: str | None = None  # the side that cleaning changed


class Report(msgspec.Struct):
    read: int = 0
    kept: int = 0
    dropped: dict[str, int] = {}
    altered: dict[str, int] = {}
    examples: dict[str, list[Example]] = {}  # for "kept", each reason and each kind of change
    english_words: dict[str, int] = {}  # kept pairs, by length
    scripts: dict[str, int] = {}  # kept pairs, before conversion
    problem: str | None = None  # why training would stop


def check_corpus(
    data: DataConfig,
    clean_path: Path | None = None,
    dropped_path: Path | None = None,
    max_length: int = ModelConfig().max_length,
) -> Report:
    """Clean without splitting. The clean corpus is written only if there is no problem."""
    _refuse_overwriting(data, [path for path in (clean_path, dropped_path) if path])
    examples: dict[str, list[Example]] = {}
    lengths, scripts = Counter(dict.fromkeys(length_buckets(_LENGTH_BOUNDS), 0)), Counter[str]()
    english, chinese = (1, 0) if data.from_chinese else (0, 1)

    def add_example(kind: str, pair: Pair, fixed: str | None = None) -> None:
        if len(examples.setdefault(kind, [])) < _EXAMPLES:
            examples[kind].append(Example(pair.file, pair.line, pair.source, pair.target, fixed))

    def on_drop(reason: str, pair: Pair) -> None:
        add_example(reason, pair)
        write_dropped(dropped_row(reason, pair))

    def counted(pair: CleanPair) -> tuple[str, str]:
        add_example("kept", pair.original)
        for change in pair.changes:
            fixed = (pair.source, pair.target)[english if change == "tokenisation" else chinese]
            add_example(change, pair.original, None if change == "split" else fixed)
        lengths[length_bucket((pair.source, pair.target)[english], _LENGTH_BOUNDS)] += 1
        as_read = (pair.original.source, pair.original.target)[chinese]
        written_in = is_written_in("simplified", as_read), is_written_in("traditional", as_read)
        scripts[_SCRIPT_NAMES.get(written_in, "either")] += 1
        return pair.source, pair.target

    corpus_filter, problem = CorpusFilter(data, on_drop, max_length, counts_words=True), None
    with _writer(dropped_path) as write_dropped:
        write_dropped(DROPPED_HEADER)
        try:
            with _writer(clean_path) as write_clean:
                for line in tsv_lines(map(counted, corpus_filter.clean_pairs())):
                    write_clean(line)
                corpus_filter.check_losses()
        except MostlyDroppedError as error:
            problem = str(error)
    audit = corpus_filter.audit()
    return Report(audit.read, audit.kept, audit.dropped, audit.altered, examples, lengths, scripts, problem)


def render(report: Report) -> str:
    lines = [f"Read {report.read:,} pairs", f"Kept {_count(report.kept, report.read)}"]
    lines += map(_example, report.examples.get("kept", []))
    for title, counts in (("Dropped", report.dropped), ("Fixed", report.altered)):
        for kind, count in counts.items():
            lines += ["", f"{title}, {kind.replace('_', ' ')}: {_count(count, report.read)}"]
            lines += map(_example, report.examples[kind])
    if report.kept:
        lines += ["", "English words in a pair", *_histogram(report.english_words)]
        lines += ["", "Chinese script, as read", *_histogram(report.scripts)]
    return "\n".join(lines)


def _refuse_overwriting(data: DataConfig, outputs: list[Path]) -> None:
    inputs = local_files(data.train)
    for output in outputs:
        if output.is_file() and any(output.samefile(path) for path in inputs):
            raise UserError(f"{output} is one of the files being read. Write to another name.")
        if output.suffix.lower() in (*MODULE_BY_SUFFIX, *COMPRESSED_SUFFIXES) and output.suffix.lower() != ".tsv":
            raise UserError(f"{output} would hold plain tab-separated text. End its name with .tsv.")
    if len({output.resolve() for output in outputs}) < len(outputs):
        raise UserError("--output and --dropped need different files.")


@contextmanager
def _writer(path: Path | None) -> Iterator[Callable[[str], object]]:
    with atomic_write(path) if path else nullcontext() as file:
        yield lambda text: file and file.write(text.encode())


def _count(count: int, total: int) -> str:
    return f"{count:,} ({count / max(total, 1):.1%})"


def _example(example: Example) -> str:
    place = _shortened(f"{PurePath(example.file).name}:{example.line}")
    fixed = f"  ->  {_shortened(example.mended)}" if example.mended else ""
    return f"  {place}  {_shortened(example.source)}  |  {_shortened(example.target)}{fixed}"


def _shortened(text: str) -> str:
    text = on_one_line(text)  # also removes escape codes, which a terminal would obey
    return text if len(text) <= _EXAMPLE_CHARACTERS else text[: _EXAMPLE_CHARACTERS - 1] + "…"


def _histogram(counts: dict[str, int]) -> Iterator[str]:
    largest = max(counts.values())
    for name, count in counts.items():
        yield f"  {name:>11} {count:>10,} {'#' * round(_BAR_CHARACTERS * count / largest)}".rstrip()
