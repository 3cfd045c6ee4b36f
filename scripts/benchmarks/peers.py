"""The peers, Eole and Marian, each in an environment of its own."""

import os
import shutil
import time
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
import yaml

from benchmarks.harness import Corpus, Timed, read_lines, timed, write_lines

EOLE, MARIAN = ("eole==0.6.4", "torch==2.13.0", "aiohttp"), "pymarian==1.12.42"
PYTHON = os.environ.get("PEER_PYTHON", "python3.11")  # the peers do not run on mt's Python and torch
LANGUAGES = ("en", "zh")


class Peer:
    """Tokenising is done here, beforehand, and is not counted in a peer's times."""

    def __init__(self, corpus: Corpus, work: Path, vocabulary_size: int, program: str, *packages: str) -> None:
        self.corpus, self.vocabulary_size = corpus, vocabulary_size
        self.folder = work / f"{program}-{corpus.folder.name}-{vocabulary_size}"
        environment = work / f"{program}-environment"
        self._program = environment / "bin" / program
        if not self._program.exists():
            timed(PYTHON, "-m", "venv", environment)
            timed(environment / "bin/pip", "install", *packages)
        if not (self.folder / "zh.train").exists():
            for index, language in enumerate(LANGUAGES):
                self._tokenise(language, corpus.column("train", index))

    def _train(self, name: str, config: dict[str, Any], option: str, saved: str) -> tuple[Timed, dict[Path, float]]:
        """The whole command, and each file that matches `saved` with the seconds until it was written."""
        (self.folder / f"{name}.yaml").write_text(yaml.safe_dump(config), "utf-8")
        shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / name).mkdir()
        began = time.time()
        run = timed(self._program, "train", option, f"{name}.yaml", cwd=self.folder)
        (self.folder / f"{name}.log").write_text(run.output, "utf-8")
        seconds = {path: path.stat().st_mtime - began for path in (self.folder / name).glob(saved)}
        return run, dict(sorted(seconds.items(), key=lambda item: item[1]))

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


class Eole(Peer):
    def __init__(self, corpus: Corpus, work: Path, vocabulary_size: int = 4000) -> None:
        super().__init__(corpus, work, vocabulary_size, "eole", *EOLE)

    def train(self, name: str, model: dict[str, Any], training: dict[str, Any]) -> tuple[Timed, dict[Path, float]]:
        """The whole command, and each checkpoint with the seconds from its start until that was written."""
        import torch

        from mt_cli.hardware import choose_precision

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
                "compute_dtype": "bf16" if choose_precision("auto", torch.device("cpu")) == torch.bfloat16 else "fp32",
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
        run, saved = self._train(name, config, "-config", "step_*/model.*")
        return run, {path.parent: seconds for path, seconds in saved.items()}

    def predict(self, model: Path, lines: list[str]) -> tuple[Timed, list[str]]:
        source, target = map(self._tokenizer, LANGUAGES)
        write_lines(self.folder / "input", [" ".join(pieces) for pieces in source.encode(lines, out_type=str)])
        options = "-beam_size 5 -batch_type sents -batch_size 64 -compute_dtype fp32 -self_attn_backend pytorch"
        files = ("-model_path", model, "-src", "input", "-output", "output")
        run = timed(self._program, "predict", *files, *options.split(), cwd=self.folder)
        return run, [target.decode(line.split(" ")) for line in read_lines(self.folder / "output")]


class Marian(Peer):
    def __init__(self, corpus: Corpus, work: Path, vocabulary_size: int = 4000) -> None:
        super().__init__(corpus, work, vocabulary_size, "pymarian", MARIAN)
        self._vocabularies = [str(self.folder / f"{language}.yml") for language in LANGUAGES]
        for language, path in zip(LANGUAGES, self._vocabularies, strict=True):
            pieces = [line.split("\t")[0] for line in read_lines(self.folder / f"{language}.counts")]
            ids = {piece: index for index, piece in enumerate(["</s>", "<unk>", *pieces])}
            Path(path).write_text(yaml.safe_dump(ids, allow_unicode=True, sort_keys=False), "utf-8")

    def train(self, steps: int, checkpoints: int) -> tuple[Timed, dict[Path, float]]:
        """The better of two configs tried on Tatoeba."""
        model = {"type": "transformer", "dim-emb": 128, "enc-depth": 3, "dec-depth": 2, "tied-embeddings": True}
        layers = {"dim-ffn": 512, "heads": 4, "dropout": 0.1}
        layers_form = {"preprocess": "n", "postprocess": "da", "postprocess-top": "n"}  # normalise first
        files = {"model": "quality/model.npz", "train-sets": ["en.train", "zh.train"], "vocabs": self._vocabularies}
        batches = {"mini-batch-words": 1536, "maxi-batch": 100, "sync-sgd": True, "cpu-threads": os.cpu_count()}
        schedule = {"learn-rate": 0.0035, "lr-warmup": 400, "lr-decay-inv-sqrt": 400, "exponential-smoothing": 0.005}
        loss = {"label-smoothing": 0.1, "cost-type": "ce-mean-words", "clip-norm": 0}
        run = {"after": f"{steps}u", "save-freq": steps // checkpoints, "seed": 1, "workspace": 1024}
        config = {f"transformer-{key}": value for key, value in (*layers.items(), *layers_form.items())}
        config |= {**model, **files, **batches, **schedule, **loss, **run, "optimizer-params": [0.9, 0.98, 1e-9]}
        return self._train("quality", config, "-c", "model.iter*.npz")

    def translate(self, checkpoint: Path, lines: list[str]) -> list[str]:
        """On CTranslate2, because the wheel's own CPU decoder loops on these models."""
        import ctranslate2
        from ctranslate2.converters import MarianConverter

        arrays, cleaned = dict(np.load(checkpoint)), self.folder / "cleaned.npz"
        settings = arrays["special:model.yml"]  # the converter expects one NUL at its end, and no other
        arrays["special:model.yml"] = np.append(settings[settings != 0], np.zeros(1, settings.dtype))
        np.savez(cleaned, **arrays)
        converted = MarianConverter(str(cleaned), self._vocabularies).convert(str(self.folder / "ct2"), force=True)
        source, target = map(self._tokenizer, LANGUAGES)
        engine, pieces = ctranslate2.Translator(converted), source.encode(lines, out_type=str)
        longest = 2 * max(map(len, pieces))  # an early checkpoint may never stop by itself
        found = engine.translate_batch(pieces, beam_size=5, max_batch_size=32, max_decoding_length=longest)
        return [target.decode(result.hypotheses[0]) for result in found]
