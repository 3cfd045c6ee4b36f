"""PO files, subtitles and Markdown change in their prose alone."""

import polib
import pytest
from stand_ins import saying

from mt_cli import UserError
from mt_cli.translate.document import translate_document

PO_FILE = """\
msgid ""
msgstr ""
"Language: zh_CN\\n"
"Content-Type: text/plain; charset=UTF-8\\n"
"Plural-Forms: nplurals=1; plural=0;\\n"

# Checked twice.
msgid "Open"
msgstr "打开"

#. A button
#: app.py:12
msgctxt "verb"
msgid "&Book"
msgstr ""

#, python-format
msgid "One file"
msgid_plural "%(count)d files"
msgstr[0] ""

#~ msgid "Old"
#~ msgstr ""
"""

SUBTITLES = """\
7
00:00:01,000 --> 00:00:02,500 X1:40 X2:600 Y1:20 Y2:50
The dog runs
very fast

9
00:00:03,000 --> 00:00:04,000
- <i>Who is it</i>
- My friend
"""

MARKDOWN = """\
---
title: The dog
---

# The dog

The dog runs
very fast

```sh
echo the dog
```

| The name | The size |
| --- | ---: |
| `dog` | 12 |

1. [The guide](docs/the-dog.md "x")
   > **The cat**

    the dog, indented
"""


def translated(bundle, text, suffix, encoding="utf-8"):
    return translate_document(saying(bundle, "好"), text.encode(encoding), suffix).content.decode()


def test_only_empty_entries_are_filled_and_they_are_marked_fuzzy(toy_bundle):
    done, button, plural, obsolete = polib.pofile(translated(toy_bundle, PO_FILE, ".po"))
    assert (done.msgstr, done.tcomment, done.fuzzy) == ("打开", "Checked twice.", False)
    assert (button.msgstr, button.msgctxt, button.comment, button.fuzzy) == ("好(&B)", "verb", "A button", True)
    assert button.occurrences == [("app.py", "12")]
    assert plural.flags == ["fuzzy", "python-format"] and plural.msgstr_plural == {0: "%(count)d 好"}
    assert obsolete.obsolete and not obsolete.msgstr


def test_a_translated_po_file_is_left_as_it_is(toy_bundle):
    once = translated(toy_bundle, PO_FILE, ".po")
    assert translated(toy_bundle, once, ".po") == once


def test_subtitles_keep_numbers_timings_and_speakers(toy_bundle):
    expected = SUBTITLES.replace("The dog runs\nvery fast", "好").replace("Who is it", "好").replace("My friend", "好")
    assert translated(toy_bundle, SUBTITLES, ".srt") == expected


def test_markdown_keeps_all_but_its_prose(toy_bundle):
    expected = MARKDOWN.replace("# The dog", "# 好").replace("The dog runs\nvery fast", "好")
    for prose in ("The name", "The size", "The guide", "The cat", "the dog, indented"):
        expected = expected.replace(prose, "好")
    assert translated(toy_bundle, MARKDOWN, ".md") == expected


@pytest.mark.parametrize(("text", "suffix"), [(PO_FILE, ".po"), (SUBTITLES, ".srt"), (MARKDOWN, ".md")])
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_file_saved_another_way_keeps_its_bom_and_line_ends(toy_bundle, text, suffix, encoding, line_end):
    clean = translated(toy_bundle, text, suffix)
    result = translated(toy_bundle, text.replace("\n", line_end), suffix.upper(), encoding)
    assert result == "\ufeff" * (encoding != "utf-8") + clean.replace("\n", line_end)


def test_the_input_is_replaced_only_when_asked(mt, toy_run, tmp_path):
    (path := tmp_path / "notes.md").write_text("# The dog runs fast\n")
    refused = mt("translate", "--model", toy_run, "--input", path, "--output", path)
    assert refused.status == 1 and "--in-place" in refused.err and path.read_text() == "# The dog runs fast\n"
    assert mt("translate", "--model", toy_run, "--input", path, "--in-place").status == 0
    assert path.read_text("utf-8") == "# 狗跑得快\n"


def test_a_broken_document_leaves_the_old_output(mt, toy_run, tmp_path):
    (tmp_path / "film.srt").write_text("1\n00:00:01,000 --> soon\nThe dog\n")
    (output := tmp_path / "film.zh.srt").write_text("old")
    refused = mt("translate", "--model", toy_run, "--input", tmp_path / "film.srt", "--output", output)
    assert refused.status == 1 and "line 2" in refused.err and output.read_text() == "old"


def test_a_po_file_in_the_other_script_is_refused(toy_bundle):
    with pytest.raises(UserError, match="zh_TW"):
        translated(toy_bundle, PO_FILE.replace("zh_CN", "zh_TW"), ".po")


def test_prose_that_begins_like_an_import_is_translated(toy_bundle):
    mdx = "import Tabs from '@theme/Tabs'\n\n"
    assert translated(toy_bundle, mdx + "You can also\nimport pairs from a file\n", ".md") == mdx + "好\n"
