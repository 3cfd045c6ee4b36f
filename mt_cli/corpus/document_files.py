"""Finds which documents translate which: en.json and zh.json, values/ and values-zh/, README.md and README.zh-CN.md."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from mt_cli import documents
from mt_cli.corpus.labels import label_of, script_of, scripts_of, without_labels
from mt_cli.documents import Passage, Target
from mt_cli.errors import UserError
from mt_cli.io.console import warn
from mt_cli.io.encoding import text_blocks
from mt_cli.io.input_file import InputFile
from mt_cli.text.chinese import HANZI, Script, is_chinese

# Files of one family can translate each other. PO and XLIFF files hold both languages.
_FAMILIES = {
    **dict.fromkeys(("json", "yaml", "android"), "keyed"),
    **dict.fromkeys(("subtitles", "ass"), "timed"),
    **dict.fromkeys(("markdown", "html", "docx"), "prose"),
}
_REGION = re.compile("r?(?:us|gb|uk|cn|tw|hk|mo|sg)|han[st]|simplified|traditional")
_OTHER_REGIONS = {prefix + region for region in ("gb", "uk", "hk", "mo", "sg") for prefix in ("", "r")}
_CHINESE_IN_JSON = re.compile(r"\\u[4-9][0-9a-fA-F]{3}")
_RECORD = re.compile(r'\A\[\s*[\[{]|\}\s*\n\s*\{|"(?:en|english)"\s*:\s*(?:\[|"[ -!#-~]* [ -!#-~]*")', re.IGNORECASE)


class DocumentPair(NamedTuple):
    name: str
    family: str
    english: list[Passage]
    chinese: list[Passage]
    script: Script | None


def family_of(file: InputFile) -> str | None:
    return _FAMILIES.get(documents.MODULE_BY_SUFFIX.get(file.unpacked_name.suffix, ""))


def namesakes(names: Mapping[InputFile, str]) -> Iterator[list[InputFile]]:
    """Groups of documents that may translate each other, the likeliest first. A file can be in several.

    `names` has each file's name inside the folder or zip that was given, or "" if the file itself was given.
    """
    keys: list[Callable[[InputFile], object]] = [
        lambda file: _without_language(str(file.unpacked_name)),
        lambda file: _without_language(names[file]),  # two folders, or two files, with any names
        lambda file: (without_labels(str(file.unpacked_name.parent)), file.unpacked_name.name),  # source/, target/
    ]
    for key in keys:
        groups = defaultdict(list)
        for file in filter(family_of, names):
            groups[family_of(file), key(file)].append(file)
        yield from (group for group in groups.values() if len(group) > 1)


def match_documents(names: Mapping[InputFile, str]) -> tuple[list[DocumentPair], set[InputFile]]:
    """The pairs, and the files that are in one or are another region's version of it."""
    pairs, used, passages = [], set[InputFile](), dict[InputFile, list[Passage]]()
    for group in namesakes(names):
        group = [file for file in group if file not in used and not _holds_pairs(file)]
        if len(group) < 2 or all(map(_may_be_bilingual, group)):
            continue
        passages |= {file: _read(file, is_given=not names[file]) for file in group if file not in passages}
        shares = {file: _chinese_share(passages[file]) for file in group if passages[file]}
        # An English page may have a few Chinese words, such as a link to its translation.
        english = [file for file, share in shares.items() if share < 0.1 and not _names(file, "zh")]
        chinese = [file for file, share in shares.items() if share >= 0.1 or (share and _names(file, "zh"))]
        english, chinese = _preferred(english, "en"), _preferred(chinese, "zh")
        scripts = scripts_of([(_script_in_name(file), _text(passages[file])) for file in chinese])
        # Two files for one language are its regions, as en and en-GB are, only if the rest of their paths agree.
        by_script = dict(reversed(list(zip(scripts, chinese, strict=True))))
        is_ambiguous = len({_without_language(str(file)) for file in english}) > 1 or (
            len(by_script) < len(chinese) and len({_without_language(str(file)) for file in chinese}) > 1
        )
        if not english or not chinese or is_ambiguous:
            continue
        for script, file in sorted(by_script.items(), key=lambda item: chinese.index(item[1])):
            name = f"{english[0]} + {file.unpacked_name.name}"
            pairs.append(DocumentPair(name, family_of(file) or "", passages[english[0]], passages[file], script))
        used.update(english, chinese)
    return pairs, used


