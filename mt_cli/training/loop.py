"""Steps, validations and saves, until the budget ends, the dev set stops gaining, or a signal comes."""

import math
import re
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import torch

from mt_cli.bundle import MANIFEST, Bundle
from mt_cli.bundle.weights import save_model
from mt_cli.config import TrainConfig
from mt_cli.errors import UserError
from mt_cli.io.console import note, progress_bar, warn
from mt_cli.model.transformer import Transformer
from mt_cli.training.batches import BatchLoader
from mt_cli.training.distributed import DistContext
from mt_cli.training.optim import advance, rate_factor
from mt_cli.training.report import samples
from mt_cli.training.run import Progress, Run
from mt_cli.training.step import TrainStep, Validator

LOG_EVERY = 10  # steps
SAVES, SECONDS_BETWEEN_SAVES = 10, 240  # at least each tenth of the budget, and at least this often
EXIT_SECONDS, EXPORT_SECONDS_PER_WEIGHT = 0.5, 1e-7
CLOSING_VALIDATIONS = 2  # the last one; then the export's checks and the calibration, which are quicker
VALIDATION_COST = 2  # until one has been timed: that of a dev token, in training tokens
MAX_WARMUP_SHARE, MAX_PREPARING_SHARE = 0.5, 0.5  # of the budget
FEWEST_FOR_BLEU = 30  # dev pairs. On fewer, BLEU is noise, so a fine-tune is chosen by its loss
MAX_SKIPPED = 5
MAX_MICRO_BATCHES = 256
_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|not enough memory", re.IGNORECASE)  # torch's wordings


class DivergedError(UserError):
    """The loss or the weights are no longer numbers."""


