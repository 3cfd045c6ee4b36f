"""Every format, written by its own library or by hand, gives the same pairs."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import polib
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mt_cli.config import DataConfig
from mt_cli.corpus.reading import local_files, read_pairs
from mt_cli.errors import UserError

PAIRS = [("Hello, Tom.", "你好，汤姆。"), ('He said "no".', "他说“不”。"), ("Use a < b & c", "使用 a < b & c")]
SAMPLES = Path(__file__).parents[3] / "shared/data/formats"


def read(*paths, **options):
    return [pair[:2] for pair in read_pairs([str(path) for path in paths], DataConfig(**options)) if not pair.rejected]


def as_tsv(pairs):
    return "".join(f"{english}\t{chinese}\n" for english, chinese in pairs).encode()


def as_csv(pairs, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([("en", "zh"), *pairs])
    return text.getvalue().encode()


def as_json(value):
    return json.dumps(value, ensure_ascii=False).encode()


def as_json_lines(pairs):
    return b"".join(as_json({"id": 7, "translation": {"zh": zh, "en": en}}) + b"\n" for en, zh in pairs)


def as_xlsx(pairs):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in [("我的句子",), (), ("编号", "中文", "英文", "Notes"), *((1, zh, en, "ok") for en, zh in pairs)]:
        workbook.active.append(row)
    workbook.create_sheet("About").append(["Made by me"])
    workbook.save(file)
    return file.getvalue()


def as_parquet(pairs):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"translation": [{"en": en, "zh": zh} for en, zh in pairs]}), file)
    return file.getvalue()


def as_tmx(pairs):
    unit = '<tu><tuv xml:lang="ZH-cn"><seg>{1}</seg></tuv><tuv xml:lang="en-US"><seg>{0}</seg></tuv></tu>'
    body = "".join(unit.format(*map(escape, pair)) for pair in pairs)
    return f'<!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><body>{body}</body></tmx>'.encode()


def as_xliff(pairs, unit="<trans-unit>{}</trans-unit>"):
    body = "".join(unit.format(f"<source>{escape(en)}</source><target>{escape(zh)}</target>") for en, zh in pairs)
    return f'<xliff xmlns="urn:x"><file>{body}{unit.format("<source>To do</source>")}</file></xliff>'.encode()


def as_po(pairs):
    po_file = polib.POFile()
    for english, chinese in pairs:
        po_file.append(polib.POEntry(msgid=english, msgstr=chinese))
    po_file.append(polib.POEntry(msgid="Unsure", msgstr="不确定", flags=["fuzzy"]))
    po_file.append(polib.POEntry(msgid="Old", msgstr="旧", obsolete=True))
    po_file.append(polib.POEntry(msgid="To do"))
    return str(po_file).encode()


def as_srt(pairs):
    cues = (f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{zh}\n{en}\n\n" for n, (en, zh) in enumerate(pairs, 1))
    return "".join(cues).encode()


def as_zip(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def as_opus_zip(pairs):
    english, chinese = ("\n".join(side) + "\n" for side in zip(*pairs, strict=True))
    paperwork = dict.fromkeys(["README", "LICENSE", "T.cmn-en.xml", "T.cmn-en.ids"], "Not a corpus")
    return as_zip({"T.cmn-en.cmn": chinese, "T.cmn-en.en": english, **paperwork})


def as_manythings_zip(pairs):
    rows = "".join(f"{en}\t{zh}\tCC-BY 2.0 #{n} (someone)\n" for n, (en, zh) in enumerate(pairs))
    return as_zip({"cmn.txt": rows, "_about.txt": "Not a corpus"})


EXACT_FOR_ANY_TEXT = {
    "a.csv": lambda pairs: as_csv(pairs, quoting=csv.QUOTE_ALL),
    "a.jsonl": as_json_lines,
    "a.json": lambda pairs: as_json([{"english": en, "chinese": zh} for en, zh in pairs]),
    "a.parquet": as_parquet,
    "a.tmx": as_tmx,
    "a.xliff": as_xliff,
}
WRITERS = {
    **EXACT_FOR_ANY_TEXT,
    "a.tsv": as_tsv,
    "A.TXT": as_tsv,
    "a.tsv.gz": lambda pairs: gzip.compress(as_tsv(pairs)),
    "a.csv.bz2": lambda pairs: bz2.compress(as_csv(pairs)),
    "a.jsonl.xz": lambda pairs: lzma.compress(as_json_lines(pairs)),
    "excel.txt": lambda pairs: as_csv(pairs, delimiter="\t"),
    "arrays.json": as_json,
    "lines.json": as_json_lines,
    "wrapped.json": lambda pairs: as_json({"version": 1, "data": [{"src": en, "tgt": zh} for en, zh in pairs]}),
    "columns.json": lambda pairs: as_json({"en": [en for en, _ in pairs], "zh": [zh for _, zh in pairs]}),
    "glossary.json": lambda pairs: as_json(dict(pairs)),
    "a.xlsx": as_xlsx,
    "version2.xlf": lambda pairs: as_xliff(pairs, "<unit><segment>{}</segment></unit>"),
    "a.po": as_po,
    "a.srt": as_srt,
    "opus.zip": as_opus_zip,
    "manythings.zip": as_manythings_zip,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("formats")


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_pairs(tmp_path, name):
    (tmp_path / name).write_bytes(WRITERS[name](PAIRS))
    assert read(tmp_path / name) == PAIRS
    assert read(tmp_path, direction="zh-en") == [(chinese, english) for english, chinese in PAIRS]


AWKWARD = st.text(" \t\n\"',;|<&\\\u2028\x85é😀ab", max_size=8)


@pytest.mark.parametrize("name", EXACT_FOR_ANY_TEXT)
@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(tails=st.lists(st.tuples(AWKWARD, AWKWARD), min_size=1, max_size=4))
def test_awkward_text_is_read_exactly(folder, name, tails):
    pairs = [(f"Word{english}", f"词{chinese}") for english, chinese in tails]
    (folder / name).write_bytes(WRITERS[name](pairs))
    assert read(folder / name) == pairs


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(place=st.floats(0, 1), cut=st.integers(0, 400), junk=st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(folder, name, place, cut, junk):
    content = WRITERS[name](PAIRS)
    start = int(place * len(content))
    (folder / name).write_bytes(content[:start] + junk + content[start + cut :])
    try:
        read(folder / name)
    except UserError as error:
        assert name.lower() in str(error).lower()


def test_formatting_codes_in_a_translation_memory_are_not_text(tmp_path):
    (tmp_path / "a.tmx").write_bytes(
        as_tmx([("Press X now", "立即按")]).replace(b"X", b"<bpt>&lt;b&gt;</bpt><hi>OK</hi><ept>&lt;/b&gt;</ept>")
    )
    assert read(tmp_path / "a.tmx") == [("Press OK now", "立即按")]


def test_a_gettext_plural_gives_its_singular(tmp_path):
    (tmp_path / "a.po").write_bytes('msgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] "%d 个文件"\n'.encode())
    assert read(tmp_path / "a.po") == [("%d file", "%d 个文件")]


def test_a_folder_gives_its_corpus_files_in_order_and_names_the_rest(tmp_path, capsys):
    for name in ["b.tsv", "a.tsv", "README.txt", ".hidden.tsv", "photo.png"]:
        (tmp_path / name).write_bytes(as_tsv(PAIRS))
    assert local_files([str(tmp_path)]) == [tmp_path / "a.tsv", tmp_path / "b.tsv"]
    assert read(tmp_path) == PAIRS * 2
    assert "photo.png" in capsys.readouterr().err


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match="nowhere"):
        local_files([str(tmp_path / "nowhere")])


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the real samples are not here")
@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("cmn.txt", 300, "Hi."),
        ("tatoeba-chinese-first.csv", 186, "Let's try and see!"),
        ("tico19.en-zh.tmx", 200, "about how long have these symptoms been going on?"),
        ("tico19_terms.csv", 200, "contagious"),
        ("python_tutorial_errors.po", 96, "Errors and Exceptions"),
        ("focus-ios.zh-CN.xliff", 200, "Erase browsing session"),
        ("hf_course_bilingual.srt", 100, "(screen whooshes)"),
    ],
)
def test_real_samples(name, count, first):
    pairs = read(SAMPLES / name)
    assert (len(pairs), pairs[0][0]) == (count, first)


def test_a_cue_with_damaged_times_is_not_joined_to_the_one_before(tmp_path, recwarn):
    times = ["00:00:01,000 --> 00:00:02,000", "00:00:03,000 --> 00:0", "00:00:05,000 --> 00:00:06,000"]
    cues = zip(times, ["走\nGo", "坐\nSit", "跑\nRun"], strict=True)
    (tmp_path / "a.srt").write_text("".join(f"1\n{time}\n{text}\n\n" for time, text in cues), "utf-8")
    assert read(tmp_path / "a.srt") == [("Run", "跑")] and not recwarn
