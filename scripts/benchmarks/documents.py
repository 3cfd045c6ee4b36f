"""Folders of documents: aligning two of them, and translating one."""

import html
import random
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benchmarks.harness import DEFAULT_WORK, MT, Model, Work, header, row, timed, write_lines
from mt_cli.config import DataConfig
from mt_cli.corpus.pair import overlap_key
from mt_cli.corpus.reading import read_pairs

MISSING, MERGED = 0.07, 0.03  # of the paragraphs on each side


def alignment(
    file: Path, paragraphs: int = 50_000, per_file: int = 100, seed: int = 0, work: Work = DEFAULT_WORK
) -> None:
    """Write a corpus as an English and a Chinese folder, with paragraphs missing and merged, and align the two."""
    rng, folder = random.Random(seed), work / "alignment"
    pairs = [pair[:2] for pair in read_pairs([str(file)], DataConfig())][:paragraphs]
    shutil.rmtree(folder, ignore_errors=True)
    lines: dict[tuple[str, int], list[int]] = {}  # the pairs that each English paragraph holds, by its file and line
    present = [set[int](), set[int]()]
    for start in range(0, len(pairs), per_file):
        for side, language in enumerate(("en", "zh")):
            groups: list[list[int]] = []
            for index in range(start, min(start + per_file, len(pairs))):
                if rng.random() >= MISSING:
                    groups[-1:] = (
                        [groups[-1] + [index]] if groups and rng.random() < MERGED else [*groups[-1:], [index]]
                    )
                    present[side].add(index)
            texts = ((" " if language == "en" else "").join(pairs[index][side] for index in group) for group in groups)
            page = [f"<p>{html.escape(text)}</p>" for text in texts]
            path = write_lines(folder / language / f"{start}.html", page)
            lines |= {(str(path), line): group for line, group in enumerate(groups, 1) if language == "en"}

    started, cpu_started = time.perf_counter(), time.process_time()
    found = [pair for pair in read_pairs([str(folder)], DataConfig()) if not pair.rejected]
    seconds = time.perf_counter() - started, time.process_time() - cpu_started
    both, right, covered = present[0] & present[1], 0, dict[int, int]()
    for pair in found:
        first = lines[pair.file.partition(" + ")[0], pair.line][0]
        near = [index for index in range(first, min(first + 12, len(pairs))) if index in both]
        if shares := _shares(pair[:2], pairs, near):
            right += 1
            for index, size in shares.items():
                covered[index] = covered.get(index, 0) + size
    recalled = sum(size >= len(overlap_key(pairs[index][0])) for index, size in covered.items())
    header("Paragraphs", "In a file", "Pairs found", "Precision", "Recall", "Seconds", "CPU seconds")
    figures = f"{right / len(found):.1%}", f"{recalled / len(both):.1%}", *(f"{value:.1f}" for value in seconds)
    row(f"{len(pairs):,}", f"{per_file:,}", f"{len(found):,}", *figures)


def _shares(found: tuple[str, str], pairs: Sequence[tuple[str, str]], near: list[int]) -> dict[int, int]:
    """How much of each true pair's English a found pair holds. Nothing, unless both its sides hold the same pairs."""
    sides = []
    for side, text in enumerate(map(overlap_key, found)):
        keys = [overlap_key(pairs[index][side]) for index in near]
        whole, choices = "".join(keys), []
        start = whole.find(text)
        while start >= 0 and text:
            shares, done = {}, 0
            for index, key in zip(near, keys, strict=True):
                if (size := min(done + len(key), start + len(text)) - max(done, start)) > 0:
                    shares[index] = size
                done += len(key)
            choices.append(shares)
            start = whole.find(text, start + 1)
        sides.append(choices)
    return next((one for one in sides[0] if any(one.keys() == other.keys() for other in sides[1])), {})


def folder(
    model: Model, file: Path, files: int = 500, per_file: int = 20, rounds: int = 3, work: Work = DEFAULT_WORK
) -> None:
    """Time `mt translate` on a folder of Markdown, and on the same paragraphs as plain lines."""
    texts = list(dict.fromkeys(pair.source for pair in read_pairs([str(file)], DataConfig())))[: files * per_file]
    shutil.rmtree(root := work / "folder", ignore_errors=True)
    for start in range(0, len(texts), per_file):
        write_lines(root / "en" / f"{start}.md", [f"{text}\n" for text in texts[start : start + per_file]])
    write_lines(root / "en.txt", texts)

    def seconds(source: str, output: str) -> float:
        return timed(*MT, "translate", "--model", model, "--input", root / source, "--output", root / output).seconds

    times = [(seconds("en.txt", "zh.txt"), seconds("en", f"zh-{number}")) for number in range(rounds)]
    header("Files", "Paragraphs", "As lines, s", "As a folder, s", "Speed", "Second run, s")
    medians = (f"{median(column):.1f}" for column in zip(*times, strict=True))
    speed = f"{median(lines / whole for lines, whole in times):.0%}"
    row(files, f"{len(texts):,}", *medians, speed, f"{seconds('en', 'zh-0'):.1f}")
