"""Train an English-to-Chinese Transformer, then translate and score with it."""

import os
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mt_cli.api import EvalResult, TrainResult, evaluate, train
    from mt_cli.engines import Sampling
    from mt_cli.errors import UserError
    from mt_cli.translate.confidence import Match
    from mt_cli.translate.translator import Translation, Translator

__all__ = [
    "EvalResult",
    "Match",
    "Sampling",
    "TrainResult",
    "Translation",
    "Translator",
    "UserError",
    "evaluate",
    "train",
]

# `--time` covers the whole command, imports too. On Windows, `time.monotonic` may tick slower than a training step.
STARTED = time.perf_counter()

# By default torch's threads spin for milliseconds while they wait for each other, which makes training many times
# slower when another program has one of the cores. torch reads this when it is imported.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")


def __getattr__(name: str) -> Any:
    """Import the public names on first use, so that `mt --help` stays instant."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    is_command = name in ("EvalResult", "TrainResult", "evaluate", "train")
    return getattr(import_module("mt_cli.api" if is_command else "mt_cli.translate.translator"), name)
