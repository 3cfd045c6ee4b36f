"""Training speed at one fixed shape, so that only the code differs."""

import json
import re
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import (
    DEFAULT_WORK,
    MT,
    Baseline,
    Corpus,
    CorpusFolder,
    Work,
    header,
    read_lines,
    row,
    timed,
    versions_of_mt,
)
from benchmarks.peers import Eole

# The shape of configs/benchmark.yaml.
EOLE_MODEL = {"hidden_size": 256, "layers": 3}
EOLE_TRAINING = {"learning_rate": 0.6, "dropout": [0.2]}
DEFAULT_SHAPE = """model.width=128 model.feed_forward=256 model.encoder_layers=3 model.decoder_layers=2
model.dropout=0.15 train.batch_tokens=1664 train.subword_dropout=0.1 train.validations=1"""
PRECISIONS = {"bfloat16": "bf16", "float32": "fp32"}
WARM_UP_STEPS = 25  # left out on both sides


def command(
    folder: CorpusFolder, steps: int = 150, precisions: str = "bfloat16,float32", work: Work = DEFAULT_WORK
) -> None:
    """Real target tokens a second, and peak memory, at the shape of configs/benchmark.yaml."""
    corpus = Corpus(folder)
    eole = Eole(corpus, work)
    header("Precision", "mt, tokens/s", "Eole, tokens/s", "Ratio", "mt, peak MB", "Eole, peak MB")
    for precision in precisions.split(","):
        speed, megabytes = _ours(
            corpus, steps, ["--config=benchmark.yaml", f"--set=train.precision={precision}"], work, {}
        )
        settings = {"train_steps": steps, "save_checkpoint_steps": steps, "compute_dtype": PRECISIONS[precision]}
        run, _ = eole.train("throughput", EOLE_MODEL, EOLE_TRAINING | settings)
        reports = re.findall(r"Step +(\d+)/.*?\d+/ *(\d+) tok/s", run.output)
        theirs = statistics.harmonic_mean([int(rate) for step, rate in reports if int(step) > WARM_UP_STEPS])
        row(
            precision,
            f"{speed:,.0f}",
            f"{theirs:,.0f}",
            f"{speed / theirs:.2f}",
            f"{megabytes:.0f}",
            f"{run.megabytes:.0f}",
        )


def default_shape(folder: CorpusFolder, baseline: Baseline = "", steps: int = 150, work: Work = DEFAULT_WORK) -> None:
    """Real target tokens a second at the shape of the five-minute Tatoeba model, idle and with one core kept busy."""
    corpus, options = Corpus(folder), [f"--set={setting}" for setting in DEFAULT_SHAPE.split()]
    header("Version", "Idle, tokens/s", "One core busy", "Share kept")
    for name, environment in versions_of_mt(baseline, work).items():
        idle, _ = _ours(corpus, steps, options, work, environment)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
            try:
                busy, _ = _ours(corpus, steps // 2, options, work, environment)
            finally:
                spinner.kill()
        row(name, f"{idle:,.0f}", f"{busy:,.0f}", f"{busy / idle:.0%}")


def _ours(
    corpus: Corpus, steps: int, options: list[str], work: Path, environment: dict[str, str]
) -> tuple[float, float]:
    out = work / "mt-throughput"
    shutil.rmtree(out, ignore_errors=True)  # another version may have written it
    run = timed(
        *MT, "train", *corpus.train_options(), *options, "--steps", steps, "--out", out, cwd=None, **environment
    )
    records = [json.loads(line) for line in read_lines(out / "metrics.jsonl")]
    first, *_, last = (record for record in records if "loss" in record and record["step"] >= WARM_UP_STEPS)
    return (last["target_tokens"] - first["target_tokens"]) / (last["seconds"] - first["seconds"]), run.megabytes
