"""Splits the pairs that may be too long for the model into their sentences, so that they need not be dropped."""

import heapq
from collections.abc import Iterable, Iterator
from zlib import crc32

from mt_cli.corpus.aligner import split_pairs
from mt_cli.corpus.pair import Pair

BYTES_IN_A_TOKEN = 2.5  # at least, in either language. The tokenizer is not learned yet.
_AT_ONCE = 10_000
_KNOWN = 2000  # short pairs for the lexicon


def with_long_pairs_split(pairs: Iterable[Pair], max_length: int, from_chinese: bool) -> Iterator[tuple[Pair, bool]]:
    """Yield each pair, and whether it is a part of a longer one. Those come after the others."""
    limit, long, known = BYTES_IN_A_TOKEN * max_length, list[Pair](), list[tuple[int, tuple[str, str]]]()

    def turned(texts: tuple[str, str]) -> tuple[str, str]:
        return (texts[1], texts[0]) if from_chinese else texts

    def split() -> Iterator[tuple[Pair, bool]]:
        found = split_pairs([turned(pair[:2]) for pair in long], [turned(texts) for _, texts in sorted(known)])
        for pair, pieces in zip(long, found, strict=True):
            if 2 * sum(map(all, pieces)) < len(pieces):  # mostly in doubt, and whole it may fit after all
                yield pair, False
                continue
            for piece in pair.in_pieces(map(turned, pieces)):
                yield piece, len(pieces) > 1
        long.clear()

    for pair in pairs:
        source, target = pair.source.encode(errors="replace"), pair.target.encode(errors="replace")
        if pair.rejected or not (source and target):
            yield pair, False
        elif len(source) < limit > len(target):
            # Chosen by a hash, so that the order of the corpus does not matter.
            if len(known) < _KNOWN:
                heapq.heappush(known, (crc32(source), pair[:2]))
            elif (rank := crc32(source)) > known[0][0]:
                heapq.heapreplace(known, (rank, pair[:2]))
            yield pair, False
        else:
            long.append(pair)
            if len(long) == _AT_ONCE:
                yield from split()
    yield from split()
