"""`mt translate` from one folder to another."""

import json

import pytest

from mt_cli.documents.record import RECORD
from mt_cli.translate import folder

DOG, TRANSLATED = "The dog runs fast\n", "狗跑得快\n"


@pytest.fixture
def project(mt, toy_run, tmp_path):
    def run(*options, output="zh", **files):
        for name, content in files.items():
            (path := tmp_path / name.replace("__", "/").replace("_", ".")).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, "utf-8")
        return mt("translate", "--model", toy_run, "--input", tmp_path / "en", "--output", tmp_path / output, *options)

    return run


def contents(root):
    paths = (path for path in root.rglob("*") if path.is_file() and path.name != RECORD)
    return {path.relative_to(root).as_posix(): path.read_text("utf-8") for path in paths}


def test_one_bad_file_does_not_stop_the_rest(project, tmp_path):
    files = {"en__a_md": DOG, "en__b_json": "{", "en__more__c_txt": DOG, "en__d_css": "a b", "en___git__e_md": DOG}
    outcome = project(**files)
    assert contents(tmp_path / "zh") == {"a.md": TRANSLATED, "more/c.txt": TRANSLATED, "d.css": "a b"}
    assert outcome.status == 1 and not outcome.out and "b.json, line 1" in outcome.err
    assert outcome.err.endswith("2 translated, 1 copied as they are (.css), 1 failed.\n")


def test_a_second_run_does_what_changed_and_keeps_what_people_wrote(project, tmp_path):
    project(en__same_md=DOG, en__changed_md="Go\n", en__edited_md="Go\n", en__theirs_md=DOG, zh__theirs_md="人写的")
    outcome = project("--json", en__changed_md=DOG, en__edited_md=DOG, zh__edited_md="改过")
    expected = {"same.md": TRANSLATED, "changed.md": TRANSLATED, "edited.md": "改过", "theirs.md": "人写的"}
    assert contents(tmp_path / "zh") == expected and outcome.status == 0
    assert [json.loads(line)["file"] for line in outcome.out.splitlines()] == ["changed.md"]
    assert "edited.md was edited" in outcome.err and "1 translated, 1 unchanged, 2 kept" in outcome.err


def test_a_new_glossary_translates_again(project, tmp_path):
    project(en__a_md=DOG)
    project("--glossary", tmp_path / "terms.csv", terms_csv="dog,旺财\n")
    assert "旺财" in contents(tmp_path / "zh")["a.md"]


def test_a_run_that_dies_before_writing_leaves_no_file_looking_edited(project, tmp_path, monkeypatch):
    project(en__a_md="Go\n")
    with monkeypatch.context() as patch:
        patch.setattr(folder.FolderJob, "_write", lambda *_: exit(9))
        assert project(en__a_md=DOG).status == 9
    assert "1 translated" in project().err and contents(tmp_path / "zh") == {"a.md": TRANSLATED}


def test_a_link_from_another_file_keeps_its_anchor(project, tmp_path):
    project(en__a_md=f"# {DOG}")
    project(en__b_md="[Go](a.md#the-dog-runs-fast)\n")
    assert contents(tmp_path / "zh")["a.md"] == f'# <a id="the-dog-runs-fast"></a>{TRANSLATED}'


def test_only_what_people_wrote_or_edited_is_trained_on(project, mt, tmp_path):
    project(en__a_md=DOG, en__b_md="The cat is small\n", en__c_json='{"a": "The dog"}')
    (tmp_path / "zh/b.md").write_text("这只猫很小\n", "utf-8")
    outcome = mt("data", "check", tmp_path, "--json")
    assert outcome.status == 0, outcome.err
    assert [pair["target"] for pair in json.loads(outcome.out)["examples"]["kept"]] == ["这只猫很小"]
    assert "translated by mt and not edited): zh/a.md, zh/c.json" in outcome.err


def test_the_output_may_be_inside_the_input_but_not_be_it(project, tmp_path):
    for _ in range(2):
        assert project(output="en/zh", en__a_md=DOG).status == 0
    assert project(output="en").status == 1 and contents(tmp_path / "en") == {"a.md": DOG, "zh/a.md": TRANSLATED}


def test_an_edited_file_is_not_replaced_when_it_is_translated_on_its_own(project, mt, toy_run, tmp_path):
    project(en__a_md=DOG)
    (tmp_path / "zh/a.md").write_text("改过", "utf-8")
    outcome = mt("translate", "--model", toy_run, "--input", tmp_path / "en/a.md", "--output", tmp_path / "zh")
    assert outcome.status == 1 and "has changed" in outcome.err and contents(tmp_path / "zh") == {"a.md": "改过"}


def test_naming_the_encoding_translates_again(project):
    project(en__a_md=DOG)
    assert "1 translated" in project("--encoding", "cp1252").err


def test_what_mt_wrote_does_not_change_a_memory_that_holds_it(project, tmp_path):
    files = {"en__a_json": '{"a": "The cat"}', "zh__a_json": '{"a": "猫"}', "en__b_md": DOG, "en__c_txt": DOG}
    assert "2 translated" in project("--memory", tmp_path, **files).err
    outcome = project("--memory", tmp_path)
    assert "2 unchanged" in outcome.err and "not edited): zh/c.txt" in outcome.err
