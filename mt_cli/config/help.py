"""What each setting means, for `mt settings`, and what other sources call it, for the hint at an unknown name."""

import re

MEANINGS = {
    "name": "The run is saved in runs/NAME. Default: the name of the config or the corpus.",
    "note": "Shown with the warning about words that the model never saw.",
    "data.train": "The pairs to learn from: files, folders or URLs (--data).",
    "data.dev": "Pairs that are scored during training, to choose the best model (--dev).",
    "data.test": "Pairs that are kept for the final score of `mt eval` (--test).",
    "data.held_out": "Pairs to set aside for dev, and as many for test. Default: 5%, or none of 100 or fewer.",
    "data.direction": "en-zh translates English into Chinese, and zh-en the other way.",
    "data.encoding": "The files' text encoding (--encoding). Default: detected.",
    "data.clean": "Fix the pairs, and drop duplicates and those that look wrong.",
    "data.script": "Convert the Chinese to simplified or traditional characters, or keep it.",
    "data.memory": "Approved pairs, to learn from and to look up when translating (--memory).",
    "data.mono": "Text in the target language alone, to back-translate and learn from (--mono).",
    "data.weights": "How often an epoch has each corpus. Default: once.",
    "tokenizer.vocabulary_size": "How many different tokens (pieces of words) there are.",
    "tokenizer.shared": "One vocabulary and one embedding table for both languages.",
    "model.width": "The size of each token's vector: the paper's d_model.",
    "model.heads": "Attention heads: the paper's h, and torch's nhead.",
    "model.feed_forward": "The inner size of the feed-forward layers: the paper's d_ff.",
    "model.encoder_layers": "Layers in the encoder: the paper's N.",
    "model.decoder_layers": "Layers in the decoder: the paper's N.",
    "model.dropout": "The share of values that are zeroed in training: the paper's P_drop.",
    "model.norm_first": "Normalise before each sub-layer. The paper does it after.",
    "model.norm_epsilon": "Added to the variance in layer normalisation.",
    "model.positions": "How word order is encoded: rotary, or the paper's sinusoid.",
    "model.activation": "In the feed-forward layers: relu, gelu or swish.",
    "model.bias": "Biases in the linear layers and norms.",
    "model.tie_output": "The output layer uses the weights of the target embedding.",
    "model.max_length": "The most tokens in one sentence.",
    "train.start_from": "A model to fine-tune (--from). Several defaults then differ.",
    "train.grow_vocabulary": "In fine-tuning, add the new corpus's tokens to the vocabulary.",
    "train.rehearsal": "In fine-tuning, the share of the tokens that come from the old corpus.",
    "train.anchor": "In fine-tuning, how far each step pulls the weights back to their start.",
    "train.time": "The budget in seconds, or like 5m, for the whole command (--time).",
    "train.steps": "The budget in updates of the weights (--steps).",
    "train.epochs": "Stop after this many passes over the corpus, if the budget lasts that long.",
    "train.seed": "Seeds the weights, the batches and dropout, but not the split (--seed).",
    "train.batch_tokens": "The batch size, counted in target tokens and not in sentences.",
    "train.accumulate": "Batches in one update.",
    "train.optimizer": "muon (Muon for the layers' matrices, AdamW for the rest) or adamw.",
    "train.learning_rate": "AdamW's highest learning rate. With muon, see the next setting too.",
    "train.muon_learning_rate": "Muon's highest learning rate.",
    "train.betas": "AdamW's two decay rates.",
    "train.adam_epsilon": "Added to AdamW's denominator.",
    "train.weight_decay": "How strongly the layers' matrices are pulled towards zero.",
    "train.schedule": "How the learning rate falls: linear, or the paper's inverse_sqrt.",
    "train.warmup_steps": "Steps over which the learning rate rises, up to half of the budget.",
    "train.label_smoothing": "The share of each target's probability that is spread over all tokens.",
    "train.clip_norm": "A gradient with a larger norm is scaled down to this.",
    "train.augment": "Add altered pairs that teach the model to copy names, numbers and placeholders.",
    "train.lexicon_tying": "Words and their translations share updates to their embeddings.",
    "train.subword_dropout": "The share of tokens that are split in two, at random, in training.",
    "train.sampled_softmax": "The first share of the budget, in which a step scores only some of the vocabulary.",
    "train.validations": "How many times the dev set is scored, spread over the budget.",
    "train.patience": "Stop after this many validations in a row with no gain.",
    "train.device": "auto, cpu, cuda or mps.",
    "train.precision": "auto, float32, bfloat16 or float16.",
    "train.compile": "Use torch.compile, which speeds up only a GPU.",
    "train.tensorboard": "Also write TensorBoard logs into the run's folder.",
    "decoding.beam": "How many translations the search keeps as it goes. 1 is greedy (--beam).",
    "decoding.length_penalty": "A score is the log-probability divided by the length to this power.",
    "decoding.rerank": "Check the search's translations and choose the best. If false, take the likeliest.",
    "decoding.int8": "Export with 8-bit weights, which are faster, if the dev loss hardly rises.",
}

