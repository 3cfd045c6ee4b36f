"""An explanation as JSON, and as a page. `page.js` draws the maps from the data that is made here."""

import base64
from pathlib import Path
from typing import Any

import torch
from rich.cells import cell_len
from torch import Tensor

from mt_cli.explain.explanation import Explanation, Focus, search_tree
from mt_cli.explain.trace import SECTION_OF_ATTENTION, Stage, walk
from mt_cli.explain.wording import TEXTS, TITLES, say, say_check
from mt_cli.model.positions import sinusoid
from mt_cli.pages import write_page
from mt_cli.text.tokenizer import PAD

COLUMNS = 8  # of a stage's values
MIN_POSITIONS = 32  # a short sentence's own rows would not show the waves


def as_record(explanation: Explanation, focus: Focus) -> dict[str, Any]:
    return {
        "source": explanation.translation.source,
        "text": explanation.translation.text,
        "score": explanation.translation.score,
        "warnings": explanation.translation.warnings,
        "trained": explanation.loaded.trained,
        "source_tokens": explanation.source_tokens,
        "source_ids": explanation.search.source,
        "target_tokens": explanation.target_tokens,
        "target_ids": explanation.target_ids,
        "stages": [
            {
                "section": section.name,
                "layer": None if section.layer is None else section.layer + 1,
                "name": stage.name,
                "formula": stage.formula,
                "shape": list(stage.tensor.shape),
                "values": _rounded(stage.matrix(focus.head or 0)[:, :COLUMNS], 6),
            }
            for section in walk(explanation.trace, focus.layer or 0)
            for stage in section.stages
        ],
        "attention": {
            name: [_rounded(layer.weights[0], 6) for layer in layers]
            for name, layers in explanation.trace.attentions().items()
        },
        "steps": [step._asdict() for step in explanation.steps()],
        "search": [[node._asdict() for node in step] for step in search_tree(explanation)],
        "attempts": [
            {
                "source": attempt.source,
                "beam": attempt.search.decoding.beam,
                "placeholders": attempt.placeholders,
                "hypotheses": [
                    one._asdict() | {"faults": [fault.english for fault in one.faults]} for one in attempt.finished
                ],
                "notes": [note.english for note in attempt.notes],
            }
            for attempt in explanation.attempts
        ],
        "approved": explanation.approved and explanation.approved.text,
    }


def write_explanation(path: Path, explanation: Explanation, focus: Focus) -> None:
    tree = search_tree(explanation)
    write_page(
        path,
        "explain/page.html",
        explanation=explanation,
        config=explanation.loaded.model.config,
        titles=TITLES,
        texts=TEXTS,
        say=say,
        warnings=[say_check(check) for check in explanation.translation.checks if explanation.loaded.trained],
        sections=walk(explanation.trace, 0),
        padding=PAD,
        tree=tree,
        box_width=max(56, 16 + 8 * max(cell_len(node.token) for step in tree for node in step)),
        data=_data(explanation, focus),
    )


def _data(explanation: Explanation, focus: Focus) -> dict[str, Any]:
    config = explanation.loaded.model.config
    stages: dict[str, dict[str, Any]] = {}
    for layer in range(max(config.encoder_layers, config.decoder_layers)):
        for section in walk(explanation.trace, layer):
            if (section.layer or 0) == layer:  # not one that is listed already
                for stage in section.stages:
                    entry = {"section": section.name, "inEncoder": section.in_encoder or stage.of_source, "layers": []}
                    stages.setdefault(f"{section.name}-{stage.name}", entry)["layers"].append(_packed(stage))
    positions = torch.arange(max(MIN_POSITIONS, len(explanation.search.source), len(explanation.predicted)))
    width = config.width if config.positions == "sinusoid" else config.width // config.heads
    return {
        "focus": focus._asdict(),
        "rows": {"encoder": explanation.rows(True), "decoder": explanation.rows(False)},
        "keys": {section: explanation.axes(name)[1] for name, section in SECTION_OF_ATTENTION.items()},
        "stages": stages,
        "positions": _rounded(sinusoid(positions, width), 2),
    }


def _rounded(tensor: Tensor, decimals: int) -> list[Any]:
    return tensor.double().round(decimals=decimals).tolist()


def _packed(stage: Stage) -> dict[str, Any]:
    """Its values as [head, row, column], in base64: as decimals, the paper's model would take twice the room."""
    whole = stage.tensor[0].reshape(-1, *stage.tensor.shape[-2:])
    kept = whole if stage.is_by_key else whole[..., :COLUMNS]
    return {
        "shape": list(kept.shape),
        "isCut": kept.shape != whole.shape,
        "isByKey": stage.is_by_key,
        "float32": base64.b64encode(kept.numpy().astype("<f4").tobytes()).decode(),
    }
