"""Sharing one model among requests: short ones go in batches, and long ones a slice at a time."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

from fastapi import HTTPException

from mt_cli.config import DecodingConfig
from mt_cli.engines import Engine, Hypothesis, batches_by_length, in_order
from mt_cli.server import limits
from mt_cli.translate.translator import Translation, Translator

BATCH_CHARACTERS = 4 * limits.SHORT_CHARACTERS
OVERLAPPING_BATCH = 12  # this many waiting requests start a second batch, to use the cores while one is in Python
SLICE_TOKENS = 256  # a short request waits for at most this many tokens of a long one


@dataclass(eq=False)
class _ShortRequest:
    texts: list[str]
    nbest: int
    size: int
    answer: asyncio.Future[list[Translation]]


class Scheduler:
    """Call it from one event loop. Cancelling a call drops the work that has not begun."""

    def __init__(self, translator: Translator) -> None:
        self.translator = translator
        self._waiting: deque[_ShortRequest] = deque()
        self._batches: set[asyncio.Task[None]] = set()
        self._batch_threads = ThreadPoolExecutor(2)
        self._long_requests = 0
        self._long_threads = ThreadPoolExecutor(limits.LONG_REQUESTS)
        self._slice_thread = ThreadPoolExecutor(1)  # its queue makes the long requests take turns

    @property
    def queued(self) -> int:
        return len(self._waiting) + self._long_requests

    async def translate_short(self, texts: list[str], nbest: int) -> list[Translation]:
        if len(self._waiting) >= limits.SHORT_REQUESTS:
            raise busy()
        request = _ShortRequest(texts, nbest, size_of(texts), asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        asyncio.get_running_loop().call_soon(self._start_batch)  # after the requests that arrived with this one
        try:
            return await request.answer
        except asyncio.CancelledError:
            if request in self._waiting:
                self._waiting.remove(request)
            raise

    async def run_long[Result](self, work: Callable[[Translator], Result]) -> Result:
        """Run `work` in a thread, with a translator that takes turns with the other requests."""
        if self._long_requests >= limits.LONG_REQUESTS:
            raise busy()
        engine = _SlicedEngine(self.translator.engine, self._slice_thread)
        translator = Translator(self.translator.bundle, engine, self.translator.glossary, self.translator.memory)
        result = asyncio.wrap_future(self._long_threads.submit(work, translator))
        self._long_requests += 1
        try:
            await asyncio.wait([result])
            return result.result()
        except asyncio.CancelledError:
            engine.cancelled.set()
            await asyncio.gather(result, return_exceptions=True)  # it counts as running until its thread ends
            raise
        finally:
            self._long_requests -= 1

    def _start_batch(self, finished: asyncio.Task[None] | None = None) -> None:
        """No timer: a lone request starts at once, and those that come meanwhile are the next batch."""
        self._batches.discard(finished)
        if len(self._batches) < 2 and len(self._waiting) >= (OVERLAPPING_BATCH if self._batches else 1):
            batch = asyncio.create_task(self._run_batch(self._take_batch()))
            batch.add_done_callback(self._start_batch)
            self._batches.add(batch)

    def _take_batch(self) -> list[_ShortRequest]:
        batch: list[_ShortRequest] = []
        left: deque[_ShortRequest] = deque()
        room = BATCH_CHARACTERS
        for request in self._waiting:
            if request.nbest == self._waiting[0].nbest and request.size <= room:
                batch.append(request)
                room -= request.size
            else:
                left.append(request)
        self._waiting = left
        return batch

    async def _run_batch(self, batch: list[_ShortRequest]) -> None:
        texts = [text for request in batch for text in request.texts]
        work = self._batch_threads.submit(self.translator.translate, texts, nbest=batch[0].nbest)
        try:
            results = iter(await asyncio.wrap_future(work))
        except Exception as error:
            if len(batch) > 1:  # one at a time, so that only the request at fault fails
                for request in batch:
                    await self._run_batch([request])
            elif not batch[0].answer.done():
                batch[0].answer.set_exception(error)
            return
        for request in batch:
            own = list(islice(results, len(request.texts)))
            if not request.answer.done():
                request.answer.set_result(own)


class _SlicedEngine:
    """Searches a slice at a time. Slicing below the text pipeline works for documents and huge lines alike."""

    def __init__(self, engine: Engine, turns: Executor) -> None:
        self.name = engine.name
        self.cancelled = threading.Event()
        self._engine, self._turns = engine, turns

    def search(self, sources: Sequence[list[int]], decoding: DecodingConfig, nbest: int) -> list[list[Hypothesis]]:
        return in_order(self.batches(sources, decoding, nbest))

    def batches(
        self, sources: Sequence[list[int]], decoding: DecodingConfig, nbest: int
    ) -> Iterator[dict[int, list[Hypothesis]]]:
        """A slice is handed over once the next has been started, so that reranking overlaps searching."""
        finished: dict[int, list[Hypothesis]] = {}
        for indices, _ in batches_by_length(sources, SLICE_TOKENS):
            if self.cancelled.is_set():
                raise CancelledError
            turn = self._turns.submit(self._engine.search, [sources[index] for index in indices], decoding, nbest)
            yield finished
            finished = dict(zip(indices, turn.result(), strict=True))
        yield finished


def size_of(texts: list[str]) -> int:
    return sum(len(text) or 1 for text in texts)


def busy() -> HTTPException:
    return HTTPException(429, "The server's queue is full. Try again in a moment.", {"Retry-After": "1"})
