"""Finds the tags in HTML, and the elements that translate="no" covers."""

import re
from collections import Counter

VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")
_END_IS_OPTIONAL = re.compile("p|li|d[dt]|t[dhr]|option")
# Looser than the scanner's "tag", which must not mistake prose for a tag: this is for text that is known to be HTML.
MARKUP = re.compile(
    r"""
      <!-- .*? (?:-->|\Z) | <!\[CDATA\[ .*? (?:\]\]>|\Z) | <!\[ [^<>]*+ >
    | <(?P<verbatim>script|style|pre|svg|math|textarea) (?=[\s/>]) .*? (?:</(?P=verbatim)\s*>|\Z)
    | <[/!?]? (?P<name>[a-z][\w:.-]*+) (?: [^<>"'] | "[^"]{0,2000}+" | "[^"<]*+" | '[^'<]*+' )*+ >
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""\s([\w:-]++)\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>/]*+)""")


def is_translated(tag: str) -> bool | None:
    """What an opening tag says about its element, or None if the element follows its parent."""
    attributes = {name.lower(): value.strip("\"'").lower() for name, value in _ATTRIBUTE.findall(tag)}
    if "notranslate" in attributes.get("class", "").split():
        return False
    return {"no": False, "yes": True, "": True}.get(attributes.get("translate", "inherit"))


def untranslated_ranges(text: str, start: int) -> dict[int, int]:
    """Map start to end for the element at `start`, less the contents of any translate="yes" elements in it."""
    bounds, opened, counts = [start], list[tuple[str, bool]](), Counter[str]()
    for tag in MARKUP.finditer(text, start):
        name, closes = (tag["name"] or "").lower(), tag[0][1] == "/"
        was_translated = bool(opened) and opened[-1][1]
        is_sibling = not closes and bool(opened) and opened[-1][0] == name and bool(_END_IS_OPTIONAL.fullmatch(name))
        has_content = bool(name) and not VOID.fullmatch(name) and not tag[0].endswith("/>")
        if has_content and (closes or is_sibling):
            if not counts[name] or (is_sibling and len(opened) == 1):  # it had no end tag: <li>one<li>two</ul>
                bounds += [] if was_translated else [tag.start()]
                break
            depth = counts[name]
            while counts[name] == depth:
                counts[opened.pop()[0]] -= 1
        if has_content and not closes:
            said = is_translated(tag[0])
            opened.append((name, bool(opened) and (opened[-1][1] if said is None else said)))
            counts[name] += 1
        if (bool(opened) and opened[-1][1]) != was_translated:
            bounds.append(tag.start() if was_translated else tag.end())
        if not opened:
            bounds.append(tag.end())
            break
    return dict(zip(bounds[::2], [*bounds[1::2], len(text)], strict=False))
