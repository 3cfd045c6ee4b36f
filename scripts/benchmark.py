"""Run mt and its peers side by side, and print the ratios. Use a machine that is otherwise idle.

A CORPUS is a folder with train.tsv, dev.tsv and test.tsv (or .tsv.gz): English, a tab, Chinese.
"""

import typer
from benchmarks import (
    corpus,
    documents,
    faithfulness,
    interfaces,
    little_data,
    marian,
    memory,
    pipeline,
    quality,
    serving,
    throughput,
    translation,
)

app = typer.Typer(help=__doc__, no_args_is_help=True, add_completion=False, rich_markup_mode=None)
app.command("quality")(quality.command)
app.command("throughput")(throughput.command)
app.command("default-shape")(throughput.default_shape)
app.command("translation")(translation.command)
for command in (pipeline.robustness, pipeline.overhead, pipeline.documents, corpus.misalignment, corpus.large_corpus):
    app.command()(command)
app.command()(faithfulness.faithfulness)
app.command()(documents.alignment)
app.command()(documents.folder)
app.command("memory")(memory.quality)
app.command("memory-speed")(memory.speed)
app.command()(little_data.fine_tuning)
app.command()(little_data.mono)
app.command()(little_data.pooling)
app.command("serving")(serving.command)
app.command("interfaces")(interfaces.command)
app.command("marian")(marian.command)

if __name__ == "__main__":
    app()
