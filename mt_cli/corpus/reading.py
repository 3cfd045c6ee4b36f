"""The one reader of pairs, for training data, dev and test sets, and glossaries: from files, folders, zips or URLs."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from mt_cli.config import DataConfig
from mt_cli.corpus.document_files import family_of, is_a_stray, match_documents, namesakes
from mt_cli.corpus.formats import MODULE_BY_SUFFIX, paired, read_file
from mt_cli.corpus.labels import label_of
from mt_cli.corpus.pair import Pair, spool_pairs, spooled_pairs
from mt_cli.documents.record import machine_translated
from mt_cli.errors import UserError
from mt_cli.io.console import note, warn
from mt_cli.io.input_file import COMPRESSED_SUFFIXES, InputFile, checked_zip

_Entry = InputFile | list[paired.FilePair]

_BY_MT = "translated by mt and not edited"
_README_NAMES = ("readme", "license", "licence", "copying", "_about")
_MADE_BY_MT = ("/run.json", "/model.json")  # a run or an export, as under `--data .`
_INTO_A_SPREADSHEET = "Copy its pairs into two columns of a spreadsheet."
_OTHER_FORMATS = {
    **dict.fromkeys((".xls", ".ods", ".numbers"), "Save it as .xlsx or .csv."),
    **dict.fromkeys((".doc", ".pdf"), _INTO_A_SPREADSHEET),
    **dict.fromkeys((".tar", ".tgz", ".7z", ".rar", ".zst"), "Unpack it first."),
    **dict.fromkeys((".sdltm", ".sdlppx", ".sdlrpx", ".mqxlz"), "Export it from your CAT tool as TMX or XLIFF."),
}
_ADVICE_FOR_ONE_DOCUMENT = {
    ".docx": f"If it holds both languages: {_INTO_A_SPREADSHEET}",
    ".xml": "If it is TMX or XLIFF, end its name with .tmx or .xliff.",
}


def read_pairs(
    locations: Sequence[str], data: DataConfig, is_glossary: bool = False, is_test: bool = False
) -> Iterator[Pair]:
    """Stream the pairs, unaltered, in `data.direction`. That includes rejected pairs and rows with a blank side."""
    names = _input_files(locations, data.encoding, is_glossary, data.direction[-2:] * is_test)
    # A model must not learn from its own mistakes, nor a memory take them for approved. In a file that holds both
    # languages, each entry's state tells that.
    by_mt = set(machine_translated(file.path for file, name in names.items() if name))
    ours = {file: name for file, name in names.items() if file.path in by_mt and family_of(file)}
    names = {file: name for file, name in names.items() if file not in ours}
    _note_left_out(_BY_MT, list(ours.values()))
    documents, document_files = match_documents(names)
    entries = paired.match_files(_corpus_files(names, document_files), is_beside_documents=bool(documents))
    entries = list(_without_own_lines(entries, {file: name for file, name in names.items() if file.path in by_mt}))
    readers: list[tuple[object, Iterator[Pair]]] = [
        (entry, read_file(entry))
        if isinstance(entry, InputFile)
        else (entry[0].english, chain.from_iterable(map(paired.read, entry)))
        for entry in entries
    ]
    if documents:
        from mt_cli.corpus import document_pairs  # with numpy, for which a glossary should not wait

        readers.append((documents[0].name, document_pairs.read(documents, with_codes=is_glossary)))
    for name, pairs in readers:
        pairs = _in_one_script(pairs, data.script)
        if data.from_chinese:
            pairs = map(Pair.swapped, pairs)
        if first := next(pairs, None):
            yield first
            yield from pairs
        elif len(readers) > 1:
            warn(f"{name} has no pairs.")


def read_accepted_pairs(
    locations: Sequence[str], data: DataConfig, is_glossary: bool = False, is_test: bool = False
) -> list[Pair]:
    """The pairs that can serve as references or terms. A warning counts those that the reader rejected.

    A test set may have several columns of references. Each gives a pair, and those of one row are neighbours.
    """
    pairs = list(read_pairs(locations, data, is_glossary, is_test))
    if rejected := [pair for pair in pairs if pair.rejected not in ("", "other_script")]:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in Counter(p.rejected for p in rejected).items())
        first = f"{rejected[0].file}, line {rejected[0].line}"
        warn(f"Left out {len(rejected):,} pair(s) ({counts}). The first is {first}.")
    return [pair for pair in pairs if not pair.rejected]


def local_files(locations: Sequence[str]) -> list[Path]:
    """List the files that `locations` name, in a fixed order. Folders are searched and URLs are downloaded."""
    found = [(InputFile(path), name) for location in locations for path, name in _expand(location).items()]
    documents = set(chain.from_iterable(namesakes(dict(found))))
    return [file.path for file, name in found if not name or _is_corpus(name) or file in documents]


def _in_one_script(pairs: Iterator[Pair], script: str) -> Iterator[Pair]:
    """Where a corpus comes in both scripts, reject the other one: converting it would keep its region's wording."""
    for pair in pairs:
        if pair.script:
            break
        yield pair
    else:
        return
    wanted = pair.script if script == "keep" else script
    first_wanted: list[Pair] = []

    def until_wanted(pairs: Iterator[Pair]) -> Iterator[Pair]:
        for pair in pairs:
            if pair.script == wanted:
                first_wanted.append(pair)
                return
            yield pair

    with tempfile.TemporaryFile() as waiting:  # the wanted script may first turn up at the end of a large file
        spool_pairs(until_wanted(chain([pair], pairs)), waiting)
        for pair in chain(spooled_pairs(waiting), first_wanted, pairs):
            is_other = first_wanted and pair.script not in (None, wanted)
            yield pair._replace(rejected="other_script") if is_other else pair


