"""Measure the text pipeline on a trained model. docs/translating.md reports what this prints.

python scripts/check_pipeline.py robustness MODEL DEV.tsv
python scripts/check_pipeline.py speed MODEL DEV.tsv
python scripts/check_pipeline.py documents MODEL OUTPUT_FOLDER FILE...
"""

import argparse
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from string import capwords

import polib
from markdown_it import MarkdownIt

from mt_cli.config.data import DataConfig
from mt_cli.corpus.reading import read_pairs
from mt_cli.evaluation.metrics import score
from mt_cli.translate.files import translate_document
from mt_cli.translate.translator import Translator

# Written apart from the pipeline's own patterns, so that it can disagree with them.
MARKUP = re.compile(r"%\(\w+\)[sd]|%[sd]|\{\w*\}|</?\w[^<>]*>|``.+?``|:\w+:`[^`<]+`|\*+|::$")


def bare(translator: Translator, texts: Sequence[str], beam: int | None = None) -> list[str]:
    """The tokenizer and the engine, with no pipeline."""
    source, target = translator.bundle.vocabulary.source, translator.bundle.vocabulary.target
    ids = [[*source.encode(text), source.end] for text in texts]
    return [target.decode(found[0].ids) for found in translator.engine.search(ids, translator.decoding(beam), 1)]


def robustness(translator: Translator, sources: list[str], references: list[str]) -> None:
    def bleu(texts: list[str], expected: list[str]) -> str:
        outputs = bare(translator, texts), [result.text for result in translator.translate(texts)]
        return "".join(f"{score('bleu', output, expected, chinese=True).value:10.2f}" for output in outputs)

    print(f"{'BLEU':28}{'bare':>10}{'pipeline':>10}")
    forms: dict[str, Callable[[str], str]] = {
        "ordinary": str,
        "CAPITALS": str.upper,
        "Title Case": capwords,
        "lower case": str.lower,
        "curly apostrophes": lambda text: text.replace("'", "’"),
    }
    for name, form in forms.items():
        print(f"{name:28}{bleu(list(map(form, sources)), references)}")
    unstopped = [text.removesuffix("。") for text in references]
    print(f"{'no final stop':28}{bleu([text.removesuffix('.') for text in sources], unstopped)}")
    stop_removed = [result.text.removesuffix("。") for result in translator.translate(sources)]
    print(f"{'  (ordinary, stop removed)':38}{score('bleu', stop_removed, unstopped, chinese=True).value:10.2f}")


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def speed(translator: Translator, sources: list[str]) -> None:
    for beam in (5, 1):
        works = partial(bare, translator, sources, beam), partial(translator.translate, sources, beam)
        without, with_pipeline = map(min, zip(*([cpu_seconds(work) for work in works] for _ in range(3)), strict=True))
        print(
            f"beam {beam}: {len(sources) / without:,.0f} lines a CPU second bare, {len(sources) / with_pipeline:,.0f} "
            f"through the pipeline, which costs {1 - without / with_pipeline:.1%}"
        )
    # Numbered, so that no sentence repeats and each reaches the engine.
    line = " ".join(f"{sources[index % len(sources)][:-1]} in `room{index}`." for index in range(30_000))
    for size in (250_000, 1_000_000):
        seconds = cpu_seconds(partial(translator.translate, [line[:size]], 1))
        print(f"one line of {size:,} characters, beam 1: {seconds:.1f} CPU seconds")


def documents(translator: Translator, folder: Path, files: Sequence[Path]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    warnings: Counter[str] = Counter()
    for path in files:
        original = _blanked(path) if path.suffix == ".po" else path.read_text(encoding="utf-8")
        document = translate_document(translator, original.encode(), path.suffix)
        (output := folder / path.name).write_bytes(document.content)
        kinds = (re.split(":| of ", warning)[0] for _, passage in document.passages for warning in passage.warnings)
        warnings.update(kinds)
        output.with_name(f"{path.name}.warnings").write_text("\n".join(document.warnings), encoding="utf-8")
        if path.suffix == ".po":
            verdict = _catalogue_verdict(output)
        else:
            is_kept = _structure(original) == _structure(document.content.decode())
            verdict = "structure kept" if is_kept else "STRUCTURE CHANGED"
        print(f"{path.name}: {len(document.passages)} passages, {verdict}")
    placed = translator.pipeline.decoder.placed
    print(
        f"The model placed {placed['model']} of {placed.total()} spans: {placed['model'] / (placed.total() or 1):.1%}"
    )
    print("Warnings:", dict(warnings))


def _blanked(path: Path) -> str:
    catalogue = polib.pofile(str(path))
    for entry in catalogue:
        entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
    return str(catalogue)


def _catalogue_verdict(path: Path) -> str:
    pairs = [
        (entry.msgid_plural or entry.msgid, entry.msgstr or entry.msgstr_plural[0]) for entry in polib.pofile(str(path))
    ]
    changed = sum(sorted(MARKUP.findall(source)) != sorted(MARKUP.findall(text)) for source, text in pairs)
    if not shutil.which("msgfmt"):
        return f"{changed} with changed markup, msgfmt is not installed"
    check = subprocess.run(["msgfmt", "--check", "--use-fuzzy", "-o", "-", path], capture_output=True, check=False)
    return f"{changed} with changed markup, msgfmt --check {'FAILS' if check.returncode else 'passes'}"


def _structure(markdown: str) -> list[object]:
    """The blocks in order, each with its links, code and emphasis in any order."""
    return [
        sorted(
            (child.type, str(child.attrs), child.content * (child.type == "code_inline"))
            for child in token.children or ()
            if child.type not in ("text", "softbreak")
        )
        if token.type == "inline"
        else (token.type, token.tag, token.content * (token.type != "html_block"))
        for token in MarkdownIt("commonmark").enable("table").parse(markdown)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=["robustness", "speed", "documents"])
    parser.add_argument("model")
    parser.add_argument("paths", nargs="+", type=Path)
    arguments = parser.parse_args()
    translator = Translator.load(arguments.model)
    if arguments.check == "documents":
        documents(translator, arguments.paths[0], arguments.paths[1:])
        return
    pairs = list(read_pairs(list(map(str, arguments.paths)), DataConfig()))
    sources, references = [pair.source for pair in pairs], [pair.target for pair in pairs]
    if arguments.check == "speed":
        speed(translator, sources)
    else:
        robustness(translator, sources, references)


if __name__ == "__main__":
    main()
