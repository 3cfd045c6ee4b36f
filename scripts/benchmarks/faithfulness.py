"""Whether numbers, names, identifiers and paired marks arrive. The judging shares no code with the pipeline."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import Annotated

import typer

from benchmarks.harness import Corpus, CorpusFolder, Model, header, row, write_lines
from mt_cli import Translator

# Model-written lists. Each split gets its own half, so that settings chosen on dev have never met the test's.
NAMES = """Kowalczyk Helsinki Okonkwo Tbilisi Fitzgerald Nakamura Ljubljana Rasmussen Gutierrez Bhattacharya Nguyen
Reykjavik Oyelaran Vasquez Lindqvist Papadopoulos Marrakesh Szymanski Thibodeaux Yamaguchi Abernathy Zhukov Mbeki
Quimby Isabella Dmitri Priyanka Guadalajara Tallinn Hashemi Wojciech Eriksson Montevideo Kirkpatrick Ngozi Schneider
Valparaiso Anneliese Chowdhury Delacroix Fujimoto Gallagher Huxley Ibrahim Jorgensen Kathmandu Lefebvre Mancini
Novak Ostrowski Pettersson Rajesh Siobhan Takahashi Underhill Villanueva Whitaker Xiomara Yevgeny Zanzibar Müller
Søren O'Malley McAllister Ouagadougou Bratislava Cordoba Esposito Farouk Gunnarsson""".split()  # noqa: SIM905
IDENTIFIERS = """SampleDB stringData getUserName maxRetries HttpClient podSpec isEnabled XmlReader userId OAuth2
nodePort readOnlyRootFs toJSON AsyncQueue logLevel TensorBoard apiVersion setTimeout GraphQL innerHTML v3.7 x86
camelCase RetryPolicy""".split()  # noqa: SIM905
CASES = 200

_NUMBER = re.compile(
    r"(?<![\w.:,$-])(?:\d+|two|three|four|five|six|seven|eight|ten|twenty|thirty)"
    r"(?= (?!.illion|thousand|hundred)[a-z]|\.$)"
)
_NAME = re.compile(r"^(?:Tom|He|She)(?= )|(?<=[a-z] )(?:Tom|Mary|Boston|Tokyo|Japan|Australia|Python|Windows|Unix)\b")
_NOUN = re.compile(r"(?<= the )[a-z]{4,}(?=[.?]$| (?:is|of|to|in) )")
_DOUBLED = re.compile(r"([\u4e00-\u9fff]{2,4})\1")


def faithfulness(
    folder: CorpusFolder,
    model: Model,
    split: str = "dev",
    beam: int = 5,
    outputs: Annotated[Path | None, typer.Option(help="Write the sentences and translations here, to read.")] = None,
) -> None:
    """Swap random numbers, names and identifiers into a split's sentences, and count those that arrive."""
    sources, rng, half = Corpus(folder).column(split, 0), Random(split), int(split != "dev")
    names, identifiers = NAMES[half::2], IDENTIFIERS[half::2]
    known = Translator.load(model).bundle.vocabulary.words
    names = [name for name in names if name not in known]

    def number() -> str:
        return rng.choice((str(rng.randint(1000, 9999)), f"{rng.randint(0, 999)}.{rng.randint(1, 99)}"))

    def swapped(pattern: re.Pattern[str], draw: Callable[[], str]) -> Iterator[tuple[str, str]]:
        matches = [match for source in sources if (match := pattern.search(source))]
        for match in (matches * CASES)[:CASES]:  # a small split has few, so they are used again with other values
            item = draw()
            yield match.string[: match.start()] + item + match.string[match.end() :], item

    kinds = {
        "numbers": swapped(_NUMBER, number),
        "unseen names": swapped(_NAME, lambda: rng.choice(names)),
        "identifiers": swapped(_NOUN, lambda: rng.choice(identifiers)),
    }
    lines = []
    header("Swapped in", "Sentences", "Arrived", "Copied exactly", "Placed, and respelled", "By placeholder")
    for kind, swaps in kinds.items():
        cases, translator = list(swaps), Translator.load(model)
        texts = [result.text for result in translator.translate([source for source, _ in cases], beam)]
        arrived = sum(_has(text, item) for text, (_, item) in zip(texts, cases, strict=True))
        counts = [translator.pipeline.reranker.counts[how] for how in ("copied", "respelled", "masked")]
        row(
            kind, len(cases), f"{arrived / len(cases):.1%}", *(f"{count / max(1, sum(counts)):.1%}" for count in counts)
        )
        lines += [f"{source}\t{text}" for text, (source, _) in zip(texts, cases, strict=True)]

    forms = ('He said, "{}"', 'Click "Save" and then "Close". {}', '"{}" she said (to me).', "{} (I think so.)")
    quoted = [rng.choice(forms).format(source) for source in sources[:CASES]]
    plain, marked = ([result.text for result in translator.translate(texts, beam)] for texts in (sources, quoted))
    pairs = zip([*sources, *quoted], [*plain, *marked], strict=True)
    unbalanced = sum(_is_balanced(source) and not _is_balanced(text) for source, text in pairs)
    doubled = [sum(bool(_DOUBLED.search(text)) for text in texts) for texts in (plain, Corpus(folder).column(split, 1))]
    print(f"\nUnbalanced marks: {unbalanced} of {len(plain) + len(marked):,} outputs, {CASES} with quotations added.")
    print(f"Doubled words: {doubled[0]} of {len(plain):,} outputs, and {doubled[1]} of the references.")
    if outputs:
        write_lines(outputs, [*lines, *map("{}\t{}".format, quoted, marked, strict=True)])


def _has(text: str, item: str) -> bool:
    import cn2an

    forms = [item, cn2an.an2cn(item)] if re.fullmatch(r"[\d.]+", item) else [item]
    return any(re.search(rf"(?<![A-Za-z\d]){re.escape(form)}(?![A-Za-z\d十百千万]|\.\d)", text) for form in forms)


def _is_balanced(text: str) -> bool:
    pairs = zip("“「（(《[", "”」）)》]", strict=True)
    return text.count('"') % 2 == 0 and all(text.count(left) == text.count(right) for left, right in pairs)
