"""Decodes sentences, and chooses among their hypotheses.

The one that loses least wins. Among equals it is the one most like all the others, each weighted by its probability:
minimum Bayes risk (MBR) decoding. That also corrects beam search's liking for translations that are too short.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from fastchrf import pairwise_chrf

from mt_cli.bundle import Bundle
from mt_cli.config import DecodingConfig
from mt_cli.engines import Engine, Hypothesis, search_in_batches
from mt_cli.translate import literals
from mt_cli.translate.checks import Check, Code, Coverage, run_checks, undoubled
from mt_cli.translate.confidence import Evidence
from mt_cli.translate.literals import Literal
from mt_cli.translate.placeholders import ANY_MARK, Mark, Masked
from mt_cli.translate.placeholders.codec import UNEXPECTED, Draft, Parts, codec_for, misplaced, repair_placement
from mt_cli.translate.typography import Typesetter, lost_pairs

if TYPE_CHECKING:
    from mt_cli.translate.memory.edit import NearMatch

SENTENCES_AT_ONCE = 4096  # bounds the memory that hypotheses take
RETRY_BEAM = 12
MBR_SHARPNESS, MBR_CHARACTER_ORDER = 5, 2  # a weight is exp(sharpness x score); the longest n-gram in chrF
DROPPED_WORD_WEIGHT = 0.7  # of the log-probability that a word has no counterpart, against the model's own


class Candidate(NamedTuple):
    text: str
    score: float
    checks: Sequence[Check] = ()
    evidence: Sequence[Evidence] = ()  # for each sentence


class Sentence(NamedTuple):
    masked: Masked
    ids: list[int]
    literals: Sequence[Literal] = ()
    unknown_words: int = 0
    near: NearMatch | None = None


class Checked(NamedTuple):
    parts: Parts
    score: float
    checks: list[Check]
    misplaced: set[int]  # indices of spans
    lost: Sequence[Literal] = ()
    lost_pairs: bool = False
    respelled: int = 0  # how many literals the model placed but copied inexactly
    agreement: float | None = None

    @property
    def faults(self) -> tuple[int, int, int]:
        return len(self.misplaced), len(self.lost) + self.lost_pairs, len(self.checks)


_NBest = list[Checked]  # the hypotheses of one sentence, the best first


class Reranker:
    def __init__(self, bundle: Bundle, engine: Engine, typesetter: Typesetter) -> None:
        self.codec = codec_for(bundle)
        # For benchmarks: spans placed by the "model" or a "fallback", and literals "copied", "respelled" or "masked".
        self.counts: Counter[str] = Counter()
        self._engine, self._typesetter, self._words = engine, typesetter, bundle.vocabulary.words
        self._target = bundle.vocabulary.target
        self._from_chinese = bundle.config.data.from_chinese
        self._coverage = Coverage({} if self._from_chinese else bundle.vocabulary.profile.lexicon)

    def __call__(
        self, sentences: Sequence[Sentence], decoding: DecodingConfig, nbest: int
    ) -> list[list[Candidate] | Masked]:
        """Return up to `nbest` candidates for each sentence, or none if its paired tags came out misplaced.

        If every hypothesis loses a literal, return the sentence with such literals masked, to be translated again.
        """
        results: list[list[Candidate] | Masked] = [[] for _ in sentences]
        may_retry = decoding.rerank and decoding.beam > 1  # greedy search is for speed, and for models in training
        for start in range(0, len(sentences), SENTENCES_AT_ONCE):
            failed = {}
            for index, ranked in self._search(sentences[start : start + SENTENCES_AT_ONCE], decoding, nbest, attempt=0):
                if may_retry and (ranked[0].misplaced or ranked[0].lost):
                    failed[start + index] = ranked
                else:
                    results[start + index] = self._result(sentences[start + index], ranked, decoding.rerank)
            if failed:
                places = list(failed)
                for index, found in self._retry([sentences[place] for place in places], decoding, nbest):
                    place = places[index]
                    distinct = {tuple(one.parts): one for one in [*found, *failed[place]]}
                    results[place] = self._result(sentences[place], _best(distinct.values(), nbest), repair=True)
        return results

    def encode(self, text: str, found: Sequence[Literal], attempt: int = 0) -> list[int] | None:
        return self.codec.encode(text, [(one.start, one.end) for one in found if one.is_word], attempt)

    def _retry(self, batch: Sequence[Sentence], decoding: DecodingConfig, nbest: int) -> Iterator[tuple[int, _NBest]]:
        """Decode sentences whose spans or literals went wrong again, with other symbols and a wider beam."""
        again = [one._replace(ids=self.encode(one.masked.text, one.literals, 1) or []) for one in batch]
        wider = msgspec.structs.replace(decoding, beam=max(decoding.beam, RETRY_BEAM))
        return self._search(again, wider, nbest, attempt=1)

    def _search(
        self, batch: Sequence[Sentence], decoding: DecodingConfig, nbest: int, attempt: int
    ) -> Iterator[tuple[int, _NBest]]:
        """Each sentence's index and hypotheses, as the engine finishes them."""
        for part in search_in_batches(self._engine, [sentence.ids for sentence in batch], decoding, decoding.beam):
            sentences, found = [batch[index] for index in part], list(part.values())
            by_risk = self._by_bayes_risk(sentences, found) if decoding.rerank and decoding.beam > 1 else None
            for place, (index, sentence) in enumerate(zip(part, sentences, strict=True)):
                hypotheses, agreement = by_risk[place] if by_risk else (found[place], None)
                source = sentence.masked.text
                drafts: Iterable[Draft] = (
                    (self.codec.decode(ids, source, attempt), score) for ids, score in hypotheses
                )
                if sentence.near and decoding.rerank and hypotheses:
                    drafts = sentence.near.compete(list(drafts), sentence.masked.spans, self._typesetter.join)
                yield index, self._rank(sentence, drafts, agreement, decoding.rerank, nbest)

    def _by_bayes_risk(
        self, batch: Sequence[Sentence], found: list[list[Hypothesis]]
    ) -> list[tuple[list[Hypothesis], float]]:
        """Move each sentence's hypothesis of the highest expected chrF to the front, and give that chrF over 100."""
        reordered = []
        for hypotheses, (weights, expected) in zip(found, self._weigh(batch, found), strict=True):
            best = expected.index(max(expected))
            order = [hypotheses[best], *hypotheses[:best], *hypotheses[best + 1 :]]
            reordered.append((order, expected[best] / sum(weights) / 100))
        return reordered

    def _weigh(
        self, batch: Sequence[Sentence], found: list[list[Hypothesis]]
    ) -> Iterator[tuple[list[float], list[float]]]:
        """For each sentence, its hypotheses' weights, and each one's weighted sum of chrF against them all."""
        texts_of = [[self._target.decode(ids) for ids, _ in hypotheses] for hypotheses in found]
        # One call for all is four times faster than one for each, but needs lists of one length.
        most = max(map(len, found), default=0)
        padded = [texts + [""] * (most - len(texts)) for texts in texts_of]
        chrf = pairwise_chrf(padded, padded, char_order=MBR_CHARACTER_ORDER) if most else []
        for sentence, hypotheses, texts, similarities in zip(batch, found, texts_of, chrf, strict=True):
            surprises = self._coverage.surprises(sentence.masked.text, texts)
            scores = [
                score - DROPPED_WORD_WEIGHT * surprise / (len(ids) + 1)  # per token, as the score is
                for (ids, score), surprise in zip(hypotheses, surprises, strict=True)
            ]
            top = max(scores)
            weights = [math.exp(MBR_SHARPNESS * (score - top)) for score in scores]
            yield weights, [math.sumprod(row[: len(texts)], weights) for row in similarities[: len(texts)]]

    def _rank(
        self, sentence: Sentence, drafts: Iterable[Draft], agreement: float | None, rerank: bool, nbest: int
    ) -> _NBest:
        ranked, enough, scores = list[Checked](), 0, []
        for draft in drafts:
            scores.append(draft[1])
            one = self._check(sentence, draft, agreement, rerank)
            if not one or any(one.parts == earlier.parts for earlier in ranked):  # same text, other tokens
                continue
            if nbest == 1 and not (one.checks or one.misplaced or one.lost or one.lost_pairs):  # most sentences
                return [one]
            ranked.append(one)
            enough += not (rerank and any(one.faults))  # no later hypothesis can beat this one
            if enough == nbest:
                break
        if not ranked:  # the source is better than nothing
            pieces = enumerate(ANY_MARK.split(sentence.masked.text))
            parts = [index // 2 if index % 2 else piece.strip() for index, piece in pieces]
            return [Checked(parts, max(scores, default=0.0), [Check(Code.UNTRANSLATED)], set())]
        return _best(ranked, nbest) if rerank and len(ranked) > 1 else ranked

    def _check(self, sentence: Sentence, draft: Draft, agreement: float | None, repair: bool) -> Checked | None:
        masked, source = sentence.masked, sentence.masked.text
        parts = self._typesetter.clean(draft[0], masked)
        if not (text := _as_text(parts)):
            return None
        lost, rest, respelled = list[Literal](), text, 0
        if sentence.literals:
            lost, rest = literals.missing(sentence.literals, text)
            if lost and repair:
                parts = _with_text(parts, text := literals.respell(text, lost, rest, source))
                respelled = len(lost)
                lost, rest = literals.missing(sentence.literals, text)
                respelled -= len(lost)
        checks = run_checks(source, text, self._words, self._from_chinese)
        if not lost and (invented := literals.invented_numbers(source, rest)):
            checks.append(Check(Code.NUMBERS, ", ".join(invented[:5])))
        wrong = misplaced(parts, masked.spans) if masked.spans else set()
        return Checked(parts, draft[1], checks, wrong, lost, lost_pairs(source, text), respelled, agreement)

    def _result(self, sentence: Sentence, ranked: _NBest, repair: bool) -> list[Candidate] | Masked:
        masked = sentence.masked
        ranked = [self._repaired(one, sentence, repair) if one.checks or one.misplaced else one for one in ranked]
        best = ranked[0]
        if repair and best.lost:
            self.counts["masked"] += len(best.lost)
            return literals.mask(masked, [(one.start, one.end, one.span) for one in best.lost])
        if repair and best.lost_pairs:
            return self._typesetter.mask_pairs(masked, everywhere=True)
        if masked.spans or sentence.literals:
            self.counts.update(model=len(masked.spans) - len(best.misplaced), fallback=len(best.misplaced))
            self.counts.update(
                copied=len(sentence.literals) - len(best.lost) - best.respelled, respelled=best.respelled
            )
        candidates = []
        for one in ranked:
            if (one.misplaced and Mark.OPEN in masked.text) or (repair and (one.lost or one.lost_pairs)):
                break
            candidates.append(self._candidate(one, sentence))
        return candidates

    def _repaired(self, one: Checked, sentence: Sentence, undouble: bool) -> Checked:
        """Remove doubled words, and put each span in once. That may cost a literal, so those are checked again."""
        parts, checks, masked = one.parts, one.checks, sentence.masked
        if undouble and any(check.code in (Code.DOUBLED, Code.LOOP) for check in checks):
            parts = [undoubled(part) if isinstance(part, str) else part for part in parts]
            checks = [check for check in checks if check.code != Code.DOUBLED]
        if one.misplaced and Mark.OPEN not in masked.text:
            parts = self._typesetter.clean(repair_placement(parts, masked), masked)
            moved = ", ".join(masked.spans[index].text[:40] for index in sorted(one.misplaced))
            checks = [*checks, Check(Code.PLACEMENT, moved)]
        lost = literals.missing(sentence.literals, _as_text(parts))[0] if parts != one.parts else one.lost
        return one._replace(parts=parts, checks=checks, lost=lost)

    def _candidate(self, one: Checked, sentence: Sentence) -> Candidate:
        checks, masked, near = one.checks, sentence.masked, sentence.near
        for literal in one.lost:
            checks = [*checks, Check(Code.NOT_COPIED if literal.is_word else Code.NUMBERS, literal.text)]
        if dropped := self._coverage.clearly_dropped(masked.text, _as_text(one.parts)):
            checks = [*checks, Check(Code.DROPPED_WORDS, ", ".join(dropped))]
        text = self._typesetter.join(one.parts, masked.spans)
        if near and (unedited := near.unedited_words(text)):
            checks = [*checks, Check(Code.UNEDITED_MATCH, unedited)]
        known = Evidence(masked.original(), text, one.score, one.agreement, len(checks), sentence.unknown_words)
        if near:
            known = known._replace(match=near.match, closeness=near.closeness(text))
        return Candidate(text, one.score, checks, (known,))


def _best(ranked: Iterable[Checked], count: int) -> _NBest:
    return sorted(ranked, key=lambda one: one.faults)[:count]


def _as_text(parts: Parts) -> str:
    return "".join([part if isinstance(part, str) else Mark.PLACEHOLDER for part in parts if part != UNEXPECTED])


def _with_text(parts: Parts, text: str) -> Parts:
    """The inverse of `_as_text`, for a text that has been edited between its marks."""
    indices = (part for part in parts if isinstance(part, int) and part != UNEXPECTED)
    return [next(indices) if place % 2 else piece for place, piece in enumerate(ANY_MARK.split(text))]