def _input_files(
    locations: Sequence[str], encoding: str | None, is_glossary: bool, references: str
) -> dict[InputFile, str]:
    """Each file, with its name in the folder or zip that was given, if one was. A zip stands for the files in it."""
    files: dict[InputFile, str] = {}
    for path, name in chain.from_iterable(_expand(location).items() for location in locations):
        file = InputFile(path, encoding, is_glossary=is_glossary, references=references)
        suffix = file.unpacked_name.suffix
        if suffix in _OTHER_FORMATS and not name:
            raise UserError(f"Cannot read {file}: {suffix} is not a corpus format. {_OTHER_FORMATS[suffix]}")
        files |= _zip_members(file) if suffix == ".zip" else {file: name}
    return files


def _corpus_files(names: dict[InputFile, str], documents: set[InputFile]) -> list[InputFile]:
    """The files to read as corpora, once `documents` are paired. A note names what a folder or zip has besides."""
    files, left_out, families = [], dict[str, list[str]](), set(map(family_of, documents))
    for file, name in names.items():
        suffix = file.unpacked_name.suffix
        if file in documents or _is_paperwork(name):
            continue
        if not name and family_of(file) and suffix not in MODULE_BY_SUFFIX:
            advice = _ADVICE_FOR_ONE_DOCUMENT.get(suffix, "")
            raise UserError(
                f"{file} has no matching file in the other language. "
                f"Give an English document and its Chinese translation. {advice}".strip()
            )
        if not name or (_is_corpus(name) and not is_a_stray(file, families)):
            files.append(file)
        else:
            is_single = family_of(file) or _is_corpus(name)
            reason = "no matching file in the other language" if is_single else "not in a corpus format"
            left_out.setdefault(reason, []).append(name)
    if not files and not documents:
        raise _no_corpus(
            ", ".join(dict.fromkeys(str(file).removesuffix(name).rstrip("/\\") for file, name in names.items()))
        )
    for reason, found in left_out.items():
        _note_left_out(reason, found)
    return files


def _without_own_lines(entries: list[_Entry], ours: dict[InputFile, str]) -> Iterator[_Entry]:
    """Plain files are left out once they are paired, or their partners would pair with other files."""
    left_out = list[str]()
    for entry in entries:
        if isinstance(entry, InputFile):
            yield entry
            continue
        left_out += (ours[file] for files in entry for file in files[:2] if file in ours)
        if kept := [files for files in entry if ours.keys().isdisjoint(files[:2])]:
            yield kept
    _note_left_out(_BY_MT, left_out)


def _note_left_out(reason: str, names: list[str]) -> None:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    if names:
        note(f"Left out ({reason}): {', '.join(names[:5])}{more}.")


def _expand(location: str) -> dict[Path, str]:
    if location.lower().startswith(("http://", "https://")):
        from mt_cli.io.download import download

        return {download(location): ""}
    path = Path(location).expanduser()
    if not location or not path.exists():
        raise UserError(f"No such file or folder: {location}. Check the path.")
    if not path.is_dir():
        return {path: ""}
    return {path / name: name for name in _visible(location, users_files(path))}


def users_files(folder: Path) -> list[str]:
    """The relative names of the files in `folder`, but not those of mt's own runs and exports."""
    names = [file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()]
    ours = {name.rpartition("/")[0] + "/" for name in names if name.endswith(_MADE_BY_MT)}
    return [name for name in names if not name.startswith(tuple(ours))]


def _zip_members(file: InputFile) -> dict[InputFile, str]:
    with checked_zip(file) as archive:
        names = _visible(str(file), [member.filename for member in archive.infolist() if not member.is_dir()])
    for name in names:
        if _is_corpus(name) and name.lower().endswith((".zip", *COMPRESSED_SUFFIXES)):
            raise UserError(f"{replace(file, member=name)} is packed twice. Unpack {file} first.")
    return {replace(file, member=name): name for name in names}


def _visible(container: str, names: list[str]) -> list[str]:
    hidden = (".", "__macosx", "~$", "node_modules")
    names = [name for name in sorted(names) if not any(part.startswith(hidden) for part in name.lower().split("/"))]
    if not any(_is_corpus(name) or family_of(InputFile(Path(name))) for name in names):
        raise _no_corpus(container)
    return names


def _is_paperwork(name: str) -> bool:
    path = InputFile(Path(name)).unpacked_name
    is_readme = path.stem in _README_NAMES and path.suffix in ("", ".txt", ".md")
    return is_readme or path.suffix == ".ids"  # the index of an OPUS corpus


def _is_corpus(name: str) -> bool:
    path = InputFile(Path(name)).unpacked_name
    is_known = path.suffix in (*MODULE_BY_SUFFIX, ".txt", ".zip") or label_of(path.suffix or path.name)
    return bool(is_known) and not _is_paperwork(name)


def _no_corpus(container: str) -> UserError:
    return UserError(
        f"{container} holds no corpus files, such as .tsv, .csv, .jsonl, or .en with .zh, and no documents that are "
        "named alike in both languages, such as en/a.md and zh/a.md."
    )
