"""Search on CTranslate2, which starts in a fraction of torch's time and runs in int8."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import ctranslate2

from mt_cli.config import DecodingConfig
from mt_cli.engines import Hypothesis, ScoringEngine, batches_by_length, in_order, usable_cores
from mt_cli.io.console import note
from mt_cli.text.vocabulary import Vocabulary

# Source tokens times hypotheses. On a CPU, a batch's logits should stay in the core's own cache.
BATCH_TOKENS = {"cpu": 1024, "cuda": 32768}
OPENMP_CLASHES = sys.platform != "linux"  # torch and CTranslate2 each bring a runtime, and the second to start aborts


def open_ct2(folder: Path, vocabulary: Vocabulary, compute_type: str, gpu: bool = False) -> ScoringEngine:
    """With `gpu`, it runs on CUDA if that works here."""
    engine = Ct2Process if OPENMP_CLASHES and "torch" in sys.modules else Ct2Engine
    if gpu and ctranslate2.get_cuda_device_count():
        try:
            on_gpu = engine(folder, vocabulary, compute_type, "cuda")
            on_gpu.search([[vocabulary.source.end]], DecodingConfig(beam=1), 1)  # a missing cuBLAS shows only now
            return on_gpu
        except (RuntimeError, ValueError) as error:
            note(f"CTranslate2 cannot use the GPU ({error}), so it uses the CPU.")
    return engine(folder, vocabulary, compute_type)


class Ct2Engine:
    name = "ct2"

    def __init__(self, folder: Path, vocabulary: Vocabulary, compute_type: str, device: str = "cpu") -> None:
        self._vocabulary, self._batch_tokens = vocabulary, BATCH_TOKENS[device]
        # One single-threaded worker for each core. Two threads on one batch are many times slower in int8, and
        # they would start an OpenMP pool that competes with torch's.
        self._workers = usable_cores() if device == "cpu" else 1
        # Loading sets the OpenMP thread count of the calling thread, so load in another, or torch would get one core.
        with ThreadPoolExecutor(1) as loader:
            self._translator = loader.submit(
                ctranslate2.Translator,
                os.fsencode(folder),  # it would encode a str as UTF-8, whatever the locale
                device,
                compute_type=compute_type,
                inter_threads=self._workers,
                intra_threads=1,
                max_queued_batches=-1,
            ).result()

    def search(self, sources: Sequence[list[int]], decoding: DecodingConfig, nbest: int) -> list[list[Hypothesis]]:
        return in_order(self.batches(sources, decoding, nbest))

    def score(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[float]:
        tokenizers = self._vocabulary.source, self._vocabulary.target
        sides = (
            [[one.pieces[token] for token in ids] for ids in side]
            for one, side in zip(tokenizers, (sources, targets), strict=True)
        )
        tokens = self._batch_tokens // 8  # the logits of all positions exist at once, where a search has those of one
        found = self._translator.score_batch(*sides, max_batch_size=tokens, batch_type="tokens", max_input_length=0)
        return [sum(result.log_probs) for result in found]

    def batches(
        self, sources: Sequence[list[int]], decoding: DecodingConfig, nbest: int
    ) -> Iterator[dict[int, list[Hypothesis]]]:
        source, target = self._vocabulary.source, self._vocabulary.target
        fair_share = -(-sum(map(len, sources)) // self._workers)
        pending = []
        for indices, limit in batches_by_length(sources, min(self._batch_tokens // decoding.beam, fair_share)):
            futures = self._translator.translate_batch(
                [[source.pieces[token] for token in sources[index]] for index in indices],
                asynchronous=True,
                beam_size=decoding.beam,
                num_hypotheses=nbest,
                length_penalty=decoding.length_penalty,
                max_input_length=0,  # its default cuts silently
                max_decoding_length=limit,
                suppress_sequences=[[target.pieces[token]] for token in target.never_written],
                return_scores=True,
            )
            pending.append((indices, futures))

        for indices, futures in pending:
            yield {
                index: [
                    Hypothesis([target.ids[piece] for piece in pieces], score)
                    for pieces, score in zip(result.hypotheses, result.scores, strict=True)
                ]
                for index, result in zip(indices, [future.result() for future in futures], strict=True)
            }


class Ct2Process:
    """A `Ct2Engine` in a child process, which never imports torch."""

    name = "ct2"

    def __init__(self, folder: Path, vocabulary: Vocabulary, compute_type: str, device: str = "cpu") -> None:
        command = [sys.executable, "-P", "-m", __name__]  # -P: never import from the working directory
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._lock = threading.Lock()
        weakref.finalize(self, self._child.communicate)  # it ends when its input does
        self._ask(folder, vocabulary.files(), compute_type, device)

    def search(self, sources: Sequence[list[int]], decoding: DecodingConfig, nbest: int) -> list[list[Hypothesis]]:
        found: list[list[Hypothesis]] = self._ask("search", sources, decoding, nbest)
        return found

    def score(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[float]:
        return list(self._ask("score", sources, targets))

    def _ask(self, *arguments: object) -> Any:
        assert self._child.stdin and self._child.stdout
        try:
            with self._lock:
                self._child.stdin.write(pickle.dumps(arguments))
                self._child.stdin.flush()
                answer = pickle.load(self._child.stdout)
        except OSError, EOFError:
            raise RuntimeError("its process ended") from None
        if isinstance(answer, Exception):
            raise answer
        return answer


def _answer_parent() -> None:
    """The first request opens the engine, and each later one calls a method of it."""
    engine = None
    while True:
        arguments, answer = pickle.load(sys.stdin.buffer), list[object]()
        try:
            if engine:
                answer += getattr(engine, arguments[0])(*arguments[1:])
            else:
                engine = Ct2Engine(arguments[0], Vocabulary.from_files(arguments[1]), *arguments[2:])
            sys.stdout.buffer.write(pickle.dumps(answer))
        except (RuntimeError, ValueError) as error:
            sys.stdout.buffer.write(pickle.dumps(error))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    with suppress(EOFError):
        _answer_parent()
