"""CUDA graphs.

A step of a small model is about a thousand kernels, and Python takes longer to launch each than a GPU takes to run
it. A graph records those launches once, and then replays them all with one call.
"""

import gc
from collections.abc import Callable, Hashable
from contextlib import ExitStack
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
            # Copies, in the first call too: torch.compile would compile again for tensors that are not views.
            inputs = [one.clone() if isinstance(one, Tensor) else one for one in arguments]
            if key not in self._seen or len(self._recordings) >= MAX_GRAPHS:
                result = self._function(*inputs)  # the first call also sets up kernels, which cannot be recorded
                self._seen.add(key)
                return result
            self._recordings[key] = self._record(inputs)
        recording = self._recordings[key]
        for recorded, given in zip(recording.inputs, arguments, strict=True):
            if isinstance(recorded, Tensor) and isinstance(given, Tensor):
                recorded.copy_(given)
        recording.graph.replay()
        return recording.result

    def _record(self, inputs: list[object]) -> _Recording[T]:
        # Only one graph runs at a time, so they all share their working memory.
        graph, pool = torch.cuda.CUDAGraph(), next((one.graph.pool() for one in self._recordings.values()), None)
        with ExitStack() as stack:
            if gc.isenabled():  # freeing an older graph would break the recording
                gc.disable()
                stack.callback(gc.enable)
            graph.capture_begin(pool, capture_error_mode="thread_local")  # NCCL's threads use the GPU meanwhile
            stack.callback(graph.capture_end)
            return _Recording(graph, inputs, self._function(*inputs))
