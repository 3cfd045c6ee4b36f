"""Patterns for markup, placeholders and code. Each stops at its own next opening, so matching is linear."""

import re
from functools import cache
from typing import TYPE_CHECKING

from mt_cli.text.chinese import HANZI_RANGES

if TYPE_CHECKING:
    from linkify_it import LinkifyIt

LINK = "\uf8ff"  # stands for each character of a URL or an e-mail address while a text is scanned

_EMOJI = "©®‼⁉™ℹ\u2190-\u21ff\u2300-\u2bff\u2934\u2935〰〽㊗㊙\U0001f000-\U0001faff"
_EMOJI_MODIFIERS = "\ufe0e\ufe0f\u200d\u20e3\U000e0020-\U000e007f"
_BREAKS = r"\x00-\x1f\x7f-\x9f\u2028\u2029"
_LINK_TARGET = r"""\( (?: [^()\n\\] | \\. | \([^()\n]*+\) )*+ \)"""
_CLASSES = r"(?: \{ :? [ ]?+ (?: [.\#]\w | [\w-]++= ) [^{}\n]*+ \} )?"  # Markdown's [a](b){ .button } must touch
_ATTRIBUTES = r"""(?: \s++ (?: "[^"]{0,2000}+" | '[^']{0,2000}+' | [^\s<>"'] )++ )*+ \s*+"""

# These tags affect the layout even without a partner. Any other unpaired tag is taken for a name, like <stdin>.
LAYOUT_TAGS = re.compile("[abipqsu]|br|hr|em|strong|span|div|font|h[1-6]|[uod]l|li|t[dhr]|details|summary|center")

# Before a colon these are labels to translate, where other words in capitals name a speaker.
_LABELS = (
    "NOTES?|NOTICE|WARN(?:ING)?|ERROR|CAUTION|DANGER|IMPORTANT|ATTENTION|ALERT|TIPS?|HINT|INFO|DEBUG|FATAL|CRITICAL"
    "|FAIL(?:ED|URE)?|SUCCESS|EXAMPLES?|USAGE|UPDATED?|EDIT|DEPRECATED|REMINDER|REMEMBER|DISCLAIMER|SUMMARY|STEP"
    "|CHAPTER|PART|SECTION|QUESTION|ANSWER|PROBLEM|SOLUTION|RESULTS?|STATUS|NAME|DATE|TIME|ADDRESS|SUBJECT|TITLE"
    "|DESCRIPTION|SOURCE|TOTAL|PRICE|FROM|TO|NEW|BREAKING|URGENT|REQUIRED|OPTIONAL|OPTIONS|SEE|PLEASE|NOT|ADVISORY"
)
_PREFIX = rf"""
    (?: [-*+>]++ | \#++ | \[[ xX]\]                                   # -  >  ##  [x]
      | \d{{1,3}} (?:\.\d{{1,3}}){{0,4}} [.)]                         # 1.  1.2.  3)
      | \(? (?: \d{{1,3}} | [A-Za-z] | [ivx]{{2,5}} | [IVX]{{2,5}} ) \)   # a)  (1)  (iv)
      | (?![cp]\.[ ]\d) (?: [a-z] | [ivx]{{2,5}} | [IVX]{{2,5}} ) \.  # a.  iv.  but not p. 5
      | [A-Z]\. (?=[ ](?:The|An?|It?|You|We|This|What|How|Yes|No)[ ,])    # A. The end, but not A. Smith
      | (?![A-Z ]{{0,30}}?\b(?:{_LABELS})\b)                          # TOM:  DR. LEE:  MAN 2 (V.O.):
        [A-Z][A-Z.'’-]{{0,20}}+ (?:[ ][A-Z][A-Z.'’-]{{0,20}}+){{0,2}} (?:[ ]\#?\d)? (?:[ ]\([^()\n]{{1,20}}\))? :
    ) [ \t\xa0]++
  | (?: [–—―•‣⁃∙·■-◿★☆☐-☒✓✔➔-➤→]\ufe0f? | -(?=[A-Z][a-z]|I[ '’])        # these need no space: •One  -Yes.
      | [\[(] \d{{1,2}}:\d\d [\d:.,> -]{{0,30}}+ [\])] (?![(])        # [00:12]  [00:01.50 --> 00:03.00]
    ) [ \t\xa0]*+
"""
# The rest of a piece of code. It leaves out the sentence's own punctuation, dashes and brackets.
_REST = rf"""
    (?: (?<==) [bfr]? (?: "[^"\n]{{0,200}}+" | '[^'\n]{{0,200}}+' )    # a="b c"
      | [\w/@\#$%+=^{LINK}] | \\(?![nN]) | &(?!\#?\w++;) | [-=]> | [!<>]= | (?<==)-
      | (?: [-.?*|~] | ::? ) (?=[\w/%${{{LINK}]) | (?<=/) (?: \.\.?(?=/) | \*(?!\*) )   # a.b  a::b  a/../*
      | \( [^\s()]*+ (?: (?<=,)[ ] [^\s()]++ )*+ \)                   # f(a, b)
      | \[ (?!/) [^\s\[\]]*+ \] (?!\() | \{{ [^\s{{}}]*+ \}}                # a[0]  a/{{id}}
    )*+
"""
# A slash between words means "or", unless one of them is a usual name in a path, or the text calls it a path.
_IN_PATHS = "src|docs|lib|bin|usr|var|tmp|pkg|cmd|api|dist|utils|config|assets|tests|scripts|origin|json|html|png|v\\d"
_PATH_NOUNS = "folder|(?:sub)?directory|dir|path|repo|repository|branch|endpoint"

