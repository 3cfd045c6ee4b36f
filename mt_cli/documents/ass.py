"""ASS and SSA subtitles. Only the text of dialogue changes: pysubs2's writer would rewrite styles and headers."""

import re

from pysubs2.time import TIMESTAMP, timestamp_to_ms

from mt_cli.documents import Document, Passage, Slot, Target, from_slots
from mt_cli.documents.inline import Inline, split_at
from mt_cli.documents.source import Source
from mt_cli.documents.subtitles import ASS_MARKUP, adds_no_markup, as_code
from mt_cli.errors import UserError
from mt_cli.io.input_file import InputFile

_USUAL_FORMAT = "layer,start,end,style,name,marginl,marginr,marginv,effect,text"
_DRAWING_OR_KARAOKE = re.compile(r"\\p[1-9]|\\[kK][fo]?\d")  # coordinates, or syllables that each have a time


def parse(file: InputFile, target: Target) -> Document:
    source = Source.read(file)
    if source.text.strip() and not re.search(r"(?im)^ *\[(?:events|script info)\]", source.text):
        raise UserError(f"{file} has no [Events] section. If it is plain text, name it .txt.")
    slots, in_events, names = [], False, _USUAL_FORMAT.split(",")
    for number, line in enumerate(source.lines(), 1):
        kind, _, rest = line[0].partition(":")
        kind = kind.strip().lower()
        if kind.startswith("["):
            in_events = kind == "[events]"
        elif in_events and kind == "format":
            names = [name.strip().lower() for name in rest.split(",")]
        elif in_events and kind == "dialogue":
            fields = dict(zip(names, rest.split(",", len(names) - 1), strict=False))
            start, end = (TIMESTAMP.search(fields.get(name, "")) for name in ("start", "end"))
            if not (start and end) or names[-1] != "text" or "text" not in fields:
                raise UserError(f"{file}, line {number}: its fields are not those of the Format line. Fix it.")
            inline = Inline(split_at(ASS_MARKUP, text := fields["text"], as_code))
            if inline.has_words and not _DRAWING_OR_KARAOKE.search(text):
                times = timestamp_to_ms(start.groups()), timestamp_to_ms(end.groups())
                passage = Passage(number, inline.text, plain=inline.plain, times=times)
                slots.append(Slot(line.end() - len(text), line.end(), passage, inline.write))
    return from_slots(source, slots)._replace(fits=adds_no_markup)
