"""A paragraph's sentences."""

import re
from collections.abc import Iterator

WINDOW = 4000  # characters; sentencex takes quadratic time on many quotation marks
LONG_QUOTATION = 120

_MAY_HAVE_SEVERAL = re.compile(r"[.?!。？！…][^.?!。？！…]")
_NO_QUOTES = str.maketrans(dict.fromkeys("\"'“”‘’「」()（）", " "))


def split_sentences(text: str, language: str) -> Iterator[str]:
    """End to end they are `text`: each keeps the spaces after it."""
    if not _MAY_HAVE_SEVERAL.search(text):
        yield text
        return
    start = 0
    while start < len(text):
        sentences = _split(text[start : start + WINDOW], language)
        if start + WINDOW < len(text):  # the window's end is no end of a sentence
            head, space, _ = sentences[0].rpartition(" ")
            sentences = sentences[:-1] or [head + space or sentences[0]]
        start += sum(map(len, sentences))
        yield from sentences


def _split(text: str, language: str) -> list[str]:
    sentences = []
    for sentence in _cut(text, text, language):
        # sentencex keeps a quotation whole, but a model that is given a long one drops some of its sentences.
        is_long = len(sentence) > LONG_QUOTATION
        sentences += _cut(sentence, sentence.translate(_NO_QUOTES), language) if is_long else [sentence]
    return sentences


def _cut(text: str, seen: str, language: str) -> list[str]:
    """Cut `text` where sentencex cuts `seen`, which is as long."""
    import sentencex

    ends, end = [], 0
    for sentence in sentencex.segment(language, seen)[:-1]:
        end += len(sentence)
        ends.append(end - 1 if text[end - 1] in '(（“「"' and text[end - 2 : end - 1] in " 。" else end)
    return [text[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]
