"""TMX translation memories."""

from collections.abc import Iterator

from mt_cli.corpus.input_file import InputFile
from mt_cli.corpus.labels import label_of
from mt_cli.corpus.pair import Pair
from mt_cli.corpus.xml_units import line_of, text_of, units
from mt_cli.errors import UserError

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def read(file: InputFile) -> Iterator[Pair]:
    name, has_pairs = str(file), False
    for unit in units(file, "tu"):
        texts: dict[str | None, list[str]] = {"en": [], "zh": []}
        for variant in unit.iterfind("{*}tuv"):
            code = variant.get(_LANGUAGE) or variant.get("lang") or ""  # TMX 1.1 has the plain one
            language = label_of(code.replace("_", "-").partition("-")[0].lower())
            texts.setdefault(language, []).append(text_of(variant.find("{*}seg")))
        has_pairs = has_pairs or bool(texts["en"] and texts["zh"])
        english = next(iter(texts["en"]), "")
        for chinese in texts["zh"] or [""]:
            if english.strip() or chinese.strip():
                yield Pair(english, chinese, name, line_of(unit))
    if not has_pairs:
        raise UserError(f'{file} has no <tu> with both xml:lang="en" and xml:lang="zh". Export those languages.')
