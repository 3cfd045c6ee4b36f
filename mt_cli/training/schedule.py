"""How far a run has come, and the learning rate there."""

import math

from mt_cli.config.schema import TrainConfig

DECAY_SHARE = 0.7  # the linear schedule falls to zero over this last share of the budget


def rate_factor(config: TrainConfig, step: int, progress: float) -> float:
    """The share of the peak learning rate for update number `step`, counted from 1."""
    if config.schedule == "inverse_sqrt":
        return min(step / config.warmup_steps, math.sqrt(config.warmup_steps / step))
    return min(step / config.warmup_steps, 1.0) * min(1.0, (1 - progress) / DECAY_SHARE)


def advance(progress: float, seconds_spent: float, seconds_left: float) -> float:
    """Progress after a step of a timed run.

    What remains of the schedule is spread over what remains of the time. So it never goes back, whatever
    validations, a resume or a busy machine take away.
    """
    if seconds_left <= 0:
        return 1.0
    return progress + (1 - progress) * seconds_spent / (seconds_spent + seconds_left)
