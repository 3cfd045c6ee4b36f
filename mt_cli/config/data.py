"""The `data` section of a config."""

from typing import Literal

from msgspec import Struct


class DataConfig(Struct, frozen=True, forbid_unknown_fields=True):
    train: tuple[str, ...] = ()  # files, folders or addresses
    dev: tuple[str, ...] = ()  # empty: held out from `train`
    test: tuple[str, ...] = ()
    direction: Literal["en-zh", "zh-en"] = "en-zh"
    encoding: str | None = None  # None: detected
    clean: bool = True  # off: only pairs with a blank side are dropped
    script: Literal["simplified", "traditional", "keep"] = "simplified"  # of the Chinese side in training
