"""`mt train`, top to bottom: prepare the data, resolve the config, build the model, loop, export.

`scripts/minimal_train.py` is a one-page training loop for the same model class, with no speed tricks.
"""

import platform
import re
import shlex
import shutil
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import msgspec
import torch

from mt_cli.bundle import RUNS, Bundle, Provenance
from mt_cli.bundle.weights import load_model
from mt_cli.config import Config
from mt_cli.config.loading import Settings, run_name
from mt_cli.errors import UserError
from mt_cli.export import export_or_warn
from mt_cli.hardware import choose_device, choose_precision, release_freed_memory
from mt_cli.io.console import note
from mt_cli.io.files import bare_name, printable, write_bytes
from mt_cli.text.vocabulary import Vocabulary
from mt_cli.training import few_pairs, mono, report, sizing
from mt_cli.training.batches import BatchLoader
from mt_cli.training.data import Extra, FileHashes, TrainingData, file_hashes, fingerprint, prepared_corpus
from mt_cli.training.distributed import DistContext, init_distributed
from mt_cli.training.finetune import FromScratch, Initializer, Pretrained
from mt_cli.training.loop import DivergedError, Loop
from mt_cli.training.memory import calibrate
from mt_cli.training.run import BACK_TRANSLATED, Progress, Run, RunRecord, command_id, find_run, require_tensorboard
from mt_cli.training.step import TrainStep, Validator
from mt_cli.training.tying import LexiconTying
from mt_cli.training.workers import Workers, start_workers


class Outcome(NamedTuple):
    status: int  # the command's exit status
    folder: Path
    progress: Progress | None  # of a run that has finished


def train(
    settings: Settings, out: Path | None, overwrite: bool, start_time: float | None = None, command: Sequence[str] = ()
) -> Outcome:
    """Start a run, resume it, or train it longer. `start_time` is when `command` began."""
    start_time = start_time or time.perf_counter()
    draft = sizing.draft_config(settings)
    if not draft.data.train + draft.data.memory:
        raise UserError("No training data. Give --data FILE, or try the toy corpus: mt train --config base.yaml")
    run_dir = out or RUNS / run_name(settings)
    initializer = Pretrained(draft.train.start_from, run_dir) if draft.train.start_from else FromScratch()
    sizing.draft_config(initializer.settings(settings))  # refuse bad settings before the folder is made
    if draft.train.tensorboard:
        require_tensorboard(run_dir)
    hashes = file_hashes(draft.data)  # a missing file is refused before the folder is made
    with init_distributed(draft.train.device) as dist, Run(run_dir).locked() if dist.is_main else nullcontext():
        outcome = _train(settings, hashes, run_dir, overwrite, start_time, command, dist, initializer)
    if outcome.progress and dist.is_main:
        report.print_summary(run_dir, outcome.progress)
    return outcome


