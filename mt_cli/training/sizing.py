"""The settings that the user left open, by rule from the corpus's size, the budget and the device."""

import math

import torch

from mt_cli.config.loading import Settings
from mt_cli.config.schema import Config


def machine_speed(device: torch.device, dtype: torch.dtype, processes: int) -> float:
    """Useful operations a second, roughly. A table and not a timing, so that a machine always sizes alike."""
    if device.type == "cpu":
        one = (250e9 if dtype == torch.bfloat16 else 120e9) * torch.get_num_threads() ** 0.9
    else:
        one = 30e12 if dtype == torch.bfloat16 else 3e12
    return float(one * processes)


def vocabulary_size(corpus_bytes: int) -> int:
    return min(32000, 100 * math.ceil(corpus_bytes**0.45 / 10))


def size_run(config: Config, settings: Settings, target_tokens: int, dev_share: float, speed: float) -> Settings:
    budget = {} if config.train.steps else {"train.time": 30}
    return {"model.width": 128, "model.feed_forward": 512, "train.validations": 2, **budget}


def provisional(settings: Settings) -> Settings:
    """Lets the user's settings be checked before width and heads, which constrain each other, are sized."""
    if "model.width" in settings:
        return {"model.heads": 1} | settings
    heads = str(settings.get("model.heads", ""))
    return {"model.width": 2 * int(heads)} | settings if heads.isdecimal() and int(heads) else settings
