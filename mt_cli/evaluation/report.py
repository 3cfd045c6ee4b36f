"""Formats an analysis as lines for a terminal, as JSON, or as an HTML page."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from mt_cli.corpus.cleaning import on_one_line
from mt_cli.evaluation.analysis import Analysis, Scored
from mt_cli.evaluation.metrics import LABELS
from mt_cli.pages import write_page


def as_lines(analysis: Analysis, worst: int) -> Iterator[str]:
    for metric, counts in analysis.scored[0].counts.items():
        low, high = counts.interval()
        yield f"{LABELS[metric]} {counts.score:.2f}  (95%: {low:.2f} to {high:.2f})  {counts.signature}"
    if analysis.comparisons:
        yield from _comparison(analysis)
    for letter, scored in zip(_letters(analysis), analysis.scored, strict=True):
        if scored.system.matches:
            yield f"Memory{letter}: {scored.system.memory_summary()}"
        if scored.terms:
            yield f"Terms{letter}: {scored.terms}"
    yield from _by_length(analysis)
    if sentences := _worst(analysis, worst):
        yield f"\nWorst sentences{' of A' if analysis.comparisons else ''}, by {LABELS[analysis.ranked_by]}"
    for sentence in sentences:
        yield f"{sentence['score']:6.1f}  line {sentence['line']}"
        for side in ("source", "reference", "output"):
            yield f"        {side:<10} {on_one_line(sentence[side])}"


def as_json(analysis: Analysis, worst: int) -> dict[str, Any]:
    first, *others = analysis.scored
    result = _system(analysis, first) | {
        "signatures": {metric: counts.signature for metric, counts in first.counts.items()},
        "sentences": len(analysis.outputs.pairs),
        "worst": _worst(analysis, worst),
    }
    for other in others:
        result["against"] = _system(analysis, other)
        result["comparison"] = {metric: found._asdict() for metric, found in analysis.comparisons.items()}
    return result


def spread(analyses: Sequence[Analysis]) -> dict[str, dict[str, float]]:
    """Of several runs' scores, by metric. The standard deviation is that of a sample."""
    scores = {
        metric: [one.scored[0].counts[metric].score for one in analyses] for metric in analyses[0].scored[0].counts
    }
    return {
        metric: {"mean": fmean(own), "std": stdev(own), "min": min(own), "max": max(own)}
        for metric, own in scores.items()
    }


def runs_as_lines(analyses: Sequence[Analysis]) -> Iterator[str]:
    for metric, found in spread(analyses).items():
        summary = "{mean:.2f} ± {std:.2f}  (mean and standard deviation; {min:.2f} to {max:.2f})".format_map(found)
        yield f"{LABELS[metric]} {summary}  {analyses[0].scored[0].counts[metric].signature}"
    yield ""
    for [scored] in (analysis.scored for analysis in analyses):
        scores = "  ".join(f"{LABELS[metric]} {counts.score:.2f}" for metric, counts in scored.counts.items())
        memory = f"  Memory: {scored.system.memory_summary()}" if scored.system.matches else ""
        yield f"{scores}  {on_one_line(scored.system.name)}{memory}"


def runs_as_json(analyses: Sequence[Analysis], worst: int) -> dict[str, Any]:
    found = spread(analyses)
    means = {metric: own["mean"] for metric, own in found.items()}
    return means | {"spread": found, "runs": [as_json(analysis, worst) for analysis in analyses]}


def write_analysis(path: Path, analysis: Analysis) -> None:
    from mt_cli.translate.memory.words import marked

    first, *others = analysis.outputs.systems
    compared = others[0].texts if others else [pair.target for pair in analysis.outputs.pairs]
    differences = [marked(text, other) for text, other in zip(first.texts, compared, strict=True)]
    verdicts: dict[str, list[str]] = {}  # the metrics may disagree
    for metric, found in analysis.comparisons.items():
        verdicts.setdefault(found.verdict, []).append(LABELS[metric])
    write_page(path, "evaluation/page.html", analysis=analysis, marked=differences, labels=LABELS, verdicts=verdicts)


def _comparison(analysis: Analysis) -> Iterator[str]:
    a, b = analysis.scored
    yield f"\nA: {on_one_line(a.system.name)}\nB: {on_one_line(b.system.name)}"
    yield f"{'':4}{'A':>8}{'B':>8}{'A - B':>8}{'p':>7}"
    for metric, found in analysis.comparisons.items():
        scores = f"{a.counts[metric].score:8.2f}{b.counts[metric].score:8.2f}{found.difference:+8.2f}"
        yield f"{LABELS[metric]:<4}{scores}{found.p_value:7.3f}  {found.verdict}"


def _letters(analysis: Analysis) -> tuple[str, ...]:
    return (" A", " B") if analysis.comparisons else ("",)


def _by_length(analysis: Analysis) -> Iterator[str]:
    columns = [
        (LABELS[metric] + letter, scored.counts[metric])
        for metric in analysis.scored[0].counts
        for letter, scored in zip(_letters(analysis), analysis.scored, strict=True)
    ]
    yield "\nEnglish words  Sentences" + "".join(f"{title:>8}" for title, _ in columns)
    for name, group in analysis.lengths.items():
        yield f"{name:>13}{len(group):11,}" + "".join(f"{counts.score_of(group):8.2f}" for _, counts in columns)


def _system(analysis: Analysis, scored: Scored) -> dict[str, Any]:
    overlap = scored.seen and {"pairs": sum(scored.seen), "without": scored.unseen_scores()}
    return {
        **{metric: counts.score for metric, counts in scored.counts.items()},
        "system": scored.system.name,
        "intervals": {metric: counts.interval() for metric, counts in scored.counts.items()},
        "by_length": [
            {"words": name, "sentences": len(group), **scored.scores_of(group)}
            for name, group in analysis.lengths.items()
        ],
        "overlap": overlap,
        "memory": scored.system.matches,
        "terms": scored.terms and scored.terms._asdict() | {"accuracy": scored.terms.percent},
    }


def _worst(analysis: Analysis, count: int) -> list[dict[str, Any]]:
    first, pairs = analysis.scored[0], analysis.outputs.pairs
    return [
        {
            "line": pairs[index].line,
            "score": first.sentence_scores[index],
            "source": pairs[index].source,
            "reference": pairs[index].target,
            "output": first.system.texts[index],
        }
        for index in analysis.worst_first[:count]
        if first.system.texts[index] != pairs[index].target
    ]
