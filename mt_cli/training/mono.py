"""`--mono`: a reverse model translates target-language text back, and the run trains on those pairs too."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from mt_cli import documents
from mt_cli.config import DataConfig, TrainConfig
from mt_cli.config.loading import Settings
from mt_cli.corpus.cleaning import normalise_chinese, on_one_line
from mt_cli.corpus.pair import overlap_key
from mt_cli.corpus.records import read_held_out, write_as_corpus
from mt_cli.errors import UserError
from mt_cli.io.console import note, progress_bar
from mt_cli.io.encoding import text_lines
from mt_cli.io.files import atomic_write
from mt_cli.io.input_file import InputFile
from mt_cli.text.chinese import HANZI, LATIN
from mt_cli.text.sentences import split_sentences
from mt_cli.text.vocabulary import read_blocks
from mt_cli.training.data import CachedCorpus, mono_files
from mt_cli.training.distributed import DistContext
from mt_cli.training.few_pairs import FEW
from mt_cli.training.run import BACK_TRANSLATED, Run
from mt_cli.translate.translator import Translator

WORK_FOLDER = ".mono"  # in the run's folder, until the run has its own copy of the pairs
REVERSE_SHARE, TRANSLATING_SHARE = 0.2, 0.15  # of the budget; the second is a limit
MAX_SHARE = 0.6  # of the tokens in an epoch
MAX_PER_PAIR = 50  # sentences, as more would never be reached
SENTENCES_AT_ONCE = 4000
_FINE_TUNING = ("train.start_from", "train.anchor", "train.rehearsal", "train.grow_vocabulary")
_NOT_INHERITED = ("data.mono", "data.memory", "data.weights", "train.tensorboard", "name", *_FINE_TUNING)


def back_translate(
    work: Path,
    settings: Settings,
    corpus: CachedCorpus,
    budget: TrainConfig,
    dist: DistContext,
    train: Callable[[Settings, Path], int],
) -> tuple[int, float]:
    """Write the pairs into `work`, going on from where an earlier command stopped.

    `train` makes a run. Returns its exit status, and the seconds that both stages have taken over all commands.
    """
    data, reverse, seconds, steps = corpus.config, Run(work / "reverse"), budget.time, budget.steps
    pairs = sum(len(targets) for _, targets in read_blocks(corpus.train_file))
    if not (sentences := list(islice(_sentences(data, corpus.held_out_keys()), MAX_PER_PAIR * pairs))):
        language = "English" if data.from_chinese else "Chinese"
        raise UserError(
            f"{', '.join(data.mono)} has no {language} sentences. --mono takes the language to translate into."
        )
    if pairs <= FEW:
        raise UserError(
            f"--mono needs over {FEW} pairs to train the model that translates the text back, and there are {pairs:,}. "
            "Leave it out, or add pairs."
        )
    own = {key: value for key, value in settings.items() if key not in _NOT_INHERITED} | {
        "data.train": list(data.train + data.memory),
        "data.direction": "en-zh" if data.from_chinese else "zh-en",
        "train.time": seconds and seconds * REVERSE_SHARE,
        "train.steps": steps and max(1, round(steps * REVERSE_SHARE)),
    }
    for split in ("dev", "test"):  # the same held-out pairs, so that no synthetic pair has learned from them
        if held_out := read_held_out(corpus.folder / f"{split}.jsonl"):
            write_as_corpus(path := work / f"{split}.jsonl", held_out, data.encoding)
            own[f"data.{split}"] = [str(path)]
    say = note if dist.is_main else lambda _: None
    say("Stage 1 of 3: training the reverse model.")
    if status := train({key: value for key, value in own.items() if value is not None}, reverse.home):
        return status, 0.0

    began, limit = time.perf_counter(), seconds * TRANSLATING_SHARE if seconds else math.inf
    dist.run_on_main(lambda: _translate(sentences, reverse, work / BACK_TRANSLATED, limit))
    say("Stage 3 of 3: training on both kinds of pairs.")
    record = reverse.read_record()
    return 0, (record.finished.seconds if record and record.finished else 0.0) + time.perf_counter() - began


def _translate(sentences: list[str], reverse: Run, output: Path, seconds: float) -> None:
    if output.exists():
        return
    note(f"Stage 2 of 3: translating {len(sentences):,} sentences back.")
    deadline, translator = time.perf_counter() + seconds, Translator.load(reverse.home)
    with atomic_write(output) as file, progress_bar(total=len(sentences), unit=" sentences") as bar:
        for start in range(0, len(sentences), SENTENCES_AT_ONCE):
            results = translator.translate(sentences[start : start + SENTENCES_AT_ONCE], beam=1)
            sound = (
                one
                for one in results
                if one.text != one.source and not {"loop", "too_short"} & {check.code for check in one.checks}
            )
            file.writelines(f"{on_one_line(one.text)}\t{one.source}\n".encode() for one in sound)
            bar.update(len(results))
            if time.perf_counter() > deadline and start + len(results) < len(sentences):
                note(f"There was time for {start + len(results):,} of them.")
                break


def _sentences(data: DataConfig, held_out: set[str]) -> Iterator[str]:
    """Each sentence of the target language once, cleaned as a pair's would be."""
    seen, language = set(held_out), "en" if data.from_chinese else "zh"
    for passage in map(on_one_line, _passages(data.mono, data.encoding)):
        if overlap_key(passage) in held_out:
            continue
        for sentence in map(str.strip, split_sentences(passage, language)):
            if data.clean and not data.from_chinese:
                sentence = normalise_chinese(sentence, data)[0]
            is_wanted = (
                LATIN.search(sentence) and not HANZI.search(sentence) if data.from_chinese else HANZI.search(sentence)
            )
            if is_wanted and (key := overlap_key(sentence)) not in seen:
                seen.add(key)
                yield sentence


def _passages(locations: Sequence[str], encoding: str | None) -> Iterator[str]:
    for file in (InputFile(path, encoding) for path in mono_files(locations)):
        if file.unpacked_name.suffix in documents.MODULE_BY_SUFFIX:
            passages = documents.parse(file, documents.Target("en")).passages
            yield from (passage.prose for passage in passages)
        else:
            yield from (cell for line in text_lines(file) for cell in line.split("\t"))
