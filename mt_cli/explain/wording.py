"""The titles and explanations, in English and Chinese."""

from pathlib import Path
from typing import NamedTuple

import yaml


class Wording(NamedTuple):
    title: str
    chinese_title: str
    text: str = ""
    chinese_text: str = ""


WORDING = {
    name: Wording(*entry) for name, entry in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()).items()
}
