"""What all benchmarks share: a corpus, timed processes and a table."""

import compileall
import gzip
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

MT = (sys.executable, "-P", "-m", "mt_cli")  # -P: the working directory must not hide a baseline
DEFAULT_WORK = Path("runs/benchmark")

CorpusFolder = Annotated[Path, typer.Argument(metavar="CORPUS", exists=True, file_okay=False, resolve_path=True)]
Model = Annotated[Path, typer.Argument(metavar="MODEL", exists=True, resolve_path=True)]
Work = Annotated[Path, typer.Option(resolve_path=True, help="For models, logs and the peers' environments.")]

Baseline = Annotated[
    str, typer.Option(metavar="COMMIT", help="Also run this commit of mt, with the installed libraries.")
]


class Corpus(NamedTuple):
    folder: Path

    def path(self, split: str) -> Path:
        if not (found := sorted(self.folder.glob(f"{split}.tsv*"))):
            raise typer.BadParameter(f"{self.folder} has no {split}.tsv")
        return found[0]

    def column(self, split: str, index: int) -> list[str]:
        path = self.path(split)
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return [line.split("\t")[index] for line in content.decode().split("\n") if line]

    def train_options(self) -> list[str | Path]:
        return ["--data", self.path("train"), "--dev", self.path("dev"), "--test", self.path("test"), "--overwrite"]

    def bleu(self, translations: Sequence[str]) -> float:
        """Of translations that begin with the test set's."""
        from mt_cli.evaluation.metrics import score

        references = self.column("test", 1)
        return score("bleu", translations[: len(references)], references, from_chinese=False).value


def bleu_of(model: Path, *options: object, **environment: str) -> float:
    """By `mt eval`: of the model's own test set, unless the options name another."""
    scored = timed(*MT, "eval", "--model", model, *options, "--bleu", "--json", cwd=None, **environment).output
    return float(json.loads(scored.splitlines()[-1])["bleu"])


class Timed(NamedTuple):
    seconds: float
    megabytes: float
    output: str  # standard output and error


def timed(*command: object, cwd: Path | None = None, **environment: str) -> Timed:
    """One whole process, from start to exit."""
    began = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), cwd=cwd, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert process.stdout
    output = process.stdout.read().decode()
    megabytes = wait_for(process, output)
    return Timed(time.perf_counter() - began, megabytes, output)


def wait_for(process: subprocess.Popen[bytes], output: str = "") -> float:
    """Its peak memory in megabytes."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{process.args!r} failed:\n{output[-3000:]}")
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def versions_of_mt(baseline: str, work: Path) -> dict[str, dict[str, str]]:
    """The name of each version to run, and the environment that selects it."""
    if not baseline:
        return {"mt": {}}
    archive = work / f"mt-{baseline}.zip"
    work.mkdir(parents=True, exist_ok=True)
    timed("git", "archive", "--output", archive, baseline, cwd=Path(__file__).parents[2])
    shutil.unpack_archive(archive, folder := work / archive.stem)
    compileall.compile_dir(folder / "mt_cli", quiet=1)
    return {"mt": {}, f"mt at {baseline}": {"PYTHONPATH": str(folder)}}


def best_of(repeats: int, *command: object) -> Timed:
    return min(timed(*command) for _ in range(repeats))


def write_lines(path: Path, lines: Sequence[str]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path


def read_lines(path: Path) -> list[str]:
    return path.read_bytes().decode().split("\n")[:-1]


def row(*cells: object) -> None:
    """Printed at once, as a Markdown table's row."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
