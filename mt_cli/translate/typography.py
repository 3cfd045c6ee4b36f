"""Typography: cleans the model's output, balances its paired marks, puts the spans back, and spaces the text."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mt_cli.bundle import Bundle
from mt_cli.text.chinese import FULL_WIDTH, HANZI, HANZI_RANGES, join_words, widen_punctuation
from mt_cli.text.words import LATIN
from mt_cli.translate.literals import mask
from mt_cli.translate.placeholders import ANY_MARK, MARKS, Mark, Masked, Span
from mt_cli.translate.placeholders.codec import UNEXPECTED, Parts
from mt_cli.translate.placeholders.markup import MAY_HAVE_MARKUP, scanner

_WIDE = "\u2e80"  # characters from this code point up (CJK) need no space beside them
_ONLY_CHINESE = re.compile("[\u4e00-\u9fff，。？！、；：]+")  # most outputs, which need no work

# Byte pieces can spell any of these, and one line in must give one line out.
_NEVER_IN_OUTPUT = re.compile(f"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffd⁇{MARKS}]+")
_SYNTAX = re.compile(r"[`{}<>*|\[\]\\~]|(?<!\d)%|%(?=[!-~])(?![,.]( |$))")
_MAY_BE_INVENTED = re.compile(
    "[!#-&*+/<->@[-`{-~©®\u203c-\u2bff\ue000-\uf8ff\U0001f000-\U0001faff〰〽㊗㊙]|[a-z][.:][a-z]"
)
_ONLY_TAGS_OR_PAIRS = re.compile(r"(?: {0,2}(?:</?\w+>|[“”「」（）：]))* {0,2}")

# Each paired mark's kind, and whether it opens. A double quotation mark may do either, whatever it looks like.
_PAIRED: dict[str, tuple[str, bool | None]] = dict.fromkeys('"“”「」', ("quote", None))
for _kind, _openers, _closers in (
    ("inner", "‘『", "’』"),
    ("title", "《", "》"),
    ("round", "(（", ")）"),
    ("square", "[【", "]】"),
    ("tag", Mark.OPEN, Mark.CLOSE),
):
    _PAIRED |= dict.fromkeys(_openers, (_kind, True)) | dict.fromkeys(_closers, (_kind, False))
_PAIRED_MARK = re.compile(f"[{re.escape(''.join(_PAIRED).replace('’', ''))}]|(?<![A-Za-z])’|’(?![A-Za-z ])")
_MAY_HAVE_PAIR = re.compile('["“「(（[]')
_SINGLE_QUOTED = re.compile(
    rf"(?<![^ (])['‘](?=[A-Za-z{MARKS}])((?:[^'‘’{{}}]|(?<=\w)['’](?=\w)){{1,300}}?)(?<! )['’](?!\w)"
)
_PLURAL_IN_BRACKETS = re.compile(r"(?<=[a-z]{2})\((e?s)\)")
_MAY_NEED_NORMALISING = re.compile(r"(?<![^ (])['‘]|s\)")
_STUTTERED_QUOTE = re.compile('(?<=["”」])["”」]|(?<=[“「])["“「]')
_SEVERAL_SENTENCES = re.compile(f"[.?!] +[A-Z]|[。？！].|{Mark.FIXED}")
_LATIN_BEFORE, _LATIN_AFTER = f"[{LATIN}0-9%¼-¾]", rf"(?:[{LATIN}0-9¼-¾$€£]|[-+]\d)"
_LATIN_BESIDE_HANZI = re.compile(
    f"(?<=[{HANZI_RANGES}]) ?(?={_LATIN_AFTER})|(?<={_LATIN_BEFORE}) ?(?=[{HANZI_RANGES}])"
)
_MARK_AFTER_LATIN = re.compile(f"(?<=[A-Za-z0-9%{MARKS}]) ?[,;?!] ?(?=[{HANZI_RANGES}“「])")
_NEEDLESS_SPACE = re.compile(" (?=[ （）])|(?<=[（）]) ")
# What the model wrote beside a number would change its value: 二十<5>, <5>万, <5>.3. 千米 is a unit.
_AROUND_NUMBER = re.compile(
    rf"(?:(?:百分之|[一二两三四五六七八九]?[十百千万亿零]|\d *[.,:]?|负) *){{0,9}}({Mark.NUMBER})"
    r"(?: *[.,:]?\d| *[十百千万亿](?![米克瓦字]))*"
)


class PairedMarks(NamedTuple):
    opening: int  # a position in the text
    closing: int
    kind: str


class Typesetter:
    """Writes the target language as the model's corpus does."""

    def __init__(self, bundle: Bundle) -> None:
        profile, data = bundle.vocabulary.profile, bundle.config.data
        self._chinese = not data.from_chinese
        # A model with no profile still tells by its pieces: 的 after a space is common only in spaced text.
        self._spaced = "▁的" in bundle.vocabulary.target.ids if profile.spaced is None else profile.spaced
        self._quotes = (profile.quotes or ("「」" if data.script == "traditional" else "“”")) if self._chinese else '""'

    def clean(self, parts: Parts, sentence: Masked) -> Parts:
        """Remove markup that the model made up, and correct its punctuation."""
        if len(parts) == 1 and isinstance(parts[0], str) and _ONLY_CHINESE.fullmatch(parts[0]):
            return [self._with_source_ending(parts[0], sentence.text)]
        indices = [part for part in parts if isinstance(part, int) and part != UNEXPECTED]
        text = "".join(
            _without_inventions(part, sentence) if isinstance(part, str) else sentence.spans[part].mark
            for part in parts
            if part != UNEXPECTED
        )
        text = self._balanced(text, sentence.text)
        if Mark.NUMBER in text:
            text = _AROUND_NUMBER.sub(r"\1", text)
        if self._chinese and HANZI.search(text):
            text = _widened(text, sentence.text)
        pieces = ANY_MARK.split(self._with_source_ending(text, sentence.text))
        return [indices[place // 2] if place % 2 else piece.strip() for place, piece in enumerate(pieces)]

    def join(self, parts: Parts, spans: Sequence[Span]) -> str:
        """Join text and spans. The model does not predict the spaces beside a span, so rules set them."""
        if len(parts) == 1 and isinstance(parts[0], str):
            return self._respaced(parts[0])
        text, opened, left, left_needs_room = "", "", "", False
        for part in parts:
            if part in ("", UNEXPECTED):
                continue
            span = Span(Mark.TERM, self._respaced(part)) if isinstance(part, str) else spans[part]
            if span.mark in (Mark.OPEN, Mark.CLOSE) and span.text in _PAIRED and not span.text.isascii():
                span = span._replace(mark=Mark.TERM)
            # Emphasis next to a letter is not read as emphasis. Tags and links need no room of their own.
            is_emphasis = span.text.strip()[:1] in "*_~:`" or span.text.endswith(("`", "`_", "`__"))
            needs_room = span.mark != Mark.TERM and (is_emphasis or span.spaced)
            if span.mark == Mark.CLOSE:
                text, left, left_needs_room = text + span.text, "x" if needs_room else left, needs_room
            elif span.mark == Mark.OPEN and not needs_room:
                opened += span.text
            else:
                first, last = (span.text[0], span.text[-1]) if span.mark == Mark.TERM else "xx"
                spaced = self._spaced or needs_room or left_needs_room or not self._chinese
                text += " " * _needs_space(left, first, spaced) + opened + span.text
                opened, left, left_needs_room = "", "" if span.mark == Mark.OPEN else last, needs_room
        return text + opened

    def normalised(self, masked: Masked) -> Masked:
        """Chinese has no plural for "file(s)", and its outer quotation marks are the double ones."""
        text = masked.text
        if not self._chinese or not _MAY_NEED_NORMALISING.search(text):
            return masked
        text = _PLURAL_IN_BRACKETS.sub(r"\1", text)
        if re.search("[A-Za-z]{2}", text) and " " in text and not re.search('["“]', text):
            text = _SINGLE_QUOTED.sub(r'"\1"', text)
        return masked._replace(text=text)

    def mask_pairs(self, masked: Masked, everywhere: bool = False) -> Masked:
        """Keep quotation marks and brackets from the model: all, or those around a whole line or several sentences."""
        if not _MAY_HAVE_PAIR.search(text := masked.text):
            return masked
        replaced = []
        for opening, closing, kind in find_pairs(text)[0]:
            before, after = (
                text[max(0, opening - 3) : opening].rstrip()[-1:],
                text[closing + 1 : closing + 4].lstrip()[:1],
            )
            is_whole_line = before in Mark.FIXED and after in Mark.FIXED  # each may also be empty
            is_long = closing - opening > 1000 or _SEVERAL_SENTENCES.search(text, opening, closing)
            if kind in ("quote", "round", "square") and (everywhere or is_whole_line or is_long):
                marks = self._quotes if kind == "quote" else text[opening] + text[closing]
                if kind == "round":  # f(x) is code
                    marks = "（）" if self._chinese and not text[opening - 1 : opening].isalnum() else "()"
                replaced += [
                    (opening, opening + 1, Span(Mark.OPEN, marks[0], source=text[opening])),
                    (closing, closing + 1, Span(Mark.CLOSE, marks[1], source=text[closing])),
                ]
        return mask(masked, replaced)

    def between_sentences(self, gap: str, before: str, after: str) -> str:
        """Return the text to put after a translated sentence. English has a space before the next; Chinese has none."""
        if not before:
            return gap
        if self._chinese and gap[:2] in (":", ": ") and HANZI.search(before):  # the colon of a label
            gap = "：" + gap[2:]
        if not after or not _ONLY_TAGS_OR_PAIRS.fullmatch(gap):
            return gap
        if not self._chinese:
            return gap or " "
        touches_wide_mark = not gap.isascii() or before[-1] in "。，；：？！”）"
        return gap.replace(" ", "") if touches_wide_mark or min(before[-1], after[0]) >= _WIDE else gap

    def _respaced(self, text: str) -> str:
        if not self._chinese or _ONLY_CHINESE.fullmatch(text):
            return text
        return _LATIN_BESIDE_HANZI.sub(" " * self._spaced, join_words(text))

    def _balanced(self, text: str, source: str) -> str:
        """Drop the marks that lack a partner, unless the source's do too, and write each pair in one style."""
        if not _PAIRED_MARK.search(text):
            return text
        if '""' not in source:
            text = _STUTTERED_QUOTE.sub("", text)
        (pairs, unmatched), characters = find_pairs(text), list(text)
        kept = {"tag", *(_PAIRED[source[place]][0] for place in find_pairs(source)[1])}
        for place in unmatched:
            characters[place] *= _PAIRED[text[place]][0] in kept
        quotes = "“”" if self._chinese and self._quotes == '""' and re.search("[“”「」]", text) else self._quotes
        for opening, closing, kind in pairs:
            marks: Sequence[str] = text[opening] + text[closing]
            if kind != "tag" and not text[opening + 1 : closing].strip() and "".join(marks) not in source:
                marks = "", ""
            elif kind in ("quote", "inner"):
                marks = quotes if kind == "quote" else "『』" if quotes == "「」" else "‘’"
            elif marks in ("(）", "（)", "[】", "【]"):
                marks = "（）" if kind == "round" else "[]"
            characters[opening], characters[closing] = marks
        return "".join(characters)

    def _with_source_ending(self, text: str, source: str) -> str:
        end = source[-1]
        if end.isalnum() or end in MARKS:
            return text.rstrip("。，：,:") if not text.endswith(".") or text.endswith("..") else text[:-1]
        if source.endswith(("...", "…")) and text and not text.endswith(("..", "…")):
            return text.rstrip("。.，,") + ("…" if end == "…" else "...")
        if end in ":：,，" and text and not text.endswith((":", "：", ",", "，")):
            mark = ":" if end in ":：" else ","
            return text.rstrip("。.") + (mark.translate(FULL_WIDTH) if self._chinese else mark)
        return text


def find_pairs(text: str) -> tuple[list[PairedMarks], list[int]]:
    """The well-nested pairs of quotation marks, brackets and tags, and the positions of the unmatched marks."""
    pairs, unmatched, opened, depths = [], [], list[tuple[str, int]](), Counter[str]()
    for match in _PAIRED_MARK.finditer(text):
        (kind, opens), place = _PAIRED[match[0]], match.start()
        if opens is None:
            opens = not depths[kind] and not text[place - 1 : place].isdecimal()  # 5" is inches
        if opens:
            opened.append((kind, place))
            depths[kind] += 1
        elif not depths[kind] or (kind != "tag" and opened[-1][0] != kind):
            unmatched.append(place)
        else:
            while (top := opened.pop())[0] != kind:  # a tag closes over whatever is still open inside it
                unmatched.append(top[1])
                depths[top[0]] -= 1
            pairs.append(PairedMarks(top[1], place, kind))
            depths[kind] -= 1
    return pairs, unmatched + [place for _, place in opened]


def lost_pairs(source: str, translation: str) -> bool:
    """Whether the translation has fewer quotations or brackets than the source. A title in 《》 is a quotation."""
    if not _MAY_HAVE_PAIR.search(source):
        return False
    given, found = (Counter(pair.kind for pair in find_pairs(text)[0]) for text in (source, translation))
    found["quote"] += found["title"] + found["inner"]
    return any(found[kind] < given[kind] for kind in ("quote", "round", "square"))


def _widened(text: str, source: str) -> str:
    """Chinese prose has full-width marks, also after a Latin word."""
    text = re.sub(r"\.{4,}", "……", text) if "...." in text else text
    text = _MARK_AFTER_LATIN.sub(lambda match: match[0].strip().translate(FULL_WIDTH), widen_punctuation(text))
    text = _NEEDLESS_SPACE.sub("", text)
    if text[-1] in ".?!" and source[-1] in ".?!" and not text.endswith(".."):
        text = text[:-1].rstrip(" 。") + text[-1].translate(FULL_WIDTH)
    return text


def _without_inventions(text: str, sentence: Masked) -> str:
    if not text.isprintable() or "\ufffd" in text or "⁇" in text:
        text = _NEVER_IN_OUTPUT.sub(" ", text)
    if _MAY_BE_INVENTED.search(text) and MAY_HAVE_MARKUP.search(text):
        text = _SYNTAX.sub(lambda match: match[0] if match[0] in sentence.text else " ", text)
        kinds = ("code", "placeholder", "emoji", "tag")
        text = scanner(True).sub(lambda match: " " if match.lastgroup in kinds else match[0], text)
        text = re.sub("(?<=[\u2e80-\uffef]) +(?=[\u2e80-\uffef])| +(?= )", "", text)
    for span in sentence.spans:
        if span.mark == Mark.PLACEHOLDER:
            text = text.replace(span.text, " ")
    return text.strip()


def _needs_space(left: str, right: str, spaced: bool) -> bool:
    if not left or (left >= _WIDE and right >= _WIDE):
        return False
    if left >= _WIDE or right >= _WIDE:
        return spaced and left.isalnum() and right.isalnum()
    return (left.isalnum() or left in ",.;:?!)%&+=") and (right.isalnum() or right in "(&+=")
