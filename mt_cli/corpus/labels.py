"""What a column header, a JSON key, a language code or a file name says about its text."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

Label = Literal["en", "zh", "source", "target", "text"]

_WORDS: dict[Label, str] = {
    "en": "en eng english 英文 英语 英語 英",
    "zh": "zh zho chi cmn cn chs cht chinese mandarin 中文 汉语 漢語 华语 華語 中 简体 簡體 繁体 繁體",
    "source": "source src original input msgid 原文 源文 源语言",
    "target": "target tgt trg translation translated output reference msgstr 译文 譯文 翻译 翻譯 目标语言",
    "text": "text sentence sentences string term segment 句子 文本 术语 術語 内容 內容",
}
_LABEL_OF_WORD = {word: label for label, words in _WORDS.items() for word in words.split()}
_QUALIFIERS = {"us", "gb", "uk", "hans", "hant", "tw", "hk", "sg", "simplified", "traditional"}
_CHINESE_WORDS = sorted((word for word in _LABEL_OF_WORD if not word.isascii()), key=len, reverse=True)
_WORD = re.compile("|".join(["(?i:source|target)", "[A-Z]?[a-z]+", "[A-Z]+(?![a-z])", *_CHINESE_WORDS, r"[^\W\d_]"]))
_LONGEST_LABEL = 60


@lru_cache(maxsize=1024)
def label_of(name: str) -> Label | None:
    """The meaning of `zh-CN`, `English text` or `sourceString`; None if any word is not a label."""
    if len(name) > _LONGEST_LABEL:
        return None
    words = [word.lower() for word in _WORD.findall(name)]
    labels = {_LABEL_OF_WORD.get(word) for word in words if word not in _QUALIFIERS}
    if None in labels or {"en", "zh"} <= labels:
        return None
    return next((label for label in _WORDS if label in labels), None)


def name_both_sides(labels: Iterable[Label | None]) -> bool:
    found = set(labels)
    return found >= {"en", "zh"} or found >= {"source", "target"}


def without_labels(name: str) -> str:
    """What `train.en` and `train.zh-CN` have in common."""
    words = re.findall(r"[^\W_]+", name.lower())
    return " ".join(word for word in words if not label_of(word) and word not in _QUALIFIERS)
