"""gettext PO files: what is translated, and what stays for the translator."""

import shutil
import subprocess

import polib
import pytest
from document_support import by_pipeline, hao, po_translation
from lxml import etree
from stand_ins import saying


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
@pytest.mark.parametrize("name", ["menus.pot", "formats-and-escapes.pot", "sphinx.pot"])
@pytest.mark.parametrize("mark", "&_")
def test_msgfmt_accepts_the_translation(toy_bundle, name, mark):
    result = by_pipeline(toy_bundle, name).replace("#, fuzzy,", "#,").replace("#, fuzzy\n", "")
    command = ["msgfmt", "--check", f"--check-accelerators={mark}", "-o", "-", "-"]
    outcome = subprocess.run(command, input=result.encode(), capture_output=True, check=False)
    assert outcome.returncode == 0, outcome.stderr


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("menus.pot", ['"好(_O)"', '"好(_D)"', r'"好(&O)...\tCtrl+O"', 'credits"\nmsgstr ""\n']),
        ("formats-and-escapes.pot", [r'"\033[1m好\033[0m 好\n"', r'"\a好"', 'd_oor"\nmsgstr "好(_O)"']),
        ("sphinx.pot", ["Python_", '"好::"', "B<好>", "I<好>"]),
    ],
)
def test_mnemonics_escapes_and_references_survive(toy_bundle, name, lines):
    result = by_pipeline(toy_bundle, name)
    assert [line for line in lines if line not in result] == []


def test_a_reference_is_set_apart_from_chinese(toy_bundle):
    results = saying(toy_bundle, "好").translate(["the dog Python_", "_the dog_"])
    assert [result.text for result in results] == ["好 Python_", "_好_"]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "\n\t# Make a role\n\tkubectl create role foo --verb=get,list",
            "\n\t# 好\n\tkubectl create role foo --verb=get,list",
        ),
        ("# Make it\nmake all \\\n  now\n\nThe dog runs.", "# 好\nmake all \\\n  now\n\n好."),
        ("Save _As...", "好(_A)..."),
        ("git commit --amend", "git commit --amend"),
        (">>> the_dog()  # runs", ">>> the_dog()  # runs"),
        ("Bad file_name", "好_好"),
    ],
)
def test_commands_are_copied_and_their_comments_translated(message, expected):
    assert po_translation({"msgid": message}, {"msgid": "_Open"})[0][0].msgstr == expected


def test_a_fuzzy_entry_is_translated_again_and_stays_fuzzy():
    stale = {"msgid": "Open the door", "msgstr": "打开窗户", "flags": ["fuzzy"], "previous_msgid": "Open the window"}
    (entry, same), notes = po_translation(stale, {"msgid": "OK", "msgstr": "OK"})
    assert (entry.msgstr, entry.flags, entry.previous_msgid) == ("好", ["fuzzy"], "Open the window")
    assert same.msgstr == "OK" and notes == [
        "fuzzy entries were translated again, and are still fuzzy unless approved: 1."
    ]


@pytest.mark.parametrize("language", ["en", "en_US", "", "zh_CN"])
def test_an_english_po_file_is_translated(language):
    po, _ = po_translation({"msgid": "The dog", "msgstr": "The dog"}, language=language)
    assert (po.metadata["Language"], po[0].msgstr, po[0].fuzzy) == ("zh_CN", "好", True)


def test_a_draft_that_is_translated_again_is_kept_beside_its_entry():
    once = hao("a.po", '#, fuzzy\nmsgid "The dog"\nmsgstr "草\\n稿"\n')
    for result in (once, hao("a.po", once)):
        assert [(entry.msgstr, entry.tcomment) for entry in polib.pofile(result)] == [("好", "replaced: 草\\n稿")]
    unit = '<trans-unit id="1"><source>The dog</source><target state="new">草稿</target></trans-unit>'
    root = etree.fromstring(hao("a.xlf", f'<xliff version="1.2"><file><body>{unit}</body></file></xliff>'))
    assert root.xpath("//target/text() | //note/text()") == ["好", "replaced: 草稿"]
