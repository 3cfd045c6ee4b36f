import json
import socket
import threading
import time
from pathlib import Path

from mt_cli import Translator

TOY_PAIRS = [
    line.split("\t") for line in (Path(__file__).parents[2] / "data/toy/train.tsv").read_text("utf-8").splitlines()
]
SENTENCES = list(dict.fromkeys(english for english, _ in TOY_PAIRS))
DOG = "The dog runs fast."


def ask(client, q, **fields):
    return client.post("/translate", json={"q": q, "source": "en", "target": "zh", **fields})


def connect(client, content=b""):
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30)
    connection.sendall(content)
    return connection


def head(*headers, path="/translate"):
    return "\r\n".join([f"POST {path} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def send(client, q):
    """A whole request whose answer is not waited for."""
    body = json.dumps({"q": q, "target": "zh"}).encode()
    return connect(client, head(f"Content-Length: {len(body)}", "Connection: close") + body)


def receive(connection):
    with connection, connection.makefile("rb") as stream:
        headers, _, body = stream.read().partition(b"\r\n\r\n")
    return int(headers.split()[1]), json.loads(body)


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.005)
    raise AssertionError("it never happened")


def wait_for_queue(client, length):
    wait_until(lambda: client.get("/health").json()["queued"] == length)


class HeldEngine:
    """The real engine, which notes the size of each search and holds one, by default the first, until released."""

    def __init__(self, translator, held=1):
        self._held = held
        self._engine, self.name = translator.engine, translator.engine.name
        self.searches, self._released = [], threading.Event()
        self.translator = Translator(translator.bundle, self)

    def search(self, sources, decoding, nbest):
        self.searches.append(len(sources))
        if len(self.searches) == self._held:
            assert self._released.wait(30)
        return self._engine.search(sources, decoding, nbest)

    def wait_until_busy(self):
        wait_until(lambda: self.searches)

    def release(self):
        self._released.set()
