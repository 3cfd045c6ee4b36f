"""Chinese prose as it is printed: full-width punctuation, and no spaces between its words."""

import re

from mt_cli.text.chinese import HANZI_RANGES

_HANZI = f"[{HANZI_RANGES}]"
_WIDE_MARKS = "，。、；：？！（）《》〈〉【】「」『』"
_FULL_WIDTH = str.maketrans(",.;:?!", "，。；：？！")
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
      (?P<aside> \ ? (?<![!-~]) \( (?=[^()]*?{_HANZI}) [^(),=:"'`]{{1,200}} \) (?![(.]\w) \ ? )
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
    | (?<=[A-Za-z0-9%]) , \ ? (?={_HANZI})
    """,
    re.VERBOSE,
)


def join_words(text: str) -> str:
    """Remove the spaces of word segmentation. Those beside Latin words and numbers, or in code, stay."""
    return _WORD_GAP.sub(lambda match: match[1] or "", text) if " " in text else text


def widen_punctuation(text: str) -> str:
    """Make the ASCII marks of Chinese prose full-width, and leave code, numbers and addresses as they are."""
    return _MARK_OR_CODE.sub(_widen, text) if _ANY_ASCII_MARK.search(text) else text


def _widen(match: re.Match[str]) -> str:
    if match["code"]:
        return match[0]
    if match["aside"]:
        return f"（{match[0].strip()[1:-1].strip()}）"
    return match[0].strip().translate(_FULL_WIDTH)
