"""A Transformer to and from a bundle's safetensors file."""

import numpy as np
import safetensors.numpy
import safetensors.torch
from numpy.typing import NDArray
from safetensors import SafetensorError

from mt_cli.bundle import Bundle, damaged
from mt_cli.model.transformer import Transformer


def new_model(bundle: Bundle) -> Transformer:
    """Of the bundle's shape, with random weights."""
    config, vocabulary = bundle.config, bundle.vocabulary
    return Transformer(config.model, len(vocabulary.source), len(vocabulary.target), config.tokenizer.shared)


def load_model(bundle: Bundle) -> Transformer:
    model = new_model(bundle)
    try:
        # Read here, because safetensors opens only paths that are UTF-8.
        model.load_state_dict(safetensors.torch.load(bundle.weights.read_bytes()))
    except SafetensorError as error:
        raise damaged(bundle.weights, error) from None
    except RuntimeError:
        raise damaged(bundle.weights, "its weights do not fit the model that the manifest describes") from None
    return model.eval()


def save_model(model: Transformer, bundle: Bundle) -> None:
    bundle.save(safetensors.numpy.save(as_arrays(model)))


def as_arrays(model: Transformer) -> dict[str, NDArray[np.float32]]:
    return {name: weight.cpu().numpy() for name, weight in model.state_dict().items()}
