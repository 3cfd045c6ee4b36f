"""A model's two tokenizers, its known words and its corpus profile, and how they are learned from a corpus."""

import io
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path

import msgspec
import sentencepiece

from mt_cli.config import TokenizerConfig
from mt_cli.io.files import write_bytes
from mt_cli.text.profile import Profile, learn_profile
from mt_cli.text.tokenizer import BYTES, RESERVED, SPACE, SPECIALS, MarianForm, MarianTokenizer, Tokenizer
from mt_cli.text.words import KnownWords, WordCounter

TOKENIZER_MODELS = ("source.spm", "target.spm")
PIECES = "pieces.json"
WORDS = "words.bin"
PROFILE = "profile.json"  # format 1 has none
VOCABULARY_FILES = (*TOKENIZER_MODELS, PIECES, WORDS, PROFILE)

SAMPLE_BYTES = 12_000_000  # more text hardly changes the pieces, and costs time and memory
BLOCK_BYTES = 2_000_000
_FIXED_PIECES = (*SPECIALS, *BYTES)
MIN_MERGES = 100
CHARACTERS_PER_MERGE = 100  # with less text per merge, whole Chinese sentences would become pieces
CHARACTER_COVERAGE = 0.9999  # the rarest characters are spelled as bytes


@dataclass(frozen=True)
class Vocabulary:
    source: Tokenizer
    target: Tokenizer
    words: KnownWords
    profile: Profile = field(default_factory=Profile)

    @cached_property
    def speller(self) -> Tokenizer:
        """Gives source ids for text that is to be copied. They are the target's pieces, so it is copied one for one."""
        source, target = self.source, self.target
        return target if source.model == target.model and source.pieces[: len(target)] == target.pieces else source

    def files(self) -> dict[str, bytes]:
        models = dict(zip(TOKENIZER_MODELS, (self.source.model, self.target.model), strict=True))
        forms = [side.form for side in (self.source, self.target) if isinstance(side, MarianTokenizer)]
        pieces = msgspec.json.encode([self.source.pieces, self.target.pieces, *forms])
        return {**models, PIECES: pieces, WORDS: self.words.stored, PROFILE: msgspec.json.encode(self.profile)}

    def save(self, folder: Path) -> None:
        for name, content in self.files().items():
            write_bytes(folder / name, content)

    @classmethod
    def load(cls, folder: Path, names: Iterable[str] = VOCABULARY_FILES) -> Vocabulary:
        return cls.from_files({name: (folder / name).read_bytes() for name in names})

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> Vocabulary:
        source_pieces, target_pieces, *forms = msgspec.json.decode(files[PIECES])
        source_model, target_model = (files[name] for name in TOKENIZER_MODELS)
        words, profile = KnownWords(files[WORDS]), msgspec.json.decode(files.get(PROFILE, b"{}"), type=Profile)
        if forms:
            source = MarianTokenizer(source_model, source_pieces, MarianForm(*forms[0]))
            return cls(source, MarianTokenizer(target_model, target_pieces, MarianForm(*forms[1])), words, profile)
        return cls(Tokenizer(source_model, source_pieces), Tokenizer(target_model, target_pieces), words, profile)


def learn_vocabulary(
    corpus: Path, config: TokenizerConfig, from_chinese: bool = False, swap_columns: bool = False
) -> Vocabulary:
    """Train SentencePiece on a sample of a prepared TSV corpus, and record the source words of all of it."""
    words, sample = survey(corpus, swap_columns)
    sources, targets = (list(map(Tokenizer.with_leading_space, side)) for side in sample)
    if config.shared:
        model, pieces = _learn_pieces(sources + targets, config.vocabulary_size)
        used = pieces_used(model, targets)
        target_pieces = [piece for piece in pieces if piece in used]
        source = Tokenizer(model, [*target_pieces, *(piece for piece in pieces if piece not in used)])
        target = Tokenizer(model, target_pieces)
    else:
        source, target = (Tokenizer(*_learn_pieces(side, config.vocabulary_size)) for side in (sources, targets))
    english, chinese = sample[::-1] if from_chinese else sample
    return Vocabulary(source, target, words, learn_profile(english, chinese))


def survey(corpus: Path, swap_columns: bool = False) -> tuple[KnownWords, list[tuple[str, ...]]]:
    """The source words of a whole corpus, and the sources and the targets of a sample of it."""
    share = SAMPLE_BYTES / corpus.stat().st_size
    rng = random.Random(0)  # SentencePiece's own sampling is not repeatable
    sample: list[tuple[str, str]] = []
    words = WordCounter()
    for block in read_blocks(corpus):
        sources, targets = block[::-1] if swap_columns else block
        sample += (pair for pair in zip(sources, targets, strict=True) if rng.random() < share)
        words.add(sources)
    return words.known_words(), list(zip(*sample, strict=True))


def read_blocks(corpus: Path) -> Iterator[tuple[list[str], list[str]]]:
    """Sources and targets of a prepared corpus, a few megabytes at a time."""
    with corpus.open("rb") as file:
        while lines := file.readlines(BLOCK_BYTES):
            sides = b"".join(lines).decode().replace("\n", "\t").split("\t")
            yield sides[0:-1:2], sides[1::2]


def _learn_pieces(texts: Sequence[str], size: int) -> tuple[bytes, list[str]]:
    # Byte-pair encoding only counts words, so give it each one once. A space begins a word.
    counts = Counter(" ".join(texts).split(" "))
    starts = Counter(text.partition(" ")[0] for text in texts)
    words = chain(((" " + word, count) for word, count in (counts - starts).items()), starts.items())
    unmerged = len(_FIXED_PIECES) + len(set("".join(counts)))
    merges = min(size - len(RESERVED) - unmerged, sum(map(len, texts)) // CHARACTERS_PER_MERGE)
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(f"{word[:1000]}\t{count}" for word, count in words if word),
        input_format="tsv",
        model_writer=model,
        model_type="bpe",
        vocab_size=unmerged + max(merges, MIN_MERGES),
        hard_vocab_limit=False,
        character_coverage=CHARACTER_COVERAGE,
        split_digits=True,
        # These four keep every character as it is; the defaults turn ，！？ into ASCII.
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        add_dummy_prefix=False,
        byte_fallback=True,
        required_chars=SPACE,  # in text with no spaces it would fall back to the bytes of ▁ itself
        pad_id=0,
        unk_id=1,
        bos_id=2,
        eos_id=3,
        minloglevel=2,
    )
    sp = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    # SentencePiece does not know the placeholder tokens, so no text is ever tokenised into one.
    return model.getvalue(), [*sp.id_to_piece(list(range(len(sp)))), *RESERVED]


def pieces_used(model: bytes, texts: Iterable[str]) -> set[str]:
    """The pieces that `texts` are tokenised into, and all smaller ones inside these."""
    sp = sentencepiece.SentencePieceProcessor(model_proto=model)
    used = sp.id_to_piece(list(set(chain.from_iterable(sp.encode(list(texts))))))
    return {*_FIXED_PIECES, *RESERVED, SPACE, *used, *"".join(set(used) - set(_FIXED_PIECES))}
