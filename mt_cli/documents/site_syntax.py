"""What MkDocs, Docusaurus, Hugo, Jekyll and MDX add to Markdown, as a block rule for markdown-it.

The rule skips a site's syntax, so that it is never taken for prose. It finds the titles of callouts and tabs.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import cached_property

from markdown_it.rules_block import StateBlock

from mt_cli.documents.html import STATEMENT, TEMPLATE

_CALLOUTS = (
    "note|tip|hint|info|important|warning|caution|danger|error|attention|success|failure|bug|question|example|quote"
    "|abstract|summary|seealso|todo|details|admonition|alert|callout|notice"
)
# The content of these shortcodes and tags is prose. That of any other which has an end tag is kept, as it may be code.
_HOLDS_PROSE = re.compile(
    rf"(?:{_CALLOUTS}|tab(?:pane)?|(?:block)?quote|card|step|column|expand|collapse|accordion|section|lead|table|panel"
    r"|aside|if|ifversion|unless|for|case|capture|raw|block|content)s?",
    re.IGNORECASE,
)
_CODE_ELEMENT = re.compile("pre|code|style|script|svg|math|textarea|CodeBlock|Code|Mermaid")
_CODE_CALLOUT = re.compile(r"(:::+|///+) *\{?(?:code(?!-group)|math|mermaid|raw|literalinclude|eval-rst|toctree|v-pre)")
_CONTAINER = re.compile(r"""(?:!!!|\?\?\?\+?)(?= *\w)|===[!+]{0,2}(?= +["'])""")  # whose content is indented
_TITLE = re.compile(
    rf"""(?: !!! | \?\?\? | === ) [^"]*+ "(?P<a>.+)" \ *$
      | :::+ \ * (?:\w++|\{{[\w-]++\}}) \[(?P<b>.+)\] (?:\{{[^{{}}]*\}})? \ *$
      | :::+ \ * \{{? (?:{_CALLOUTS}) \}}? \ ++ (?P<c>[^{{}}]+) (?:\{{[^{{}}]*\}})? $
      | ///+ \ * (?:{_CALLOUTS}|tab) \ * \| \ *+ (?P<d>.+)
      | \[![\w-]++\] [-+]? \ ++ (?P<e>.+)""",
    re.VERBOSE | re.IGNORECASE,
)
_WHOLE_LINE = re.compile(
    r"""::+ | /// | \[![\w-]++\] | @@+ | %%+ | ;;; | \+\+\+ | <<<+ | \^\^\^ | -+8<-+ | \*\[[^\]]++\]: | @\[\w+\]
      | \.\.\ [\w:-]+:: | \([\w.-]++\)=$ | \[\[?_?(?i:toc)_?\]\]?\ *$
      | \{[:.\#!\ ].*\}\ *$""",
    re.VERBOSE,
)
_OPTION = re.compile(r":[\w-]++:")  # of a MyST directive
_TEMPLATE = re.compile(TEMPLATE)
_TEMPLATE_NAME = re.compile(r"\{(?:\{<|%-?)\s*+([\w./-]++)")
_END_TAG = re.compile(r"\{\{[<%]\s*+/\s*+([\w./-]++)|\{%-?\s*+end_?([\w-]++)|</([\w.]++)|\\end\{([\w*]++)|(\\\])")
_TAG_START = re.compile(r"</?([A-Za-z][\w.:-]*+(?=[\s/>])|(?=>))")
_IN_TAG = re.compile(r"""(?:[^<>{"']++|"[^"]*+"|'[^']*+')*+""")
_TEX = re.compile(r"\\begin\{([\w*]++)|\\\[ *$", re.MULTILINE)
_MODULE_CODE = re.compile(
    r"""import\s+(?:["']|\{|\*\ as\ |(?:type\ )?[\w$]+(?:,|\s+from\s+["']))
      | export\s+(?:\{|\*|(?:default|const|let|var|function|class|async)\b)""",
    re.VERBOSE,
)
_SPACES = re.compile("[ \t]*")


class SiteSyntax:
    """Finds where the syntax that begins at a place in one text ends."""

    def __init__(self, text: str, is_mdx: bool) -> None:
        self.text, self._is_mdx = text, is_mdx

    def end_of_markup(self, start: int) -> int | None:
        """For a shortcode, a template tag, a JSX tag or an expression, with the content of one that holds code."""
        if template := _TEMPLATE.match(self.text, start):
            name = _TEMPLATE_NAME.match(template[0])
            has_code = name and (not _HOLDS_PROSE.fullmatch(name[1].split("/")[-1]) or "lang=" in template[0])
            if name and has_code and not re.search(r"/\s*>\}\}$", template[0]):
                closing = _TEMPLATE.match(self.text, self._end_tag(name[1], template.end()) or start)
                return closing.end() if closing else template.end()
            return template.end()
        if self.text.startswith("{", start):
            return self._brace_ends.get(start) if self._is_mdx or self.text.startswith("{/*", start) else None
        if not (tag := _TAG_START.match(self.text, start)) or not (end := self._end_of_tag(tag.end())):
            return None
        is_opening = self.text[start + 1] != "/" and self.text[end - 2] != "/"
        if is_opening and _CODE_ELEMENT.fullmatch(tag[1]) and (end_tag := self._end_tag(tag[1], end)):
            return self._end_of_tag(end_tag + 2)
        return end

    def end_of_block(self, start: int, line_end: int) -> int | None:
        """For syntax that has its lines to itself."""
        text = self.text
        if _MODULE_CODE.match(text, start) and (self._is_mdx or re.search("[\"'=;{]", text[start:line_end])):
            return self._end_of_module_code(start)
        if tex := _TEX.match(text, start):
            return self._end_tag(tex[1] or r"\]", tex.end())
        if self._is_mdx and text.startswith("<!--", start):
            return text.find("-->", start) % len(text)
        is_component = (tag := _TAG_START.match(text, start)) and not tag[1].islower() and not tag[1].isupper()
        if tag and not (self._is_mdx or is_component or re.search(r"\smarkdown\b", text[start:line_end])):
            return None  # HTML, which markdown-it knows
        place = start
        while place < line_end and (end := self.end_of_markup(place)):
            spaces = _SPACES.match(text, end)
            place = spaces.end() if spaces else end
        return place if place >= line_end else None

    def is_word(self, line: str) -> bool:
        """Whether a line is a template's value, which may be in the middle of a sentence, and not a block's tag."""
        name = _TEMPLATE_NAME.match(line) or re.match(r"\{\{%\s*+([\w./-]++)", line)
        return (
            bool(_TEMPLATE.fullmatch(line)) and not STATEMENT.match(line) and not (name and name[1] in self._end_tags)
        )

    def _end_of_tag(self, place: int) -> int | None:
        while attributes := _IN_TAG.match(self.text, place):
            if (place := attributes.end()) not in self._brace_ends:
                break
            place = self._brace_ends[place]
        return place + 1 if self.text.startswith(">", place) else None

    def _end_of_module_code(self, place: int) -> int:
        """An import or export runs to the first blank line that is outside its braces."""
        while stop := re.compile(r"\{|\n[ \t]*\n").search(self.text, place):
            if stop[0] != "{":
                return stop.start()
            place = self._brace_ends.get(stop.start(), stop.end())
        return len(self.text)

    def _end_tag(self, name: str, after: int) -> int | None:
        places = self._end_tags.get(name, [])
        return places[index] if (index := bisect_left(places, after)) < len(places) else None

    @cached_property
    def _end_tags(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for tag in _END_TAG.finditer(self.text):
            places[tag[tag.lastindex or 0]].append(tag.start())
        return places

    @cached_property
    def _brace_ends(self) -> dict[int, int]:
        ends, opened = {}, []
        for brace in re.finditer("[{}]", self.text):
            if brace[0] == "{":
                opened.append(brace.start())
            elif opened:
                ends[opened.pop()] = brace.end()
        return ends


def is_syntax(line: str) -> bool:
    return bool(_WHOLE_LINE.match(line) or (STATEMENT.match(line) and _TEMPLATE.fullmatch(line)))


def site_block(state: StateBlock, first: int, limit: int, silent: bool) -> bool:
    """With `silent`, markdown-it only asks whether the line ends the paragraph before it."""
    start, line_end = state.bMarks[first] + state.tShift[first], state.eMarks[first]
    line = state.src[start:line_end].rstrip()
    if not line or (line[0].isalnum() and (silent or line[0] not in "ie")) or state.is_code_block(first):
        return False
    syntax: SiteSyntax = state.env["syntax"]
    if silent and syntax.is_word(line) and re.match(r"[\w,]", state.src[state.eMarks[first - 1] - 1]):
        return False
    is_container = _CONTAINER.match(line)
    end = line_end if is_container or _WHOLE_LINE.match(line) else syntax.end_of_block(start, line_end)
    if end is None or silent:
        return end is not None

    if len(line) < 1000 and (title := _TITLE.match(line)):
        token = state.push("title", "", 0)
        token.map, token.content = [first, first + 1], title[title.lastindex or 0].rstrip()
        token.meta = {"start": start + title.start(title.lastindex or 0)}
    state.line = bisect_left(state.eMarks, end, first, limit - 1) + 1
    if is_container:
        _read_indented(state, state.sCount[first] + 4, limit)
    elif fence := _CODE_CALLOUT.match(line):
        _skip_to(state, fence[1], limit)
    elif re.fullmatch("-+8<-+", line):  # the lines between two of these name files
        _skip_to(state, line, limit)
    elif line.startswith(":::"):
        # An API reference's options are indented under it, and a MyST directive's follow it.
        is_reference = re.match(rf":::+ +(?!(?i:{_CALLOUTS})\b)[\w.]+$", line)
        while state.line < limit and (
            _OPTION.match(_line(state)) or (is_reference and state.sCount[state.line] > state.sCount[first])
        ):
            state.line += 1
    return True


def _line(state: StateBlock) -> str:
    return state.src[state.bMarks[state.line] + state.tShift[state.line] : state.eMarks[state.line]].rstrip()


def _skip_to(state: StateBlock, closing: str, limit: int) -> None:
    while state.line < limit:
        is_last = _line(state) == closing
        state.line += 1
        if is_last:
            return


def _read_indented(state: StateBlock, indent: int, limit: int) -> None:
    outer, state.blkIndent = state.blkIndent, indent
    state.push("callout_open", "", 1)
    state.md.block.tokenize(state, state.line, limit)
    state.push("callout_close", "", -1)
    state.blkIndent = outer