class Loop:
    def __init__(
        self,
        run: Run,
        bundle: Bundle,
        train_step: TrainStep,
        loader: BatchLoader,
        validator: Validator,
        dist: DistContext,
        progress: Progress,
        started: float,
    ) -> None:
        """`started` is when the command began, by `time.perf_counter`."""
        self.progress = progress
        self._run, self._bundle, self._dist = run, bundle, dist
        self._train_step, self._loader, self._validator = train_step, loader, validator
        self._config = config = bundle.config.train
        self._clock_zero = started - progress.seconds
        by_epochs = math.ceil(config.epochs * loader.steps_per_epoch) if config.epochs else math.inf
        self._last_step = min(config.steps or math.inf, by_epochs)
        self.reserved_seconds = 0.0  # of the budget, for the caller's work after the last step
        self.has_dev_set = True  # if not, the validator has training pairs
        self._told_of_warmup = False
        self._micro_batches = 1
        self._signal = 0
        self._saved_at = self.seconds
        self._recent_loss, self._recent_tokens = train_step.optimizer.weights.new_zeros(()), 0
        self._logged_at, self._speed = self.seconds, math.inf  # in tokens a second
        bar_format = "{percentage:3.0f}%|{bar}| {remaining} left{postfix}"
        self._bar = progress_bar(
            total=1.0, initial=progress.fraction, bar_format=bar_format, disable=None if dist.is_main else True
        )

    @property
    def seconds(self) -> float:
        """Since the run began, over all the commands that it took."""
        return time.perf_counter() - self._clock_zero

    @property
    def stopped_early(self) -> bool:
        return self.progress.validations_without_gain >= self._config.patience

    @property
    def has_ended(self) -> bool:
        return self.progress.fraction >= 1 or self.stopped_early

    def validate_start(self, validator: Validator, model: Transformer) -> None:
        """The starting model's score becomes the best so far, so a step is kept only if it beats that."""
        self.progress = self._dist.run_on_main(lambda: self._validate(validator, model))
        self.progress.start_bleu = self.progress.best_bleu
        self.progress.validation_seconds = 0.0  # on new text it may loop, and so take far longer than later ones
        self._logged_at = self.seconds

    def leave_time_to_train(self, is_users_budget: bool) -> None:
        """A download or a large corpus must not leave the model untrained. A default budget starts only now."""
        if not (budget := self._config.time) or self.progress.step:
            return
        [lost] = self._dist.all_reduce_max(self.seconds + self.reserved_seconds)
        self.progress.overtime = late = max(0.0, lost - is_users_budget * MAX_PREPARING_SHARE * budget)
        if is_users_budget and late >= 1 and self._dist.is_main:
            note(
                f"Work other than training takes {lost:.0f} s of the {budget:g} s in --time. "
                f"Training still gets half of the budget, so this command will end {late:.0f} s late."
            )

    def run(self) -> int:
        """Returns the signal that interrupted it, or 0."""
        with self._bar, self._catching_signals():
            while not self.has_ended:
                before, began = self.progress.fraction, self.seconds
                self._step()
                # All ranks must agree on when to validate, save and stop.
                fraction, signal_number, overdue = self._dist.all_reduce_max(
                    self._fraction(began), self._signal, self.seconds - self._saved_at > SECONDS_BETWEEN_SAVES
                )
                self.progress.fraction = fraction
                validate = _crossed(before, fraction, self._config.validations)
                save = validate or signal_number or overdue or _crossed(before, fraction, SAVES)
                if save or self.progress.step == 1 or self.progress.step % LOG_EVERY == 0:
                    self._log_metrics()
                if validate:
                    self.progress = self._dist.run_on_main(lambda: self._validate(self._validator))
                if save:
                    self._dist.run_on_main(self._save)
                    self._saved_at = self._logged_at = self.seconds
                if signal_number:
                    return int(signal_number)
        return 0

    def _step(self) -> None:
        """One update: batches, forward and backward, then the optimiser."""
        progress = self.progress
        torch.manual_seed(seed := hash((self._config.seed, progress.step, self._dist.rank)) % 2**32)  # for dropout
        sampled = progress.fraction < self._config.sampled_softmax
        while True:
            parts = self._micro_batches * self._train_step.workers.count
            batches, tokens = self._loader.batches(progress.step, parts, sampled)
            try:
                loss = self._train_step.backward(batches, tokens, seed)
                break
            except (RuntimeError, MemoryError) as error:
                self._split_batches_or_raise(error)
        progress.step += 1
        progress.target_tokens += tokens
        self._rate_factor = rate_factor(self._with_fitted_warmup(), progress.step, progress.fraction)
        self._train_step.update(self._rate_factor)
        self._recent_loss += loss
        self._recent_tokens += tokens

    def _with_fitted_warmup(self) -> TrainConfig:
        """A warm-up that would take over half of the budget is shortened. A timed run's steps are an estimate."""
        config, progress = self._config, self.progress
        steps = (progress.step - 1) / progress.fraction if config.time and progress.fraction else self._last_step
        if steps * MAX_WARMUP_SHARE >= config.warmup_steps:
            return config
        fitted = math.ceil(steps * MAX_WARMUP_SHARE)
        if progress.step >= fitted and not self._told_of_warmup and self._dist.is_main:
            self._told_of_warmup = True
            note(
                f"The warm-up was shortened from {config.warmup_steps:,} steps to {fitted:,}, half of the budget. "
                "A larger --time or --steps would train a better model."
            )
        return msgspec.structs.replace(config, warmup_steps=fitted)

    def _split_batches_or_raise(self, error: Exception) -> None:
        if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))):
            raise error
        if self._micro_batches >= MAX_MICRO_BATCHES:
            tokens, accumulate = max(1, self._config.batch_tokens // 4), self._config.accumulate * 4
            raise UserError(
                "Out of memory. To go on with smaller batches, give the same command with no --overwrite, and add "
                f"--set train.batch_tokens={tokens} --set train.accumulate={accumulate}"
            ) from None
        self._micro_batches *= 2
        warn(f"out of memory, so each batch now goes through as {self._micro_batches} micro-batches.")

    def _fraction(self, step_began: float) -> float:
        """How much of the budget is spent, in steps or in time, whichever is further."""
        fraction = self.progress.step / self._last_step
        if self._config.time:
            now = self.seconds
            left = self._config.time + self.progress.overtime - now - self._closing_seconds()
            fraction = max(fraction, advance(self.progress.fraction, now - step_began, left))
        return min(fraction, 1.0)

    def _closing_seconds(self) -> float:
        """For the last validation, the export and its check, and Python's own start and exit."""
        fixed = EXIT_SECONDS + EXPORT_SECONDS_PER_WEIGHT * len(self._train_step.optimizer.weights)
        validation = self.progress.validation_seconds or VALIDATION_COST * self._validator.tokens / self._speed
        return fixed + CLOSING_VALIDATIONS * validation + self.reserved_seconds

    def _log_metrics(self) -> None:
        """This reads the loss from the device, which waits for it, so it is not done at every step."""
        progress, now = self.progress, self.seconds
        loss = float(self._dist.all_reduce_(self._recent_loss)) / self._recent_tokens
        speed = self._recent_tokens / (now - self._logged_at)
        if progress.step >= LOG_EVERY:  # the first steps are slow
            self._speed = speed
        self._recent_loss.zero_()
        self._recent_tokens, self._logged_at = 0, now
        if self._train_step.optimizer.skipped_in_a_row >= MAX_SKIPPED:
            raise self._diverged()
        if not self._dist.is_main:
            return
        if not math.isfinite(loss):
            warn(f"the loss was not a number shortly before step {progress.step}; that update was skipped.")
        peak = self._config.muon_learning_rate if self._config.optimizer == "muon" else self._config.learning_rate
        self._run.log(
            step=progress.step,
            loss=loss,
            seconds=round(now, 3),
            target_tokens=progress.target_tokens,
            learning_rate=peak * self._rate_factor,
        )
        self._bar.set_postfix_str(f"step {progress.step}, loss {loss:.2f}, {speed:,.0f} tokens/s", refresh=False)
        self._bar.update(progress.fraction - self._bar.n)

    def _validate(self, validator: Validator, model: Transformer | None = None) -> Progress:
        progress, began = self.progress, self.seconds
        loss, bleu, translations = validator(model or self._train_step.model, self._train_step.workers)
        if not math.isfinite(loss):
            raise self._diverged()
        is_best = progress.keeps_last or (bleu, -loss) > (progress.best_bleu, -progress.best_loss)
        if self._config.start_from and len(validator.dev) < FEWEST_FOR_BLEU:
            is_best = (-loss, bleu) > (-progress.best_loss, progress.best_bleu)
        gained = is_best or loss < progress.lowest_loss
        progress.validations_without_gain = 0 if gained else progress.validations_without_gain + 1
        progress.lowest_loss = min(progress.lowest_loss, loss)
        if is_best:
            progress.best_step, progress.best_bleu, progress.best_loss = progress.step, bleu, loss
            save_model(self._train_step.model, self._bundle)

        sample = progress.validations * 37 % len(translations)  # any stride that shows another sentence each time
        scores = f"loss {loss:.3f}, BLEU {bleu:.2f} on its own training pairs"
        if self.has_dev_set:
            mark = " (best)" if is_best and not progress.keeps_last else ""
            scores = f"dev loss {loss:.3f}, dev BLEU {bleu:.2f}{mark}"
        note(f"step {progress.step}: {scores}")
        note(f"    {validator.dev[sample].source[:100]}  ->  {translations[sample][:60]}")
        shown = samples(validator.dev, translations)
        self._run.log(step=progress.step, dev_loss=loss, dev_bleu=bleu, seconds=round(self.seconds, 3), samples=shown)
        progress.validations += 1
        progress.validation_seconds = self.seconds - began
        return progress

    def _save(self) -> None:
        if not self._train_step.optimizer.weights.isfinite().all():
            raise self._diverged()
        # Resuming needs the bundle's vocabulary, and even a short run should leave a model to try.
        if not self.progress.validations and (self._signal or not (self._bundle.folder / MANIFEST).exists()):
            save_model(self._train_step.model, self._bundle)
        self.progress.seconds = self.seconds
        self._run.save_checkpoint(self.progress, self._train_step.optimizer.state())

    def _diverged(self) -> DivergedError:
        return DivergedError(
            f"The loss is no longer a number at step {self.progress.step}. What {self._run.home} has saved is "
            "intact. Lower train.learning_rate and train.muon_learning_rate, and train again with --overwrite."
        )

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        def remember(number: int, _frame: object) -> None:
            if self._signal == number == signal.SIGINT and self._dist.world_size == 1:
                raise KeyboardInterrupt  # a second Ctrl-C does not wait
            self._signal = number

        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        previous = {number: signal.signal(number, remember) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)


def _crossed(before: float, after: float, parts: int) -> bool:
    """Whether progress has just passed the end of one of `parts` equal parts."""
    return math.floor(after * parts + 1e-9) > math.floor(before * parts + 1e-9) or after >= 1
