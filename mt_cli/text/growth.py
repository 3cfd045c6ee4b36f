"""Adds a new corpus's pieces to a trained model's vocabulary. Text that has none of them is tokenised as before."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from mt_cli.text.chinese import HANZI_RANGES
from mt_cli.text.tokenizer import SPACE, Tokenizer
from mt_cli.text.vocabulary import Vocabulary, pieces_used

MIN_CHARACTER_COUNT, MIN_PIECE_COUNT = 2, 8  # a rarer piece would not be learned
MAX_NEW_PIECES = 8000
_STAND_INS = 0xF0000  # private-use characters
_RUN = re.compile(f" ?[A-Za-z]{{2,40}}|[{HANZI_RANGES}]{{2,200}}")


def grown(vocabulary: Vocabulary, sources: Sequence[str], targets: Sequence[str]) -> Vocabulary:
    """For a shared vocabulary. The old target pieces keep their ids, and the target's pieces still come first."""
    sources, targets = (list(map(Tokenizer.with_leading_space, side)) for side in (sources, targets))
    proto = ModelProto.FromString(vocabulary.source.model)
    characters = Counter("\n".join([*sources, *targets]))
    common = [one for one, count in characters.items() if count >= MIN_CHARACTER_COUNT and one.isprintable()]
    added = _append(proto, [one for one in common if one != " "])
    added += _append(proto, _merges(proto.SerializeToString(), Counter(_RUN.findall("\n".join([*sources, *targets])))))
    model = proto.SerializeToString()
    pieces, used = [*vocabulary.source.pieces, *added], pieces_used(model, targets)
    target = list(dict.fromkeys([*vocabulary.target.pieces, *(piece for piece in pieces if piece in used)]))
    source = Tokenizer(model, list(dict.fromkeys(target + pieces)))
    return replace(vocabulary, source=source, target=Tokenizer(model, target))


def _append(proto: ModelProto, pieces: Sequence[str]) -> list[str]:
    """Byte-pair encoding merges by score, so the new pieces are tried after all the old ones."""
    known, lowest = {one.piece for one in proto.pieces}, min(one.score for one in proto.pieces)
    new = [piece for piece in dict.fromkeys(pieces) if piece not in known]
    for rank, piece in enumerate(new, 1):
        proto.pieces.add(piece=piece, score=lowest - rank)
    return new


def _merges(model: bytes, runs: Counter[str]) -> list[str]:
    """Byte-pair encoding goes on from where the old model stops: SentencePiece sees each old piece as one character."""
    sp = sentencepiece.SentencePieceProcessor(model_proto=model)
    words = Counter[str]()
    for ids, count in zip(sp.encode(list(runs)), runs.values(), strict=True):
        if len(ids) > 1 and not any(map(sp.is_byte, ids)):
            words["".join(chr(_STAND_INS + token) for token in ids)] += count
    if not words:
        return []
    learned = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(f"{word}\t{count}" for word, count in words.items()),
        input_format="tsv",
        model_writer=learned,
        model_type="bpe",
        vocab_size=len(set("".join(words))) + MAX_NEW_PIECES,
        hard_vocab_limit=False,
        character_coverage=1.0,
        max_sentencepiece_length=8,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        minloglevel=2,
    )
    # A merge is only as common as the run of old pieces that it stands for.
    counts = Counter[str]()
    for word, count in words.items():
        for part in (word[start : start + size] for size in range(2, 9) for start in range(len(word) - size + 1)):
            counts[part] += count
    merges = (one.piece for one in ModelProto.FromString(learned.getvalue()).pieces)
    spelled = (
        sp.id_to_piece([ord(one) - _STAND_INS for one in merge]) for merge in merges if counts[merge] >= MIN_PIECE_COUNT
    )
    return [piece for parts in spelled if SPACE not in (piece := "".join(parts))[1:]]
