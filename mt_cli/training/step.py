"""A training step (forward, backward, optimiser) and a validation."""

import copy
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from mt_cli.bundle import Bundle
from mt_cli.config import TrainConfig
from mt_cli.corpus.pair import Pair
from mt_cli.engines import Engine
from mt_cli.engines.torch import TorchEngine
from mt_cli.evaluation.metrics import greedy_bleu
from mt_cli.io.console import note
from mt_cli.model.fast.kernels import seed_dropout
from mt_cli.model.fast.loss import summed_loss
from mt_cli.model.fast.packing import Batch, PackedTokens, pack
from mt_cli.model.transformer import Transformer
from mt_cli.training.batches import TokenizedPairs, epoch_batches, flattened, tokenize
from mt_cli.training.distributed import DistContext
from mt_cli.training.optim import Optimizer, flatten_parameters, views
from mt_cli.training.tying import LexiconTying
from mt_cli.training.workers import Workers


class Objective(nn.Module):
    """A batch's summed loss."""

    def __init__(self, model: Transformer, smoothing: float) -> None:
        super().__init__()
        self.model, self.smoothing = model, smoothing

    def forward(self, batch: Batch) -> Tensor:
        model, device = self.model, self.model.source_embedding.device
        sampled = [batch.candidates.rows] if batch.candidates else []
        labels, *tensors = _on_device([batch.labels, *batch.source, *batch.target, *sampled], device)
        decoded = model(PackedTokens(*tensors[:5]), PackedTokens(*tensors[5:10]))
        bias: Tensor | None = model.output_bias
        weight, sample_weights = model.output_weight, None
        if batch.candidates:  # a sampled softmax scores only these rows of the output layer
            rows, [sample_weights] = tensors[10], _on_device([batch.candidates.sample_weights], device)
            weight, bias = (
                model.output_table.index_select(0, rows),
                None if bias is None else bias.index_select(0, rows),
            )
        return summed_loss(decoded, weight, bias, labels, self.smoothing, sample_weights)


def _on_device(arrays: Sequence[NDArray[Any]], device: torch.device) -> list[Tensor]:
    """Arrays of one type, in one copy, since each copy to a GPU may wait for it."""
    tensors = list(map(torch.from_numpy, arrays))
    if device.type == "cpu":
        return tensors
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    is_cuda = device.type == "cuda"  # from pinned memory the copy does not wait
    return views((flat.pin_memory() if is_cuda else flat).to(device, non_blocking=is_cuda), tensors)


class TrainStep:
    """Forward and backward run on a working copy in `dtype`. The optimiser updates the float32 weights of `model`."""

    def __init__(
        self,
        model: Transformer,
        config: TrainConfig,
        dtype: torch.dtype,
        dist: DistContext,
        start_id: int,
        tying: LexiconTying | None = None,
        workers: Workers | None = None,
    ) -> None:
        self.model, self._dist, self.workers = model, dist, workers or Workers()
        # A whole bfloat16 copy is much faster than autocast, which casts at every layer.
        self._working = copy.deepcopy(model)
        matrices = model.layer_matrices()
        others = [parameter for parameter in model.parameters() if not any(parameter is m for m in matrices)]
        self.optimizer = Optimizer(matrices, others, config, dtype, tying)

        twins = dict(zip(model.parameters(), self._working.parameters(), strict=True))
        self._parameters = [twins[parameter] for parameter in self.optimizer.parameters]
        self._working_weights = flatten_parameters(self._parameters, dtype)
        _freeze_if_zero(self._working, start_id)
        self._forward = Objective(self._working, config.label_smoothing).train()
        # One for each worker. They are float32, since a sum in bfloat16 would lose the small terms.
        others_gradients = (torch.zeros_like(self.optimizer.gradient) for _ in range(1, self.workers.count))
        self._gradients = [self.optimizer.gradient, *others_gradients]
        self._gradient_views = [views(gradient, self._parameters) for gradient in self._gradients]

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self.optimizer.state().items():
            tensor.copy_(state.get(name, tensor))  # a run may resume on a GPU with another precision
        self._working_weights.copy_(self.optimizer.weights)

    def backward(self, batches: Sequence[Batch], global_tokens: int, seed: int = 0) -> Tensor:
        """Put the gradient of the mean loss over `global_tokens` in the optimiser. Returns this rank's summed loss."""
        count = self.workers.count

        def work(worker: int) -> Tensor:
            seed_dropout(seed + worker)
            total, own = self._gradients[worker].new_zeros(()), batches[worker::count]
            if not own:  # there are fewer pairs than workers
                self._gradients[worker].zero_()
            for index, batch in enumerate(own):
                loss = self._forward(batch)
                gradients = torch.autograd.grad(loss * (self.optimizer.loss_scale / global_tokens), self._parameters)
                for view, gradient in zip(self._gradient_views[worker], gradients, strict=True):
                    (view.add_ if index else view.copy_)(gradient)
                total += loss.detach()
            return total

        def add_up(total: Tensor, *parts: Tensor) -> None:
            for part in parts:
                total += part

        losses = self.workers.run([partial(work, worker) for worker in range(count)])
        slices = zip(*(gradient.chunk(count) for gradient in self._gradients), strict=True)
        self.workers.run([partial(add_up, *same) for same in slices])
        return torch.stack(losses).sum()

    def update(self, rate_factor: float) -> None:
        self._dist.all_reduce_(self.optimizer.gradient)
        self.optimizer.update(rate_factor, self.workers)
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


def _freeze_if_zero(model: Transformer, start_id: int) -> None:
    """Marian's decoder starts from an embedding of zeros. It is tied to the output layer, so training would move it."""

    def without_row(gradient: Tensor) -> Tensor:
        gradient[start_id] = 0
        return gradient

    if not model.target_table[start_id].any():
        model.target_table.register_hook(without_row)


class Validation(NamedTuple):
    loss: float  # for each token, with no label smoothing
    bleu: float  # greedy
    translations: list[str]


class Validator:
    def __init__(self, bundle: Bundle, dev: Sequence[Pair], engine: Engine | None = None) -> None:
        """`engine` is a faster way to translate with the model, if it has one."""
        self.dev, self._bundle, self._engine = dev, bundle, engine
        # A pair that is too long for the model has no loss, but it is translated and scored like the rest.
        sources, targets = [pair.source for pair in dev], [pair.target for pair in dev]
        fitting = tokenize(sources, targets, bundle.vocabulary, bundle.config.model.max_length)
        pairs = TokenizedPairs(*flattened(fitting.values()))
        plan = epoch_batches(pairs, min(bundle.config.train.batch_tokens, 2048), 0, 0) if len(pairs) else []
        self._batches = [pack(*pairs.take(indices), bundle.vocabulary.target.start) for indices in plan]
        self.tokens = max(1, pairs.target_tokens)

    def __call__(self, model: Transformer, workers: Workers) -> Validation:
        objective = Objective(model, smoothing=0.0).eval()
        losses = workers.run([partial(torch.no_grad()(objective.forward), batch) for batch in self._batches])
        engine = self._engine or TorchEngine(model, self._bundle.vocabulary.target)
        return Validation(sum(map(float, losses)) / self.tokens, *greedy_bleu(self._bundle, engine, self.dev))
