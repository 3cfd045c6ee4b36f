"""Tables and paired files, in the forms in which people save them."""

import csv
import io
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mt_cli.config import DataConfig
from mt_cli.corpus.reading import read_pairs
from mt_cli.errors import UserError
from mt_cli.io.encoding import read_lines

PAIRS = [
    ("Good morning, Tom.", "早上好，汤姆。"),
    ("We will meet at the station.", "我们在车站见。"),
    ("It is raining; take a coat.", "下雨了，带件外套。"),
    ("Where is the library?", "图书馆在哪里？"),
]
TSV = "".join(f"{english}\t{chinese}\n" for english, chinese in PAIRS)


@pytest.fixture
def read(tmp_path):
    def write_and_read(files, **options):
        files = files if isinstance(files, dict) else {"a.tsv": files}
        for name, content in files.items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [pair[:2] for pair in read_pairs([str(tmp_path / name) for name in files], DataConfig(**options))]

    return write_and_read


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    "top",
    [
        [],
        [["1", "zh", "en"]],
        [["ID", "CHINESE", "English"]],
        [["序号", "中文", "英文"]],
        [["n", "SOURCESTRING", "targetString"]],
        [["My sentences"], [], ["id", "sentence", "translation"]],
        [["我的句子", "", ""], ["", "", ""]],
    ],
)
def test_separator_quoting_title_and_header_change_nothing(read, separator, quoting, top):
    text = io.StringIO()
    rows = [[number, chinese, english] for number, (english, chinese) in enumerate(PAIRS)]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([*top, *rows[:2], ["", "", ""], *rows[2:]])
    assert read({"a.csv": text.getvalue()}) == PAIRS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("copies", [1, 4001])
def test_encoding_and_line_ends_change_nothing(read, encoding, line_end, copies):
    assert read((TSV * copies).replace("\n", line_end).encode(encoding)) == PAIRS * copies


def test_big5_is_not_taken_for_gb18030(read):
    pairs = [("This car is fast.", "這輛車很快。"), ("We will meet at the station.", "我們在車站見面。")]
    assert read("".join(f"{en}\t{zh}\n" for en, zh in pairs).encode("big5")) == pairs


def test_the_encoding_can_be_overruled(read):
    assert read("Go\t走\n".encode("euc-jp"), encoding="euc-jp") == [("Go", "走")]
    with pytest.raises(UserError, match="Unknown encoding"):
        read(TSV, encoding="zlib")
    with pytest.raises(UserError, match=r"line 5: .*--encoding"):
        read(TSV.encode() + b"\xff\n", encoding="utf-8")


def test_detection_waits_for_the_first_text_that_is_not_ascii(tmp_path):
    (tmp_path / "a").write_bytes(b"Plain line\n" * 60_000 + TSV.encode("gb18030"))
    assert list(read_lines(tmp_path / "a"))[60_000:] == TSV.splitlines()


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\n\r\ufeff")), max_size=5))
def test_any_utf8_lines_come_back_exactly(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    path.write_bytes("".join(f"{line}\r\n" for line in lines).encode())
    assert list(read_lines(path)) == lines


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
def test_a_pipe_is_read():
    reader, writer = os.pipe()
    os.write(writer, TSV.encode())
    os.close(writer)
    assert [pair[:2] for pair in read_pairs([f"/dev/fd/{reader}"], DataConfig())] == PAIRS
    os.close(reader)


@pytest.mark.parametrize(
    "first", [('"Never closed', "没有关上"), ('"Hi."', '"嗨。"'), ("Chinese", "中文"), ("OK", "OK"), ("Alone", "")]
)
def test_an_odd_first_row_is_a_pair_like_any_other(read, first):
    assert read("\t".join(first) + "\n" + TSV) == [first, *PAIRS]


def test_language_codes_on_every_row_are_not_a_header(read):
    assert read("".join(f"en\tzh\t{en}\t{zh}\n" for en, zh in PAIRS)) == PAIRS


def test_quoting_that_first_shows_far_down_the_file(read):
    assert read(TSV * 300 + '"Say ""hi""\nnow"\t问好\n')[-1] == ('Say "hi"\nnow', "问好")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Good day\tBonjour\t你好\nThanks\tMerci\t谢谢\n", "columns 1 and 2"),
        ("Good day\tBonjour\nThanks\tMerci\n", "no column of Chinese"),
        ("en,zh\nYes,是\nWell, no,不\n", "line 3: 3 columns"),
        ('en,zh\nYes,是\n"Open,开\nNo,不\n', "line 3: a quoted cell"),
        ("Only English\n", "one column"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)


@pytest.mark.parametrize("inner", ["\r", "\u2028", "\x85"])
def test_only_a_line_feed_ends_a_line(read, inner):
    assert read({"t.en": f"a{inner}b\nc\n", "t.zh": "甲\n乙\n"}) == [(f"a{inner}b", "甲"), ("c", "乙")]


def test_paired_files_are_matched_by_name(read):
    files = {"b_zh.txt": "二\n", "a.en": "one\n", "b_en.txt": "two\n", "a.zh-CN": "一\n"}
    assert sorted(read(files)) == [("one", "一"), ("two", "二")]
    assert read({"theirs.txt": "一\n", "mine.txt": "one\n"}) == [("one", "一")]
    with pytest.raises(UserError, match=r"a\.en .* no one file matches"):
        read({"a.en": "one\n"})


def test_paired_files_of_unequal_length_are_refused(read):
    with pytest.raises(UserError, match=r"t\.en has 4 lines but .*t\.zh has 5"):
        read({"t.en": "a\n" * 4, "t.zh": "甲\n" * 5})


def test_utf8_with_a_character_cut_short_is_refused_and_not_read_as_gbk(read):
    rows = "The dog runs\t狗跑得快\nThe cat sleeps\t猫在睡觉\n".encode()
    with pytest.raises(UserError, match="line 2: this is not utf-8"):
        read(rows[:-3] + b"\n" + rows)