def _train(
    chosen: Settings,
    hashes: FileHashes,
    run_dir: Path,
    overwrite: bool,
    start_time: float,
    command: Sequence[str],
    dist: DistContext,
    initializer: Initializer,
) -> Outcome:
    settings = initializer.settings(chosen)
    draft = sizing.draft_config(settings)
    device = choose_device(draft.train.device, distributed=dist.world_size > 1)
    dtype = choose_precision(draft.train.precision, device)
    data_id = fingerprint(draft.data, hashes)
    run, record = dist.run_on_main(lambda: find_run(run_dir, overwrite, settings, data_id, initializer.checksum))
    if record and record.finished and record.budget_ratio(settings) <= 1:
        if dist.is_main:
            Bundle.load(run_dir)  # refuses a damaged model
            note(f"{run_dir} is already finished. A larger budget trains it longer, and --overwrite trains it again.")
        return Outcome(0, run_dir, record.finished)

    # 1. Prepare the data: clean, split, mix in other pairs, learn the vocabulary and tokenise. Each stage is cached.
    preparing_began = time.perf_counter()
    corpus = prepared_corpus(draft.data, data_id, draft.model.max_length, run.data_folder if record else None)
    work, synthetic = run_dir / mono.WORK_FOLDER, run.data_folder / BACK_TRANSLATED
    if draft.data.mono and not (record and synthetic.exists()):
        stage, began = work / command_id(chosen, data_id), time.perf_counter()

        def train_reverse(own: Settings, folder: Path) -> int:
            folder.mkdir(parents=True, exist_ok=True)
            own_hashes = file_hashes(sizing.draft_config(own).data)
            return _train(own, own_hashes, folder, False, time.perf_counter(), command, dist, FromScratch()).status

        status, seconds = mono.back_translate(stage, chosen, corpus, draft.train, dist, train_reverse)
        if status:
            return Outcome(status, run_dir, None)
        synthetic, start_time = stage / BACK_TRANSLATED, start_time - max(0, seconds - (time.perf_counter() - began))
    if draft.data.mono:
        corpus.mix_in(Extra(synthetic, mono.MAX_SHARE, is_new=True))
    config = record.config if record else sizing.draft_config(settings, corpus.size)
    for extra in initializer.extras(config):
        corpus.mix_in(extra)
    saved = dist.run_on_main(run.vocabulary_files) if record else None
    vocabulary = Vocabulary.from_files(saved) if saved else initializer.vocabulary(corpus, config)
    data = corpus.tokenized(vocabulary, config)

    # 2. Resolve the config, once: a resumed run has its own, and a new one is sized to the data.
    if record and record.finished:
        run, record = dist.run_on_main(partial(_train_longer, run, record, record.finished, settings, data, command))
    elif record:  # preparing the data again does not count against --time
        start_time += time.perf_counter() - preparing_began
    else:
        is_timed = not config.train.steps or device.type == "cuda"
        speed = sizing.measure_speed(config.train, device, dtype, dist.world_size) if is_timed else None
        sized = initializer.defaults(sizing.size_run(config, settings, data, speed, start_time), config)
        if few_pairs.are_few(config, data):
            sized |= few_pairs.defaults(config, data)
        provenance = _provenance(command, config, hashes)
        new = RunRecord.new(settings, sized, data_id, initializer.checksum, provenance, overwrite)
        record = dist.run_on_main(lambda: run.begin(new))
        asked, size = config.tokenizer.vocabulary_size, len(vocabulary.source)
        if dist.is_main and "tokenizer.vocabulary_size" in chosen and size != asked and not config.train.start_from:
            reason = "is too small for" if size < asked else "has too many different characters for"
            note(f"The corpus {reason} tokenizer.vocabulary_size={asked}, so the vocabulary has {size:,} tokens.")
    dist.all_reduce_max(0)  # waits for every process to have read the back-translated pairs
    if dist.is_main and synthetic.is_relative_to(work):
        write_bytes(run.data_folder / BACK_TRANSLATED, synthetic.read_bytes())
        shutil.rmtree(work)
    run.use_tensorboard = draft.train.tensorboard
    with start_workers(record.config.train, device, dist.world_size) as workers:
        return _fit(run, record, data, initializer, dist, workers, device, dtype, start_time, bool(draft.train.time))


def _train_longer(
    run: Run, record: RunRecord, done: Progress, settings: Settings, data: TrainingData, command: Sequence[str]
) -> tuple[Run, RunRecord]:
    """The learning rate rejoins the schedule of the larger budget, at the share of it that is spent."""
    train, ratio = record.config.train, record.budget_ratio(settings)
    sized: Settings = {} if train.steps else {"train.epochs": max(sizing.MAX_EPOCHS, (train.epochs or 0) * ratio)}
    if not train.start_from and not few_pairs.are_few(record.config, data):
        sized |= sizing.regularisation(ratio * done.target_tokens / data.pairs.target_tokens, train.augment)
    record = record.lengthened(settings, sized)
    if made := record.provenance:
        record.provenance = msgspec.structs.replace(made, command=f"{made.command}; {_without_folders(command)}")
    is_chosen = data.dev and not few_pairs.keeps_last(record.config, data)
    choice = f", from its dev BLEU of {done.best_bleu:.2f}. The better model is kept" if is_chosen else ""
    note(f"Training {run.home} longer{choice}.")
    steps, seconds = record.config.train.steps, record.config.train.time
    spent = done.step / steps if steps else (done.seconds - done.overtime) / (seconds or 1)
    progress = msgspec.structs.replace(done, fraction=min(spent, 0.99), validations_without_gain=0)
    return run.go_on(record, progress), record


def _provenance(command: Sequence[str], config: Config, hashes: FileHashes) -> Provenance:
    versions = {"mt": version("mt-cli"), "torch": str(torch.__version__), "Python": platform.python_version()}
    files = [(printable(path.name), content) for kind in hashes for path, content in kind]
    return Provenance(versions, _without_folders(command), config.train.seed, files)


