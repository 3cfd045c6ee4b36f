"""Translates masked texts: splits them into sentences, decodes those in one batch, and joins the results."""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from mt_cli.bundle import Bundle, reads_matches
from mt_cli.config import DecodingConfig
from mt_cli.engines import Engine
from mt_cli.text.chinese import FULL_WIDTH
from mt_cli.translate.checks import Check, Code
from mt_cli.translate.confidence import LEFT_AS_IT_IS, Evidence
from mt_cli.translate.literals import mask
from mt_cli.translate.placeholders import ANY_MARK, Mark, Masked, Span, take_spans
from mt_cli.translate.placeholders.codec import SymbolCodec
from mt_cli.translate.rerank import Candidate, Reranker, Sentence
from mt_cli.translate.segment import Segmenter
from mt_cli.translate.truecase import Truecased, Truecaser
from mt_cli.translate.typography import Typesetter, find_pairs

if TYPE_CHECKING:
    from mt_cli.translate.memory import Memory

_ONE_PLAIN_SENTENCE = re.compile(r"(?=.{0,9}[A-Za-z]{2})[A-Za-z](?:[A-Za-z0-9,'’-]++| (?![-'])){0,500}+[.?!]?")
_WORD = re.compile(r"[^\W\d_]{2}|[\u3400-\u9fff]")


class Plan(NamedTuple):
    """One text, split into the sentences that go to the model and the text around them that does not."""

    sentences: list[Sentence]
    gaps: list[str]  # copied to the output: before the first sentence, between each two, and after the last
    unknown_words: list[str]
    copied: list[str]  # the sentences among the gaps


