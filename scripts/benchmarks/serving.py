"""Serving: one client's latency, then many clients at once. The server and the load share this machine."""

import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated

import psutil
import typer

from benchmarks.harness import MT, Corpus, Model, header, row
from mt_cli.bundle import Bundle
from mt_cli.io.encoding import read_lines

HOST = "127.0.0.1"
SENTENCES = 500
SHORT_WORDS = 10
MOST_REQUESTS = 2_000_000
ANSWER_SECONDS = 30
MEMORY_SAMPLES = 6
OUTCOMES = ("Errors", "Another's answer", "Other wording")


def command(
    model: Model,
    corpus: Annotated[Path, typer.Argument(exists=True, help="A TSV file, or a folder with test.tsv.")],
    seconds: Annotated[float, typer.Option(min=1, max=3600, help="Of the many clients; one gets a quarter.")] = 60,
    clients: Annotated[int, typer.Option(min=1, max=SENTENCES)] = 32,
) -> None:
    """`mt serve` on loopback, a short sentence a request, at beam 5."""
    path = Corpus(corpus).path("test") if corpus.is_dir() else corpus
    pairs = [line.split("\t") for line in read_lines(path) if "\t" in line]
    column, target = (1, "en") if Bundle.load(model).config.data.from_chinese else (0, "zh")
    short = dict.fromkeys(pair[column] for pair in pairs if len(pair[0].split()) <= SHORT_WORDS)
    sentences = list(short)[:: max(1, len(short) // SENTENCES)][:SENTENCES]
    if len(sentences) < 2 * clients:  # the server translates a repeat within a batch only once
        raise typer.BadParameter(f"{path} needs {2 * clients} distinct sentences of up to {SHORT_WORDS} words")
    with running_server(model) as (process, port):
        requests = [_request(sentence, target) for sentence in sentences]
        lone, many = asyncio.run(_measure(process, port, requests, seconds, clients))

    print(f"{len(sentences)} distinct sentences, {statistics.mean(map(len, sentences)):.0f} characters on average.")
    header("Clients", "Seconds", "Requests", "Requests/s", "Median ms", "99% ms", *OUTCOMES)
    for run in (lone, many):
        percentiles = statistics.quantiles(run.latencies, n=100)
        times = (f"{1000 * percentiles[index]:.1f}" for index in (49, 98))
        faults = (run.outcomes[outcome] for outcome in OUTCOMES)
        row(run.clients, f"{run.seconds:.0f}", f"{len(run.latencies):,}", f"{run.rate:,.0f}", *times, *faults)
    print(f"\nThroughput: {many.rate / lone.rate:.2f} times one client's.")
    print("The server's MB through the run:", ", ".join(f"{megabytes:.1f}" for megabytes in many.megabytes))


@dataclass
class Run:
    clients: int
    seconds: float = 0.0
    latencies: list[float] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)
    megabytes: list[float] = field(default_factory=list)

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds


class Client:
    """HTTP by hand, since a client library would use more of the machine than the server does."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def ask(self, request: bytes) -> bytes | None:
        """The body of a successful answer."""
        self._writer.write(request)
        head = await self._reader.readuntil(b"\r\n\r\n")
        body = await self._reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        return body if head.startswith(b"HTTP/1.1 200") else None

    def close(self) -> None:
        self._writer.close()


@contextmanager
def running_server(model: Path, *options: str) -> Iterator[tuple[psutil.Process, int]]:
    serve = [*MT, "serve", "--model", str(model), "--host", HOST, "--port", "0", *options]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True, env=os.environ | {"MT_API_KEY": ""}) as server:
        assert server.stderr
        try:
            for line in server.stderr:
                if announced := re.search(rf"http://{HOST}:(\d+)", line):
                    yield psutil.Process(server.pid), int(announced[1])
                    return
                print(line, end="", file=sys.stderr)
            sys.exit("The server did not start.")
        finally:
            server.terminate()


def _request(sentence: str, target: str) -> bytes:
    body = json.dumps({"q": sentence, "source": "auto", "target": target}).encode()
    head = f"POST /translate HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n".encode() + body


async def _measure(server: psutil.Process, port: int, requests: list[bytes], seconds: float, clients: int) -> list[Run]:
    # Each sentence alone first. That warms the server up, and gives the answer that it must get in a crowd.
    with closing(Client(*await asyncio.open_connection(HOST, port))) as client:
        async with asyncio.timeout(ANSWER_SECONDS + len(requests)):
            expected = {request: await client.ask(request) for request in requests}
    return [await _load(server, port, expected, *load) for load in ((1, seconds / 4), (clients, seconds))]


async def _load(
    server: psutil.Process, port: int, expected: dict[bytes, bytes | None], clients: int, seconds: float
) -> Run:
    run, answers = Run(clients), set(expected.values())
    turns = islice(cycle(expected.items()), MOST_REQUESTS)  # shared, so requests in flight differ
    began = time.perf_counter()

    async def keep_asking() -> None:
        with closing(Client(*await asyncio.open_connection(HOST, port))) as client:
            for request, right in turns:
                if (asked := time.perf_counter()) > began + seconds:
                    return
                answer = await client.ask(request)
                run.latencies.append(time.perf_counter() - asked)
                if answer is None:
                    run.outcomes["Errors"] += 1
                elif answer != right:  # rounding differs with a batch's shape, and can turn a near tie
                    run.outcomes["Another's answer" if answer in answers else "Other wording"] += 1

    async def watch_memory() -> None:
        for _ in range(MEMORY_SAMPLES):
            await asyncio.sleep(seconds / MEMORY_SAMPLES)
            run.megabytes.append(server.memory_info().rss / 1e6)

    tasks = (asyncio.wait_for(keep_asking(), seconds + ANSWER_SECONDS) for _ in range(clients))
    ended = await asyncio.gather(watch_memory(), *tasks, return_exceptions=True)
    run.outcomes["Errors"] += sum(isinstance(end, Exception) for end in ended)
    run.seconds = time.perf_counter() - began
    return run
