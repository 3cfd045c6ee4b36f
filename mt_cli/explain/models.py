"""The model to explain: a trained one, or a config's form with random weights."""

from pathlib import Path
from typing import NamedTuple

import torch

from mt_cli.bundle import Bundle
from mt_cli.config.data import DataConfig
from mt_cli.config.loading import SHIPPED_CONFIGS, build_config, load_settings
from mt_cli.convert.opening import open_model
from mt_cli.convert.weights import load_model, new_model
from mt_cli.dataset.cache import CachedCorpus, fingerprint
from mt_cli.model.transformer import Transformer

TOY_CORPUS = SHIPPED_CONFIGS.parent / "data/toy/train.tsv"


class Subject(NamedTuple):
    bundle: Bundle
    model: Transformer
    trained: bool


def trained(model: str | None) -> Subject:
    bundle = open_model(model)
    return Subject(bundle, load_model(bundle), trained=True)


def untrained(config_name: str) -> Subject:
    """The vocabulary is the toy corpus's, because the config's own corpus may take an hour to fetch and read."""
    config = build_config(load_settings(config_name, (), {}))
    toy = DataConfig(train=(str(TOY_CORPUS),), direction=config.data.direction)
    bundle = Bundle(Path(config_name), config, CachedCorpus(toy, fingerprint(toy)).vocabulary(config.tokenizer))
    torch.manual_seed(config.train.seed)
    return Subject(bundle, new_model(bundle).eval(), trained=False)