class Pipeline:
    def __init__(self, bundle: Bundle, engine: Engine, memory: Memory | None = None) -> None:
        self._memory, self._reads_matches = memory, reads_matches(bundle.config, bundle.vocabulary)
        self._lexicon = bundle.vocabulary.profile.lexicon
        self._typesetter = Typesetter(bundle)
        self.reranker = Reranker(bundle, engine, self._typesetter)
        self._from_chinese = bundle.config.data.from_chinese
        self._truecaser = Truecaser(bundle.vocabulary.words, bundle.config.data)
        self._max_length = bundle.config.model.max_length

    def translate(self, texts: Sequence[Masked], decoding: DecodingConfig, nbest: int) -> list[list[Candidate]]:
        """Return between one and `nbest` translations for each text, the best first."""
        plans = [self._plan(masked) for masked in texts]
        distinct = {sentence.masked: sentence for plan in plans for sentence in plan.sentences}
        results = dict(zip(distinct, self.reranker(list(distinct.values()), decoding, nbest), strict=True))
        found = {masked: result for masked, result in results.items() if isinstance(result, list)}
        if failed := [masked for masked, candidates in found.items() if not candidates]:
            found.update(zip(failed, self._translate_pairs_separately(failed, decoding, nbest), strict=True))
        # The fallback for lost literals. It ends, since each round masks more of the sentence.
        if again := {masked: result for masked, result in results.items() if isinstance(result, Masked)}:
            found.update(zip(again, self.translate(list(again.values()), decoding, nbest), strict=True))
        return [self._join(plan, [found[sentence.masked] for sentence in plan.sentences]) for plan in plans]

    def _plan(self, masked: Masked) -> Plan:
        prepared: dict[str, tuple[Truecased, list[int]]] = {}

        def fits(text: str) -> bool:
            if text not in prepared:
                truecased = self._truecaser(text)
                prepared[text] = truecased, self.reranker.encode(truecased.text, truecased.literals) or []
            return 0 < len(prepared[text][1]) <= self._max_length or len(text) <= 2

        if not self._from_chinese and _ONE_PLAIN_SENTENCE.fullmatch(masked.text) and fits(masked.text):  # most lines
            (text, unknown, literals), ids = prepared[masked.text]
            if not literals and unknown != [masked.text]:
                return Plan([self._with_match(Sentence(Masked(text), ids, (), len(unknown)))], ["", ""], unknown, [])
        masked = self._typesetter.mask_pairs(self._typesetter.normalised(masked))
        segmenter = Segmenter(self._from_chinese, fits)
        segments = list(segmenter(masked.text))
        if len(segments) > 1 and any(find_pairs(text)[1] for text, is_sentence in segments if is_sentence):
            masked = self._typesetter.mask_pairs(masked, everywhere=True)  # a long sentence was split inside a pair
            segments = list(segmenter(masked.text))
        plan, spans, gap = Plan([], [], [], []), iter(masked.spans), list[str]()
        for text, is_sentence in segments:
            if not is_sentence:
                gap.append(self._without_model(text, spans))
                continue
            (truecased, unknown, literals), ids = prepared[text]
            plan.unknown_words.extend(unknown)
            sentence = take_spans(truecased, spans) if masked.spans else Masked(truecased)
            bare = mask(sentence, [(one.start, one.end, one.span) for one in literals]) if literals else sentence
            # Given nothing but a name, or one word that it never saw, a model makes something up.
            if (literals and not _WORD.search(bare.text)) or (unknown == [text] and not self._from_chinese):
                gap.append(bare.restored())
                plan.copied.append(gap[-1])
            else:
                plan.sentences.append(self._with_match(Sentence(sentence, ids, literals, len(unknown))))
                plan.gaps.append("".join(gap))
                gap = []
        plan.gaps.append("".join(gap))
        return plan

    def _with_match(self, sentence: Sentence) -> Sentence:
        masked, memory, codec = sentence.masked, self._memory, self.reranker.codec
        if not memory or not (match := memory.nearest(source := masked.original())):
            return sentence
        from mt_cli.translate.memory.edit import NearMatch
        from mt_cli.translate.memory.masked import as_parts

        ids, near = sentence.ids, NearMatch(match, source, ChainMap(memory.lexicon, self._lexicon), self._from_chinese)
        if self._reads_matches and isinstance(codec, SymbolCodec):
            both = ids + codec.encode_match(as_parts(" ".join(near.target.split()), masked.spans), masked.text)
            ids = both if len(both) <= self._max_length else ids
        return sentence._replace(ids=ids, near=near)

    def _without_model(self, text: str, spans: Iterator[Span]) -> str:
        stretch = take_spans(text, spans)
        if not self._from_chinese and text.strip(" ,.;:?!") == Mark.TERM and not stretch.spans[0].text.isascii():
            stretch = stretch._replace(text=text.translate(FULL_WIDTH))
        return stretch.restored()

    def _translate_pairs_separately(
        self, sentences: list[Masked], decoding: DecodingConfig, nbest: int
    ) -> list[list[Candidate]]:
        """The fallback for misplaced tags: translate each outermost pair alone, then the sentence around them."""
        cut = [_cut_at_outer_pairs(sentence) for sentence in sentences]
        insides = iter(self.translate([pair for stretches in cut for pair in stretches[1::2]], decoding, 1))
        outsides, inner_checks = [], []
        for stretches in cut:
            inner_checks.append(list[Check]())
            for index in range(1, len(stretches), 2):
                inside, ordered = next(insides)[0], any(span.ordered for span in stretches[index].spans)
                stretches[index] = Masked(Mark.PLACEHOLDER, (Span(Mark.PLACEHOLDER, inside.text, ordered),))
                inner_checks[-1] += inside.checks
            spans = tuple(span for stretch in stretches for span in stretch.spans)
            outsides.append(Masked("".join(stretch.text for stretch in stretches), spans))
        return [
            [candidate._replace(checks=[*inner, *candidate.checks]) for candidate in candidates]
            for inner, candidates in zip(inner_checks, self.translate(outsides, decoding, nbest), strict=True)
        ]

    def _join(self, plan: Plan, sentences: list[list[Candidate]]) -> list[Candidate]:
        if plan.gaps == ["", ""] and not plan.unknown_words and not sentences[0][0].checks:  # one plain sentence
            return sentences[0]
        words = list(dict.fromkeys(plan.unknown_words))
        unknown = [Check(Code.UNKNOWN_WORDS, ", ".join(words[:10]))] if words else []
        results = []
        for rank in range(max(map(len, sentences), default=1)):
            chosen = [candidates[min(rank, len(candidates) - 1)] for candidates in sentences]
            pieces, checks, score, before = list[str](), list[Check](), 0.0, ""
            for gap, candidate in zip(plan.gaps, chosen, strict=False):
                pieces += self._typesetter.between_sentences(gap, before, candidate.text), candidate.text
                # The fallback reports unknown words too, but `unknown` covers the whole text.
                checks += [check for check in candidate.checks if check.code != Code.UNKNOWN_WORDS]
                score, before = score + candidate.score / len(chosen), candidate.text
            pieces.append(self._typesetter.between_sentences(plan.gaps[-1], before, ""))
            evidence = [one for candidate in chosen for one in candidate.evidence]
            evidence += [Evidence(text, text, fixed=LEFT_AS_IT_IS) for text in plan.copied]
            results.append(Candidate("".join(pieces), score, [*dict.fromkeys(checks), *unknown], evidence))
        return results


def _cut_at_outer_pairs(sentence: Masked) -> list[Masked]:
    """Split a sentence so that the odd items are its outermost pairs, with their contents."""
    bounds, depth = [0], 0
    for mark in ANY_MARK.finditer(sentence.text):
        if mark[0] == Mark.OPEN and (depth := depth + 1) == 1:
            bounds.append(mark.start())
        elif mark[0] == Mark.CLOSE and (depth := depth - 1) == 0:
            bounds.append(mark.end())
    spans = iter(sentence.spans)
    return [take_spans(sentence.text[start:end], spans) for start, end in zip(bounds, [*bounds[1:], None], strict=True)]
