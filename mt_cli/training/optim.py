"""The optimiser (Muon for the layers' matrices, AdamW for the rest) and its learning-rate schedule.

All weights are in one flat buffer, because torch's optimisers loop over the parameters one by one, and its Muon uses
bfloat16 even where that is slow. Nothing here reads a value back from the device, so a GPU never waits.
To add an optimiser, name it in `TrainConfig.optimizer`, write a method like `_adam`, and call it in `Optimizer.update`
in place of the others. Any new buffer goes into `Optimizer.state`, for that optimiser only, or resuming loses it.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import assert_never

import torch
from torch import Tensor, nn

from mt_cli.config import TrainConfig
from mt_cli.training.tying import LexiconTying
from mt_cli.training.workers import Workers

MUON_MOMENTUM = 0.9
# Each (a, b, c) maps a singular value s to a s + b s^3 + c s^5.
NEWTON_SCHULZ = [(3.4445, -4.7750, 2.0315)] * 3

FIRST_LOSS_SCALE, LOSS_SCALE_DOUBLING = 1024, 1000  # in float16; steps to double it
DECAY_SHARE = 0.7  # the linear schedule falls to zero over this last share of the budget


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of each of [n, rows, columns] towards 1, keeping the singular vectors."""
    x, tall = matrices, matrices.size(1) > matrices.size(2)
    for index, (a, b, c) in enumerate(NEWTON_SCHULZ):
        gram = x.mT @ x if tall else x @ x.mT  # over the shorter side
        scale = None
        if index == 0:  # this bounds the largest singular value more tightly than x's own norm: it saves steps
            bound = torch.linalg.vector_norm(gram.float(), dim=(1, 2), keepdim=True).clamp(min=1e-30)
            gram.mul_(bound.reciprocal().to(x.dtype))
            scale = bound.rsqrt().to(x.dtype)
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        polynomial.diagonal(dim1=1, dim2=2).add_(a)
        if scale is not None:
            polynomial.mul_(scale)
        x = x @ polynomial if tall else polynomial @ x
    return x


def flatten_parameters(parameters: Sequence[nn.Parameter], dtype: torch.dtype) -> Tensor:
    """Move the parameters into one buffer, of which each becomes a view."""
    flat = torch.cat([parameter.detach().flatten() for parameter in parameters]).to(dtype)
    for parameter, view in zip(parameters, views(flat, parameters), strict=True):
        parameter.data = view
    return flat


def views(flat: Tensor, like: Sequence[Tensor]) -> list[Tensor]:
    return [part.view(tensor.shape) for part, tensor in zip(flat.split([t.numel() for t in like]), like, strict=True)]


