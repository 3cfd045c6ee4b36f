"""Every setting and its default. Those marked "sized" are chosen by `training.sizing` unless the user sets them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Direction = Literal["en-zh", "zh-en"]
Count = Annotated[int, Meta(ge=1, le=2**40)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Fraction = Annotated[float, Meta(ge=0, lt=1)]

MAX_BEAM = 100


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A group of settings. An unknown key is an error."""


class DataConfig(Section, frozen=True):
    train: tuple[str, ...] = ()  # files, folders or URLs
    dev: tuple[str, ...] = ()  # empty: held out from `train`
    test: tuple[str, ...] = ()
    direction: Direction = "en-zh"
    encoding: str | None = None  # None: detected
    clean: bool = True  # fix the pairs, and drop duplicates and those that look wrong
    script: Literal["simplified", "traditional", "keep"] = "simplified"  # of the Chinese side in training
    memory: tuple[str, ...] = ()  # approved pairs: trained on like `train`, and looked up when translating
    mono: tuple[str, ...] = ()  # text in the target language alone, which is translated back and trained on
    weights: tuple[
        Annotated[float, Meta(gt=0, le=1000)], ...
    ] = ()  # how often an epoch has each of `train` and `memory`
    held_out: Annotated[int, Meta(ge=0, le=1000)] | None = None  # pairs in each of dev and test; None: by corpus size

    @property
    def from_chinese(self) -> bool:
        return self.direction == "zh-en"


class TokenizerConfig(Section, frozen=True):
    vocabulary_size: Annotated[int, Meta(ge=1, le=1_000_000)] = 8000  # sized; adapted to what the text allows
    shared: bool = True  # one vocabulary and one embedding table for both languages


class ModelConfig(Section, frozen=True):
    width: Annotated[int, Meta(ge=2, le=8192)] = 256  # sized; the paper's d_model
    heads: Count = 4  # sized
    feed_forward: Annotated[int, Meta(ge=1, le=65536)] = 1024  # sized
    encoder_layers: Annotated[int, Meta(ge=1, le=100)] = 3  # sized
    decoder_layers: Annotated[int, Meta(ge=1, le=100)] = 2  # sized
    dropout: Fraction = 0.1  # sized
    norm_first: bool = True
    norm_epsilon: Positive = 1e-6
    positions: Literal["rotary", "sinusoid"] = "rotary"
    activation: Literal["relu", "gelu", "swish"] = "relu"
    bias: bool = False
    tie_output: bool = True  # the output layer is the target embedding
    max_length: Annotated[int, Meta(ge=16, le=4096)] = 256  # tokens in one sentence

    def __post_init__(self) -> None:
        if self.width % (2 * self.heads):  # positions work on pairs of a head's columns
            raise ValueError(f"width ({self.width}) must be a multiple of twice the heads ({self.heads})")


class TrainConfig(Section, frozen=True):
    start_from: str | None = None  # a model to fine-tune; its defaults are in `training.finetune`
    grow_vocabulary: bool = False  # in fine-tuning, add the new corpus's pieces
    rehearsal: Fraction = 0.0  # in fine-tuning, the share of the tokens that come from the starting run's sample
    anchor: Fraction = 0.0  # in fine-tuning, how far each step pulls the weights back to their start
    time: Positive | None = None  # seconds, for the whole command; sized if no budget is given
    steps: Count | None = None
    epochs: Positive | None = None  # sized; stops early if the budget is more than the corpus can use
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 1
    batch_tokens: Count = 2048  # sized; target tokens in one forward pass, over all processes
    accumulate: Count = 1  # forward passes in one update
    optimizer: Literal["muon", "adamw"] = "muon"
    learning_rate: Positive = 5e-3  # sized; AdamW's peak
    muon_learning_rate: Positive = 8e-3  # sized
    betas: tuple[Fraction, Fraction] = (0.9, 0.98)
    adam_epsilon: Positive = 1e-9
    weight_decay: Fraction = 0.1  # sized
    schedule: Literal["linear", "inverse_sqrt"] = "linear"
    warmup_steps: Count = 30  # sized
    label_smoothing: Fraction = 0.1
    clip_norm: Positive = 1.0
    augment: bool = True  # teach copying and placeholders, and drop some final marks
    lexicon_tying: bool = True  # with a shared vocabulary: related pieces share their embeddings' updates
    subword_dropout: Fraction = 0.0  # sized
    sampled_softmax: Annotated[float, Meta(ge=0, le=1)] = 0.85  # used for this first share of the budget
    validations: Count = 10  # sized; spread evenly over the budget
    patience: Count = 5  # validations with neither a better loss nor a better BLEU
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    compile: bool = False  # sized
    tensorboard: bool = False  # also log to the run's tensorboard/ folder


class DecodingConfig(Section, frozen=True):
    beam: Annotated[int, Meta(ge=1, le=MAX_BEAM)] = 5
    length_penalty: Annotated[float, Meta(ge=0, le=5)] = 1.0
    rerank: bool = True  # off: the likeliest hypothesis as it is, with no second attempt
    int8: bool = True  # export in int8 if the dev set shows that it loses almost nothing


class Config(Section, frozen=True):
    name: Annotated[str, Meta(pattern=r"^\w[\w. -]*$")] | None = None  # the run is runs/NAME
    note: str = ""  # shown beside the warning about words that the model never saw
    data: DataConfig = DataConfig()
    tokenizer: TokenizerConfig = TokenizerConfig()
    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()
    decoding: DecodingConfig = DecodingConfig()
