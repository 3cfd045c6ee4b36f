"""What training tells the user: its plan, its summary, and a page with curves, samples and the data audit."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import msgspec
import torch

from mt_cli.bundle import DATA_SUBDIR, Bundle
from mt_cli.config import Config
from mt_cli.config.loading import flatten
from mt_cli.corpus.pair import Pair
from mt_cli.corpus.records import dropped_examples, load_audit
from mt_cli.io.console import note, shell_quoted
from mt_cli.model.transformer import Transformer
from mt_cli.pages import Point, lay_out, write_page
from mt_cli.training.few_pairs import sentence_to_try
from mt_cli.training.run import REPORT, Progress, Run

SAMPLES, SAMPLE_CHARACTERS = 6, 300
DROPPED_EXAMPLES = 3  # for each reason

Record = dict[str, Any]
Ending = Literal["finished", "stopped early", "interrupted", "diverged", "failed"]


def print_plan(
    run: Run, bundle: Bundle, model: Transformer, world_size: int, dtype: torch.dtype, progress: Progress
) -> None:
    shape, train, vocabulary = bundle.config.model, bundle.config.train, bundle.vocabulary
    audit = load_audit(run.data_folder)
    note(audit.summary())
    if "too_long" in audit.dropped:
        note(f"A pair is too long if a side has {shape.max_length} tokens or more. model.max_length sets that.")
    if audit.dev and audit.test and not progress.step:
        note("The model never learns from dev or test pairs: dev checks it during training, and test is for `mt eval`.")
    note(f"Vocabulary: {len(vocabulary.source):,} source and {len(vocabulary.target):,} target tokens.")
    note(
        f"Model: width {shape.width}, {shape.encoder_layers}+{shape.decoder_layers} layers, {shape.heads} heads, "
        f"dropout {shape.dropout:g}, {sum(weight.numel() for weight in model.parameters()) / 1e6:.1f}M weights."
    )
    budget = f"{train.steps:,} steps" if train.steps else f"at most {_duration(train.time or 0)}"
    devices = (f"{world_size} x " if world_size > 1 else "") + model.source_embedding.device.type
    note(
        f"Training {run.home} for {budget} on {devices} in {str(dtype).removeprefix('torch.')}, "
        f"{train.batch_tokens * train.accumulate:,} tokens a step."
    )
    if run.is_replacement:
        note("The old model stays in use until this run has finished.")
    if progress.step:
        note(f"Resuming at step {progress.step}, {progress.fraction:.0%} of the way.")


def print_summary(folder: Path, progress: Progress) -> None:
    audit = load_audit(folder / DATA_SUBDIR)
    scores = f"dev BLEU {progress.best_bleu:.2f} (greedy), dev loss {progress.best_loss:.3f}"
    if not audit.dev:
        scores = f"BLEU {progress.best_bleu:.2f} on its own training pairs, as there is no dev set"
    note(
        f"Trained {progress.step:,} steps in {_duration(progress.seconds)}. Kept step {progress.best_step:,}: {scores}."
    )
    if progress.start_bleu is not None and not progress.best_step:
        note("No step beat the starting model on the new dev set, so its weights are kept unchanged.")
    elif progress.start_bleu is not None and audit.dev:
        note(f"New data: dev BLEU {progress.start_bleu:.2f} before, {progress.best_bleu:.2f} after.")
    if progress.old_dev_bleu:
        before, after = progress.old_dev_bleu
        lost = f"{before - after:.2f}" if after < before else "nothing"
        note(f"Old data: dev BLEU {before:.2f} before, {after:.2f} after ({lost} forgotten).")
    model = shell_quoted(folder)
    note(f"Curves and samples are in {folder / REPORT}. Next:")
    note(f"    mt translate --model {model} {sentence_to_try(folder)}")
    if audit.test:
        note(f"    mt eval --model {model} --bleu")


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{seconds:.0f} s" if seconds < 120 else f"{minutes} min {rest} s".removesuffix(" 0 s")


def samples(dev: Sequence[Pair], translations: Sequence[str]) -> list[dict[str, str]]:
    """The same few dev sentences at each validation, so that the report can show them improve."""
    return [
        {
            "source": dev[index].source[:SAMPLE_CHARACTERS],
            "reference": dev[index].target[:SAMPLE_CHARACTERS],
            "translation": translations[index][:SAMPLE_CHARACTERS],
        }
        for index in range(0, len(dev), max(1, len(dev) // SAMPLES))[:SAMPLES]
    ]


def write_report(run: Run, config: Config, progress: Progress, ending: Ending, error: str = "") -> None:
    records: list[Record] = msgspec.json.Decoder().decode_lines(run.metrics.read_bytes())

    def curve(key: str) -> list[Point]:
        return [(record["step"], record[key]) for record in records if record.get(key) is not None]  # NaN is null

    best_step = progress.best_step if progress.validations and not progress.keeps_last else None
    charts = {
        "Loss": {"training": curve("loss"), "dev": curve("dev_loss")},
        "Dev BLEU (greedy)": {"": curve("dev_bleu")},
        "Learning rate": {"": curve("learning_rate")},
        "Target tokens a second": {"": list(_throughput(records))},
    }
    write_page(
        run.folder / REPORT,
        "training/report.html",
        name=run.home.resolve().name,
        ending=ending,
        error=error,
        is_replacement=run.is_replacement,
        patience=config.train.patience,
        progress=progress,
        seconds=max([progress.seconds, *(record["seconds"] for record in records)]),  # a failure saves no progress
        losses=[loss for _, loss in curve("loss")],
        charts={title: lay_out(curves, best_step) for title, curves in charts.items()},
        audit=load_audit(run.data_folder),
        dropped=dropped_examples(run.data_folder, DROPPED_EXAMPLES),
        validations=[record for record in records if "samples" in record],
        settings=flatten(config),
    )
    if error:
        note(f"The curves so far are in {run.folder / REPORT}.")


def _throughput(records: Sequence[Record]) -> Iterator[Point]:
    """Each stretch is timed from the record before it, so validation does not count as slow training."""
    tokens = 0
    for before, record in pairwise(records):
        tokens = before.get("target_tokens", tokens)
        if "target_tokens" in record and record["seconds"] > before["seconds"]:
            yield record["step"], (record["target_tokens"] - tokens) / (record["seconds"] - before["seconds"])
