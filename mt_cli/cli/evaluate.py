"""The commands that inspect a model: `mt eval`, `mt score` and `mt explain`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from mt_cli.cli import options
from mt_cli.errors import UserError
from mt_cli.io.console import escape_controls, note, warn

MAX_EXPLAIN_CHARACTERS = 1000


def evaluate_command(
    bleu: Annotated[
        bool, typer.Option("--bleu", help="Score with BLEU: matching runs of words or hanzi, from 0 to 100.")
    ] = False,
    chrf: Annotated[
        bool, typer.Option("--chrf", help="Score with chrF: matching runs of characters, from 0 to 100.")
    ] = False,
    ter: Annotated[bool, typer.Option("--ter", help="Score with TER: the edits needed. Lower is better.")] = False,
    models: options.Models = None,
    pool: Annotated[
        bool, typer.Option("--pool", help="Score several models as one, as mt translate runs them.")
    ] = False,
    test: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Pairs to score on. Default: the run's test set.")
    ] = None,
    ref: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Other right translations, a line for each pair.")
    ] = None,
    hyp: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score these translations, a line for each pair.")
    ] = None,
    against: Annotated[Path | None, typer.Option(metavar="MODEL_OR_FILE", help="A system to compare with.")] = None,
    direction: Annotated[Literal["en-zh", "zh-en"] | None, typer.Option(help="Default: the model's, or en-zh.")] = None,
    worst: Annotated[int, typer.Option(metavar="N", min=0, help="Show the N worst sentences. Default: 3.")] = 3,
    glossary: options.Glossary = None,
    memory: options.Memory = None,
    no_memory: options.NoMemory = False,
    encoding: options.Encoding = None,
    beam: options.Beam = None,
    engine: options.Engine = "auto",
    no_rerank: options.NoRerank = False,
    html: options.Html = None,
    as_json: options.Json = False,
) -> None:
    """Score a model's translations, or a file of them. Default: BLEU and chrF."""
    from mt_cli.evaluation import report
    from mt_cli.evaluation.analysis import analyse, collect_outputs

    metrics = [name for name, asked in {"bleu": bleu, "chrf": chrf, "ter": ter}.items() if asked] or ["bleu", "chrf"]
    systems = [[model] for model in models] if models and not pool else [models or []]
    if len(systems) > 1 and (hyp or against or html):
        raise UserError("--hyp, --against and --html need a single system. Give one --model, or add --pool.")
    given = test or (), hyp, against, direction, beam, engine, glossary, encoding, not no_rerank
    analyses = [
        analyse(collect_outputs(own, *given, options.memory_source(memory, no_memory), ref or ()), metrics)
        for own in systems
    ]
    analysis, outputs = analyses[0], analyses[0].outputs
    if any([pair[:2] for pair in other.outputs.pairs] != [pair[:2] for pair in outputs.pairs] for other in analyses):
        raise UserError(
            "These runs have different test sets, so their scores cannot be averaged. Give one with --test."
        )
    if not as_json:
        note(f"{len(outputs.pairs):,} pairs of {outputs.test}")
    for warning in dict.fromkeys(warning for one in analyses for warning in one.warnings()):
        warn(warning)
    if html:
        report.write_analysis(html, analysis)
        note(f"Wrote {html}")
    if as_json:
        found = report.runs_as_json(analyses, worst) if len(analyses) > 1 else report.as_json(analysis, worst)
        print(json.dumps(found, ensure_ascii=False))
    else:
        lines = report.runs_as_lines(analyses) if len(analyses) > 1 else report.as_lines(analysis, worst)
        print(escape_controls("\n".join(lines)))


def score_command(
    files: Annotated[list[str], typer.Argument(metavar="PAIRS...", help="Files, folders or URLs.")],
    model: options.Model = None,
    encoding: options.Encoding = None,
    engine: options.Engine = "auto",
    as_json: options.Json = False,
) -> None:
    """Print the model's log-probability for each pair."""
    import msgspec

    from mt_cli.corpus.reading import read_pairs
    from mt_cli.evaluation.likelihood import score_pairs
    from mt_cli.translate.loading import open_engine, open_exact_engine, open_model

    bundle = open_model(model)
    pairs = read_pairs(files, msgspec.structs.replace(bundle.config.data, encoding=encoding))
    scorer = open_exact_engine(bundle) if engine == "auto" else open_engine(bundle, engine)
    count = too_long = 0
    for one in score_pairs(bundle, scorer, (pair for pair in pairs if pair.rejected != "other_script")):
        count, too_long = count + 1, too_long + (one.score is None)
        plain = "nan" if one.score is None else f"{one.score:.4f}"
        print(json.dumps(one._asdict(), ensure_ascii=False) if as_json else plain)
    if not count:
        raise UserError(f"No pairs in {', '.join(files)}. Each needs English and Chinese text.")
    if too_long:
        warn(f"{too_long:,} pair(s) have no score, as they are over {bundle.config.model.max_length} tokens.")


def explain_command(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="One sentence.")],
    model: options.Model = None,
    config: Annotated[str | None, typer.Option(metavar="FILE", help="Use this config's model, untrained.")] = None,
    target: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Follow this translation, not the model's own.")
    ] = None,
    layer: Annotated[int | None, typer.Option(metavar="N", min=1, help="Show this layer in detail, from 1.")] = None,
    head: Annotated[int | None, typer.Option(metavar="N", min=1, help="Show this head in detail, from 1.")] = None,
    token: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Print the numbers of this token, from 1. Default: 2.")
    ] = None,
    beam: options.Beam = None,
    html: options.Html = None,
    as_json: options.Json = False,
) -> None:
    """Walk one sentence through the model, with its real numbers."""
    if model and config:
        raise UserError("Give --model or --config, not both.")
    if max(len(text), len(target or "")) > MAX_EXPLAIN_CHARACTERS:
        raise UserError(f"mt explain takes at most {MAX_EXPLAIN_CHARACTERS:,} characters. Give one sentence.")
    if any("\ud800" <= character <= "\udfff" for character in text + (target or "")):
        raise UserError("The text is not valid UTF-8. Set the terminal's encoding to UTF-8.")

    text = text if as_json else escape_controls(text)  # it is printed back

    import msgspec
    from rich.console import Console

    from mt_cli.explain.explanation import Focus, explain, load_trained, load_untrained
    from mt_cli.explain.page import as_record, write_explanation
    from mt_cli.explain.terminal import as_lines

    explanation = explain(load_untrained(config) if config else load_trained(model), text, beam, target)
    focus = Focus(*(None if number is None else number - 1 for number in (layer, head, token)))
    explanation.check(focus)
    if explanation.loaded.trained:
        for warning in explanation.translation.warnings:
            warn(warning)
    elif target is None:
        note("An untrained model writes nonsense, so it is stopped early. --target TEXT traces a real translation.")
    if html:
        write_explanation(html, explanation, focus)
        note(f"Wrote {html}")
    if as_json:
        print(msgspec.json.encode(as_record(explanation, focus)).decode())
    else:
        console = Console(soft_wrap=True, markup=False, emoji=False, highlight=False)
        console.print(*as_lines(explanation, focus, console.width), sep="\n")
