"""Files that `mt translate` must not break."""

import pytest

STRUCTURED = {
    "package.json": '{"description": "Open the door"}',
    "pod.YAML": "apiVersion: v1\nkind: Pod",
    "layout.xml": "<view>Open the door</view>",
    "app.properties": "open=Open the door",
    "table.csv": "1,Open the door",
    "unheard-of.xyz": "open := Open the door",
    "report.odt": "PK\x03\x04\x00",
    "json.txt": '[\n  {"open": "Open the door"}\n]',
    "xml": '\ufeff<?xml version="1.0"?><a>Open the door</a>',
    "po.txt": '# A comment\n\nmsgid "Open the door"\nmsgstr ""',
    "srt.txt": "1\r\n00:00:01,000 --> 00:00:02,000\r\nOpen the door",
}


@pytest.mark.parametrize("name", STRUCTURED)
def test_a_format_that_cannot_be_kept_whole_is_refused(mt, toy_run, tmp_path, name):
    (path := tmp_path / name).write_bytes(STRUCTURED[name].encode())
    for destination in (["--in-place"], []):
        outcome = mt("translate", "--model", toy_run, "--input", path, *destination)
        assert outcome.status == 1 and not outcome.out and ".po" in outcome.err and "--as-text" in outcome.err
    assert path.read_bytes() == STRUCTURED[name].encode()


@pytest.mark.parametrize("name", ["a.json", "a.srt"])
def test_as_text_overrules_the_extension(mt, toy_run, tmp_path, name):
    (path := tmp_path / name).write_text("The dog runs fast\n")
    assert mt("translate", "--model", toy_run, "--input", path, "--as-text").out == "狗跑得快\n"


@pytest.mark.parametrize("name", ["notes", "a.TXT", "test.en", "test.en-US", "valid.src", "part.01"])
@pytest.mark.parametrize("first_line", ["{name} is here.", "[1] See this.", "<b>Go.</b>", "# Notes"])
def test_plain_text_needs_no_option(mt, toy_run, tmp_path, name, first_line):
    (path := tmp_path / name).write_text(f"{first_line}\nThe dog runs fast\n")
    assert mt("translate", "--model", toy_run, "--input", path).out.endswith("\n狗跑得快\n")


@pytest.mark.parametrize(
    "command",
    [
        "translate Go. --output kept.txt",
        "translate --input kept.txt --in-place",
        "eval --html kept.html",
        "data check pairs.tsv --output kept.tsv",
        "data check pairs.tsv --dropped kept.tsv",
    ],
)
def test_a_read_only_file_is_not_replaced(mt, toy_run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MT_MODEL", str(toy_run))
    (tmp_path / "pairs.tsv").write_text("Go.\t走。\n", "utf-8")
    [kept] = (tmp_path / word for word in command.split() if word.startswith("kept"))
    kept.write_text("Go.\n")
    kept.chmod(0o444)
    outcome = mt(*command.split())
    assert outcome.status == 1 and "read-only" in outcome.err and kept.read_text() == "Go.\n"
