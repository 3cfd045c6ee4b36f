"""Help, the list of settings, and mistakes in a command line."""

import re
import shlex
import tomllib

import pytest
import typer
from conftest import ROOT

from mt_cli.cli.main import app
from mt_cli.config import Config
from mt_cli.config.loading import flatten

COMMANDS = [[command.name] for command in app.registered_commands] + [["data", "check"]]


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_each_command_has_plain_help_and_examples_that_parse(mt, words):
    shown = mt(*words, "-h").out
    assert not re.search(r"<(list|str|int|path)|\[\[|[{}]", shown)
    command = typer.main.get_command(app)
    for word in words:
        command = command.commands[word]
    examples = list(map(shlex.split, shown.partition("Examples:\n")[2].splitlines()))
    assert examples
    for example in examples:
        assert example[: 1 + len(words)] == ["mt", *words]
        command.make_context("mt", example[1 + len(words) :])


def test_version(mt):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert mt("--version") == (0, f"mt {version}\n", "")


def test_the_shell_can_complete_an_option(mt, monkeypatch):
    assert "--install-completion" in mt("-h").out
    for name, value in {"_MT_COMPLETE": "complete_bash", "COMP_WORDS": "mt train --ov", "COMP_CWORD": "2"}.items():
        monkeypatch.setenv(name, value)
    assert mt().out == "--overwrite\n"


def test_settings_lists_every_key_with_its_value_and_meaning(mt):
    def listed(*options):
        return {key: rest for key, *rest in (line.split(None, 2) for line in mt("settings", *options).out.splitlines())}

    defaults, tutorial = listed(), listed("--config", "tutorial.yaml")
    assert sorted(defaults) == sorted(flatten(Config()))
    assert (defaults["model.width"][0], defaults["decoding.beam"][0]) == ("sized", "5")
    assert tutorial["model.width"][0] == "128" and "d_model" in tutorial["model.width"][1]
    assert (tutorial["model.bias"][0], tutorial["train.time"][0]) == ("true", "none")
    assert listed("--set", "model.heads=6")["model.heads"][0] == "6"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("train --steps 3 --steps=4", "--steps is given more than once"),
        ("translate --input a.txt --input b.txt", "--input is given more than once"),
        ("data check a.tsv --output b.tsv --output c.tsv", "--output is given more than once"),
        ("train --lr 0.001", "Use --set train.learning_rate=VALUE"),
        ("train --epochs=3", "Use --set train.epochs=VALUE"),
        ("train --set model.d_model=256", "Did you mean `model.width`?"),
    ],
)
def test_a_mistake_names_the_fix(mt, command, said):
    outcome = mt(*command.split())
    assert outcome.status == 1 and said in outcome.err and not outcome.out