class Optimizer:
    def __init__(
        self,
        matrices: Sequence[nn.Parameter],
        others: Sequence[nn.Parameter],
        config: TrainConfig,
        dtype: torch.dtype,
        tying: LexiconTying | None = None,
    ) -> None:
        """`dtype` is that of the backward pass; the weights are float32. `tying` applies to the first of `others`."""
        self._config, self._tying, self._scales_loss = config, tying, dtype == torch.float16
        self._dtype = torch.float32 if self._scales_loss else dtype  # Muon's: its squares would underflow float16
        matrices = sorted(matrices, key=lambda matrix: matrix.shape)  # so that one shape is one batch
        self.parameters = [*matrices, *others]
        self.weights = flatten_parameters(self.parameters, torch.float32)
        self.gradient = torch.zeros_like(self.weights)
        self._table_gradient = views(self.gradient, self.parameters)[len(matrices) if tying else 0]

        self._decayed = sum(matrix.numel() for matrix in matrices)
        self._muon_size = self._decayed if config.optimizer == "muon" else 0
        shapes = (matrix.shape for matrix in matrices if self._muon_size)
        self._stacks, start = list[tuple[slice, tuple[int, ...]]](), 0  # each one's place in the buffer, and shape
        for shape, same in groupby(shapes):
            stack = (len(list(same)), *shape)
            self._stacks.append((slice(start, start := start + math.prod(stack)), stack))

        self._start = self.weights.clone() if config.anchor else None
        self._momentum = torch.zeros_like(self.weights)
        self._square = torch.zeros_like(self.weights[self._muon_size :])
        self._updates = self.weights.new_zeros(())
        self.skipped_in_a_row = self.weights.new_zeros(())
        # The loss is multiplied by this, so that small gradients do not vanish in float16.
        self.loss_scale = self.weights.new_full((), FIRST_LOSS_SCALE if self._scales_loss else 1)

    def state(self) -> dict[str, Tensor]:
        """The live tensors: copy into them to resume."""
        return {
            "weights": self.weights,
            "momentum": self._momentum,
            "square": self._square,
            "updates": self._updates,
            "skipped_in_a_row": self.skipped_in_a_row,
            **({"loss_scale": self.loss_scale} if self._scales_loss else {}),
        }

    def update(self, rate_factor: float, workers: Workers) -> None:
        """Apply `self.gradient`, and overwrite it. If it is not finite, nothing changes."""
        config, norm = self._config, torch.dot(self.gradient, self.gradient).sqrt() / self.loss_scale
        is_finite = norm.isfinite().float()  # 1 or 0, used as a factor
        clip = (config.clip_norm / (norm + 1e-6)).clamp(max=1).nan_to_num(0) / self.loss_scale
        self._updates += is_finite
        self.skipped_in_a_row.add_(1).mul_(1 - is_finite)
        if self._scales_loss:  # an overflow quarters the scale, and it creeps back up
            self.loss_scale *= is_finite * 2 ** (1 / LOSS_SCALE_DOUBLING) + (1 - is_finite) / 4

        rate = is_finite * rate_factor
        adam = partial(self._adam, rate * config.learning_rate, clip, is_finite)
        match config.optimizer:
            case "muon":  # for the matrices; AdamW takes the weights after them
                muon = partial(self._muon, rate * config.muon_learning_rate, clip, is_finite)
                workers.run([adam, *(partial(muon, *stack) for stack in self._stacks)])
            case "adamw":
                adam()
            case unknown:
                assert_never(unknown)
        if self._start is not None:  # weight decay, towards the starting model
            self.weights.lerp_(self._start, rate * config.anchor)

    def _muon(self, rate: Tensor, clip: Tensor, is_finite: Tensor, part: slice, stack: tuple[int, ...]) -> None:
        gradient, momentum = self.gradient[part].mul_(clip).nan_to_num_(0), self._momentum[part]
        momentum.lerp_(gradient, is_finite * (1 - MUON_MOMENTUM))
        direction = orthogonalise(gradient.lerp_(momentum, MUON_MOMENTUM).view(stack).to(self._dtype))  # Nesterov
        gradient.copy_(direction.flatten())
        self.weights[part].mul_(1 - self._config.weight_decay * rate)
        self.weights[part].addcmul_(gradient, rate, value=-0.2 * math.sqrt(max(stack[1:])))  # scaled to AdamW's RMS

    def _adam(self, rate: Tensor, clip: Tensor, is_finite: Tensor) -> None:
        part = slice(self._muon_size, None)
        gradient, momentum, (beta1, beta2) = self.gradient[part], self._momentum[part], self._config.betas
        gradient.mul_(clip).nan_to_num_(0)
        self.weights[self._muon_size : self._decayed].mul_(1 - self._config.weight_decay * rate)
        updates = self._updates.clamp(min=1)
        correction1, correction2 = 1 - beta1**updates, (1 - beta2**updates).sqrt()
        if self._tying:
            self._tying.gather_(self._table_gradient)
        momentum.lerp_(gradient, is_finite * (1 - beta1))
        self._square.lerp_(gradient.square_(), is_finite * (1 - beta2))
        denominator = torch.sqrt(self._square, out=gradient).add_(self._config.adam_epsilon * correction2)
        direction = torch.div(momentum, denominator, out=denominator)  # still in the gradient's buffer
        if self._tying:
            self._tying.spread_(self._table_gradient)
        self.weights[part].addcmul_(direction, rate * correction2 / correction1, value=-1)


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
