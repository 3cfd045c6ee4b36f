"""A speed trick: the output layer and the smoothed cross-entropy in one, with a hand-derived gradient.

The logits, [N, V], are the largest thing in a step. Here they exist only a chunk at a time.
"""

from typing import Any

import torch
from torch import Tensor

from mt_cli.dataset.packing import IGNORED
from mt_cli.model.kernels import linear, times_transposed, weight_gradient

CPU_CHUNK, GPU_CHUNK = 1 << 22, 1 << 27  # logits at a time; on a CPU they should stay in its cache


def summed_loss(decoded: Tensor, weight: Tensor, bias: Tensor | None, labels: Tensor, smoothing: float) -> Tensor:
    """`cross_entropy(decoded @ weight.T + bias, labels, label_smoothing=smoothing, reduction="sum")`."""
    loss: Tensor = _SummedLoss.apply(decoded, weight, bias, labels, smoothing)
    return loss


class _SummedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, decoded: Tensor, weight: Tensor, bias: Tensor | None, labels: Tensor, smoothing: float
    ) -> Tensor:
        size = len(weight)
        loss = torch.zeros((), device=weight.device)
        decoded_gradients = []
        output_gradient = torch.zeros_like(weight)
        bias_gradient = None if bias is None else torch.zeros_like(bias)
        rows = 1 << max(5, ((CPU_CHUNK if weight.is_cpu else GPU_CHUNK) // size).bit_length() - 1)

        for x, label in zip(decoded.split(rows), labels[:, None].split(rows), strict=True):
            counted, label = (label != IGNORED).to(x.dtype), label.clamp(min=0)  # [n, 1]
            logits = linear(x, weight, bias)  # [n, V]
            probabilities = logits.softmax(dim=1)
            # -log p(label), plus smoothing times the gap between the label's logit and the mean logit.
            surprise = -probabilities.gather(1, label).float().clamp(min=1e-37).log()
            gap = logits.gather(1, label).float() - logits.mean(dim=1, keepdim=True).float()
            loss += ((surprise + smoothing * gap) * counted).sum()

            # The gradient at the logits is the probabilities less the smoothed label.
            gradient = probabilities.sub_(smoothing / size).scatter_add_(1, label, counted * (smoothing - 1))
            decoded_gradients.append(times_transposed(gradient, weight.T) * counted)
            output_gradient += weight_gradient(gradient, x * counted)
            if bias_gradient is not None:
                bias_gradient += (counted.T @ gradient)[0]

        ctx.gradients = torch.cat(decoded_gradients), output_gradient, bias_gradient
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(None if gradient is None else gradient.mul_(scale) for gradient in ctx.gradients), None, None
