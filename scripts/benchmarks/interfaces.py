"""Each feature through the command, Python and HTTP, on a small and a large input."""

import html
import json
import shutil
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import docx
import httpx
import polib
import yaml

import mt_cli
from benchmarks.harness import DEFAULT_WORK, MT, Model, Work, header, row, timed, write_lines
from benchmarks.serving import HOST, running_server
from mt_cli.config import DataConfig
from mt_cli.corpus.reading import read_pairs

TERMS = 200
XLIFF = (
    '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
    '<file original="a" datatype="plaintext" source-language="en"><body>{}</body></file></xliff>'
)

type Seconds = tuple[float | None, float | None, float | None]  # the command, Python, HTTP


def command(model: Model, file: Path, small: int = 10, large: int = 5000, work: Work = DEFAULT_WORK) -> None:
    """Seconds for whole commands, for Python with the model's loading, and for requests to a running server.

    FILE is a corpus. Half of its pairs are the memory, and those to translate come from the other half.
    """
    pairs = list({pair.source: pair.target for pair in read_pairs([str(file)], DataConfig())}.items())
    shutil.rmtree(folder := work / "interfaces", ignore_errors=True)
    memory = write_lines(folder / "memory.tsv", ["\t".join(pair) for pair in pairs[1::2]])
    words = Counter(word for source, _ in pairs for word in source.split() if word.isalpha() and word.islower())
    glossary = write_lines(folder / "terms.tsv", [f"{word}\t术语" for word, _ in words.most_common()[300:][:TERMS]])
    timed(*MT, "translate", "--model", model, "--memory", memory, "Go.")  # builds the index, which is timed elsewhere
    samples = (pairs[::2][:: max(1, len(pairs) // 2 // size)][:size] for size in (small, large))
    few, many = (_measure(model, sample, glossary, memory, folder) for sample in samples)
    header("Feature", *(f"{name}, {size:,}" for size in (small, large) for name in ("Command", "Python", "HTTP")))
    for feature in few:
        row(feature, *("" if one is None else f"{one:.2f}" for one in (*few[feature], *many[feature])))


def _measure(
    model: Path, pairs: list[tuple[str, str]], glossary: Path, memory: Path, folder: Path
) -> dict[str, Seconds]:
    texts, found = [source for source, _ in pairs], dict[str, Seconds]()
    lines, corpus = write_lines(folder / "a.txt", texts), write_lines(folder / "a.tsv", list(map("\t".join, pairs)))

    def mt(name: str, *options: object) -> float:
        return timed(*MT, name, "--model", model, *options).seconds

    def in_python(nbest: int, files: dict[str, Any]) -> None:
        mt_cli.Translator.load(model, **files).translate(texts, nbest=nbest)

    def post(port: int, route: str, **request: Any) -> None:
        httpx.post(f"http://{HOST}:{port}/{route}", timeout=None, trust_env=False, **request).raise_for_status()

    for feature, nbest, files in (
        ("Plain lines", 1, {}),
        ("Three alternatives", 3, {}),
        ("With a glossary", 1, {"glossary": glossary}),
        ("With a memory", 1, {"memory": memory}),
    ):
        options = [f"--{name}={path}" for name, path in files.items()]
        with running_server(model, *options) as (_, port):
            fields = {"q": texts, "target": "zh", "alternatives": nbest - 1}
            served = _seconds(partial(post, port, "translate", json=fields))
        typed = mt("translate", "--input", lines, "--nbest", nbest, *options)
        found[feature] = typed, _seconds(partial(in_python, nbest, files)), served
    with running_server(model) as (_, port):
        for feature, path in _documents(texts, folder).items():
            upload = {"file": (path.name, path.read_bytes())}
            served = _seconds(partial(post, port, "translate_file", data={"target": "zh"}, files=upload))
            (output := path.with_stem("zh")).unlink(missing_ok=True)
            found[feature] = mt("translate", "--input", path, "--output", output), None, served
    return found | {
        "`--review`": (mt("translate", "--input", lines, "--review", folder / "review.html"), None, None),
        "`mt eval`": (mt("eval", "--test", corpus), _seconds(partial(mt_cli.evaluate, model, corpus)), None),
        "`mt score`": (mt("score", corpus), None, None),
        "`mt data check`": (timed(*MT, "data", "check", corpus).seconds, None, None),
    }


def _seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def _documents(texts: list[str], folder: Path) -> dict[str, Path]:
    """The same texts in each format."""
    keyed, catalog, word = {f"key{index}": text for index, text in enumerate(texts)}, polib.POFile(), docx.Document()
    for text in texts:
        catalog.append(polib.POEntry(msgid=text))
        word.add_paragraph(text)
    word.save(str(folder / "a.docx"))

    def each(template: str) -> str:
        return "\n".join(template.format(key, html.escape(text, quote=False)) for key, text in keyed.items())

    def cue(index: int, text: str) -> str:
        start = time.strftime("%H:%M:%S", time.gmtime(index))
        return f"{index + 1}\n{start},000 --> {start},900\n{text}\n"

    contents = {
        ("Markdown", "md"): "\n\n".join(texts),
        ("HTML", "html"): each('<p id="{}">{}</p>'),
        ("PO", "po"): str(catalog),
        ("XLIFF", "xlf"): XLIFF.format(each('<trans-unit id="{}"><source>{}</source></trans-unit>')),
        ("JSON", "json"): json.dumps(keyed, indent=1),
        ("YAML", "yml"): yaml.safe_dump(keyed),
        ("Android", "xml"): f"<resources>{each('<string name="{}">{}</string>')}</resources>".replace("'", r"\'"),
        ("SRT", "srt"): "\n".join(cue(*numbered) for numbered in enumerate(texts)),
    }
    paths = {name: write_lines(folder / f"a.{suffix}", [content]) for (name, suffix), content in contents.items()}
    return paths | {"Word": folder / "a.docx"}
