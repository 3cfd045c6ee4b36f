"""The settings that the user left open, by rule from the corpus's size, the budget and the device's measured speed."""

import math
import time
from typing import NamedTuple

import numpy as np
import torch

from mt_cli.config import Config, ModelConfig, TrainConfig
from mt_cli.config.loading import Settings, build_config
from mt_cli.model.fast.packing import Sentences, pack
from mt_cli.model.transformer import Transformer
from mt_cli.training.data import TrainingData
from mt_cli.training.distributed import DistContext
from mt_cli.training.step import TrainStep
from mt_cli.training.workers import start_workers

EPOCHS_WITHOUT_BUDGET, MAX_EPOCHS = 40, 120
SHORTEST_DEFAULT, LONGEST_DEFAULT = 30, 1800  # seconds
FIXED_SECONDS = 5  # for starting, validating and exporting
MAX_BATCH_TOKENS = 32768  # for each process
PROBE_WIDTHS, PROBE_OUTPUTS, PROBE_LENGTH = (16, 128, 256, 512, 1024, 2048), 1024, 16
WIDEST_ON_CPU, LONGEST_PROBE = 256, 0.2  # on a busy machine, noise must not lead on to steps that take minutes


class Shape(NamedTuple):
    width: int
    encoder_layers: int
    decoder_layers: int
    tokens_needed: float  # to train it well enough to beat the shape before it


SHAPES = (
    Shape(96, 2, 1, 0),
    Shape(128, 3, 1, 7e5),
    Shape(128, 3, 2, 1e6),
    *(Shape(width, 3 if width < 256 else 4, 2, 2.5e6 * (width / 128) ** 4) for width in (160, 192, 224, 256, 320, 384)),
    *(Shape(width, 6, 3, 2.5e6 * (width / 128) ** 4) for width in (512, 768, 1024)),
)


class Speed(NamedTuple):
    """A step takes `layer_seconds` for each layer, whatever its size, and then the time for its arithmetic."""

    flops: float  # a second, in each process
    layer_seconds: float
    processes: int = 1
    device: str = "cpu"


def measure_speed(config: TrainConfig, device: torch.device, dtype: torch.dtype, processes: int) -> Speed:
    """Time real steps of a two-layer model: a tiny one, then larger ones until arithmetic takes most of the time."""
    probes = [ModelConfig(width, 4, 2 * width, encoder_layers=1, decoder_layers=1) for width in PROBE_WIDTHS]
    overhead = _step_seconds(probes[0], 2 * PROBE_LENGTH, config, device, dtype)
    for probe in probes[1:]:
        tokens = 8 * probe.width
        seconds = _step_seconds(probe, tokens, config, device, dtype)
        if seconds > min(3 * overhead, LONGEST_PROBE) or (device.type == "cpu" and probe.width == WIDEST_ON_CPU):
            break
    # Again, in case another program had the cores the first time.
    overhead = min(overhead, _step_seconds(probes[0], 2 * PROBE_LENGTH, config, device, dtype))
    flops = tokens * _flops_a_token(probe, PROBE_OUTPUTS) / max(seconds - overhead, seconds / 4)
    return Speed(flops, overhead / 2, processes, device.type)


