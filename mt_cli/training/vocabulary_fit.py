"""How well a trained model's pieces suit a new corpus."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mt_cli.bundle import Bundle
from mt_cli.console import warn
from mt_cli.dataset.vocabulary import read_blocks
from mt_cli.text.tokenizer import BYTES, UNKNOWN, Tokenizer

MAX_BYTE_SHARE = 0.1  # of the tokens. Bytes lose nothing, but a hanzi takes three
MAX_UNKNOWN_SHARE = 0.01  # an unknown token loses its text
MAX_PIECES_PER_WORD = 3.0


def warn_of_bad_fit(corpus: Path, bundle: Bundle) -> None:
    """Each side is measured by its own tokenizer: a shared vocabulary's target lacks some of the source's pieces."""
    languages = ("English", "Chinese") if bundle.config.data.direction == "en-zh" else ("Chinese", "English")
    sides = zip(languages, next(read_blocks(corpus)), (bundle.vocabulary.source, bundle.vocabulary.target), strict=True)
    if found := [misfit for side in sides for misfit in _misfits(*side)]:
        warn(
            f"the starting model's vocabulary fits the new data badly: {'; '.join(found)}. "
            "A model of text more like yours, or one trained without --from, may do better."
        )


def _misfits(language: str, texts: Sequence[str], tokenizer: Tokenizer) -> Iterator[str]:
    pieces = [tokenizer.pieces[token] for ids in tokenizer.encode_all(texts) for token in ids]
    total, bytes_ = max(1, len(pieces)), frozenset(BYTES)
    if (share := pieces.count(UNKNOWN) / total) > MAX_UNKNOWN_SHARE:
        yield f"{share:.0%} of the {language} tokens are unknown to it"
    elif (share := sum(piece in bytes_ for piece in pieces) / total) > MAX_BYTE_SHARE:
        yield f"{share:.0%} of the {language} tokens are bytes of characters that it lacks"
    elif language == "English" and (cuts := total / sum(len(text.split()) for text in texts)) > MAX_PIECES_PER_WORD:
        yield f"an English word takes {cuts:.1f} pieces"
