"""What an explanation says, in English and Chinese."""

from pathlib import Path
from typing import Any, NamedTuple

import yaml

from mt_cli.translate.checks import Check


class Phrase(NamedTuple):
    english: str
    chinese: str


def _read(name: str) -> Any:
    return yaml.safe_load(Path(__file__).with_name(name).read_bytes())


_TOPICS, PHRASES, CHINESE_CHECKS = _read("topics.yaml"), _read("phrases.yaml"), _read("checks.yaml")
TITLES = {name: Phrase(*entry[:2]) for name, entry in _TOPICS.items()}
TEXTS = {name: Phrase(*entry[2:]) for name, entry in _TOPICS.items() if entry[2:]}


def say(name: str, **values: object) -> Phrase:
    """A value that is itself a `Phrase` goes in in the same language."""

    def filled(language: int) -> str:
        own = {key: value[language] if isinstance(value, Phrase) else value for key, value in values.items()}
        return str(PHRASES[name][language]).format(**own)

    return Phrase(filled(0), filled(1))


def say_check(check: Check) -> Phrase:
    return Phrase(check.message, CHINESE_CHECKS[check.code].format(check.detail))
