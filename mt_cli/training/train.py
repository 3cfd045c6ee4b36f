"""`mt train`, from settings to a finished, exported model."""

import shlex
import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import torch

from mt_cli.bundle import RUNS, Bundle, Vocabulary
from mt_cli.config.loading import Settings, build_config, flatten
from mt_cli.config.schema import Config
from mt_cli.console import note, warn
from mt_cli.convert.weights import load_model, new_model
from mt_cli.corpus.held_out import read_held_out
from mt_cli.corpus.overlap import TRAINING_KEYS_FILE
from mt_cli.dataset.cache import CachedCorpus, fingerprint
from mt_cli.dataset.tokens import TokenizedPairs
from mt_cli.errors import UserError
from mt_cli.files import write_bytes
from mt_cli.model.hardware import choose_device, choose_precision, release_freed_memory
from mt_cli.training import sizing
from mt_cli.training.distributed import Team, join_team
from mt_cli.training.export import export_checked
from mt_cli.training.feed import Feed
from mt_cli.training.fine_tuning import Start, comparison, greedy_bleu, keep_zero_start
from mt_cli.training.loop import Loop
from mt_cli.training.report import write_report
from mt_cli.training.run import REPORT, TENSORBOARD, Progress, Run, RunRecord
from mt_cli.training.step import Learner
from mt_cli.training.tensorboard_log import TensorBoardLog
from mt_cli.training.validation import Validator
from mt_cli.training.vocabulary_fit import warn_of_bad_fit

KEPT_WITH_THE_RUN = ("dev.jsonl", "test.jsonl", "dropped.tsv", "audit.json", TRAINING_KEYS_FILE)


def train(settings: Settings, out: Path | None, overwrite: bool, started: float | None = None) -> int:
    """Start a run, or resume it. Returns the exit status."""
    started = started or time.monotonic()
    asked = build_config(sizing.provisional(settings))
    if not asked.data.train:
        raise UserError("No training data. Give --data FILE, or try the toy corpus: mt train --config base.yaml")
    run = Run(out or RUNS / (asked.name or _name_from(asked.data.train[0])))
    start = Start(asked.train.start_from, run.folder) if asked.train.start_from else None
    if start:
        settings = start.settings(settings)
        asked = build_config(settings)
    if asked.train.tensorboard:
        run.also_log = TensorBoardLog(run.folder / TENSORBOARD)

    with join_team(asked.train.device) as team:
        device = choose_device(asked.train.device, in_team=team.size > 1)
        dtype = choose_precision(asked.train.precision, device)
        data_fingerprint = fingerprint(asked.data)
        with run.locked() if team.leads else nullcontext():
            record = team.from_leader(lambda: None if overwrite else _same_run(run, settings, data_fingerprint, start))
            if record and record.finished:
                if team.leads:
                    Bundle.load(run.folder)
                    note(f"{run.folder} is already finished. To train it again, add --overwrite.")
                    _summarise(run, record.finished)
                return 0

            corpus = CachedCorpus(asked.data, data_fingerprint)
            if not record:
                speed = sizing.machine_speed(device, dtype, team.size)
                record = team.from_leader(
                    lambda: _begin(run, settings, corpus, data_fingerprint, speed, start, started)
                )
            return _train(run, record, corpus, team, device, dtype, started, start)


def _name_from(location: str) -> str:
    return Path(location).name.partition(".")[0] or "run"


def _same_run(run: Run, settings: Settings, data_fingerprint: str, start: Start | None) -> RunRecord | None:
    record = run.read_record()
    if record and (differences := record.differences(settings, data_fingerprint, start.checksum if start else None)):
        raise UserError(
            f"{run.folder} holds a run with other settings ({'; '.join(differences[:3])}). "
            "Use another --out, or add --overwrite to replace it."
        )
    return record


def _begin(
    run: Run,
    settings: Settings,
    corpus: CachedCorpus,
    data_fingerprint: str,
    speed: float,
    start: Start | None,
    started: float,
) -> RunRecord:
    """Choose what the user left open. An older run is replaced only now, with the data known to be good."""
    sized: Settings = {"tokenizer.vocabulary_size": sizing.vocabulary_size(corpus.train_file.stat().st_size)}
    config = build_config(sizing.provisional(sized | settings))
    pairs = _tokens(corpus, config, _vocabulary(corpus, config, start))
    sized |= sizing.size_run(config, settings, pairs.target_tokens, corpus.audit.dev / len(pairs), speed)
    if start:
        sized |= start.defaults(sized, config)
    if not config.train.time and not config.train.steps:  # a download must not eat a budget that nobody asked for
        sized["train.time"] += round(time.monotonic() - started)
    record = RunRecord(build_config(sized | settings), flatten(Config()) | sized, data_fingerprint)
    record.start_checksum = start.checksum if start else None
    run.begin(record)
    return record


def _vocabulary(corpus: CachedCorpus, config: Config, start: Start | None) -> Vocabulary:
    return start.vocabulary(corpus.train_file, config) if start else corpus.vocabulary(config.tokenizer)


def _tokens(corpus: CachedCorpus, config: Config, vocabulary: Vocabulary) -> TokenizedPairs:
    pairs = corpus.tokens(vocabulary, config.model.max_length)
    if len(pairs) < corpus.audit.train / 2:
        raise UserError(
            f"Only {len(pairs):,} of {corpus.audit.train:,} pairs are under {config.model.max_length} tokens. "
            "Split the text into sentences, or raise model.max_length."
        )
    return pairs


