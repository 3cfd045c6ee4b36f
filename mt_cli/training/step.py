"""One update: forward and backward on a working copy of the model, then the optimiser on the float32 weights."""

import copy
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import chain

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from mt_cli.config.schema import TrainConfig
from mt_cli.console import note
from mt_cli.dataset.packing import Batch, PackedSide
from mt_cli.model.packing import PackedTokens
from mt_cli.model.transformer import Transformer
from mt_cli.training.distributed import Team
from mt_cli.training.loss import summed_loss
from mt_cli.training.optimizer import Optimizer, flatten_parameters


class Objective(nn.Module):
    """A batch's summed loss. DistributedDataParallel needs it to be one module's forward."""

    def __init__(self, model: Transformer, smoothing: float) -> None:
        super().__init__()
        self.model, self.smoothing = model, smoothing

    def forward(self, batch: Batch) -> Tensor:
        model = self.model
        decoded = model(self._tokens(batch.source), self._tokens(batch.target))
        bias: Tensor | None = model.output_bias
        weight, stands_for = model.output_weight, None
        if batch.candidates:
            pieces, stands_for = self._tensor(batch.candidates.pieces), self._tensor(batch.candidates.stands_for)
            weight, bias = weight.index_select(0, pieces), None if bias is None else bias.index_select(0, pieces)
        return summed_loss(decoded, weight, bias, self._tensor(batch.labels), self.smoothing, stands_for)

    def _tokens(self, side: PackedSide) -> PackedTokens:
        ids, positions, sentences, token_in_slot, slot_of_token = map(self._tensor, side)
        return PackedTokens(ids, positions, sentences, token_in_slot, slot_of_token)

    def _tensor(self, array: ArrayLike) -> Tensor:
        tensor, device = torch.as_tensor(array), self.model.source_embedding.device
        if device.type == "cuda" and tensor.is_cpu:  # from pinned memory the copy does not wait for the GPU
            return tensor.pin_memory().to(device, non_blocking=True)
        return tensor.to(device)


class Learner:
    def __init__(self, model: Transformer, config: TrainConfig, dtype: torch.dtype, team: Team) -> None:
        self.model, self._team = model, team
        # A whole bfloat16 copy is much faster than autocast, which casts at every layer.
        self._working = copy.deepcopy(model)
        matrices = model.layer_matrices()
        others = [parameter for parameter in model.parameters() if not any(parameter is m for m in matrices)]
        self.optimizer = Optimizer(matrices, others, config, dtype)

        twins = dict(zip(model.parameters(), self._working.parameters(), strict=True))
        self._parameters = [twins[parameter] for parameter in self.optimizer.parameters]
        self._working_weights = flatten_parameters(self._parameters, dtype)
        self.objective = Objective(self._working, config.label_smoothing).train()
        self._forward: nn.Module = self.objective
        if team.size > 1:
            self._forward = nn.parallel.DistributedDataParallel(self.objective)

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self.optimizer.state().items():
            tensor.copy_(state[name])
        self._working_weights.copy_(self.optimizer.weights)

    def backward(self, batches: Sequence[Batch], team_tokens: int) -> Tensor:
        """Gather gradients of the mean loss over `team_tokens`. Returns this process's summed loss."""
        self._clear_gradients()
        total = self.optimizer.weights.new_zeros(())
        for index, batch in enumerate(batches, start=1):
            wait = isinstance(self._forward, nn.parallel.DistributedDataParallel) and index < len(batches)
            with self._forward.no_sync() if wait else nullcontext():  # type: ignore[operator]
                loss = self._forward(batch)
                (loss * (self._team.size / team_tokens)).backward()  # DistributedDataParallel divides by the size
            total += loss.detach()
        return total

    def update(self, rate_factor: float) -> None:
        gradients = [parameter.grad for parameter in self._parameters if parameter.grad is not None]
        self.optimizer.update(gradients, rate_factor)
        self._working_weights.copy_(self.optimizer.weights)

    def compile(self, trial: Batch) -> None:
        """torch.compile fails at the first call, not when wrapping, so try a batch."""
        layers = list(chain(self._working.encoder, self._working.decoder))
        try:
            for layer in layers:
                layer.forward = torch.compile(layer.forward, dynamic=True)
            self.backward([trial], trial.target_tokens)
        except Exception as error:  # the compiler's failures share no narrower base
            for layer in layers:
                vars(layer).pop("forward", None)
            note(f"torch.compile does not work here ({type(error).__name__}), so training goes on without it.")

    def _clear_gradients(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None
