"""Chinese text: its characters, its two scripts, and its punctuation and spacing."""

import re
from functools import cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from opencc import OpenCC


Script = Literal["simplified", "traditional"]
OTHER_SCRIPT: dict[Script, Script] = {"simplified": "traditional", "traditional": "simplified"}

HANZI_RANGES = "\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
HANZI = re.compile(f"[{HANZI_RANGES}]")
LATIN = re.compile("[A-Za-z]")
_KANA = re.compile("[\u3041-\u30fa]")

# OpenCC would change these, but simplified text has them too: 乾隆, 哪吒, 魏徵.
_ALSO_SIMPLIFIED = "乾吒夥徵拚捱摺榘薹袷醣"

_WIDE_MARKS = "，。、；：？！（）《》〈〉【】「」『』"
FULL_WIDTH = str.maketrans(",.;:?!", "，。；：？！")
_LITERAL = r"""`+[^`]*`+ | "(?<=[=(\[]")[^"]*" | '(?<=[=(\[]')[^']*' """  # `code`, print("…"), name='…'

_WORD_GAP = re.compile(
    rf"""
      ({_LITERAL})
    | \ (?: (?=[{_WIDE_MARKS}]) | (?<=[{_WIDE_MARKS}]\ ) | (?<=[{HANZI_RANGES}“”…]\ )(?=[{HANZI_RANGES}“”…]) )
    """,
    re.VERBOSE,
)
_ANY_ASCII_MARK = re.compile(r"[,.;:?!(]")
_MARK_OR_CODE = re.compile(
    rf"""
      (?P<aside> \ ? (?<![!-~]) \( (?=[^()]*?[{HANZI_RANGES}]) [^(),=:"'`]{{1,200}} \) (?![(.]\w) \ ? )
    | (?P<code> {_LITERAL} | '[^']*' | ://[^\s，。]* | :\w+:(?=[`'"])
              | <[^<>]*> | \([^()]*\) | \[[^\[\]]*\] | \{{[^{{}}]*\}} )
    | (?<=[{HANZI_RANGES}）》」”]) (?:
          [?!]++ (?![#-&*-/=>]|[A-Za-z_]+=)      # not in != or ?> or a query
        | [,;] (?![,;])
        | : (?![:=/\\A-Za-z_])                   # not in 文件:line
        | \. (?=$|\ [^.])                        # not in 文件.txt or 约翰.史密斯
        | (?<![和或为符]) \ [?!.]$               # after a space a mark may be the subject: 支持 * 和 ?
        | (?<=[吗呢吧么了啊]) \ [?!.] (?=\ )
        | \ , (?=\ )
      ) \ ?
    | (?<=[A-Za-z0-9%]) , \ ? (?=[{HANZI_RANGES}])
    """,
    re.VERBOSE,
)


def is_chinese(text: str) -> bool:
    """Japanese has hanzi too, and is told by its kana."""
    return bool(HANZI.search(text)) and not _KANA.search(text)


def is_written_in(script: Script, text: str) -> bool:
    """Whether `text` has a character that only `script` uses. 你好 is in neither script; a mixed line is in both."""
    return not _characters_only_in(script).isdisjoint(text)


def convert_script(text: str, script: Script) -> str:
    """`text` in `script`. A line that is in it already is left alone, since OpenCC would damage its names."""
    if not is_written_in(OTHER_SCRIPT[script], text):
        return text
    if script == "traditional":
        return str(_converter("s2tw").convert(text))
    # Only Taiwan's table turns 看著 into 看着, but in a mixed line it damages 什么 and 显著.
    needs_taiwan_table = "著" in text and "么" not in text and not is_written_in("simplified", text)
    return str(_converter("tw2s" if needs_taiwan_table else "t2s").convert(text))


def join_words(text: str) -> str:
    """Remove the spaces of word segmentation. Those beside Latin words and numbers, or in code, stay."""
    return _WORD_GAP.sub(lambda match: match[1] or "", text) if " " in text else text


def widen_punctuation(text: str) -> str:
    """Make the ASCII marks of Chinese prose full-width, and leave code, numbers and URLs as they are."""
    return _MARK_OR_CODE.sub(_widen, text) if _ANY_ASCII_MARK.search(text) else text


def _widen(match: re.Match[str]) -> str:
    if match["code"]:
        return match[0]
    if match["aside"]:
        return f"（{match[0].strip()[1:-1].strip()}）"
    return match[0].strip().translate(FULL_WIDTH)


@cache
def _characters_only_in(script: Script) -> frozenset[str]:
    characters = [chr(code) for code in range(0x4E00, 0xA000)]
    converted = _converter("t2s" if script == "traditional" else "s2t").convert("\n".join(characters))
    changed = {old for old, new in zip(characters, converted.split("\n"), strict=True) if old != new}
    if script == "traditional":
        return frozenset(changed.difference(_ALSO_SIMPLIFIED))
    # 后, 里 and 干 have other traditional forms, yet are traditional characters too, as Big5 shows.
    return frozenset({character for character in changed if not character.encode("big5", "ignore")} | {"么"})


@cache
def _converter(name: str) -> OpenCC:
    from opencc import OpenCC

    return OpenCC(name, include_tofu_risk_dictionaries=False)  # those give characters that fonts lack
