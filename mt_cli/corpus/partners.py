"""Tells files that hold one language from files that hold pairs, and finds each of the former its partner."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mt_cli.corpus.decoding import text_lines
from mt_cli.corpus.formats import MODULE_BY_SUFFIX
from mt_cli.corpus.formats.delimited import separator_of_pairs, take_sample
from mt_cli.corpus.input_file import InputFile
from mt_cli.corpus.labels import label_of, without_labels
from mt_cli.errors import UserError
from mt_cli.text.chinese import HANZI


class Partners(NamedTuple):
    english: InputFile
    chinese: InputFile


def match_partners(files: Sequence[InputFile]) -> list[InputFile | Partners]:
    languages = {file: language for file in files if (language := _only_language(file))}
    by_name = defaultdict(list)
    for file in languages:
        by_name[without_labels(str(file.unpacked_name))].append(file)
    groups = [group for group in by_name.values() if len(group) > 1]
    groups.append([group[0] for group in by_name.values() if len(group) == 1])  # two left over go together

    partners = {}
    for group in filter(None, groups):
        group.sort(key=languages.__getitem__)
        if [languages[file] for file in group] != ["en", "zh"]:
            language = "English" if languages[group[0]] == "en" else "Chinese"
            raise UserError(
                f"{group[0]} seems to be one column of {language}, with no single partner. Give two files "
                "named alike, as train.en and train.zh, or put a tab between English and Chinese."
            )
        partners[group[0]] = Partners(*group)
    return [partners.get(file, file) for file in files if file in partners or file not in languages]


def _only_language(file: InputFile) -> str | None:
    suffix = file.unpacked_name.suffix
    if suffix in MODULE_BY_SUFFIX or not file.path.is_file():  # a pipe cannot be read twice
        return None
    lines = [line for line in take_sample(text_lines(file)) if line.strip()]
    if not lines:
        return label_of(suffix)
    if not label_of(suffix):
        separator = separator_of_pairs(lines, share=0.4)
        # Chinese about code has "foo, 或 bar" too, so a file named for a language needs more than commas.
        if separator and (separator != "," or separator_of_pairs(lines, share=0.8)):
            return None
    return "zh" if sum(bool(HANZI.search(line)) for line in lines) > len(lines) / 3 else "en"
