"""Pairs from documents and their translations. The toy corpus gives the right answers."""

import json
import zipfile
from pathlib import Path
from random import Random

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mt_cli import UserError
from mt_cli.config import DataConfig
from mt_cli.corpus.aligner import align, split_pairs
from mt_cli.corpus.evidence import Unit
from mt_cli.corpus.reading import local_files, read_pairs
from mt_cli.corpus.split import prepare_corpus

TOY = [
    tuple(line.split("\t"))
    for line in (Path(__file__).parents[2] / "data/toy/train.tsv").read_text("utf-8").splitlines()
]
SENTENCES = [pair for pair in TOY if pair[0].endswith(".") and pair[1].endswith("。") and pair[0].count(".") == 1]
DOOR, BOOK = ("Open the door", "打开门"), ("I like this book very much.", "我很喜欢这本书。")


@pytest.fixture
def read(tmp_path):
    def run(files, *locations, **options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content, "utf-8")
        return list(read_pairs([str(tmp_path / name) for name in locations or [""]], DataConfig(**options)))

    return run


def kept(pairs):
    return [pair[:2] for pair in pairs if not pair.rejected]


def saved(suffix, door, book):
    return {
        "json": json.dumps({"a": {"door": door}, "book": book}),
        "yml": f"{'en' if door.isascii() else 'zh-CN'}:\n  door: {door}\n  book: {book}\n",
        "xml": f'<resources><string name="a"><b>{door}</b></string><string name="b">{book}</string></resources>',
        "md": f"# {door}\n\n```\nrun it\n```\n\n{book}\n",
        "html": f"<h1>{door}</h1><p><a href='a'>{book[:2]}</a>{book[2:]}</p>",
        "srt": f"1\n00:00:01,000 --> 00:00:02,000\n{door}\n\n2\n00:00:03,000 --> 00:00:05,000\n{book}\n",
        "vtt": f"WEBVTT\n\n00:01.100 --> 00:02.000\n{door}\n\n00:03.000 --> 00:05.100\n{book}\n",
    }[suffix]


@pytest.mark.parametrize(
    ("english", "chinese", "locations"),
    [
        ("en.json", "zh.json", ["zh.json", "en.json"]),
        ("locales/en-US/app.json", "locales/zh_CN/app.json", []),
        ("en.yml", "zh-CN.yml", []),
        ("values/strings.xml", "values-zh/strings.xml", ["values", "values-zh"]),
        ("res/values/strings.xml", "res/values-zh-rCN/strings.xml", []),
        ("res/values/strings.xml", "res/values-b+zh+Hans/strings.xml", []),
        ("README.md", "README.zh-CN.md", []),
        ("README.md", "说明.md", ["README.md", "说明.md"]),
        ("docs/en/text.md", "docs/zh/text.md", ["docs"]),
        ("docs/a.md", "i18n/zh-Hans/current/a.md", ["docs", "i18n/zh-Hans/current"]),
        ("source/a.html", "translated/a.html", []),
        ("film.eng.srt", "film.chs.vtt", []),
    ],
)
def test_documents_pair_by_their_names(read, english, chinese, locations):
    files = {
        name: saved(name.rpartition(".")[2], DOOR[side], BOOK[side]) for side, name in enumerate((english, chinese))
    }
    assert kept(read(files, *locations)) == [DOOR, BOOK]
    assert kept(read(files, *locations, direction="zh-en")) == [DOOR[::-1], BOOK[::-1]]


