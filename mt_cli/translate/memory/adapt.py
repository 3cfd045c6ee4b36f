"""Adapts an approved translation, by rule, to a text with other numbers, placeholders, identifiers or final mark."""

import re

from mt_cli.text.chinese import HANZI, HANZI_RANGES
from mt_cli.translate.memory.words import literal_kind, replaced, split

_FINAL_MARKS = ".?!:…。？！："
_WIDE, _NARROW = str.maketrans(".?!:", "。？！："), str.maketrans("。？！：", ".?!:")
_CODE = re.compile("`[^`]*`|{[^{}]*}")
_PLAIN_WORD = re.compile(rf"""(?<![^\s("'“‘\[])[A-Za-z][a-z]*+(?=[)"'”’\].,:;!?…]*+(?:\s|$))|[{HANZI_RANGES}]""")
_MAY_BE_WORDS = re.compile(r"[A-Z]+s?|[A-Za-z]+(?:/[A-Za-z]+)+|(?:[a-z]\.)+[a-z]")  # CANCEL, on/off, e.g
_SCALE = re.compile(r"\b(?:hundred|thousand|[mb]illion|trillion|dozen)s?\b|[百千万亿萬億]")
_TIME_OF_DAY = re.compile(r"[上中下]午|[早晚晨夜]|\b[ap]\.?m\b", re.IGNORECASE)
_BY_POSITION = re.compile(r"%[^($]*[a-zA-Z@]|\{(?:[:!].*)?\}")


def template(source: str) -> str:
    """The plain words. It is the same for all the texts that a translation of `source` can be adapted to."""
    return " ".join(_PLAIN_WORD.findall(_CODE.sub(" ", source) if "`" in source or "{" in source else source))


def adapted(old_source: str, old_target: str, source: str) -> str | None:
    """None unless the two sources differ only in ways that are sure to carry over."""
    (old_body, old_mark), (body, mark) = _cut_final_mark(old_source), _cut_final_mark(source)
    old_words, words, target_words = split(old_body), split(body), split(old_target)
    if len(old_words) != len(words) or old_source.count("\n") != source.count("\n"):
        return None
    swaps = {old: new for old, new in zip(old_words, words, strict=True) if old != new}
    if [swaps.get(old, old) for old in old_words] != words:  # "1 of 1" does not say which is which in "1 of 2"
        return None
    is_into_chinese = not HANZI.search(source)
    for old, new in swaps.items():
        kind = literal_kind(old)
        if not kind or kind != literal_kind(new) or old_words.count(old) != target_words.count(old):
            return None
        if _MAY_BE_WORDS.fullmatch(old) or _MAY_BE_WORDS.fullmatch(new) or ("://" in old) != ("://" in new):
            return None
        if kind == "number" and (_SCALE.search(source) or (":" in old and _TIME_OF_DAY.search(old_target))):
            return None  # the translation has converted the number, or has words that depend on it
        if kind == "number" and ("1" in (old, new) if not is_into_chinese else _is_scaled(old, old_target)):
            return None  # an English noun's plural would change, or 3万 would not be the source's 3
    in_target = [swaps.get(word, word) for word in target_words]
    if list(filter(_BY_POSITION.fullmatch, in_target)) != list(filter(_BY_POSITION.fullmatch, words)):
        return None
    if any(map(_BY_POSITION.fullmatch, swaps.values())) and _literals(old_words, swaps) != _literals(
        target_words, swaps
    ):
        return None  # %s is filled in by position, and the translation has another order
    target = replaced(old_target, swaps)
    if mark != old_mark:
        target_body, target_mark = _cut_final_mark(target)
        if (bool(old_mark) != bool(target_mark) and old_mark != ".") or (
            "?" in (old_mark + mark).translate(_NARROW)
            and (not is_into_chinese or target_body.endswith(("吗", "嗎", "呢")))
        ):
            return None  # the mark is somewhere else, or the words themselves ask the question
        is_wide = HANZI.search(target) and mark != "..."
        target = target_body + mark.translate(_WIDE if is_wide else _NARROW)
    return with_spaces_of(source, target)


def with_spaces_of(source: str, target: str) -> str:
    """`target`, between the white space that `source` begins and ends with."""
    before, _, after = source.partition(source.strip())
    return before + target.strip() + after


def _cut_final_mark(text: str) -> tuple[str, str]:
    body = text.strip().rstrip(_FINAL_MARKS)
    return body, text.strip()[len(body) :]


def _literals(words: list[str], among: dict[str, str]) -> list[str]:
    return [word for word in words if word in among]


def _is_scaled(number: str, target: str) -> bool:
    return bool(re.search(rf"(?<![\d.]){re.escape(number)} ?[十百千万亿萬億折成]", target))
