"""Edits a near match to fit the new source, and lets the results compete with the model's hypotheses.

The match is right wherever its source is unchanged, and a hypothesis is the best guess wherever it has changed. So an
edit takes from a hypothesis only the stretches that bring in a new word's translation, or push out an old word's.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from fastchrf import pairwise_chrf
from rapidfuzz.distance import Indel

from mt_cli.text.profile import Entry
from mt_cli.translate.confidence import Match
from mt_cli.translate.memory import words
from mt_cli.translate.memory.masked import as_parts
from mt_cli.translate.memory.words import WORD, Change, changes, literal_kind, split
from mt_cli.translate.placeholders import Span
from mt_cli.translate.placeholders.codec import Draft, Parts

EDITED_HYPOTHESES = 3
# The weights were chosen on dev sets of the Python, Django and Kubernetes docs.
STRETCH_COST = 0.08  # for each word of the match that an edit replaces or adds, against 1 for a changed word
UNRELATED_COST = 0.2  # for each word of a stretch, against 1 for a whole counterpart in it
COPIED_PROBABILITY = 0.2  # that a word is its own translation
UNRESOLVED_COST = 1.0  # for each changed word that a candidate does not account for, over the source's length
STALE_COST = 0.2  # for each identifier or number of the old source that it keeps
TRUST = -3.5, 5.0, -2.0  # the logit of the match's weight against the hypotheses: 1, similarity and model score

_NEGATION = re.compile(r"\b(?:not?|never|cannot|without|neither|nor|none)\b|n['’]t\b|[不没沒无無未非勿别別]", re.I)
_MNEMONIC = re.compile(r" ?\(([&_])[A-Za-z0-9]\)")
_NARROW = str.maketrans("，。？！：；（）“”", ',.?!:;()""')


class NearMatch:
    """A match, the words that a new source has gained and lost against it, and how a translation would show them."""

    def __init__(self, match: Match, source: str, lexicon: Mapping[str, Entry], from_chinese: bool) -> None:
        self.match, self._lexicon, self._from_chinese = match, lexicon, from_chinese
        old_source, self.target = match.source, match.text.strip()
        if (mnemonic := _MNEMONIC.search(self.target)) and mnemonic[
            1
        ] not in source:  # a menu's, which its file puts back
            old_source, self.target = old_source.replace(mnemonic[1], "", 1), _MNEMONIC.sub("", self.target)
        self._old, self._new = split(old_source), split(source)
        self._changes = changes(*([_folded(word) for word in side] for side in (self._old, self._new)))
        self.added = [word for one in self._changes for word in self._new[one.new_start : one.new_end]]
        self.removed = [word for one in self._changes for word in self._old[one.old_start : one.old_end]]
        self._negations = len(_NEGATION.findall(source)) - len(_NEGATION.findall(old_source))
        self._stale = {word for word in self.removed if literal_kind(word) and word not in source}
        self._shares: dict[tuple[str, str], float] = {}

    def compete(
        self, drafts: list[Draft], spans: Sequence[Span], join: Callable[[Parts, Sequence[Span]], str]
    ) -> list[Draft]:
        """The model's drafts and the edits of the match, the best first. An edit gets the best draft's score.

        The best is the most like both the match and the drafts. The match counts for more the nearer it is, and the
        less sure the model is.
        """
        hypotheses, top = [join(parts, spans) for parts, _ in drafts], max(score for _, score in drafts)
        base = self._with_copies_swapped(hypotheses[0])
        edits = dict.fromkeys([base, *(self._edited(base, one) for one in hypotheses[:EDITED_HYPOTHESES])])
        texts = [*hypotheses, *(text for text in edits if not self._may_say_the_opposite(text))]
        [chrf] = pairwise_chrf([texts], [[base, *hypotheses]], char_order=2)
        logit = TRUST[0] + TRUST[1] * self.match.similarity + TRUST[2] * top
        trust, weights = (1 + math.tanh(logit / 2)) / 2, [math.exp(5 * (score - top)) for _, score in drafts]

        def merit(place: int) -> float:
            text, (to_match, *to_drafts) = texts[place], chrf[place]
            agreement = math.sumprod(to_drafts, weights) / sum(weights)
            cost = UNRESOLVED_COST * self._unresolved(own := split(text)) / len(self._new)
            cost += STALE_COST * len(self._stale.intersection(own)) + self._may_say_the_opposite(text)
            return float(trust * to_match + (1 - trust) * agreement) / 100 - cost

        order = sorted(range(len(texts)), key=merit, reverse=True)
        return [drafts[place] if place < len(drafts) else (as_parts(texts[place], spans), top) for place in order]

    def closeness(self, translation: str) -> float:
        return Indel.normalized_similarity(translation, self.target)

    def unedited_words(self, translation: str) -> str:
        """The changed words that a translation clearly does not follow."""
        changed = [word for word in dict.fromkeys(self.added + self.removed) if words.compared_words(word)]
        is_same = words.compared_words(translation) == words.compared_words(self.target)
        if is_same or self._may_say_the_opposite(translation):
            return ", ".join(changed[:10])
        return ", ".join(sorted(self._stale.intersection(split(translation)))[:10])

    def _with_copies_swapped(self, hypothesis: str) -> str:
        """The match, with new words in place of old ones where a translator would leave both as they are."""
        in_target, in_hypothesis, swaps = set(split(self.target)), set(split(hypothesis)), dict[str, str]()

        def is_copied(word: str, in_place_of: str) -> bool:
            if literal_kind(word) or not word.isascii() or not word[0].isalpha():
                return bool(literal_kind(word))
            entry = self._lexicon.get(word.lower())
            is_usually_copied = not entry or entry.translations.get(word.lower(), 0) >= COPIED_PROBABILITY
            return is_usually_copied or word in in_hypothesis or (word.istitle() and in_place_of.istitle())

        for one in self._changes:
            old = self._old[one.old_start : one.old_end]
            old = [word for word in old if word in in_target and len(word) > 1 and word not in self._new]
            new = [word for word in self._new[one.new_start : one.new_end] if old and is_copied(word, old[0])]
            if len(old) == len(new):
                swaps |= zip(old, new, strict=True)
            elif old and new:
                swaps |= dict.fromkeys(old, "") | {old[0]: " ".join(new)}
        return words.replaced(self.target, swaps)

    def _edited(self, base: str, hypothesis: str) -> str:
        """Stretches are tried in turn: the changed words' own counterparts, then all else that the two differ in."""
        (ours, our_spelling), (theirs, their_spelling) = _words_and_spellings(base), _words_and_spellings(hypothesis)
        taken, best = list[Change](), self._unresolved(ours)
        for one in (*self._counterparts(ours, theirs), *changes(ours, theirs)):
            needed = best - STRETCH_COST * max(one.old_end - one.old_start, one.new_end - one.new_start)
            is_free = all(one.old_end < other.old_start or other.old_end < one.old_start for other in taken)
            if needed > 0 and is_free and (left := self._unresolved(_applied([*taken, one], ours, theirs))) < needed:
                taken, best = [*taken, one], left
        return "".join(_applied(taken, our_spelling, their_spelling))

    def _counterparts(self, ours: list[str], theirs: list[str]) -> Iterator[Change]:
        for one in self._changes:
            old = self._located(self._old[one.old_start : one.old_end], ours, one.old_start / len(self._old))
            new = self._located(self._new[one.new_start : one.new_end], theirs, one.new_start / len(self._new))
            if old and (new or one.new_start == one.new_end):
                yield Change(*old, *(new or (0, 0)))

    def _located(self, phrase: list[str], translation: list[str], near: float) -> tuple[int, int] | None:
        """The stretch that is most like a translation of `phrase`. Of equals, the one `near` that share of the way."""
        best, found, start, total = 0.0, None, 0, 0.0
        for end, other in enumerate(translation if phrase else (), 1):
            if total <= 0:
                start, total = end - 1, 0.0
            total += min(1.0, sum(self._amount(word, [other]) for word in phrase)) - UNRELATED_COST
            if (value := total - 0.1 * abs(start / len(translation) - near)) > best:
                best, found = value, (start, end)
        return found

    def _unresolved(self, translation: Sequence[str]) -> float:
        """How many changed words a translation fails to follow: new ones that it lacks, and old ones that it keeps."""
        total = 0.0
        for word in dict.fromkeys(self.added + self.removed):
            wanted = self._new.count(word) - self._old.count(word)
            if wanted and (weight := self._weight(word)):
                change = self._amount(word, translation) - self._old_amount(word)
                reachable = wanted if wanted > 0 else -min(-wanted, self._old_amount(word))
                total += weight * max(0.0, abs(reachable) - max(0.0, math.copysign(1, wanted) * change))
        return total

    def _may_say_the_opposite(self, translation: str) -> bool:
        """Whether the source has gained or lost a negation, and the translation has not."""
        change = len(_NEGATION.findall(translation)) - len(_NEGATION.findall(self.target))
        return bool(self._negations) and change * self._negations <= 0

    def _weight(self, word: str) -> float:
        """How surely a translation shows this word."""
        if literal_kind(word) or (len(word) > 1 and not word[0].isalpha()):
            return 1.0
        entry = self._lexicon.get(word.lower())
        return entry.reliability**2 if entry else 0.6 if word[0].isalpha() else 0.3

    def _old_amount(self, word: str) -> float:
        if (word, "") not in self._shares:
            self._shares[word, ""] = self._amount(word, split(self.target))
        return self._shares[word, ""]

    def _amount(self, word: str, translation: Sequence[str]) -> float:
        """About how many times a translation has this word, or its counterpart."""
        key = _folded(word)
        if self._from_chinese:
            entries = (self._lexicon.get(other.lower()) for other in translation)
            return translation.count(word) + sum(min(1.0, 2 * e.translations.get(key, 0)) for e in entries if e)
        table = entry.translations if (entry := self._lexicon.get(key)) else {}
        whole = sum(list(table.values())[:2]) or 1.0  # most Chinese words have two characters
        return sum(1.0 if (folded := _folded(other)) == key else table.get(folded, 0) / whole for other in translation)


def _applied(chosen: list[Change], old: list[str], new: list[str]) -> list[str]:
    result = list(old)
    for one in sorted(chosen, reverse=True):
        result[one.old_start : one.old_end] = new[one.new_start : one.new_end]
    return result


def _folded(word: str) -> str:
    return word.lower().translate(_NARROW)


def _words_and_spellings(text: str) -> tuple[list[str], list[str]]:
    """The words, and each with the white space after it."""
    found = list(WORD.finditer(text))
    ends = [match.start() for match in found[1:]] + [len(text)]
    return [match[0] for match in found], [text[match.start() : end] for match, end in zip(found, ends, strict=False)]
