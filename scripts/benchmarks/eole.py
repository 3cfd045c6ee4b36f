"""Eole, the fastest peer on a CPU, in an environment of its own."""

import shutil
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import sentencepiece
import yaml

from benchmarks.harness import Corpus, Timed, read_lines, timed, write_lines

VERSION = "0.6.4"
LANGUAGES = ("en", "zh")


class Eole:
    """Tokenising is done here, beforehand, and is not counted in its times."""

    def __init__(self, corpus: Corpus, work: Path, vocabulary_size: int = 4000) -> None:
        self.corpus, self.vocabulary_size = corpus, vocabulary_size
        self.folder = work / f"eole-{corpus.folder.name}-{vocabulary_size}"
        self._program = _install(work / "eole-environment")
        if not (self.folder / "zh.train").exists():
            for index, language in enumerate(LANGUAGES):
                self._tokenise(language, corpus.column("train", index))

    def train(self, name: str, model: dict[str, Any], training: dict[str, Any]) -> tuple[Timed, dict[Path, float]]:
        """The whole command, and each checkpoint with the seconds from its start until that was written."""
        config = {
            "seed": 1,
            "report_every": 25,
            "overwrite": True,
            "src_vocab": "en.counts",
            "tgt_vocab": "zh.counts",
            "src_vocab_size": self.vocabulary_size,
            "tgt_vocab_size": self.vocabulary_size,
            "data": {"corpus": {"path_src": "en.train", "path_tgt": "zh.train"}},
            "model": {
                "architecture": "transformer",
                "heads": 4,
                "share_decoder_embeddings": True,
                "transformer_ff": 4 * model["hidden_size"],
                "embeddings": {
                    "word_vec_size": model["hidden_size"],
                    "position_encoding_type": "SinusoidalInterleaved",
                },
            }
            | model,
            "training": {
                "model_path": name,
                "keep_checkpoint": -1,
                "valid_steps": 10**9,
                "world_size": 1,
                "gpu_ranks": [],
                "num_workers": 0,
                "bucket_size": len(read_lines(self.folder / "en.train")),
                "batch_type": "tokens",
                "batch_size": 2048,
                "normalization": "tokens",
                "compute_dtype": "bf16",
                "use_amp": False,
                "self_attn_backend": "pytorch",
                "attention_dropout": [0.0],
                "optim": "adamw",
                "adam_beta2": 0.98,
                "decay_method": "noam",
                "warmup_steps": 400,
                "max_grad_norm": 1,
                "label_smoothing": 0.1,
                "param_init_method": "xavier_uniform",
            }
            | training,
        }
        (self.folder / f"{name}.yaml").write_text(yaml.safe_dump(config), "utf-8")
        shutil.rmtree(self.folder / name, ignore_errors=True)
        began = time.time()
        run = timed(self._program, "train", "-config", f"{name}.yaml", cwd=self.folder)
        (self.folder / f"{name}.log").write_text(run.output, "utf-8")
        saved = {path.parent: path.stat().st_mtime - began for path in (self.folder / name).glob("step_*/model.*")}
        return run, dict(sorted(saved.items(), key=lambda item: item[1]))

    def predict(self, model: Path, lines: list[str]) -> tuple[Timed, list[str]]:
        source, target = map(self._tokenizer, LANGUAGES)
        write_lines(self.folder / "input", [" ".join(pieces) for pieces in source.encode(lines, out_type=str)])
        options = "-beam_size 5 -batch_type sents -batch_size 64 -compute_dtype fp32 -self_attn_backend pytorch"
        files = ("-model_path", model, "-src", "input", "-output", "output")
        run = timed(self._program, "predict", *files, *options.split(), cwd=self.folder)
        return run, [target.decode(line.split(" ")) for line in read_lines(self.folder / "output")]

    def _tokenizer(self, language: str) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_file=str(self.folder / f"{language}.model"))

    def _tokenise(self, language: str, lines: list[str]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_prefix=self.folder / language,
            model_type="bpe",
            vocab_size=self.vocabulary_size,
            character_coverage=1.0,
            normalization_rule_name="identity",
            add_dummy_prefix=language == "en",
            pad_id=3,
            minloglevel=2,
        )
        tokenizer = self._tokenizer(language)
        ranked = [f"{tokenizer.id_to_piece(rank)}\t{len(tokenizer) - rank}" for rank in range(4, len(tokenizer))]
        write_lines(self.folder / f"{language}.counts", ranked)
        write_lines(self.folder / f"{language}.train", list(map(" ".join, tokenizer.encode(lines, out_type=str))))


def _install(environment: Path) -> Path:
    if not (environment / "bin/eole").exists():
        timed(sys.executable, "-m", "venv", environment)
        our_torch = version("torch").partition("+")[0]
        timed(environment / "bin/pip", "install", f"torch=={our_torch}", f"eole=={VERSION}", "aiohttp")
    return environment / "bin/eole"
