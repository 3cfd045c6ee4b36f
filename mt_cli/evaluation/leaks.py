"""Which test pairs a model met in training."""

from collections.abc import Sequence

import numpy as np

from mt_cli.bundle import Bundle, damaged
from mt_cli.corpus.overlap import TRAINING_KEYS_FILE, key_hash
from mt_cli.corpus.pair import Pair
from mt_cli.corpus.sieve import mend


def seen_in_training(bundle: Bundle, pairs: Sequence[Pair]) -> list[bool] | None:
    """Whether each pair shares a side with a training pair. None for an export, which holds no data."""
    if not (path := bundle.run_data(TRAINING_KEYS_FILE)):
        return None
    if path.stat().st_size % 16:
        raise damaged(path, "it is cut short")
    trained = np.fromfile(path, dtype=np.int64).reshape(2, -1)  # sources, targets
    trained.sort()
    mended = [mend(pair, bundle.config.data) for pair in pairs]  # so that another script hides no overlap
    tested = np.array([(key_hash(pair.source_key), key_hash(pair.target_key)) for pair in mended]).T
    found = [
        known.searchsorted(keys, "right") > known.searchsorted(keys)
        for known, keys in zip(trained, tested, strict=True)
    ]
    seen: list[bool] = (found[0] | found[1]).tolist()
    return seen
