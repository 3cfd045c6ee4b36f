"""Train the Transformer on the toy corpus in plain PyTorch, to read beside "Attention Is All You Need".

With `train.sampled_softmax=0`, `mt train` computes the same loss and gradients, but faster.
"""

import random
from pathlib import Path

import torch
import torch.nn.functional as F

from mt_cli.config import ModelConfig, TokenizerConfig
from mt_cli.model.masks import pad_batch
from mt_cli.model.transformer import Transformer
from mt_cli.text.vocabulary import learn_vocabulary

CORPUS = Path(__file__).parent.parent / "data/toy/train.tsv"
STEPS, WARMUP_STEPS, BATCH_SIZE = 700, 100, 48


def loss_of(model: Transformer, sources: list[list[int]], targets: list[list[int]], start: int) -> torch.Tensor:
    """The mean cross-entropy of each next target token. Every sentence ends with the end symbol."""
    source, labels = pad_batch(sources), pad_batch(targets)  # [B, S] and [B, T]
    # Teacher forcing: the decoder reads the right translation, shifted right by the start symbol (section 3.1).
    target = pad_batch([[start, *ids[:-1]] for ids in targets])
    memory = model.encode(source)  # [B, S, D]; masks.padding_mask hides the padding
    decoded = model.decode(target, source, memory)  # [B, T, D]; masks.causal_mask also hides later tokens (3.2.3)
    logits = model.logits(decoded)  # [B, T, V]
    is_token = labels.segment_ids > 0  # [B, T]; padding has no loss
    return F.cross_entropy(logits[is_token], labels.ids[is_token], label_smoothing=0.1)  # section 5.4


def main() -> None:
    random.seed(1)
    torch.manual_seed(1)
    vocabulary = learn_vocabulary(CORPUS, TokenizerConfig(vocabulary_size=2000))  # byte-pair encoding (5.1)
    english, chinese = vocabulary.source, vocabulary.target
    lines = [line.split("\t") for line in CORPUS.read_text("utf-8").splitlines()]
    pairs = [([*english.encode(en), english.end], [*chinese.encode(zh), chinese.end]) for en, zh in lines]

    shape = ModelConfig(width=64, heads=4, feed_forward=128, encoder_layers=2, decoder_layers=2, positions="sinusoid")
    model = Transformer(shape, len(english), len(chinese), shared=True)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2, betas=(0.9, 0.98), eps=1e-9)  # section 5.3
    # The learning rate rises for the warm-up, and then falls as 1 / sqrt(step).
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARMUP_STEPS, (WARMUP_STEPS / (step + 1)) ** 0.5)
    )
    for step in range(1, STEPS + 1):
        batch = random.sample(pairs, BATCH_SIZE)
        loss = loss_of(model, [source for source, _ in batch], [target for _, target in batch], chinese.start)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.2f}")

    # Greedy search: feed the likeliest token back in, until that is the end symbol.
    model.eval()
    source, written = pad_batch([[*english.encode("The dog runs fast"), english.end]]), [chinese.start]
    while written[-1] != chinese.end and len(written) < 20:
        written.append(int(model.logits(model(source, pad_batch([written])))[0, -1].argmax()))
    print(chinese.decode(written))


if __name__ == "__main__":
    torch.set_num_threads(1)  # on a busy machine, several threads spend most of their time waiting for each other
    main()