def is_a_stray(file: InputFile, families: set[str | None]) -> bool:
    """Whether a file in a corpus format is only a part of a site or a program. `families` are those that paired."""
    if not families or file.unpacked_name.suffix not in (".json", ".srt", ".csv", ".tsv", ".po"):
        return False
    is_messages = family_of(file) == "keyed" and "keyed" in families and not _holds_pairs(file)  # such as ja.json
    return not _has_chinese(file) or is_messages


def _holds_pairs(file: InputFile) -> bool:
    """Whether a JSON file is a table of pairs, and not one language's messages."""
    return _may_be_bilingual(file) and bool(_RECORD.search(_start(file)))


def _may_be_bilingual(file: InputFile) -> bool:
    return file.unpacked_name.suffix in (".json", ".srt") and _has_chinese(file)


def _has_chinese(file: InputFile) -> bool:
    """Told from the file's start, so that a large corpus is not parsed as a document first."""
    if not file.path.is_file():  # a pipe cannot be read twice
        return True
    start = _start(file)
    return len(HANZI.findall(start)) + len(_CHINESE_IN_JSON.findall(start)) > len(start) / 200


def _start(file: InputFile) -> str:
    return next(text_blocks(file), "")[:20_000].lstrip() if file.path.is_file() else ""


def _read(file: InputFile, is_given: bool) -> list[Passage]:
    try:
        return documents.parse(file, Target("zh_CN")).passages
    except UserError as error:
        if is_given:
            raise
        if not isinstance(error, documents.UnsupportedFormatError):
            warn(f"{error} It was left out.")
        return []


def _text(passages: list[Passage]) -> str:
    return "".join(passage.text for passage in passages[:: 1 + len(passages) // 200])[:10_000]


def _chinese_share(passages: list[Passage]) -> float:
    """Of the passages."""
    return sum(is_chinese(one.text) for one in passages) / len(passages)


def _words(name: str) -> list[str]:
    path = PurePosixPath(name.replace("\\", "/").lower().replace("-b+", "-"))  # Android's values-b+zh+Hans
    return re.findall(r"[^\W_]+", str(path.parent / path.stem))


def _is_language(word: str) -> bool:
    return label_of(word) in ("en", "zh")


def _without_language(name: str) -> tuple[str, ...]:
    kept, follows_language = [], False
    for word in _words(name):
        follows_language = _is_language(word) or (follows_language and bool(_REGION.fullmatch(word)))
        if not follows_language:
            kept.append(word)
    return tuple(kept)


def _names(file: InputFile, language: str) -> bool:
    """Whether the last language in the file's path is this one."""
    return [label_of(word) for word in _words(str(file.unpacked_name)) if _is_language(word)][-1:] == [language]


def _preferred(files: list[InputFile], language: str) -> list[InputFile]:
    """The files that are named for the language, if any are. Its usual regions come first."""
    named = [file for file in files if _names(file, language)] or files
    return sorted(named, key=lambda file: not _OTHER_REGIONS.isdisjoint(_words(str(file))))


def _script_in_name(file: InputFile) -> str:
    words = _words(str(file.unpacked_name))
    last = max((index for index, word in enumerate(words) if label_of(word) == "zh"), default=len(words))
    name = " ".join(
        word.removeprefix("r")
        for word in words[max(last - 1, 0) : last + 3]
        if _is_language(word) or _REGION.fullmatch(word)
    )
    return name if script_of(name) else ""
