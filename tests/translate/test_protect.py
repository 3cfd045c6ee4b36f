"""What is masked, and what is left for the model."""

import time

import pytest

from mt_cli.documents.html import parse_fragment
from mt_cli.evaluation.metrics import term_accuracy
from mt_cli.translate.placeholders import Mark
from mt_cli.translate.placeholders.glossary import Glossary
from mt_cli.translate.placeholders.protect import protect

LINKS_AND_PATHS = r"""
    192.168.0.1:8080  localhost:8080  localhost:3000/a?b=1  github.com/psf/requests  example.com/docs  example.org
    docs.python.org/3/library/os.html  github.com/tom/red-apple  example.org/red-apple  www.example.org
    https://example.org/a?ids[]=1&b=2  https://example.org/Apple_(fruit)  https://example.org/wiki/苹果
    https://münchen.de/straße  https://{host}/a/%s  https://example.org:{port}/a  s3://bucket/red-apple  file:///etc/hosts
    postgres://ann:secret@db:5432/shop  http://[::1]:80/a  ann+news@example.org  o'brien@example.org
    mailto:ann@example.org
    git@github.com:tom/apple.git  docs/api  src/main  /etc/hosts  ~/.ssh/config  ../a/b  red/apple.txt  red/apple/
    C:\new\table.txt  C:\Program Files\App  \\server\share  .gitignore  *.txt  @name  @scope/name  #123  #topic
"""
CODE = r"""
    ?ids[]=1  :name  :count  $name  %{name}  $1  $2  {0}  [[name]]  %1  %NAME%  %name%  $(name)  <%= name %>  <?= $x ?>
    $t(user.name)  $user->name  __NAME__  %s%%  %1$s  [Your Name]  [Due Date]  [name]  <<name>>  *|NAME|*  %L1  % d
    Ctrl+O  Ctrl+Shift+P  Ctrl + C  Ctrl-C  Ctrl++  Alt+F4  ⌘S  \(x\)  \(a + b\)  \[x^2\]  $$a + b$$  \N  \alpha  \1
    \textbf{x}  C++  C#  a::b  std::vector  x[0]  a["b"]  key=value  a="b c"  a!=b  !=  -v  -rf  --once  --a=b  f(x, y)
    asyncio.TimerHandle  a->b  2+2=4  AT&T  *args  xml:lang  <span translate="no">a <span>red</span> apple</span>
    <b class=notranslate>red</b>
"""


def items(table):
    return [item for line in table.strip().splitlines() for item in line.strip().split("  ")]


def spans(text, glossary=None):
    return [span.text for span in protect(text, glossary, False).spans]


def glossary_of(*terms):
    return Glossary.load({term: f"<{term}>" for term in terms})


@pytest.mark.parametrize("span", items(LINKS_AND_PATHS) + items(CODE))
def test_code_is_one_span_without_the_sentences_punctuation(span):
    for sentence in (
        "Use {} today",
        "Use {}.",
        "Use {}, then go.",
        "Is it {}?",
        "Use it (or {}).",
    ):
        assert spans(sentence.format(span)) == [span], sentence


def test_links_and_paths_keep_a_space():
    for span in items(LINKS_AND_PATHS):
        assert protect(f"Use {span} today", None, False).spans[0].spaced, span
    assert not any(span.spaced for span in protect("Use %s or {name} or `a/b`", None, False).spans)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Open the red/apple folder.", ["red/apple"]),
        (
            "See **https://example.org/a** or `https://example.org/b`",
            ["**https://example.org/a**", "`https://example.org/b`"],
        ),
        (
            "See [the book](https://example.org/a) or <ann@example.org>",
            ["[", "](https://example.org/a)", "<ann@example.org>"],
        ),
        ("Go to the page https://example.org/a，然后 and read it", ["https://example.org/a", "然后"]),
        ("It is [b]bold[/b] text", ["[b]", "[/b]"]),
        ("See https://example.org/a: it is new", ["https://example.org/a"]),
        (r"Hello\Nworld and\nthen", [r"\N", r"\n"]),
        ('Use "--once" or **--twice**', ["--once", "**--twice**"]),
        ('Write `<b translate="no">` first', ['`<b translate="no">`']),
        ("<i translate=no>a <b translate=yes>dog</b> b</i>", ["<i translate=no>a <b translate=yes>", "</b> b</i>"]),
        (
            "You have {count, plural, one {# book} other {# books}}.",
            ["{count, plural, one {", "#", "} other {", "#", "}", "}"],
        ),
    ],
)
def test_a_span_ends_where_the_prose_begins(text, expected):
    assert spans(text) == expected


