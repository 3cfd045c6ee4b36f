"""`mt train`, top to bottom: prepare the data, resolve the config, build the model, loop, export.

`scripts/minimal_train.py` is a one-page training loop for the same model class, with no speed tricks.
"""

import time
from contextlib import nullcontext
from pathlib import Path

import msgspec
import torch

from mt_cli.bundle import RUNS, Bundle
from mt_cli.bundle.weights import load_model
from mt_cli.config.loading import Settings
from mt_cli.errors import UserError
from mt_cli.evaluation.metrics import greedy_bleu
from mt_cli.export import export_or_warn
from mt_cli.hardware import choose_device, choose_precision, release_freed_memory
from mt_cli.io.console import note, warn
from mt_cli.text.vocabulary import Vocabulary
from mt_cli.training import report, sizing
from mt_cli.training.batches import BatchLoader
from mt_cli.training.data import TrainingData, fingerprint, prepared_corpus
from mt_cli.training.distributed import DistContext, init_distributed
from mt_cli.training.finetune import FromScratch, Initializer, Pretrained
from mt_cli.training.loop import Loop
from mt_cli.training.memory import calibrate
from mt_cli.training.run import Run, RunRecord, find_run, require_tensorboard
from mt_cli.training.step import TrainStep, Validator
from mt_cli.training.tying import LexiconTying
from mt_cli.training.workers import Workers, start_workers


def train(settings: Settings, out: Path | None, overwrite: bool, start_time: float | None = None) -> int:
    """Start a run, or resume it. `start_time` is when the command began. Returns the exit status."""
    start_time = start_time or time.perf_counter()
    draft = sizing.draft_config(settings)
    if not (corpora := draft.data.train + draft.data.memory):
        raise UserError("No training data. Give --data FILE, or try the toy corpus: mt train --config base.yaml")
    run_dir = out or RUNS / (draft.name or Path(corpora[0]).name.partition(".")[0] or "run")
    initializer = Pretrained(draft.train.start_from, run_dir) if draft.train.start_from else FromScratch()
    settings = initializer.settings(settings)
    draft = sizing.draft_config(settings)
    if draft.train.tensorboard:
        require_tensorboard(run_dir)

    with init_distributed(draft.train.device) as dist:
        device = choose_device(draft.train.device, distributed=dist.world_size > 1)
        dtype = choose_precision(draft.train.precision, device)
        data_id = fingerprint(draft.data)
        with Run(run_dir).locked() if dist.is_main else nullcontext():
            run, record = dist.run_on_main(
                lambda: find_run(run_dir, overwrite, settings, data_id, initializer.checksum)
            )
            if record and record.finished:
                if dist.is_main:
                    Bundle.load(run_dir)  # refuses a damaged model
                    note(f"{run_dir} is already finished. To train it again, add --overwrite.")
                    report.print_summary(run_dir, record.finished)
                return 0

            # 1. Prepare the data: clean, split, learn the vocabulary and tokenise. Each stage is cached.
            preparing_began = time.perf_counter()
            corpus = prepared_corpus(draft.data, data_id, draft.model.max_length, run.data_folder if record else None)
            config = record.config if record else sizing.draft_config(settings, corpus.train_file)
            saved = dist.run_on_main(run.vocabulary_files) if record else None
            vocabulary = Vocabulary.from_files(saved) if saved else initializer.vocabulary(corpus, config)
            data = corpus.tokenized(vocabulary, config)

            # 2. Resolve the config, once: a resumed run has its own, and a new one is sized to the data.
            if record:
                start_time += (
                    time.perf_counter() - preparing_began
                )  # on resume, preparing does not count against --time
            else:
                is_timed = not config.train.steps or device.type == "cuda"
                speed = sizing.measure_speed(config.train, device, dtype, dist.world_size) if is_timed else None
                sized = initializer.defaults(sizing.size_run(config, settings, data, speed, start_time), config)
                new = RunRecord.new(settings, sized, data_id, initializer.checksum)
                record = dist.run_on_main(lambda: run.begin(new))
            run.use_tensorboard = draft.train.tensorboard
            with start_workers(record.config.train, device, dist.world_size) as workers:
                return _fit(run, record, data, initializer, dist, workers, device, dtype, start_time)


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
) -> int:
    # 3. Build the model, its optimiser and its batches, and restore them from the checkpoint if there is one.
    config = record.config
    bundle = Bundle(run.model_folder, config, data.vocabulary)
    torch.manual_seed(config.train.seed)
    is_tied = config.train.lexicon_tying and config.tokenizer.shared
    tying = LexiconTying(data.vocabulary, data.pairs, device) if is_tied else None
    model = initializer.model(bundle, device, tying)
    train_step = TrainStep(model, config.train, dtype, dist, data.vocabulary.target.start, tying, workers)
    loader = BatchLoader(data.pairs, data.vocabulary, config, dist, coarse=device.type == "mps")
    progress, checkpoint_tensors = dist.run_on_main(run.load_checkpoint)
    if checkpoint_tensors:
        train_step.restore(checkpoint_tensors)
    if dist.is_main:
        data.save_records(run.data_folder)
        if config.data.memory:
            from mt_cli.translate.memory import trained_on

            trained_on(data.corpus.config).save(run.data_folder)
        report.print_plan(run, bundle, train_step.model, dist.world_size, dtype, progress)
    if config.train.compile:
        train_step.compile(loader.batches(progress.step)[0][0])

    # 4. Loop until the budget is spent. The best model so far is saved at each validation.
    loop = Loop(run, bundle, train_step, loader, Validator(bundle, data.dev), dist, progress, start_time)
    if config.train.time and loop.seconds > config.train.time and not progress.step:
        warn("preparing the data took all of --time. It is cached now: run again with --overwrite.")
    initializer.before_training(loop, bundle, data, dist)
    signal_number = loop.run()
    if not dist.is_main:
        return 0
    report.write_report(run, config, loop.progress)
    if signal_number:
        note(f"Stopped and saved at step {loop.progress.step}. The same command, with no --overwrite, resumes.")
        return 128 + signal_number
    if loop.stopped_early:
        note(f"Stopped early: {config.train.patience} validations in a row brought no gain.")
    bundle = initializer.after_training(bundle, loop.progress)

    # 5. Export the best model for fast translation, calibrate its confidence, and mark the run as finished.
    release_freed_memory()
    export_or_warn(bundle, load_model(bundle), data.dev, greedy_bleu, loop.progress.best_bleu)
    calibrate(bundle, data.dev)
    loop.progress.seconds = loop.seconds
    run.finish(msgspec.structs.replace(record, finished=loop.progress))
    report.print_summary(run.home, loop.progress)
    return 0
