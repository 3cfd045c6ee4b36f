"""Literals are the parts of a sentence that must arrive unchanged: numbers, unseen names, identifiers, paired marks.

The model reads them as they are and is taught to copy them, since it then chooses better words around them than it
does for a placeholder. Only where it fails to copy one does the pipeline mask them and translate the sentence again.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from mt_cli.text.words import LATIN, KnownWords
from mt_cli.translate.placeholders import MARKS, Mark, Masked, Span, take_spans

if TYPE_CHECKING:
    from mt_cli.text.numbers import Number

MIN_SIMILARITY = 0.5  # between a literal and the model's misspelling of it

_ALNUM = f"{LATIN}0-9"
_FRACTIONS = "¼-¾⅐-⅞"
_SCALE = r" (?:thousand|[mb]illion|trillion)\b"
_NUMBER_SUFFIX = "(?:st|nd|rd|th|s|[ap]m|k|m|bn)"
_TOKEN = re.compile(
    rf"""(?<![{_ALNUM}]) (?:
        (?P<code> (?i: [\da-f]{{8}} (?:-[\da-f]{{4}}){{3}} -[\da-f]{{12}} )           # a UUID
          | \d{{4}}-\d\d-\d\dT\d\d (?:[-+:.]\d++)*+ Z?                             # an ISO timestamp
          | v?\d++ (?:\.\d++){{2,}}+ (?:[-+.][{_ALNUM}]++)++                        # 1.2.3-beta
        )
      | (?P<digits> \+\d(?:[ -]?\d){{6,14}} | \d+(?:\.\d+){{2,}}     # a phone number; an IP address or a version
          | \d{{1,3}} (?: (?:\.\d{{3}})++,\d++ | (?:[ \xa0\u202f]\d{{3}})++ )    # 1.299,00 and 10 000
          | (?!\d++[-–][\d.]++(?-x:{_SCALE})) \d++(?:[-–:/]\d++)++(?:\.\d+)?    # a time, a date or a range
          | \d*[{_FRACTIONS}]
        ) (?![{LATIN}]*\d)
      | [\d.,]*+ {_NUMBER_SUFFIX}?(?<=[\da-z]) (?![{_ALNUM}])       # a number, which `numbers_in` reads
      | (?P<word> (?:\d[\d.,]*+)? [{LATIN}][{_ALNUM}]*+           # Smith, x86, 10MB
          (?: (?: (?<=\d)[-.] | (?<=[A-Z])- | -(?!\d++{_NUMBER_SUFFIX}?\b) ) (?=[{LATIN}]*+\d) [{_ALNUM}]++
            | (?<=\b[A-Z])['’][A-Z][{LATIN}]++ )*+                # v3.7, UTF-8, gpt-4o and O'Brien, but not top-10
        )
    )""",
    re.VERBOSE,
)
_INITIALS = re.compile(r"\b(?:[A-Z]\. ?){1,3}\Z")
_DIGIT_OR_FRACTION = re.compile(rf"[\d{_FRACTIONS}]")
_CAMEL_CASE, _DIGIT = re.compile("[a-z][A-Z]"), re.compile(r"\d")
_CURRENCY = "[$¢-¥₠-₿]"
_BEFORE_NUMBER = re.compile(
    rf"(?:(?<![^\s(\[=\u2e80-\uffef])[-−–+]|±|\bminus )?(?:{_CURRENCY}[-−]?)?(?:(?<![\w.])\.)?\Z"
)
_AFTER_NUMBER = re.compile(
    rf" ?(?:(?P<percent>[%％]|per ?cent\b)|{_CURRENCY}(?![\w{{(])|°[CF]?|[℃℉]"
    r"|(?P<day>[ap])(?:m\b|\.m\b(?:\.(?!$))?))|\+(?!\w)|"
)
_UNIT = re.compile(rf"{_CURRENCY}|°[CF]?|[℃℉±+%]|[ap]m$")
_UNIT_WORDS = {  # what may stand for a unit. Any other must arrive as it is
    "$": "[美加澳港]元|美金|dollar",
    "€": "欧元|歐元|euro",
    "£": "英镑|英鎊|pound",
    "¥": "[元円]|yen|yuan",
    "¢": "美分|cent",
    "%": "％|百分|per ?cent",
    "°": "度|degree",
    "°C": "[摄攝]氏|℃",
    "°F": "[华華]氏|℉",
    "+": "以上|[多加正]|超过|over|more",
    "am": "上午|[早晨]|半夜",
    "pm": "[中下]午|[晚夜]",
}
_END_OF_RANGE = re.compile(rf"(?:[-–]| to | and | or ){_CURRENCY}?(\d+(?:\.\d+)?)({_SCALE})")  # 3 to 5 million
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# Capitals that are for emphasis, as in a specification, and do not make a name.
_EMPHASIS = re.compile("NOT?|MUST|SHALL|SHOULD|MAY|NEVER|ALWAYS|VERY|REALLY|ONLY|ALL|ANY|NOTE|WARNING|ERROR|IMPORTANT")
_OBJECT = re.compile(  # what follows the verb of a command, but seldom follows a name
    rf'(?: to)? (?:["“{_FRACTIONS}{MARKS}]|\d[\w./%]* [a-z]'
    r"|(?:the|an?|your|my|all|any|some|this|these|it|me|them|up|out|off)\b)"
)
_INFLECTION = re.compile("(?:s|es|ies|d|ed|ied|ing|ly|ily|er|ers|ness)$")


class Literal(NamedTuple):
    start: int
    end: int
    text: str
    span: Span  # what takes its place if it has to be masked
    other_forms: str = ""  # a pattern for what may stand for it in a translation, such as 半 for ½
    number: Number | None = None  # if set, any numeral of equal value may stand for it

    @property
    def is_word(self) -> bool:
        return self.span.mark == Mark.PLACEHOLDER


class LiteralFinder:
    def __init__(self, words: KnownWords, from_chinese: bool) -> None:
        self._words, self._from_chinese = words, from_chinese

    def __call__(self, sentence: str, unseen: Sequence[str]) -> list[Literal]:
        """`unseen` are the words that training never had in exactly that letter case."""
        has_number = _DIGIT_OR_FRACTION.search(sentence) or "illion" in sentence or "thousand" in sentence
        has_name = not all(map(str.islower, unseen)) if self._words else _CAMEL_CASE.search(sentence)
        if not has_number and not has_name:
            return []
        is_shouted = sentence.isupper() and " " in sentence and not self._from_chinese
        found: list[Literal] = []
        for match in _TOKEN.finditer(sentence):
            text, start = match[0], match.start()
            if match["digits"]:
                found.append(_with_sign_and_unit(sentence, start, match.end(), text, _readings(text)))
            elif match["code"] or (match["word"] and not (is_shouted and text.isalpha()) and self._is_copied(match)):
                if found and found[-1].is_word and sentence[found[-1].end : start] in (" ", "-"):  # a full name
                    start = found.pop().start
                elif initials := _INITIALS.search(sentence, max(found[-1].end if found else 0, start - 9), start):
                    start = initials.start()
                text = sentence[start : match.end()]
                found.append(Literal(start, match.end(), text, Span(Mark.PLACEHOLDER, text)))
        return sorted([*found, *self._numbers(sentence, found)]) if has_number else found

    def _is_copied(self, match: re.Match[str]) -> bool:
        word, words = match[0], self._words
        if _DIGIT.search(word) or (_CAMEL_CASE.search(word) and not word.startswith("Mc")):
            return True
        if not words or word.islower() or len(word) == 1 or words.saw_exactly(word):
            return False
        if word.isupper():  # PATH is a name, but the known words of "DO NOT OPEN it" are not
            neighbours = match.string[: match.start()].split()[-1:] + match.string[match.end() :].split()[:1]
            is_phrase = word in words and any(other.isupper() and len(other) > 1 for other in neighbours)
            return not _EMPHASIS.fullmatch(word) and not is_phrase
        if not word.isalpha():  # O'Brien
            return word[2:] not in words
        if word in words:
            return not word.istitle() and words.usual_form(word) != word
        if any(map(str.isalnum, match.string[: match.start()])):
            return True
        # A sentence's first word has a capital anyway. It is not a name if it is a form of a known word, or a verb.
        stem = _INFLECTION.sub("", word.lower())
        is_inflected = len(stem) > 3 and any(map(words.saw_exactly, (stem, stem + "e", stem + "y")))
        return not is_inflected and not _OBJECT.match(match.string, match.end())

    def _numbers(self, sentence: str, taken: list[Literal]) -> Iterator[Literal]:
        from mt_cli.text.numbers import numbers_in

        rest = _blanked(sentence, [(one.start, one.end) for one in taken])
        for number in numbers_in(rest):
            is_large_in_words = number.text.isascii() and " " in number.text and max(number.values) >= 1000
            if not number.has_digits and not is_large_in_words:
                continue
            start, end = number.start, number.end
            if (upper := _END_OF_RANGE.match(rest, end)) and max(number.values) < Decimal(upper[1]):
                number = next(numbers_in(number.text + upper[2]))
            digits = number.text if len(number.values) > 1 else _written(number, self._from_chinese)
            literal = _with_sign_and_unit(rest, start, end, digits, _conversions(number.text, rest[end:]))
            rest = _blanked(rest, [(literal.start, literal.end)])
            # Python 3.10 is not 3.1, and 007 is not 7. But $12.50 is 12.5 dollars.
            is_spelling = re.search(r"^0\d+$|^\d+\.\d*0$|(?<!\d)\.\d+\D*$", literal.text)
            yield literal if is_spelling else literal._replace(number=number)


def _with_sign_and_unit(sentence: str, start: int, end: int, digits: str, other_forms: str) -> Literal:
    before, after = _BEFORE_NUMBER.search(sentence, max(0, start - 7), start), _AFTER_NUMBER.match(sentence, end)
    assert before and after  # both match the empty string
    unit = "%" if after["percent"] else after["day"] + "m" if after["day"] else after[0].strip()
    text = sentence[before.start() : after.end()]
    span = Span(Mark.NUMBER, before[0].replace("minus ", "-") + digits + unit, source=text)
    return Literal(before.start(), after.end(), text, span, other_forms)


def missing(literals: Sequence[Literal], translation: str) -> tuple[list[Literal], str]:
    """The literals that a translation lacks, and the translation with those that it has blanked out."""
    lost, seen = [], set()
    for literal in sorted(literals, key=lambda one: (not one.is_word, -len(one.text))):
        if place := _find(literal, translation):
            translation = _blanked(translation, [place])
            seen.add(literal.text)
        elif not (literal.is_word and literal.text in seen):  # a name that repeats may be said once
            lost.append(literal)
    return lost, translation


def respell(translation: str, lost: Sequence[Literal], rest: str, source: str) -> str:
    """Correct what the model put in the right place but copied inexactly. `lost` and `rest` come from `missing`."""
    from rapidfuzz.distance import Indel

    changes = []
    for literal in lost:
        right = literal.number.text if literal.number else literal.text
        if not literal.is_word and not re.fullmatch(r"\d[-\d.,:/]*", right):
            continue
        unit = (
            r"\d(?:[-.,:/]?\d)*+(?![ 多]?[十百千万亿])"
            if not literal.is_word
            else rf"[{_ALNUM}](?:[-.'’]?[{_ALNUM}])*+"
        )
        runs = [run for run in re.finditer(unit, rest) if not _has_word(source, run[0])]
        options = [  # one to three neighbours, with only spaces between them
            (first.start(), last.end())
            for index, first in enumerate(runs)
            for count, last in enumerate(runs[index : index + 3], 1)
            if rest[first.start() : last.end()].replace(" ", "")
            == "".join(run[0] for run in runs[index : index + count])
        ]
        likeness = {place: Indel.normalized_similarity(rest[slice(*place)].lower(), right.lower()) for place in options}
        if likeness and likeness[best := max(likeness, key=likeness.__getitem__)] >= MIN_SIMILARITY:
            changes.append((*best, right))
            rest = _blanked(rest, [best])
    for start, end, right in sorted(changes, reverse=True):
        translation = translation[:start] + right + translation[end:]
    return translation


def invented_numbers(source: str, rest: str) -> list[str]:
    """The numbers in digits that are left in `rest`, from `missing`, and that no word of the source accounts for."""
    if not _DIGIT.search(rest):
        return []
    from mt_cli.text.numbers import numbers_in

    given = {value for number in numbers_in(source) if not number.has_digits for value in number.values}
    given |= {Decimal(month) for month, name in enumerate(_MONTHS, 1) if name in source}
    is_worded = re.search(
        r"\b(?:first|second|third|[a-z]+th|half|noon|midnight|decade|centur|[ap]\.?m\b)|\ds\b", source
    )
    found = (number for number in numbers_in(rest) if number.has_digits and number.values.isdisjoint(given))
    return [number.text for number in found if number.values != {1} and (max(number.values) > 100 or not is_worded)]


def mask(sentence: Masked, replaced: Sequence[tuple[int, int, Span]]) -> Masked:
    """Put a span in place of each of these stretches, which hold no marks and do not overlap."""
    old, parts, spans, done = iter(sentence.spans), [], list[Span](), 0
    for start, end, span in sorted(replaced):
        parts += [sentence.text[done:start], span.mark]
        spans += [*take_spans(parts[-2], old).spans, span]
        done = end
    return Masked("".join(parts) + sentence.text[done:], (*spans, *old))


def _find(literal: Literal, translation: str) -> tuple[int, int] | None:
    for unit in () if literal.is_word else _UNIT.findall(literal.span.text):
        if unit not in translation and not re.search(_UNIT_WORDS.get(unit, "(?!)"), translation):
            return None
    if literal.number:
        from mt_cli.text.numbers import numbers_in

        for number in numbers_in(translation):
            if not number.values.isdisjoint(literal.number.values) and _is_same(literal, number, translation):
                return number.start, number.end
    elif place := _has_word(translation, literal.text):
        return place
    match = re.search(literal.other_forms, translation) if literal.other_forms else None
    return match.span() if match else None


def _has_word(text: str, word: str) -> tuple[int, int] | None:
    """Where `word` is, unless that is inside a longer Latin word or number."""
    start = -1
    while (start := text.find(word, start + 1)) >= 0:
        end = start + len(word)
        edges = text[max(0, start - 2) : start] + "\n" + text[end : end + 2]
        if not re.search(rf"(?:[{_ALNUM}]|\d[.:])\n|\n(?:[{_ALNUM}]|[.:]\d)", edges):
            return start, end
    return None


def _is_same(literal: Literal, number: Number, translation: str) -> bool:
    """Whether `number`, which has the literal's value, also has its sign and says nothing more."""
    before, after, written = translation[: number.start].rstrip(), translation[number.end :].lstrip(), literal.span.text
    if re.search(r"\d[.:]$", before) or re.match(r"[.:]\d", after):  # it is part of a version or a time
        return False
    if re.fullmatch(r"0\d+|\d+\.\d*0", number.text) and number.text not in written:
        return False
    is_negative = re.match(rf"{_CURRENCY}?[-−–]", written)
    minus = r"(?:负|負|零下|minus)$" + rf"|[-−–]{_CURRENCY}?$" * bool(is_negative)  # a dash may also be a range's
    is_percentage = before.endswith("百分之") or after.startswith(("%", "％", "per", "个百分点"))
    return bool(re.search(minus, before)) == bool(is_negative) and is_percentage == written.endswith("%")


def _written(number: Number, in_english: bool) -> str:
    """A number as the target language writes it: "3 million" as 300万, and 300万 as 3,000,000."""
    if re.fullmatch(r"[\d.,]+[km]?", number.text):  # 5m is five million or five metres
        return number.text
    [value] = number.values
    if in_english:
        return f"{value.normalize():,f}"
    scale, name = next(unit for unit in ((10**8, "亿"), (10**4, "万"), (1, "")) if value >= unit[0] or unit[0] == 1)
    return f"{(value / scale).normalize():f}{name}"


def _readings(digits: str) -> str:
    """A pattern for a time, a fraction or a range: as it is, or as Chinese says it."""
    return "|".join(filter(None, (rf"(?<![{_ALNUM}])(?<!\d[.:]){re.escape(digits)}(?![.:]?\d)", _in_words(digits))))


def _in_words(digits: str) -> str:
    parts = re.split("[-–:/⁄]", unicodedata.normalize("NFKC", digits))
    if len(parts) != 2 or not all(part.isdecimal() and len(part) < 10 for part in parts):
        return ""
    first, second = map(int, parts)
    if ":" in digits:
        minutes = {0: "整|钟|(?![半\\d一二三四五十])", 15: "一刻", 30: "半"}.get(second, "(?!)")
        hours = f"(?:{_either(first)}|{_either(first % 12 or 12)})"
        return f"{hours} ?[点點时時] ?(?:{minutes}|[0零]?{_either(second)})|(?<!\\d){first}[:：]{parts[1]}(?![\\d:])"
    if re.search("[-–]", digits):
        return f"{_either(first)} ?[年月日岁%]?(?: ?(?:[-–—－~～到至和]|to|and) ?)?{_either(second)}"
    return f"{_either(second)}分之{_either(first)}|(?<!\\d){first}/{second}(?!\\d)" + "|半" * (
        (first, second) == (1, 2)
    )


def _conversions(text: str, rest: str) -> str:
    """A pattern for the cases in which a right translation has another number. `rest` is what follows `text`."""
    if text[-1] in "km" and text[:-1].isdecimal():
        return f"{_either(int(text[:-1]))} ?" + ("(?:公里|千米)" if text[-1] == "k" else "(?:米|公尺|分)")
    if text == "30" and re.match(r"[ -]min", rest):
        return "半个?(?:小时|钟头)|半個?(?:小時|鐘頭)"
    if re.fullmatch(r"(?:1\d|20)\d0", text) and re.match(r"'?s\b", rest):  # the 1990s
        return f"{_either(int(text[2:]))} ?年代|{_either(int(text[:2]) + 1)} ?世[纪紀]"
    if text.isdecimal() and len(text) < 3 and 0 < int(text) <= 12 and rest.lstrip().startswith("月"):
        return _MONTHS[int(text) - 1]
    return ""


def _either(number: int) -> str:
    """A pattern for a whole number in digits or, below 100, as a numeral."""
    from mt_cli.text.numbers import in_hanzi

    numeral = ("[二两兩]" if number == 2 else in_hanzi(number)) if number < 100 else "(?!)"
    return f"(?:(?<![1-9]){number}(?!\\d)|(?<!十){numeral}(?!十))"


def _blanked(text: str, places: Sequence[tuple[int, int]]) -> str:
    for start, end in places:
        text = text[:start] + "\0" * (end - start) + text[end:]
    return text