def _step_seconds(
    shape: ModelConfig, tokens: int, config: TrainConfig, device: torch.device, dtype: torch.dtype
) -> float:
    config = TrainConfig(batch_tokens=tokens, optimizer=config.optimizer)
    model = Transformer(shape, PROBE_OUTPUTS, PROBE_OUTPUTS, shared=True).to(device)
    with start_workers(config, device, 1) as workers:
        step, count = TrainStep(model, config, dtype, DistContext(), 0, workers=workers), workers.count
        lengths = np.full(tokens // count // PROBE_LENGTH, PROBE_LENGTH)
        side = Sentences(np.arange(lengths.sum()) % PROBE_OUTPUTS, lengths)
        seconds = []
        for _ in range(3):  # the first also sets up kernels
            began = time.perf_counter()
            step.backward([pack(side, side, 0)] * count, tokens)
            step.update(1)
            step.optimizer.skipped_in_a_row.item()  # waits for a GPU
            seconds.append(time.perf_counter() - began)
    return min(seconds)


def _flops_a_token(model: ModelConfig, outputs: int) -> int:
    """Forward and backward, a weight costs six for each token."""
    width, inside = model.width, model.feed_forward
    layers = model.encoder_layers * (4 * width + 2 * inside) + model.decoder_layers * (8 * width + 2 * inside)
    return 6 * width * (layers + outputs)


def draft_config(settings: Settings, corpus_bytes: int = 0) -> Config:
    """The user's settings, checked, before the rest is sized. With `corpus_bytes`, it has a vocabulary size."""
    # The width must be a multiple of the heads, so whichever of the two is left open must not fail that check.
    if "model.width" in settings:
        settings = {"model.heads": 1} | settings
    elif (heads := str(settings.get("model.heads", ""))).isdecimal() and int(heads):
        settings = {"model.width": 2 * int(heads)} | settings
    if corpus_bytes:
        settings = {"tokenizer.vocabulary_size": vocabulary_size(corpus_bytes)} | settings
    return build_config(settings)


def vocabulary_size(corpus_bytes: int) -> int:
    """It grows slowly once the common words are in: rare pieces take long to learn, and to copy."""
    return 100 * math.ceil(min(10 * corpus_bytes**0.45, 270 * corpus_bytes**0.22, 32000) / 100)


def size_run(config: Config, settings: Settings, data: TrainingData, speed: Speed | None, started: float) -> Settings:
    """A value for each setting that is chosen by rule. `config` is the draft of `settings`."""
    spent, dev_share = time.perf_counter() - started, len(data.validation_pairs()) / len(data.pairs)
    sized = size_model(config, settings, data.pairs.target_tokens, dev_share, speed, spent if config.train.time else 0)
    return sized | {"tokenizer.vocabulary_size": vocabulary_size(data.corpus.size)}


def size_model(
    config: Config, settings: Settings, target_tokens: int, dev_share: float, speed: Speed | None, spent: float = 0
) -> Settings:
    """`target_tokens` is one epoch, and `dev_share` is the size of the dev set relative to the training set.

    `spent` is the part of the time that has gone already, as on back-translation.
    A run of steps needs no `speed`, except on CUDA, where it decides whether compiling pays.
    """
    train, outputs = config.train, config.tokenizer.vocabulary_size // 4  # a sampled softmax scores about so many
    shapes = _allowed_shapes(config, settings, target_tokens)

    def batch_tokens(model: ModelConfig, seen: float) -> int:
        assert speed
        wanted = 1152 * (seen / 8e5) ** (1 / 3) / slowdown(seen) ** 0.6
        if speed.device != "cpu":  # a GPU is idle while its arithmetic takes less time than the step's overhead
            wanted = max(wanted, speed.processes * overhead(model) * speed.flops / _flops_a_token(model, outputs))
        most = min(MAX_BATCH_TOKENS * speed.processes, max(256, target_tokens / 16))
        return 128 * round(float(np.clip(wanted, 256, most)) / 128)

    def overhead(model: ModelConfig) -> float:
        assert speed
        return speed.layer_seconds * (model.encoder_layers + model.decoder_layers)

    def tokens_a_second(model: ModelConfig, batch: int) -> float:
        assert speed
        return batch / (overhead(model) + batch * _flops_a_token(model, outputs) / (speed.flops * speed.processes))

    def tokens_seen(model: ModelConfig, seconds: float) -> float:
        if train.steps:
            return train.steps * train.batch_tokens * train.accumulate
        seen = most = (train.epochs or MAX_EPOCHS) * target_tokens
        for _ in range(3):  # the batch and the tokens seen depend on each other
            batch = train.batch_tokens if "train.batch_tokens" in settings else batch_tokens(model, seen)
            seen = min(most, max(seconds - max(FIXED_SECONDS, spent), seconds / 2) * tokens_a_second(model, batch))
        return seen

    def slowdown(seen: float) -> float:
        """Under heavy dropout a model learns more slowly, so it needs more steps: fewer weights, smaller batches."""
        return float(np.clip(seen / target_tokens / 8, 1, 2))

    def can_train(model: ModelConfig, needed: float) -> bool:
        return (seen := tokens_seen(model, seconds)) / slowdown(seen) >= needed

    seconds = train.time or 0.0
    if not seconds and not train.steps:
        largest, wanted = shapes[-1][0], (train.epochs or EPOCHS_WITHOUT_BUDGET) * target_tokens
        needed = wanted / tokens_a_second(largest, batch_tokens(largest, wanted))
        seconds = 10 * round(float(np.clip(needed, SHORTEST_DEFAULT, LONGEST_DEFAULT)) / 10)
    # The largest model that both the corpus can fill and the budget can train.
    model = next((model for model, needed in reversed(shapes) if can_train(model, needed)), shapes[0][0])
    seen = tokens_seen(model, seconds)

    haste = float(np.clip((1.2e7 / seen) ** 0.2, 1, 1.7))  # a short run learns more at higher rates
    is_long = speed and speed.device == "cuda" and seen / tokens_a_second(model, batch_tokens(model, seen)) >= 1200
    shape = ("width", "heads", "feed_forward", "encoder_layers", "decoder_layers")
    sized = {f"model.{key}": getattr(model, key) for key in shape} | {
        **regularisation(seen / target_tokens, train.augment),
        "train.learning_rate": round(5e-3 * haste, 4) if train.optimizer == "muon" else train.learning_rate,
        "train.muon_learning_rate": round(8e-3 * haste * (128 / model.width) ** 0.5, 4),
        "train.warmup_steps": round(30 / haste**2) if train.optimizer == "muon" else train.warmup_steps,
        "train.validations": int(np.clip(seen / (100 * dev_share * target_tokens), 1 if seen < 1.5e6 else 2, 20)),
        "train.compile": bool(is_long),  # compiling takes minutes
    }
    if train.steps:
        return sized
    return sized | {
        "train.time": float(seconds),
        "train.epochs": float(MAX_EPOCHS),
        "train.batch_tokens": batch_tokens(model, seen),
    }


def regularisation(epochs: float, augment: bool) -> Settings:
    """The more often a pair is seen, the more noise it needs."""
    repetition = math.log(max(1.0, epochs / 4))
    return {
        "model.dropout": round(min(0.3, 0.09 * repetition), 2),
        "train.subword_dropout": round(min(0.1, 0.05 * repetition), 2) if augment else 0.0,
        "train.weight_decay": round(min(0.3, 0.1 + 0.1 * repetition), 2),
    }


def _allowed_shapes(config: Config, settings: Settings, target_tokens: int) -> list[tuple[ModelConfig, float]]:
    """Those that the corpus can fill, with what the user set, and the tokens that each needs. The smallest is first."""
    chosen = {key: getattr(config.model, key) for key in ModelConfig.__struct_fields__ if f"model.{key}" in settings}
    shapes = [shape for shape in SHAPES if shape.width <= max(128, 16 * target_tokens**0.22)]
    if "width" in chosen:
        nearest = max((shape.width for shape in SHAPES if shape.width <= chosen["width"]), default=SHAPES[0].width)
        shapes = [shape for shape in SHAPES if shape.width == nearest]

    def model(shape: Shape) -> ModelConfig:
        multiple = 2 * chosen.get("heads", 1)
        width = chosen.get("width", math.ceil(shape.width / multiple) * multiple)
        heads = next(heads for heads in range(max(4, width // 64), 0, -1) if width % (2 * heads) == 0)
        layers = {"encoder_layers": shape.encoder_layers, "decoder_layers": shape.decoder_layers}
        return ModelConfig(
            **{"width": width, "heads": heads, "feed_forward": width * (2 if width < 384 else 4), **layers} | chosen
        )

    return [(model(shape), shape.tokens_needed) for shape in shapes]