@pytest.mark.parametrize(
    "text",
    items("""
        It is a "record of intent"--once it is made.  He left--and she stayed.  Wait...what?  It is well-known.
        Use and/or, read/write, he/she/they, I/O or km/h.  Get a 25% discount, or 25 % if you ask.  Open the file(s).
        It costs $12.50, $1,000, $25 or $5 million.  It is -5, +3, 1/2, 24/7 or 50%.  Come at 10:22:00 on 2024-03-05.
        Use v3.7 on 192.168.0.1.  Call +1-555-123-4567.  Call getUserName with PATH.  [dog barking]  [Music]
        [MUSIC PLAYING]  He said [sic] so.  Name: Tom  NOTE: It is hot.  WARNING: It is hot.  ERROR 404: Not found
        PLEASE NOTE: It is hot.  -5 degrees is cold.  A. Smith said so.  1.2 million came.  The U.S. is big, e.g. Texas.
    """),
)
def test_prose_is_left_for_the_model(text):
    assert spans(text) == []


@pytest.mark.parametrize(
    "prefix",
    [
        *("   - ", "\t- ", "\t\t* ", "        1. ", "a) ", "A) ", "(1) ", "(a) ", "b. ", "iv. ", "IV. ", "1.2. ", "– "),
        *("— ", "—", "-", "◦ ", "▪ ", "•", "> - [x] ", "1. a) ", "[00:12] ", "[01:02:03.50]", "TOM: ", "- TOM: "),
        *("DR. LEE: ", "MAN 2 (V.O.): ", "[00:12] TOM: "),
    ],
)
@pytest.mark.parametrize("before", ["", "Go.\n", "Go.\r\n"])
def test_a_lines_prefix_is_fixed(before, prefix):
    masked = protect(f"{before}{prefix}The dog runs.", None, False)
    assert masked.text.removeprefix("Go.").lstrip(Mark.FIXED) == "The dog runs."
    assert masked.restored() == f"{before}{prefix}The dog runs."


def test_a_placeholder_inside_code_keeps_its_order():
    assert [span.ordered for span in protect("Set a=%s at https://%s/ in b=1", None, False).spans] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        (["WHO", "IT", "US"], "Who is the girl who helps us with it and its uses?", []),
        (["WHO", "IT", "US"], "The WHO's IT is in the US.", ["WHO", "IT", "US"]),
        (["apple", "Apple"], "Apple sells no apple or apples.", ["Apple", "apple", "apple"]),
        (["Apple", "apple"], "An apple for Apple.", ["apple", "Apple"]),
        (["pod"], "Pods, the POD, the pod's logs, the pods' logs, tripods", ["pod"] * 4),
        (["policy", "box", "API", "child"], "policies, boxes, APIs, children", ["policy", "box", "API", "child"]),
        (["pod template", "point of sale"], "Pod Templates at points of sale", ["pod template", "point of sale"]),
        (["new", "it", "can", "pl", "plan"], "The news on its planes can't wait.", []),
        (["glass", "glasses"], "glasses", ["glasses"]),
        (["ASP.NET", "C++", "Node.js"], "Use C++ or Node.js.", ["C++", "Node.js"]),
    ],
)
def test_terms_keep_their_capitals_and_match_plurals(terms, text, expected):
    assert spans(text, glossary_of(*terms)) == [f"<{term}>" for term in expected]


def test_the_model_sees_a_possessive():
    assert protect("the pod's and the pods' logs", glossary_of("pod"), False).text.count(f"{Mark.TERM}'s") == 2


def test_term_accuracy_counts_plurals():
    assert term_accuracy(Glossary.load({"pod": "容器组"}), ["Restart the pods."], ["重启豆荚。"]) == (0, 1)


def test_a_tag_that_the_passage_lacks_is_text():
    written = parse_fragment("a <b>dog</b>").render(["<1>狗</1><script>&"])
    assert written.decode() == "<b>狗</b>&lt;script&gt;&amp;"


@pytest.mark.parametrize(
    "unit",
    [
        *("a.", "a-", "a/", "a--", "a(", "a[", "a@", "a:", "[[", "<% ", r"\( ", r"\[ ", "$t(", "- ", "A ", "a.com/a,"),
        *("<b translate=no>", "<b translate=no><i translate=yes>", "<a ", '<a b="', "&lt;a", "[A ", "a+", "1."),
    ],
)
def test_time_is_linear(unit):
    started = time.process_time()
    protect(text := unit * (100_000 // len(unit)), None, False)
    parse_fragment(text)
    assert time.process_time() - started < 5