def test_word_files_pair_inside_a_zip(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        for side, name in enumerate(("report.docx", "report_中文.docx")):
            document = docx.Document()
            document.add_heading(DOOR[side])
            document.add_paragraph(BOOK[side])
            document.save(tmp_path / name)
            archive.write(tmp_path / name, name)
    assert kept(read({}, "both.zip")) == [DOOR, BOOK]


def test_other_languages_scripts_and_files_are_left_out(read, capsys):
    doors = {"en": DOOR[0], "zh-CN": DOOR[1], "zh-TW": "打開門", "fr": "Ouvrez la porte", "ja": "門を開ける"}
    doors |= {"en-GB": "Do open the door", "zh-HK": "開門"}
    files = {f"{code}.json": json.dumps({"door": text}, ensure_ascii=False) for code, text in doors.items()}
    files |= {"more.json": json.dumps([{"en": BOOK[0], "zh": BOOK[1]}]), "robots.txt": "User-agent: all"}
    assert kept(read(files)) == [BOOK, DOOR] and "other language): fr.json, ja.json" in capsys.readouterr().err
    assert kept(read(files, script="traditional")) == [BOOK, (DOOR[0], "打開門")]


def test_what_has_no_sure_key_is_counted(read):
    english = {"door": DOOR[0], "new": "The dog", "same": "The cat", "list": ["One", "Two"]}
    chinese = {"gone": "旧的", "same": "The cat", "list": ["二"], "door": DOOR[1]}
    pairs = read({"en.json": json.dumps(english), "zh.json": json.dumps(chinese)})
    assert [pair.rejected for pair in pairs] == [
        "",
        "untranslated",
        "untranslated",
        "unaligned",
        "untranslated",
        "unaligned",
    ]


def test_a_lone_document_is_refused_and_no_part_of_a_corpus(read, tmp_path):
    with pytest.raises(UserError, match=r"a\.md has no matching file"):
        read({"a.md": "The dog", "a.tsv": "\t".join(DOOR)}, "a.md")
    assert local_files([str(tmp_path)]) == [tmp_path / "a.tsv"]  # so editing it does not stop a run from resuming
    read({"a.zh.md": "狗"})
    assert len(local_files([str(tmp_path)])) == 3


@pytest.mark.parametrize("shift", [0, 4300, 3_000_000])
def test_subtitles_pair_by_time_or_failing_that_by_text(read, shift):
    random, cues, now, right = Random(0), ([], []), 0, []
    for index, (english, chinese) in enumerate(SENTENCES[:300]):
        start, now = now + 50, now + random.randrange(1000, 4000)
        first, _, rest = english.partition(" ")
        middle = (start + now) // 2
        is_split, is_missing = index % 20 == 1, index % 20 == 9
        cues[0].extend([(start, middle, first), (middle, now, rest)] if is_split else [(start, now, english)])
        cues[1].extend([] if is_missing else [(start + shift + 30, now + shift, chinese)])
        right += [] if is_missing else [(english, chinese)]

    def stamp(time):
        return f"{time // 3_600_000:02}:{time // 60_000 % 60:02}:{time // 1000 % 60:02},{time % 1000:03}"

    texts = ("".join(f"1\n{stamp(start)} --> {stamp(end)}\n{text}\n\n" for start, end, text in side) for side in cues)
    found = kept(read(dict(zip(("a.en.srt", "a.zh.srt"), texts, strict=True))))
    if shift < 30_000:
        assert found == right
    else:
        assert len(set(found) & set(right)) > 0.9 * max(len(found), len(right))


@pytest.mark.parametrize("per_file", [50, 700])
def test_paragraphs_and_sentences_are_aligned_when_some_are_missing_or_merged(read, per_file):
    random, files, pairs, sides = Random(1), {}, SENTENCES[:700], []
    for side, language in enumerate(("en", "zh")):
        sides.append(present := {index for index in range(len(pairs)) if random.random() > 0.07})
        for index in sorted(present):
            name, gap = f"{language}/{index // per_file}.md", " " * (1 - side) if random.random() < 0.04 else "\n\n"
            files[name] = files.get(name, "") + pairs[index][side] + gap
    found, right = kept(read(files)), {pairs[index] for index in sides[0] & sides[1]}
    correct = right.intersection(found)
    assert len(correct) >= 0.97 * len(found) and len(correct) >= 0.9 * len(right)


def test_unrelated_documents_give_no_pairs(read, capsys):
    files = {"en/a.md": [pair[0] for pair in SENTENCES[:150]], "zh/a.md": [pair[1] for pair in SENTENCES[200:350]]}
    assert not kept(read({name: "\n\n".join(texts) for name, texts in files.items()}))
    assert "cannot be matched with a translation" in capsys.readouterr().err


TEXTS = st.lists(st.sampled_from(["", "A b. ", "好。", "`x. Y` ", "7 ", "Tom? ", "汤姆？"]), max_size=5).map("".join)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.lists(TEXTS, max_size=4), st.lists(TEXTS, max_size=4)), max_size=3))
def test_no_text_is_lost_repeated_or_reordered(documents):
    for beads, sides in zip(
        align([[list(map(Unit, side)) for side in both] for both in documents]), documents, strict=True
    ):
        for side, texts in enumerate(sides):
            used = [unit for bead in beads for unit in bead[side]]
            assert used == sorted(set(used).intersection(range(len(texts))))
    pairs = [("".join(english), "".join(chinese)) for english, chinese in documents]
    for pair, pieces in zip(pairs, split_pairs(pairs), strict=True):
        for side in (0, 1):
            assert "".join(piece[side] for piece in pieces).replace(" ", "") == pair[side].replace(" ", "")


@pytest.mark.parametrize("direction", ["en-zh", "zh-en"])
def test_a_pair_that_is_too_long_is_split(mt, tmp_path, direction):
    short, long = SENTENCES[:300], SENTENCES[300:340]
    rows = [*short, (" ".join(pair[0] for pair in long), "".join(pair[1] for pair in long))]
    (corpus := tmp_path / "a.tsv").write_text("".join(f"{english}\t{chinese}\n" for english, chinese in rows), "utf-8")
    options = "--output", tmp_path / "clean.tsv", "--set", f"data.direction={direction}"
    report = json.loads(mt("data", "check", corpus, "--json", *options).out)
    assert (report["kept"], report["dropped"], report["altered"]) == (340, {}, {"split": 40})
    assert kept(read_pairs([str(tmp_path / "clean.tsv")], DataConfig())) == short + long


def test_a_long_pair_that_cannot_be_split_stays_whole(mt, tmp_path):
    (corpus := tmp_path / "a.tsv").write_text(
        "\t".join(DOOR) + "\n" + "The dog runs, " * 150 + "\t" + "狗在跑。" * 150, "utf-8"
    )
    assert json.loads(mt("data", "check", corpus, "--json").out)["dropped"] == {"too_long": 1}


def test_training_lists_what_was_not_aligned(read, tmp_path):
    texts = ("\n\n".join(pair[side] for pair in SENTENCES[side:120]) for side in (0, 1))
    read(dict(zip(("en/a.md", "zh/a.md"), texts, strict=True)) | {"en/_category_.json": '{"label": "Go", "at": 1}'})
    (tmp_path / "run").mkdir()
    audit = prepare_corpus(DataConfig(train=(str(tmp_path / "en"), str(tmp_path / "zh"))), tmp_path / "run")
    assert audit.read == audit.train + audit.held_out + sum(audit.dropped.values()) and audit.train > 90
    dropped = (tmp_path / "run/dropped.tsv").read_text("utf-8")
    assert f"unaligned\t{tmp_path / 'en/a.md'} + a.md\t1\t{SENTENCES[0][0]}\t" in dropped
