"""Write the toy English-Chinese corpus: train.tsv, dev.tsv and test.tsv."""

import argparse
import hashlib
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from toy_corpus.patterns import FAMILIES, Family

SEED = 1
EVALUATION_SPLIT_SIZE = 200
# A word must stay this frequent in train for a pair that holds it to move to dev or test.
MIN_TRAIN_OCCURRENCES = 6
DEFAULT_DIRECTORY = Path(__file__).resolve().parent.parent / "data" / "toy"
# "The dog runs fast" must be composed, so its questions, negations and "very" form stay out too.
HELD_OUT = re.compile("狗跑得.?快")


class Pair(NamedTuple):
    english: str
    chinese: str


def draw(purpose: str, text: str) -> float:
    """Return a number in [0, 1). Unlike `random.shuffle`, a hash is fixed across Python versions."""
    digest = hashlib.sha256(f"{SEED}:{purpose}:{text}".encode()).digest()
    return int.from_bytes(digest[:6], "big") / 2**48


def shuffled(pairs: list[Pair], purpose: str) -> list[Pair]:
    return sorted(pairs, key=lambda pair: draw(purpose, pair.english))


def identity(sentence: str) -> str:
    return re.sub(r"\W", "", sentence.lower())


def vocabulary(pair: Pair) -> list[str]:
    """Return the English words and Chinese characters of a pair."""
    return re.findall(r"[a-z']+|[\u4e00-\u9fff]", f"{pair.english.lower()} {pair.chinese}")


def rare_words_first(pairs: list[Pair]) -> list[Pair]:
    """Bring forward enough examples of every word that a quota cannot leave one too rare to learn."""
    counts: Counter[str] = Counter()
    needed: list[Pair] = []
    others: list[Pair] = []
    for pair in pairs:
        pair_words = vocabulary(pair)
        if any(counts[word] < MIN_TRAIN_OCCURRENCES for word in pair_words):
            counts.update(pair_words)
            needed.append(pair)
        else:
            others.append(pair)
    return needed + others


def sample_family(family: Family, seen: set[str]) -> list[Pair]:
    """Fill a family's quota with sentences that are not in `seen`, and add them to it."""
    chosen: list[Pair] = []
    candidates = shuffled([Pair(*pair) for pair in family.pattern()], "sample")
    for english, chinese in rare_words_first(candidates):
        identities = {identity(english), identity(chinese)}
        if HELD_OUT.search(chinese) or identities & seen:
            continue
        seen |= identities
        if draw("stop", english) < family.unstopped_share:
            english, chinese = english.removesuffix("."), chinese.removesuffix("。")
        chosen.append(Pair(english[0].upper() + english[1:], chinese))
        if len(chosen) == family.quota:
            return chosen
    raise ValueError(f"{family.pattern.__name__} has {len(chosen)} usable pairs, not {family.quota}")


def make_splits() -> dict[str, list[Pair]]:
    seen: set[str] = set()
    train: list[Pair] = []
    movable: list[Pair] = []
    for family in FAMILIES:
        (train if family.train_only else movable).extend(sample_family(family, seen))

    train_counts = Counter(word for pair in train + movable for word in vocabulary(pair))
    evaluation: list[Pair] = []
    for pair in shuffled(movable, "split"):
        counts = Counter(vocabulary(pair))
        can_spare = all(train_counts[word] - count >= MIN_TRAIN_OCCURRENCES for word, count in counts.items())
        if can_spare and len(evaluation) < 2 * EVALUATION_SPLIT_SIZE:
            evaluation.append(pair)
            train_counts.subtract(counts)
        else:
            train.append(pair)
    return {
        "train": shuffled(train, "order"),
        "dev": evaluation[:EVALUATION_SPLIT_SIZE],
        "test": evaluation[EVALUATION_SPLIT_SIZE:],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=DEFAULT_DIRECTORY, help="directory (default: data/toy)")
    directory: Path = parser.parse_args().out
    directory.mkdir(parents=True, exist_ok=True)
    for name, pairs in make_splits().items():
        path = directory / f"{name}.tsv"
        path.write_bytes("".join(f"{english}\t{chinese}\n" for english, chinese in pairs).encode())
        print(f"{path}: {len(pairs)} pairs")


if __name__ == "__main__":
    main()
