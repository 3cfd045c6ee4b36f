"""An explanation as plain data: what `--json` prints."""

from typing import Any

from torch import Tensor

from mt_cli.explain.explanation import Explanation, Focus
from mt_cli.explain.stages import walk
from mt_cli.explain.tree import search_tree

COLUMNS = 8


def as_record(explanation: Explanation, focus: Focus) -> dict[str, Any]:
    return {
        "source": explanation.translation.source,
        "text": explanation.translation.text,
        "score": explanation.translation.score,
        "warnings": explanation.translation.warnings,
        "trained": explanation.subject.trained,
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
                "values": rounded(stage.matrix(focus.head or 0)[:, :COLUMNS], 6),
            }
            for section in walk(explanation.trace, focus.layer or 0)
            for stage in section.stages
        ],
        "attention": {
            name: [rounded(layer.weights[0], 6) for layer in layers]
            for name, layers in explanation.trace.attentions().items()
        },
        "steps": [step._asdict() for step in explanation.steps()],
        "search": [[node._asdict() for node in step] for step in search_tree(explanation)],
    }


def rounded(tensor: Tensor, decimals: int) -> list[Any]:
    return tensor.double().round(decimals=decimals).tolist()