_COUNTS = r"(?: \{\d++(?:,\d++)*+\} | [\[\]] -?(?:\d++|Inf) , [ ]? (?:\d++|\*|\+?Inf) [\[\]] )"  # {0}  [2,*]  ]1,Inf[

# The name of a group tells protect.py how to treat the match. The first pattern that matches wins.
_PATTERNS = {
    "language_token": r"^>>\w++<<",  # how a Marian model is told which language to write
    "fixed": rf"""
        ^ [ \t\xa0\u3000]*+ (?: {_PREFIX} )++
      | \x1b (?: \[[0-?]*+[@-~] | \][^\x00-\x1f]*+(?:\x07|\x1b\\) )             # a terminal's colour or title
      | [\r\n]++ | (?: (?![\n\x1b]) [{_BREAKS}] )++ | \x1b | (?<![ ]) [ ]{{3,}}+
      | (?<![:]) ::$ | \[![A-Z]++\] | \{{\\[^{{}}\n]*+\}}                      # a literal block; an alert; {{\an8}}
      | <!-- (?: [^-<] | -(?!->) | <(?!!--) )*+ -->
      | \{{ \s*+\w++\s*+ , \s*+ (?:plural|select(?:ordinal)?) \s*+ , [^{{}}]*+ \{{   # ICU messages
      | \}} \s*+ (?: =\d++ | \w++ ) \s*+ \{{
      | (?: \| | ^(?=[^|\n]{{1,300}}+\|[\[\]{{]) ) {_COUNTS} [ ]                # plural forms in Symfony and Laravel
      | (?<=[.!?]) \| (?=[^\s|]) | (?<=[a-z]) \| (?= [:%{{][\w{{] | [A-Z][a-z]*+[ ][a-z:%{{] )
    """,
    "code": rf"""
        <(?P<literal>code|kbd|samp|tt|pre|script|style)\b [^<>]*+ >
            (?: [^<] | <(?!/?(?P=literal)\b) )*+ </(?P=literal)>
      | (?<!`) (?P<ticks>`{{2,8}}+) (?: [^`\n] | (?!(?P=ticks)(?!`))`++ )++ (?P=ticks)
      | (?!(?::(?:ref|term|doc):)` [^`<\n]++ <[^`<>\n]++>` | ` [^`<\n]++ <[^`<>\n]++>`_)
            (?: (?<![\w:]) (?::[\w.+-]++){{1,3}} : )? ` [^`\n]++ ` (?:__?(?!\w))? {_CLASSES}
      | \{{ [\w:-]++ \}} ` [^`\n]++ `                                         # MyST's {{ref}}`intro`
      | (?<![\w+]) \+\+ (?:[\w-]++|"[^"\n]++") (?: \+ (?:[\w-]++|"[^"\n]++") )*+ \+\+   # ++ctrl+s++
      | (?<![\w:]) : [a-z]++ (?:-[a-z0-9]++)++ : (?![\w`]) {_CLASSES}         # an icon, as :material-check:
      | (?<![\w<]) [CFLEXSZ] < (?: [^<>\n] | <[^<>\n]*+> )*+ >                # POD's C<code>
      | < (?: {LINK}++ | [a-z][a-z0-9+.-]*+://[^\s<>]++ | [\w.+-]++@[\w.-]++ ) >   # <https://example.org>
      | (?: {LINK} | (?<![\w.+-]) [A-Za-z0-9][\w.+-]*+ (?: :// | @(?=[\w{{]) ) ) {_REST}   # s3://bucket  user@host
      | \[\^[^\s\[\]]++\] :? | \[[\#\w]++\]_ | \|\w[\w-]*+\|                  # footnotes, substitutions
      | &lt; /?[A-Za-z] (?: [^&<\n] | &(?![lg]t;) )*+ &gt;                    # &lt;script&gt;
      | & (?:amp;)? (?: [A-Za-z]\w*+ | \#\w++ ) ;                             # &amp;  &#39;
      | \\\( (?: [^\\\n] | \\[^()\n] )*+ \\\) | \$\$ [^$\n]++ \$\$            # \(x\)  $$x$$
      | \\\[ (?=[^\n\[\]]*?(?:[=^_+]|\\\w)) (?: [^\\\n] | \\[^\[\]\n] )*+ \\\]   # \[x^2\], but not \[words\]
      | (?<![\w\\]) (?: [A-Za-z]: | \\(?=\\\w++\\) | \.{{1,2}}(?=\\\w) (?<!\S\.) )     # C:\Program Files\a.txt
            (?: \\ (?: [\w$-] | \.(?=\w) | [ ](?=[A-Z(][\w ()]{{0,30}}\\) | \(x86\) )*+ )++
      | \\ (?: [ux][0-9a-fA-F]{{2,}}+ | \d++ | (?!<(?:/|br[ ])?\d++/?>) [!-/:-@\[-`{{-~]   # \x1b  \1  \*
             | (?! [a-z]++\{{ | times|theta|tau\b|rho|rightarrow|newline|newpage|nabla|neq\b ) [ntrN]   # \nThen
             | [A-Za-z]++ (?: \{{[^{{}}\n]*+\}} )*+ )                         # \alpha  \ref{{intro}}
      | (?<![\w$]) \$ (?![\s\d$]|[A-Z_]{{2}}|[{{(]) [^$\n]++ (?<!\s) \$ (?!\w)    # a formula
      | (?<![\w\[]) \[{{0,2}}+ (?:YYYY|DD|HH|MM) (?=[-/:.][A-Za-z\]]|\](?![(\[]))
            (?:[\w\[\]/-]|[.:](?=[\w\]]))++  # a date's format
      | [\ue000-\uf8ff]++
    """,
    "placeholder": r"""
        %[A-Z_]{2,}+% | %\{\w++\} | %<\w++>[a-z]? | %\#@\w++@
      | (?<!\d) % (?: [a-z_]{3,}+% | (?![sd])[a-z_]{4,}+ | L(?:\d++|n) )      # %name%  %name  %L1
      | (?<![\d%]) (?<!\d[ ]) %[ ] \d*+ (?:\.\d++)? [dif] (?![\w'’-]|\.\w)    # % d, but not 25% discount
      | <% (?: [^%<\n] | %(?!>) | <(?!%) )*+ %> | <\? [^<>\n]*+ (?<=\?)>      # <%= x %>  <?= $x ?>
      | \[\[ [^\[\]\n]++ \]\] (?![(\[]) | \[% [^\[\]\n]++ (?<=%)\]            # [[x]]  [% x %]
      | \[ (?: /\w++ | [biu] | (?:url|color|size)=[^\s\[\]]++ ) \] (?![(])     # BBCode: [b]  [/b]
      | <<\w[\w .-]*+>> | \*\|\w++\|\*                                        # <<x>>  *|NAME|*
      | (?: \[ (?: (?:[Yy]our|[Ii]nsert)[ ][\w '’]++ | (?:[A-Za-z]++[ _])?(?:[Nn]ame|NAME) | \w+?_\w++ | \d++ ) \]
          | (?<=[\w,:][ ]) \[ [A-Z]\w*+ (?:[ ][A-Z]\w*+)*+ \]                 # [Your Name]  [1]  on [Due Date]
        ) (?![(\[]) (?<!\[Music\]) (?<!\[Applause\]) (?<!\[Laughter\])
      | (?<![^\s(\["'“‘>]) @?: [A-Za-z_]\w*+ (?:\.\w++)*+ (?!:(?!\w)|:\w++:)      # :name
      | (?<![\w$]) \$\d (?! \w | [.,]\d | [ ](?:[mb]illion|trillion|thousand|hundred)\b | [-–]\$?\d )   # $1
      | (?! (?<=\d) %-?[A-Za-z]{2} )                                          # not 50%off
        % (?: \d++\$ | \([^()\n%]++\) )? [-+\#0']*+ (?:\d++|\*)? (?:\.(?:\d++|\*))?
            (?: (?:hh|h|ll|l|j|z|t|L) (?=[diouxXfg]) )? [A-Za-z@]
      | %% | %\d++ | \{% (?: [^%{\n] | %(?!\}) )*+ %\}
      | [$\#]? \{ (?: [^{}\n]++ | \{ (?: [^{}\n]++ | \{[^{}\n]*+\} )*+ \} )*+ \}
      | \$\w*+ \( [^()\n]*+ \)                                                # $(name)  $t(user.name)
      | (?<!\w) \$[A-Za-z_]\w*+ (?: (?:\.|->|/)[a-z_]\w*+ | \[[^\s\[\]]*+\] )*+ \$?   # $name  $user->name
      | (?<![^\s{]) \# (?=[ ][a-z])                                           # ICU's count
    """,
    "brace": r"[{}]",
    "emoji": rf"""
        (?![⌘⌥⌃]{{1,3}}\+?\w) (?: [0-9\#*]\ufe0f?\u20e3 | [{_EMOJI}] [{_EMOJI_MODIFIERS}]*+ )++
      | (?<![\w:]) :[a-z][a-z_]++: (?![\w`])
      | (?<!\S) [:;]-?[()] (?!\S)                                             # :-)
    """,
    "title_end": r"[ ]? <[^`<>\n]++> ` _{0,2}",  # reStructuredText's `title <target>`_
    "title_start": r"(?::(?:ref|term|doc):)? ` (?= [^`<\n]++ <[^`<>\n]++>` )",
    "tag": rf"< /? (?P<name> [A-Za-z][\w:.-]*+ | \d++ ) {_ATTRIBUTES} /? >",
    "link_start": r"!? \[",
    "link_end": rf"\] (?: {_LINK_TARGET} | \[[^\[\]\n]*+\] )? {_CLASSES}",
    # Code that nobody marked as such. A glossary may still give it a translation.
    "identifier": rf"""
        (?<!\w) (?:
            (?i:ctrl|cmd|alt|shift|meta) (?: (?:[ ]?\+[ ]?|-(?=[A-Z])) (?:\w++|[^\s\w<`]) )++   # Ctrl + C
          | [⌘⌥⌃]{{1,3}} \+? \w++                                             # ⌘S
          | [A-Za-z]\w*+ \+\+ \d*+ (?!\w) | [A-Z] [\#+] (?![\w{{])            # C++  C#
          | (?<![^\s(]) (?: [=!<>]==? | [-=]> | <- | && | \|\| | [-+*/:]= ) (?![^\s),.?])   # an operator: a != b
          | (?<=\S[ ]) [<>=|→»] (?=[ ]\S)                              # Settings > General
          | (?:
                (?<![./\\~-]) (?: (?:~|\.{{1,2}})?/ (?=[\w.]) | \.(?=[A-Za-z]\w)(?<![^\s("'“]\.) )   # /etc  .gitignore
              | (?<!\*) (?: \*(?=\.\w) | \*\*?(?=(?:args|kwargs)\b(?!\*)) )   # *.txt  *args
              | (?<![-.,!?)\]}}”’%]) (?<![^\s(\[=*]["'`*])                    # a flag, but not "this"--a dash
                (?: --(?=[A-Za-z]) | (?<![^\s(\["'“‘/|])-(?=[A-Za-z]) )
              | [@\#] (?=\w) | [?&] (?=[\w\[\]]++=) | :: (?=\w)               # @tom  #123  ?id=1  ::1
              | (?= __\w+__ | _?[A-Za-z0-9]++_++[A-Za-z0-9] | \w{{40}} ) \w   # snake_case, a hash
              | (?<![./\\~]) (?<!\w-) (?=
                    [A-Za-z][\w]*+(?:-\w++)*+ (?<=[\w-]\w) \.(?:[a-z_]\w|\w++\.\w)   # os.path
                  | [a-z]{{2,}}+ \.[A-Z] (?: \w*+\( | \w+?[A-Z] )              # asyncio.TimerHandle, but not end.Then
                  | [A-Za-z_]\w*+ (?:[.-]\w++)*+ (?:
                        [!<>+]?= | (?: :: | -> | [+^*|\#] | \\(?![ntrN]) ) \w  # key=value  a::b  Fn+F2
                      | \[ (?!/) [^\s\[\]]*+ \] (?![(]) | \(\) )              # x[0]  run()
                  | (?:[a-z_]\w*+|[A-Z]) \( (?!e?s\)|ies\)) [^\s()]++ (?:(?<=,)[ ][^\s()]++)*+ \)  # not file(s)
                  | [a-z]\w*+ (?:[.-]\w++)*+ :[a-z\d] | [A-Z]++&[A-Z]++\b(?!;)   # localhost:8080  AT&T
                  | \d{{1,3}}(?:\.\d{{1,3}}){{3}} [:/]\w | \d[\d.+*/-]{{0,20}}+ [=^]\w   # 10.0.0.1:80  2+2=4
                  | (?=\w++(?:-\w++)*+/) (?! [\d/.-]++(?!\w) | and/or ) (?:
                        (?:\w++(?:-\w++)*+/)++ (?: [\w-]*+(?:\.[A-Za-z]|_\w) | (?<!\bw/)(?![\w{{%<`*\[(])  # a/b.txt  a/
                                                 | [\w-]++[ ](?:{_PATH_NOUNS})\b )   # a/b folder
                      | (?:\w++(?:-\w++)*+/)*? (?:{_IN_PATHS})\b )            # src/main
                ) \w
            ) {_REST}
        )
    """,
    "emphasis": r"(?<!\*) \*{1,3}+ (?!\*) | (?<!_) _{1,3}+ (?!_) | (?<!~) ~~ (?!~)",
}