def _without_folders(command: Sequence[str]) -> str:
    """A model card is shared, and folders' names may be private."""

    def shortened(word: str) -> str:
        value = re.sub(r"^(?:[\w.-]+=)*", "", word := printable(word))
        option = word.removesuffix(value)
        if value.startswith("[") and value.endswith("]"):  # a list, whose items may be quoted
            items = re.findall(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]+))""", value[1:-1])
            return f"{option}[{','.join(shortened(''.join(item)) for item in items)}]"
        return option + (bare_name(value) or "." if re.search(r"[/\\]", value) else value)

    return shlex.join(map(shortened, command)) or "mt_cli.train()"


def _fit(
    run: Run,
    record: RunRecord,
    data: TrainingData,
    initializer: Initializer,
    dist: DistContext,
    workers: Workers,
    device: torch.device,
    dtype: torch.dtype,
    start_time: float,
    is_users_budget: bool,
) -> Outcome:
    # 3. Build the model, its optimiser and its batches, and restore them from the checkpoint if there is one.
    config = record.config
    bundle = Bundle(run.model_folder, config, data.vocabulary)
    torch.manual_seed(config.train.seed)
    is_tied = config.train.lexicon_tying and config.tokenizer.shared
    tying = LexiconTying(data.vocabulary, data.pairs, device) if is_tied else None
    progress, checkpoint_tensors = dist.run_on_main(run.load_checkpoint)
    if checkpoint_tensors == {}:  # a finished run goes on, and has only its model left
        model = dist.run_on_main(lambda: load_model(bundle)).to(device)
    else:
        model = initializer.model(bundle, device, tying)
    train_step = TrainStep(model, config.train, dtype, dist, data.vocabulary.target.start, tying, workers)
    loader = BatchLoader(data.pairs, data.vocabulary, config, dist, coarse=device.type == "mps")
    if dist.is_main:
        data.save_records(run.data_folder)
        if config.data.memory:
            from mt_cli.translate.memory import trained_on

            trained_on(data.corpus.config).save(run.data_folder)
        report.print_plan(run, bundle, train_step.model, dist.world_size, dtype, progress)
    if config.train.compile:
        train_step.compile(loader.batches(progress.step)[0][0])

    # 4. Loop until the budget is spent. The best model so far is saved at each validation.
    loop = Loop(run, bundle, train_step, loader, Validator(bundle, data.validation_pairs()), dist, progress, start_time)
    loop.has_dev_set, progress.keeps_last = bool(data.dev), few_pairs.keeps_last(config, data)
    if checkpoint_tensors and not loop.has_ended:  # an ended fine-tune may have gone back to its old vocabulary
        train_step.restore(checkpoint_tensors)
    initializer.before_training(loop, bundle, data, dist, device)
    loop.leave_time_to_train(is_users_budget)
    try:
        signal_number = loop.run()
    except UserError as error:
        if dist.is_main:
            ending: report.Ending = "diverged" if isinstance(error, DivergedError) else "failed"
            with suppress(UserError):  # on a full disk this fails too, and must not hide the first error
                report.write_report(run, config, loop.progress, ending, str(error))
        raise
    if not dist.is_main:
        return Outcome(128 + signal_number if signal_number else 0, run.home, None if signal_number else loop.progress)
    if signal_number:
        report.write_report(run, config, loop.progress, "interrupted")
        note(f"Stopped and saved at step {loop.progress.step}. The same command resumes.")
        return Outcome(128 + signal_number, run.home, None)
    if loop.stopped_early:
        note(f"Stopped early: the dev scores did not improve in {config.train.patience} validations in a row.")
    bundle = initializer.after_training(bundle, loop.progress)

    # 5. Export the best model for fast translation, calibrate its confidence, and mark the run as finished.
    release_freed_memory()
    export_or_warn(bundle, load_model(bundle), data.dev)
    calibrate(bundle, data.dev)
    few_pairs.warn_if_few(bundle, data)
    loop.progress.seconds = loop.seconds
    report.write_report(run, config, loop.progress, "stopped early" if loop.stopped_early else "finished")
    run.finish(msgspec.structs.replace(record, finished=loop.progress))
    return Outcome(0, run.home, loop.progress)
