"""Records how the pipeline chose among a search's hypotheses, and puts its reasons into words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from mt_cli.bundle import Bundle
from mt_cli.config import DecodingConfig
from mt_cli.engines import Hypothesis
from mt_cli.explain.search import Prefix, RecordingEngine, Search
from mt_cli.explain.wording import Phrase, say, say_check
from mt_cli.text.tokenizer import Tokenizer
from mt_cli.translate.checks import Code
from mt_cli.translate.placeholders import Masked
from mt_cli.translate.rerank import Candidate, Checked, Reranker, Sentence
from mt_cli.translate.typography import Typesetter


class Finished(NamedTuple):
    """One of the hypotheses that competed."""

    ids: Prefix
    text: str
    total: float  # its summed log-probability
    score: float
    weight: float | None  # None without reranking
    expected_chrf: float | None
    faults: list[Phrase]
    chosen: bool = False


@dataclass
class Attempt:
    """One search, and what the pipeline made of it."""

    sentence: Sentence
    search: Search
    source: str  # as the model read it
    placeholders: dict[str, str]  # what each symbol stands for
    finished: list[Finished]  # the best score first
    checked: list[Checked | None]  # for each of `finished`
    notes: list[Phrase] = field(default_factory=list)

    @property
    def favourite(self) -> int:
        """The place of the hypothesis that comes first before any check."""
        return max(range(len(self.finished)), key=lambda place: self.finished[place].expected_chrf or 0.0)


class RecordingReranker(Reranker):
    """It only watches: every choice is made by `Reranker`."""

    def __init__(self, bundle: Bundle, engine: RecordingEngine) -> None:
        super().__init__(bundle, engine, Typesetter(bundle))
        self._source, self._searches = bundle.vocabulary.source, engine.searches
        self.attempts: list[Attempt] = []
        self.taken: tuple[Search, Prefix] | None = None  # the last, as a sentence comes after any pairs inside it

    def _search(
        self, batch: Sequence[Sentence], decoding: DecodingConfig, nbest: int, attempt: int
    ) -> Iterator[tuple[int, list[Checked]]]:
        for index, ranked in super()._search(batch, decoding, nbest, attempt):
            if attempt:
                before = self._attempts_at(batch[index])[-1]
                before.notes.append(say("retried", beam=before.search.decoding.beam, wider=decoding.beam))
            self.attempts.append(self._record(batch[index], self._searches[index - len(batch)], attempt))
            yield index, ranked

    def _result(self, sentence: Sentence, ranked: list[Checked], repair: bool) -> list[Candidate] | Masked:
        result, best, attempts = super()._result(sentence, ranked, repair), ranked[0], self._attempts_at(sentence)
        last = attempts[-1]
        if isinstance(result, Masked):
            lost = ", ".join(literal.text for literal in self._repaired(best, sentence, repair).lost)
            last.notes.append(say("masked", literals=lost) if lost else say("masked_pairs"))
        elif not result:
            last.notes.append(say("split"))
        else:
            self._record_winner(attempts, best, result[0].text)
        return result

    def _attempts_at(self, sentence: Sentence) -> list[Attempt]:
        return [one for one in self.attempts if one.sentence.masked is sentence.masked]

    def _record(self, sentence: Sentence, search: Search, attempt: int) -> Attempt:
        decoding, masked = search.decoding, sentence.masked
        kept = list(search.finished)[: decoding.beam]
        found = [Hypothesis([at for at in ids if at != self._target.end], search.finished[ids]) for ids in kept]
        drafts = [(self.codec.decode(ids, masked.text, attempt), score) for ids, score in found]
        checked = [self._check(sentence, draft, None, decoding.rerank) for draft in drafts]
        votes: Sequence[tuple[float | None, float | None]] = [(None, None)] * len(kept)
        if decoding.rerank and decoding.beam > 1:
            [(weights, sums)] = self._weigh([sentence], [found])
            votes = [(weight / sum(weights), chrf / sum(weights)) for weight, chrf in zip(weights, sums, strict=True)]
        finished = [
            Finished(ids, spelled(self._target, ids), search.scores[ids], search.finished[ids], *vote, faults)
            for ids, vote, faults in zip(kept, votes, [_faults(one, masked) for one in checked], strict=True)
        ]
        names = self.codec.names(masked.text, attempt)
        placeholders = {name: span.text for name, span in zip(names, masked.spans, strict=True) if name}
        own = search.source[: search.source.index(self._source.end)]
        return Attempt(sentence, search, spelled(self._source, own), placeholders, finished, checked)

    def _record_winner(self, attempts: list[Attempt], best: Checked, text: str) -> None:
        matches = (
            (attempt, place)
            for attempt in attempts
            for place, one in enumerate(attempt.checked)
            if one and (one.parts, one.score) == (best.parts, best.score)
        )
        attempt, place = next(matches, (attempts[-1], None))
        self.taken = attempt.search, attempt.finished[place or 0].ids
        if place is not None:
            attempt.finished[place] = attempt.finished[place]._replace(chosen=True)
        if attempt is not attempts[-1]:
            attempts[-1].notes.append(say("no_better"))
        attempt.notes += [*_reasons(attempt, place), *_repairs(attempt, best, place, text)]


def spelled(tokenizer: Tokenizer, ids: Sequence[int]) -> str:
    """The text with its placeholder symbols, which `decode` leaves out."""
    runs = groupby(ids, key=tokenizer.symbols.ids.__contains__)
    return " ".join(
        " ".join(tokenizer.pieces[at] for at in run) if is_symbol else tokenizer.decode(run) for is_symbol, run in runs
    ).strip()


def _faults(one: Checked | None, masked: Masked) -> list[Phrase]:
    if not one:
        return [say("empty")]
    faults = [say("misplaced", spans=_misplaced(one, masked))] if one.misplaced else []
    faults += [say("lost", literals=literal.text) for literal in one.lost] + [say("lost_pairs")] * one.lost_pairs
    return faults + [say_check(check) for check in one.checks]


def _misplaced(one: Checked, masked: Masked) -> str:
    return ", ".join(masked.spans[index].text for index in sorted(one.misplaced))


def _reasons(attempt: Attempt, place: int | None) -> Iterator[Phrase]:
    """`place` is the winner's among the hypotheses, if it is one of them."""
    finished, favourite, rerank = attempt.finished, attempt.favourite, attempt.search.decoding.rerank
    if attempt.sentence.near and rerank:
        yield say("near_match", match=attempt.sentence.near.match)
        yield say("won_by_edit") if place is None else say("won_by_match", winner=place + 1)
    elif place is None:
        yield say("none_won")
    elif len(finished) == 1:
        yield say("won_alone")
    elif not rerank:
        yield say("won_by_score", winner=place + 1)
    elif place == favourite:
        chrf, rival = finished[place].expected_chrf, finished[0].expected_chrf
        yield say("won_by_chrf" if place else "won_by_both", winner=place + 1, chrf=chrf, rival=rival)
    else:
        english, chinese = zip(*finished[favourite].faults, strict=True)
        faults = Phrase("; ".join(english), "；".join(chinese))
        yield say("won_by_checks", winner=place + 1, favourite=favourite + 1, faults=faults)


def _repairs(attempt: Attempt, best: Checked, place: int | None, text: str) -> Iterator[Phrase]:
    masked = attempt.sentence.masked
    if best.respelled:
        yield say("respelled")
    if attempt.search.decoding.rerank and any(check.code == Code.DOUBLED for check in best.checks):
        yield say("undoubled")
    if best.misplaced:
        yield say("placed", spans=_misplaced(best, masked))
    if place is None or text != attempt.finished[place].text:
        yield say("filled" if masked.spans else "tidied", text=text)
