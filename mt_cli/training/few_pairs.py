"""Training on a few pairs. Nothing can be generalised from them, so the aim is to learn them by heart."""

from pathlib import Path

from mt_cli.bundle import DATA_SUBDIR, Bundle
from mt_cli.config import Config, TrainConfig
from mt_cli.config.loading import Settings
from mt_cli.io.console import shell_quoted, warn
from mt_cli.training.data import SAMPLE_FILE, TrainingData

FEW = 500  # pairs
EPOCHS, FEWEST_STEPS, BATCH_TOKENS, VALIDATIONS = 60, 200, 256, 4  # unless the user gave a budget


def are_few(config: Config, data: TrainingData) -> bool:
    """Fine-tuning adapts a model with few pairs, and has its own defaults."""
    return len(data.pairs) <= FEW and not config.train.start_from


def defaults(config: Config, data: TrainingData) -> Settings:
    """The noise that helps a model to generalise would only keep it from learning these pairs."""
    quiet: Settings = {"model.dropout": 0.0, "train.subword_dropout": 0.0, "train.weight_decay": 0.1}
    if config.train.steps or config.train.time:
        return quiet
    # A budget in steps, so that a slow machine learns them as well as a fast one.
    steps = max(FEWEST_STEPS, round((config.train.epochs or EPOCHS) * data.pairs.target_tokens / BATCH_TOKENS))
    budget = {"train.steps": steps, "train.time": None, "train.epochs": None, "train.batch_tokens": BATCH_TOKENS}
    return quiet | budget | {"train.validations": VALIDATIONS}


def keeps_last(config: Config, data: TrainingData) -> bool:
    """Dev BLEU on a few held-out pairs is noise, so it chooses the model only if the user asked for that."""
    is_asked = config.data.dev or config.train.patience != TrainConfig().patience
    return are_few(config, data) and not is_asked


def warn_if_few(bundle: Bundle, data: TrainingData) -> None:
    if are_few(bundle.config, data):
        warn(
            f"{len(data.pairs):,} pairs are too few to generalise from, or to score a model on. The model can learn to "
            "repeat them, but will get other sentences wrong. For those it needs tens of thousands of pairs: try "
            "`mt train --config tatoeba.yaml`."
        )


def sentence_to_try(run_folder: Path) -> str:
    """Short, and simple to quote for the shell. A model of few pairs can translate only its own sentences."""
    sample = run_folder / DATA_SUBDIR / SAMPLE_FILE
    rows = sample.read_bytes().splitlines() if sample.is_file() else []
    sources = [row.decode().partition("\t")[0] for row in rows] if len(rows) <= FEW else []
    own = next((one for one in sources if len(one) <= 60 and one[0].isalpha() and "'" not in one), None)
    return shell_quoted(own) if own else '"The dog runs fast"'
