"""An explanation as lines for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from mt_cli.corpus.cleaning import on_one_line
from mt_cli.explain.explanation import Explanation, Focus, search_tree
from mt_cli.explain.trace import SECTION_OF_ATTENTION, Section, Stage, walk
from mt_cli.explain.wording import TITLES, say
from mt_cli.text.tokenizer import SPACE

MAX_STEPS, MAX_VALUES, MAX_CELLS, MAX_HYPOTHESES = 12, 6, 12, 3
# Unless a layer or a head is opened, the decoder shows only what is new after the encoder.
NEW_IN_DECODER = {
    "decoder_attention": ("scores", "mask", "softmax"),
    "decoder_cross": ("query", "key", "value", "softmax", "joined"),
    "decoder_feed_forward": ("add", "add_and_norm"),
}
SHADES = (195, 153, 111, 69, 27)  # blues of the 256-colour palette
MIN_WEIGHT = 0.05
MAX_ROWS = 24  # in all blocks; a larger map leaves out the rows that have nothing to show


def as_lines(explanation: Explanation, focus: Focus, room: int) -> Iterator[Text | str]:
    config, opened = explanation.loaded.model.config, (focus.layer, focus.head) != (None, None)
    yield _heading(f"{on_one_line(explanation.translation.source)}  ->  {on_one_line(explanation.traced_text)}")
    yield say("shape", config=config).english
    for notice in explanation.notices():
        yield on_one_line(notice.english)

    yield _heading("\nSource tokens and ids")
    yield from _tokens(explanation.source_tokens, explanation.search.source, room)
    for section in walk(explanation.trace, focus.layer or 0):
        if section.name == "decoder_input":
            yield _heading("\nTarget tokens and ids, shifted right by the start symbol")
            yield from _tokens(explanation.target_tokens, explanation.target_ids, room)
        yield from _section(explanation, section, focus, opened, room)
    for attention in SECTION_OF_ATTENTION if opened else ["cross"]:
        yield from _map(explanation, attention, focus, opened, room)
    yield from _candidates(explanation)
    yield from _history(explanation)
    yield from _choice(explanation, room)


def _heading(text: str) -> Text:
    return Text(text, "bold")


def _plain(token: str) -> str:
    """Chinese terminals draw the space symbol and the arrow two cells wide, and others one."""
    return on_one_line(token.replace(SPACE, "_").replace(" → ", " -> "))


def _tokens(tokens: Sequence[str], ids: Sequence[int], room: int) -> Iterator[str]:
    rows = [[_plain(token) for token in tokens], [str(index) for index in ids]]
    widths = [2 + max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for block in _column_blocks(widths, room):
        for row in rows:
            yield "".join(_align_right(row[column], widths[column]) for column in block)


def _section(explanation: Explanation, section: Section, focus: Focus, opened: bool, room: int) -> Iterator[Text | str]:
    tokens = explanation.rows(section.in_encoder)
    place = 1 if focus.token is None else focus.token  # at position 0, neither positions nor the mask show much
    title = TITLES[section.name].english
    if section.layer is not None:
        title += f", layer {section.layer + 1}"
    if any(stage.tensor.dim() == 4 for stage in section.stages):
        title += f", head {(focus.head or 0) + 1}"
    if section.name.endswith("_input"):
        title = f'\n{title} (values are the start of the row of "{_plain(tokens[min(place, len(tokens) - 1)])}")'
    yield _heading(title)
    for stage in section.stages:
        if opened or stage.name in NEW_IN_DECODER.get(section.name, (stage.name,)):
            yield _stage(stage, focus.head or 0, place, room)


def _stage(stage: Stage, head: int, place: int, room: int) -> str:
    shape = "x".join(map(str, stage.tensor.shape))
    line = f"  {TITLES[stage.name].english:<13} {stage.formula:<30} {shape:<11}"
    matrix = stage.matrix(head)
    values = matrix[min(place, len(matrix) - 1), : min(MAX_VALUES, max(3, (room - len(line)) // 7))]
    return line + "".join(f"{value:7.3f}" if abs(value) < 10 else f" {value:6.1f}" for value in values.tolist())


def _map(explanation: Explanation, attention: str, focus: Focus, opened: bool, room: int) -> Iterator[Text]:
    last = len(explanation.trace.attentions()[attention]) - 1
    layer = min(focus.layer or 0, last) if opened else last
    by_head = explanation.trace.attentions()[attention][layer].weights[0]
    weights = by_head.mean(dim=0) if focus.head is None else by_head[focus.head]
    queries, keys = ([_plain(token) for token in axis] for axis in explanation.axes(attention))
    heads = "mean of the heads" if focus.head is None else f"head {focus.head + 1}"
    where = f"layer {layer + 1}, {heads}"
    yield _heading(f"\n{TITLES[SECTION_OF_ATTENTION[attention]].english} in % of each row, {where}")
    yield from heat_map(weights.tolist(), queries, keys, room)


def _candidates(explanation: Explanation) -> Iterator[Text | str]:
    yield _heading(f"\n{TITLES['candidates'].english} (* is the one taken)")
    rows = []
    for step in explanation.steps():
        shown = dict(list(step.candidates.items())[:3]) | {step.token: step.probability}
        rows.append([f"{p:6.1%}{'*' if token == step.token else ' '}{_plain(token)}" for token, p in shown.items()])
    yield from _steps(rows)


def _history(explanation: Explanation) -> Iterator[Text | str]:
    yield _heading(f"\n{TITLES['search'].english}: summed log-probabilities (* leads to the translation)")
    rows, end = [], explanation.piece(explanation.loaded.bundle.vocabulary.target.end)
    for step in search_tree(explanation)[1:]:
        shown = [node for rank, node in enumerate(step) if rank < 3 or node.chosen]
        texts = [_tail(node.text) + (node.token if node.finished and node.token == end else "") for node in shown]
        rows.append(
            [f"{node.total:6.2f}{'*' if node.chosen else ' '}{text}" for node, text in zip(shown, texts, strict=True)]
        )
    yield from _steps(rows)


def _choice(explanation: Explanation, room: int) -> Iterator[Text | str]:
    yield _heading(f"\n{TITLES['choice'].english}")
    for attempt in explanation.attempts:
        if attempt.search is explanation.search:
            yield f"{'':4} {'log-prob':>8} {'length':>6} {'score':>7} {'exp. chrF':>9}"
            for number, one in enumerate(attempt.finished, start=1):
                if number <= MAX_HYPOTHESES or one.chosen or number - 1 == attempt.favourite:
                    chrf = "" if one.expected_chrf is None else f"{one.expected_chrf:.2f}"
                    figures = f"{number:4} {one.total:8.3f} {len(one.ids):6} {one.score:7.3f} {chrf:>9}"
                    yield f"{figures} {'*' if one.chosen else ' '}{on_one_line(one.text)}"
        for note in attempt.notes:
            yield from textwrap.wrap(on_one_line(note.english), room - 10, initial_indent="  ", subsequent_indent="  ")


def _tail(text: str) -> str:
    """Return the end of a hypothesis, which is where it differs from the others."""
    text = on_one_line(text)
    tail = next(text[start:] for start in range(len(text) + 1) if cell_len(text[start:]) <= MAX_CELLS)
    return tail if tail == text else f"..{tail}"


def _steps(rows: list[list[str]]) -> Iterator[str]:
    width = 1 + max(cell_len(cell) for row in rows[:MAX_STEPS] for cell in row)
    for number, row in enumerate(rows[:MAX_STEPS], start=1):
        yield f"{number:4} {''.join(set_cell_size(cell, width) for cell in row)}".rstrip()
    if len(rows) > MAX_STEPS:
        yield f"     and {len(rows) - MAX_STEPS} more, which --html and --json show"


def _align_right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def _column_blocks(widths: Sequence[int], room: int) -> Iterator[range]:
    """Split the columns into blocks that each fit in `room` terminal cells."""
    start = 0
    for end in range(1, len(widths) + 1):
        if end == len(widths) or sum(widths[start : end + 1]) > room:
            yield range(start, end)
            start = end


def heat_map(weights: list[list[float]], rows: Sequence[str], columns: Sequence[str], room: int) -> Iterator[Text]:
    """Percentages, shaded where there is colour. Columns that do not fit go on in a block below."""
    margin = 2 + max(map(cell_len, rows))
    widths = [1 + max(3, cell_len(label)) for label in columns]
    blocks = list(_column_blocks(widths, room - margin))
    whole = len(blocks) * len(rows) <= MAX_ROWS
    if not whole:
        yield Text(f"  Rows that stay under {MIN_WEIGHT:.0%} are left out.")
    for block in blocks:
        yield Text(" " * margin + "".join(_align_right(columns[column], widths[column]) for column in block))
        for label, row in zip(rows, weights, strict=True):
            if whole or any(row[column] >= MIN_WEIGHT for column in block):
                yield Text.assemble(
                    _align_right(label, margin), *(_cell(row[column], widths[column]) for column in block)
                )


def _cell(weight: float, width: int) -> tuple[str, str]:
    if weight < MIN_WEIGHT:
        return _align_right("." if weight else "", width), "dim"
    shade = min(int(weight * len(SHADES)), len(SHADES) - 1)
    return _align_right(f"{100 * weight:.0f}", width), f"color({16 if shade < 4 else 231}) on color({SHADES[shade]})"
