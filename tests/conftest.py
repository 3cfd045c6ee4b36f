import io
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest
from filelock import FileLock
from hypothesis import settings

ROOT = Path(__file__).parent.parent
TOY = ROOT / "data/toy"

IN_PARALLEL = "PYTEST_XDIST_WORKER" in os.environ
if IN_PARALLEL:  # each core has a process of its own
    os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run_mt(*arguments, stdin=b""):
    """The real command, in this process, which saves importing torch again. A traceback fails the test."""
    from mt_cli.cli.main import main

    given, out, err = (
        io.TextIOWrapper(io.BytesIO(content), "utf-8", write_through=True) for content in (stdin, b"", b"")
    )
    status = 0
    with (
        mock.patch.multiple(sys, argv=["mt", *map(str, arguments)], stdin=given, stdout=out, stderr=err),
        mock.patch("mt_cli.STARTED", None),
    ):
        try:
            main()
        except SystemExit as exit:
            status = exit.code or 0
    return Outcome(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with mock.patch.dict(os.environ, MT_CACHE=str(tmp_path_factory.mktemp("cache"))):
        os.environ.pop("MT_MODEL", None)
        yield


@pytest.fixture(scope="session")
def mt():
    return run_mt


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop until it stops
def browser():
    """Headless Chromium, through Playwright."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory, private_cache):
    """`mt train --config base.yaml`, once. Tests that change it take a copy. MT_TOY_RUN names one to reuse."""
    if ready := os.environ.get("MT_TOY_RUN"):
        return Path(ready)
    folder = (tmp_path_factory.getbasetemp().parent if IN_PARALLEL else tmp_path_factory.getbasetemp()) / "toy/base"
    with FileLock(folder.parent.with_suffix(".lock")):  # one process trains it, and the others find it finished
        outcome = run_mt("train", "--config", "base.yaml", "--out", folder)
    assert outcome.status == 0, outcome.err
    return folder


@pytest.fixture(scope="session")
def toy_bundle(toy_run):
    from mt_cli.bundle import Bundle

    return Bundle.load(toy_run)


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    """120 toy pairs: an epoch is a few tiny batches."""
    path = tmp_path_factory.mktemp("small") / "small.tsv"
    path.write_bytes(b"".join((TOY / "train.tsv").read_bytes().splitlines(keepends=True)[:120]))
    return path


@pytest.fixture
def clock(monkeypatch):
    """The time, as `clock[0]`. It stands still, except that a training step takes one second."""
    from mt_cli.training import sizing
    from mt_cli.training.loop import Loop

    now, step = [1000.0], Loop._step

    def one_second_a_step(loop):
        now[0] += 1
        step(loop)

    monkeypatch.setattr("time.perf_counter", lambda: now[0])
    monkeypatch.setattr(Loop, "_step", one_second_a_step)
    monkeypatch.setattr(sizing, "measure_speed", lambda *_: sizing.Speed(1e11, 1e-3))  # it needs a clock that runs
    return now


@pytest.fixture
def train(mt, small_corpus, tmp_path):
    """`mt train` with a tiny model, into a folder of the test's own."""
    from tiny import TINY_RUN

    def run(*options, out="run"):
        return mt("train", "--data", small_corpus, "--out", tmp_path / out, *TINY_RUN, *options)

    return run
