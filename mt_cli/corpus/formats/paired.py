"""Parallel text in two plain files, one for each language, that match line by line, such as train.en and train.zh."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from mt_cli.corpus.formats import MODULE_BY_SUFFIX, typed
from mt_cli.corpus.formats.delimited import separator_of_pairs, take_sample
from mt_cli.corpus.labels import label_of, script_of, scripts_of, without_labels
from mt_cli.corpus.pair import Pair
from mt_cli.errors import UserError
from mt_cli.io.console import warn
from mt_cli.io.encoding import text_lines
from mt_cli.io.input_file import InputFile
from mt_cli.text.chinese import HANZI, Script


class FilePair(NamedTuple):
    english: InputFile
    chinese: InputFile
    script: Script | None


def read(files: FilePair) -> Iterator[Pair]:
    english, chinese, script = files
    name = f"{english} + {chinese.unpacked_name.name}"
    counts, is_uneven = [0, 0], False
    for line, (source, target) in enumerate(zip_longest(text_lines(english), text_lines(chinese)), 1):
        if source is None or target is None:
            counts[source is None] = line
            is_uneven = is_uneven or bool((source or target or "").strip())  # blank last lines do no harm
        else:
            counts[0] = counts[1] = line
            if source.strip() or target.strip():
                yield Pair(source, target, name, line, "", script)
    if is_uneven:
        raise UserError(
            f"{english} has {counts[0]:,} lines but {chinese} has {counts[1]:,}. Paired files must match line by line."
        )


def match_files(files: Sequence[InputFile], is_beside_documents: bool = False) -> list[InputFile | list[FilePair]]:
    """Pair up the files in one language, and pass on the rest. A corpus in both scripts gives several `FilePair`s."""
    languages = {file: language for file in files if (language := _only_language(file))}
    by_name = defaultdict(list)
    for file in languages:
        by_name[without_labels(str(file.unpacked_name))].append(file)
    groups = [group for group in by_name.values() if len(group) > 1]
    groups.append([group[0] for group in by_name.values() if len(group) == 1])  # two left over go together

    entries: dict[InputFile, InputFile | list[FilePair]] = {file: file for file in files if file not in languages}
    for group in groups:
        if not _pair_up(group, languages):
            entries |= {file: file for file in group if _holds_pairs_after_all(file, is_beside_documents)}
        if not (unread := sorted((file for file in group if file not in entries), key=languages.__getitem__)):
            continue
        if not (file_pairs := _pair_up(unread, languages)) and is_beside_documents:  # such as robots.txt
            warn(f"Left out (no matching file in the other language): {', '.join(map(str, unread[:5]))}.")
            continue
        if not file_pairs:
            language = "English" if languages[unread[0]] == "en" else "Chinese"
            raise UserError(
                f"{unread[0]} seems to be one column of {language}, and no one file matches it. Give two files "
                "named alike, as train.en and train.zh, or put a tab between English and Chinese."
            )
        entries[unread[0]] = file_pairs
    return [entries[file] for file in files if file in entries]


def _pair_up(group: list[InputFile], languages: dict[InputFile, str]) -> list[FilePair]:
    """Pair each Chinese file with its English file. Return nothing unless every file can be paired."""
    english, chinese = ([file for file in group if languages[file] == language] for language in ("en", "zh"))
    scripts = scripts_of([(_script_in_name(file), "") for file in chinese])
    if len(english) == 1 and len(set(scripts)) == len(scripts):  # a.en, with a.zhs and a.zht
        return [FilePair(english[0], file, script) for file, script in zip(chinese, scripts, strict=True)]
    by_stem = {file.unpacked_name.with_suffix(""): file for file in english}  # a.en-zhs.en, with a.en-zhs.zhs
    stems = [file.unpacked_name.with_suffix("") for file in chinese]
    if len(english) != len(chinese) or sorted(stems) != sorted(by_stem):
        return []
    return [FilePair(by_stem[stem], file, script) for stem, file, script in zip(stems, chinese, scripts, strict=True)]


def _script_in_name(file: InputFile) -> str:
    name = file.unpacked_name
    return next(filter(script_of, (name.suffix, name.stem, name.parent.name)), "")


def _holds_pairs_after_all(file: InputFile, is_beside_documents: bool) -> bool:
    if label_of(file.unpacked_name.suffix):
        return False
    return (file.is_glossary and not is_beside_documents) or typed.reader_for(take_sample(text_lines(file))) is not None


def _only_language(file: InputFile) -> str | None:
    suffix = file.unpacked_name.suffix
    if suffix in MODULE_BY_SUFFIX or not file.path.is_file():  # a pipe cannot be read twice
        return None
    lines = [line for line in take_sample(text_lines(file)) if line.strip()]
    if not lines:
        return label_of(suffix)
    if not label_of(suffix):
        separator = separator_of_pairs(lines, share=0.4)
        # Chinese about code has "foo, 或 bar" too, so a file named for a language needs more than commas.
        if separator and (separator != "," or separator_of_pairs(lines, share=0.8)):
            return None
    return "zh" if sum(bool(HANZI.search(line)) for line in lines) > len(lines) / 3 else "en"
