"""CUDA graphs.

A step of a small model is about a thousand kernels, and Python takes longer to launch each than a GPU takes to run
it. A graph records those launches once, and then replays them all with one call.
"""

from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import NamedTuple

import torch
from torch import Tensor

MAX_GRAPHS = 256  # each keeps a few megabytes on the GPU


class _Recording[T](NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[object]  # a replay reads these very tensors
    result: T


class Graphed[T]:
    """Calls `function`, through a graph for each set of shapes that comes more than once. Only CUDA has graphs.

    The function must not read a value back from the GPU. Its result is valid only until the next call.
    """

    def __init__(self, function: Callable[..., T], device: torch.device) -> None:
        self._function, self._stream = function, torch.cuda.Stream(device) if device.type == "cuda" else None
        self._seen: set[Hashable] = set()
        self._recordings: dict[Hashable, _Recording[T]] = {}

    def __call__(self, *arguments: object) -> T:
        if self._stream is None:
            return self._function(*arguments)
        self._stream.wait_stream(callers := torch.cuda.current_stream())  # the default stream cannot be recorded
        try:
            with self._stream:
                return self._call(arguments)
        except torch.OutOfMemoryError:
            self._recordings.clear()  # frees their memory for the smaller batches that come next
            raise
        finally:
            callers.wait_stream(self._stream)

    def _call(self, arguments: tuple[object, ...]) -> T:
        key = tuple(one.shape if isinstance(one, Tensor) else one for one in arguments)
        if key not in self._recordings:
            if key not in self._seen or len(self._recordings) >= MAX_GRAPHS:
                self._seen.add(key)  # the first call also sets up kernels, which cannot be recorded
                return self._function(*arguments)
            self._recordings[key] = self._record(arguments)
        recording = self._recordings[key]
        for recorded, given in zip(recording.inputs, arguments, strict=True):
            if isinstance(recorded, Tensor) and isinstance(given, Tensor):
                recorded.copy_(given)
        recording.graph.replay()
        return recording.result

    def _record(self, arguments: tuple[object, ...]) -> _Recording[T]:
        inputs = [one.clone() if isinstance(one, Tensor) else one for one in arguments]
        # Only one graph runs at a time, so they all share their working memory.
        graph, pool = torch.cuda.CUDAGraph(), next((one.graph.pool() for one in self._recordings.values()), None)
        graph.capture_begin(pool, capture_error_mode="thread_local")  # NCCL has threads that use the GPU meanwhile
        try:
            result = self._function(*inputs)
        except BaseException:
            with suppress(RuntimeError):
                graph.capture_end()
            raise
        graph.capture_end()
        return _Recording(graph, inputs, result)
