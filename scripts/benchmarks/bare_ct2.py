"""The ceiling for `mt translate`: CTranslate2 and SentencePiece with nothing around them.

usage: python bare_ct2.py MODEL_FOLDER INPUT OUTPUT BATCH_SIZE
"""

import os
import sys
from pathlib import Path

import ctranslate2
import sentencepiece

model, source, output = map(Path, sys.argv[1:4])
tokenizer = sentencepiece.SentencePieceProcessor(model_file=str(model / "source.spm"))
translator = ctranslate2.Translator(str(model / "ct2"), inter_threads=os.cpu_count(), intra_threads=1)
lines = [" " + line for line in source.read_bytes().decode().split("\n")[:-1]]
pieces = [[*each, "</s>"] for each in tokenizer.encode(lines, out_type=str)]
results = translator.translate_batch(pieces, beam_size=5, max_batch_size=int(sys.argv[4]))
texts = sentencepiece.SentencePieceProcessor(model_file=str(model / "target.spm")).decode(
    [r.hypotheses[0] for r in results]
)
output.write_bytes("".join(text.replace("\n", " ").strip() + "\n" for text in texts).encode())