_OTHER_SCRIPTS = "\u0370-\u1dff\u3040-\u30ff\uac00-\ud7af"

# Most sentences have none of this, and need no scan.
MAY_HAVE_MARKUP = re.compile(
    r"""[^A-Za-z0-9 ,.'"?!;’“”-]|\.\w|-(?:(?<!\w-)|-|(?<=YY-|DD-)|(?<=trl-|Cmd-|Alt-)|(?<=Shift-))|   |\b\w{40}"""
    r"|^(?:[\d ]|\w\. |[ivxIVX]+\. )"
)
# A host with nothing after it is left to "identifier", so that a glossary can translate ASP.NET.
_MAY_HAVE_LINK = re.compile(r"://|www\.|@[\w-]++\.|\.[A-Za-z]{2,}+[/:?#]\w")
# linkify-it would take in the code quotes, emphasis or Chinese prose that touch a link.
_LINK_CANDIDATE = re.compile(r"""(?:[^\s\0<>"`*~\u2000-\U0010ffff]|[*~]++(?=[\w/.&=])|(?<=[/=#])[\u3400-\u9fff]++)++""")


@cache
def scanner(from_chinese: bool, in_title: bool = False) -> re.Pattern[str]:
    letters = _OTHER_SCRIPTS if from_chinese else _OTHER_SCRIPTS + HANZI_RANGES
    patterns = _PATTERNS | {"foreign": f"[{letters}]++ (?: [ ，、] [{letters}]++ )*+"}
    if not in_title:  # elsewhere the same characters are a tag and the start of some code
        del patterns["title_end"]
    either = "|".join(f"(?P<{name}> {pattern}\n)" for name, pattern in patterns.items())
    return re.compile(either, re.VERBOSE | re.ASCII | re.MULTILINE)


def hide_links(text: str) -> str:
    """Replace each character of every URL and e-mail address with LINK."""
    return _LINK_CANDIDATE.sub(_hide_links_in, text) if _MAY_HAVE_LINK.search(text) else text


def _hide_links_in(candidate: re.Match[str]) -> str:
    characters = list(word := candidate[0])
    for link in (_MAY_HAVE_LINK.search(word) and _linkifier().match(word)) or ():
        if _MAY_HAVE_LINK.search(link.raw):
            length = len(link.raw.rstrip(".,:;?!'"))  # these belong to the sentence
            characters[link.index : link.index + length] = LINK * length
    return "".join(characters)


@cache
def _linkifier() -> LinkifyIt:
    from linkify_it import LinkifyIt  # imported here, so that a text with no link does not wait for it
    from linkify_it.tlds import TLDS

    return LinkifyIt({"fuzzy_link": True, "url_auth": True, "---": True}).tlds(TLDS)