# Chosen by `training.sizing` unless the user sets them.
SIZED = (
    "tokenizer.vocabulary_size",
    *(f"model.{name}" for name in ("width", "heads", "feed_forward", "encoder_layers", "decoder_layers", "dropout")),
    *(f"train.{name}" for name in ("time", "epochs", "batch_tokens", "learning_rate", "muon_learning_rate")),
    *(f"train.{name}" for name in ("weight_decay", "warmup_steps", "subword_dropout", "validations", "compile")),
)

# The names in the paper, torch, Hugging Face, fairseq and the usual tutorials.
_OTHER_NAMES = {
    "tokenizer.vocabulary_size": "vocab vocab_size src_vocab_size tgt_vocab_size",
    "model.width": "d_model dim model_dim hidden hidden_size hidden_dim embed_dim embedding_dim emb_size n_embd",
    "model.heads": "h head nhead nheads n_head num_heads num_attention_heads attention_heads",
    "model.feed_forward": "d_ff dim_feedforward ffn ffn_dim ff_dim ffn_hidden ffn_hid_dim d_inner intermediate_size",
    "model.encoder_layers": "num_encoder_layers n_encoder_layers enc_layers",
    "model.decoder_layers": "num_decoder_layers n_decoder_layers dec_layers",
    "model.encoder_layers model.decoder_layers": "n layers n_layer n_layers num_layers num_hidden_layers depth",
    "model.width model.heads": "d_k d_v head_dim",
    "model.dropout": "p_drop drop_prob dropout_rate dropout_p",
    "model.norm_first": "pre_norm normalize_before",
    "model.norm_epsilon": "layer_norm_eps",
    "model.positions": "positional_encoding position_encoding",
    "model.max_length": "max_len max_seq_len max_seq_length seq_len max_position_embeddings",
    "train.steps": "max_steps num_steps train_steps max_iters iterations max_update",
    "train.epochs": "epoch n_epochs num_epochs max_epochs epoch_num num_train_epochs",
    "train.batch_tokens": "batch batch_size bs max_tokens",
    "train.accumulate": "accum_iter accum_steps grad_accum gradient_accumulation_steps update_freq",
    "train.optimizer": "optim optimiser",
    "train.learning_rate": "lr lrate base_lr max_lr",
    "train.betas": "beta1 beta2 adam_betas",
    "train.adam_epsilon": "eps epsilon adam_eps",
    "train.weight_decay": "wd",
    "train.schedule": "scheduler lr_scheduler lr_schedule",
    "train.warmup_steps": "warmup warmup_updates num_warmup_steps",
    "train.label_smoothing": "smoothing eps_ls epsilon_ls",
    "train.clip_norm": "clip grad_clip max_norm max_grad_norm clip_grad_norm",
    "train.patience": "early_stop early_stopping",
    "decoding.beam": "beam_size beam_width num_beams",
    "decoding.length_penalty": "alpha lenpen",
}


def settings_called(name: str) -> list[str]:
    """The settings that have this name, here or elsewhere. Its section, case and separators do not count."""

    def bare(name: str) -> str:
        return re.sub("[-_ ]", "", name.rpartition(".")[2].lower())

    names = {key: key for key in MEANINGS if "." in key}
    for table in (names, _OTHER_NAMES):
        for keys, spellings in table.items():
            if bare(name) in map(bare, spellings.split()):
                return keys.split()
    return []
