"""A speed trick: the output layer and the smoothed cross-entropy in one, with a hand-derived gradient.

The logits, [N, V], are the largest thing in a step. Here they exist only a chunk at a time.
"""

from typing import Any

import torch
from torch import Tensor

from mt_cli.dataset.packing import IGNORED
from mt_cli.model.kernels import linear, times_transposed, weight_gradient

CPU_CHUNK, GPU_CHUNK = 1 << 22, 1 << 27  # logits at a time; on a CPU they should stay in its cache


def summed_loss(
    decoded: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    labels: Tensor,
    smoothing: float,
    stands_for: Tensor | None = None,
) -> Tensor:
    """`cross_entropy(decoded @ weight.T + bias, labels, label_smoothing=smoothing, reduction="sum")`.

    With `stands_for`, row i of `weight` counts as `stands_for[i]` equal rows. For a label's row that must be 1.
    """
    return _SummedLoss.apply(decoded, weight, bias, labels, smoothing, stands_for)


class _SummedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        decoded: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        labels: Tensor,
        smoothing: float,
        stands_for: Tensor | None,
    ) -> Tensor:
        loss = torch.zeros((), device=weight.device)
        decoded_gradients = []
        output_gradient = torch.zeros_like(weight)
        bias_gradient = None if bias is None else torch.zeros_like(bias)
        copies = torch.ones(len(weight), device=weight.device) if stands_for is None else stands_for
        size = copies.sum()
        uniform = (copies / size).to(weight.dtype)[None]  # [1, V]
        mean_weight = uniform @ weight  # gives the mean logit, with no pass over the logits
        mean_bias = None if bias is None else uniform @ bias
        if stands_for is not None:  # k equal terms in the softmax's sum are one term with log k added
            bias = stands_for.log().to(weight.dtype) + (0 if bias is None else bias)
        rows = 1 << max(5, ((CPU_CHUNK if weight.is_cpu else GPU_CHUNK) // len(weight)).bit_length() - 1)

        for x, label in zip(decoded.split(rows), labels.split(rows), strict=True):
            counted = (label != IGNORED).to(x.dtype)[:, None]
            # Plain indexing: in bfloat16, `gather` and `scatter` copy their whole input to float32.
            at_label = torch.arange(len(x), device=x.device)[:, None], label.clamp(min=0)[:, None]
            logits = linear(x, weight, bias)  # [n, V]
            probabilities = logits.softmax(dim=1)
            right = probabilities[at_label].float()  # [n, 1]
            # -log p(label), plus smoothing times the gap between the label's logit and the mean logit.
            gap = logits[at_label].float() - linear(x, mean_weight, mean_bias).float()
            loss += ((smoothing * gap - right.clamp(min=1e-37).log()) * counted).sum()

            # The gradient at the logits is the probabilities less the smoothed label.
            gradient = probabilities.sub_(uniform, alpha=smoothing)
            gradient[at_label] = (right - smoothing / size - (1 - smoothing)).to(x.dtype)
            decoded_gradients.append(times_transposed(gradient, weight.T) * counted)
            output_gradient += weight_gradient(gradient, x * counted)
            if bias_gradient is not None:
                bias_gradient += (counted.T @ gradient)[0]

        ctx.gradients = torch.cat(decoded_gradients), output_gradient, bias_gradient
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(None if gradient is None else gradient.mul_(scale) for gradient in ctx.gradients), None, None, None