def _train(
    run: Run,
    record: RunRecord,
    corpus: CachedCorpus,
    team: Team,
    device: torch.device,
    dtype: torch.dtype,
    started: float,
    start: Start | None,
) -> int:
    config = record.config
    progress, tensors = team.from_leader(run.load_checkpoint)
    if tensors:  # the run's own: after an upgrade the same corpus may give other pieces
        vocabulary = Vocabulary.from_files(team.from_leader(lambda: Bundle.load(run.folder).vocabulary.files()))
    else:
        vocabulary = _vocabulary(corpus, config, start)
    bundle = Bundle(run.model_folder, config, vocabulary)
    pairs = _tokens(corpus, config, bundle.vocabulary)
    torch.manual_seed(config.train.seed)
    model = load_model(replace(bundle, folder=start.bundle.folder)) if start else new_model(bundle)
    learner = Learner(model.to(device), config.train, dtype, team)
    keep_zero_start(learner.objective.model, bundle.vocabulary.target.start)
    if tensors:
        learner.restore(tensors)
    dev = read_held_out(corpus.folder / "dev.jsonl")
    if team.leads:
        for name in KEPT_WITH_THE_RUN:
            write_bytes(run.data_folder / name, (corpus.folder / name).read_bytes())
        devices = f"{team.size} x {device.type}" if team.size > 1 else device.type
        _describe(run, bundle, corpus, pairs, learner, devices, dtype)
        if start:
            start.hand_on_training_keys(run.data_folder)
            note(f"Starting from {start.name}.")
            start.warn_of_seen(dev)
            warn_of_bad_fit(corpus.train_file, bundle)
        if progress.step:
            note(f"Resuming at step {progress.step}, {progress.fraction:.0%} of the way.")

    feed = Feed(pairs, bundle.vocabulary, config.train, team)
    if config.train.compile:
        learner.compile(feed.batches(progress.step)[0][0])
    loop = Loop(run, bundle, learner, feed, Validator(bundle, dev), team, progress, started)
    if config.train.time and loop.seconds > config.train.time and not progress.step:
        warn("preparing the data took all of --time. It is cached now: run again with --overwrite.")
    old_bleu = None
    if start and team.leads and (old_dev := start.old_dev(bundle)):
        began = loop.seconds
        old_bleu = greedy_bleu(start.bundle, old_dev)
        loop.reserved_seconds = loop.seconds - began
    if start and not progress.validations:
        loop.validate_start(Validator(start.unchanged(bundle), dev))
    signal_number = loop.run()
    if not team.leads:
        return 0
    write_report(run, config, loop.progress)
    if signal_number:
        note(f"Stopped and saved at step {loop.progress.step}. The same command, with no --overwrite, resumes.")
        return 128 + signal_number

    if loop.stopped_early:
        note(f"Stopped early: {config.train.patience} validations in a row brought no gain.")
    if start and not loop.progress.best_step:  # it has not learned the new words after all
        bundle = start.unchanged(bundle)
        bundle.save(bundle.weights.read_bytes())
    elif old_bleu is not None:
        loop.progress.old_dev_bleu = old_bleu, greedy_bleu(bundle, old_dev)
    release_freed_memory()
    note(export_checked(bundle, dev))
    loop.progress.seconds = loop.seconds
    run.finish(record, loop.progress)
    _summarise(run, loop.progress)
    return 0


def _describe(
    run: Run,
    bundle: Bundle,
    corpus: CachedCorpus,
    pairs: TokenizedPairs,
    learner: Learner,
    device: str,
    dtype: torch.dtype,
) -> None:
    model, train, vocabulary = bundle.config.model, bundle.config.train, bundle.vocabulary
    note(corpus.audit.summary())
    if too_long := corpus.audit.train - len(pairs):
        note(f"Left out {too_long:,} pairs of {model.max_length} tokens or more (model.max_length).")
    asked = bundle.config.tokenizer.vocabulary_size
    adapted = "" if len(vocabulary.source) == asked or train.start_from else f", adapted to the corpus from {asked:,}"
    note(f"Vocabulary: {len(vocabulary.source):,} source and {len(vocabulary.target):,} target pieces{adapted}.")
    note(
        f"Model: width {model.width}, {model.encoder_layers}+{model.decoder_layers} layers, {model.heads} heads, "
        f"dropout {model.dropout:g}, {len(learner.optimizer.weights) / 1e6:.1f}M weights."
    )
    budget = f"{train.steps:,} steps" if train.steps else f"at most {_duration(train.time or 0)}"
    note(
        f"Training {run.folder} for {budget} on {device} in {str(dtype).removeprefix('torch.')}, "
        f"{train.batch_tokens * train.accumulate:,} tokens a step."
    )


def _summarise(run: Run, progress: Progress) -> None:
    model = shlex.quote(str(run.folder))
    note(
        f"Trained {progress.step:,} steps in {_duration(progress.seconds)}. Kept step {progress.best_step:,}: "
        f"dev BLEU {progress.best_bleu:.2f} (greedy), dev loss {progress.best_loss:.3f}.\n"
        f"{comparison(progress)}"
        f"Curves and samples are in {run.folder / REPORT}. Next:\n"
        f'    mt translate --model {model} "The dog runs fast"\n'
        f"    mt eval --model {model} --bleu"
    )


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{seconds:.0f} s" if seconds < 120 else f"{minutes} min {rest} s".removesuffix(" 0 s")
