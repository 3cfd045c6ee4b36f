"""Data-parallel threads, which share a training step between a CPU's cores.

torch's own threads split each matrix product and spin until the slowest has finished. Our products are too small for
that, and one busy core stalls them all. A worker takes a share of the batch instead, and sleeps while it waits.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import torch

from mt_cli.config import TrainConfig

MIN_TOKENS = 512  # in a worker's share. With fewer, the workers queue for Python's global lock
MIN_TOKENS_OF_TWO = 128  # two workers beat two of torch's threads even on small shares
MAX_WORKERS = 8  # each holds a copy of the gradient


class Workers:
    def __init__(self, count: int = 1) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count)

    def run[T](self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """The results in order. If a task fails, the others have ended by the time its error is raised."""
        if self.count == 1:
            return [task() for task in tasks]
        futures = [self._pool.submit(task) for task in tasks]
        wait(futures)
        return [future.result() for future in futures]


def worker_count(cores: int, tokens: int) -> int:
    """As many as a batch of `tokens` can keep busy. They divide the cores evenly, leaving at most one over."""
    most = min(cores, max(1, min(2, tokens // MIN_TOKENS_OF_TWO), tokens // MIN_TOKENS), MAX_WORKERS)
    return max(count for count in range(1, most + 1) if cores % count <= 1)


@contextmanager
def start_workers(config: TrainConfig, device: torch.device, world_size: int) -> Iterator[Workers]:
    cores = torch.get_num_threads()
    count = worker_count(cores, config.batch_tokens // world_size) if device.type == "cpu" and not config.compile else 1
    torch.set_num_threads(max(1, cores // count))  # for each worker's own matrix products
    try:
        yield Workers(count)
    finally:
        torch.set_num_threads(cores)
