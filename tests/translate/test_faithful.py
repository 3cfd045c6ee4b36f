"""Numbers, names, identifiers and paired marks arrive, whatever the model writes."""

import json
import re
from dataclasses import replace

import cn2an
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stand_ins import Scripted, saying, sentences_given

from mt_cli import Translator
from mt_cli.text.profile import Entry, Profile, learn_profile


def said(bundle, source, *outputs):
    return saying(bundle, *outputs).translate([source])[0].text


def with_profile(bundle, **fields):
    return replace(bundle, vocabulary=replace(bundle.vocabulary, profile=Profile(**fields)))


@pytest.fixture(scope="module")
def unspaced(toy_bundle):
    return with_profile(toy_bundle, spaced=False)


@pytest.mark.parametrize(
    ("source", "wrong", "kept"),
    [
        ("It is -5 degrees today.", "今天5度。", "-5"),
        ("Add ½ cup of milk.", "加一杯牛奶。", "½"),
        ("It is 25% cheaper.", "二十五岁。", "25%"),
        ("It is 25 percent cheaper.", "便宜25元。", "25%"),
        ("He paid $12.50 for it.", "他付了12.50英镑。", "$12.50"),
        ("It cost 3 million.", "花了3万。", "300万"),
        ("She saw two thousand five hundred dogs.", "她看见了狗。", "2500"),
        ("The bus is at 10:22:00 today.", "车在10:22:000:00。", "10:22:00"),
        ("The dog is on 192.168.0.1.", "狗在192.168.1。", "192.168.0.1"),
        ("The dog is on 2024-03-05 at 14:30.", "狗在2024年。", "2024-03-05"),
        ("Call me at +1-555-123-4567.", "给我打电话。", "+1-555-123-4567"),
        ("v3.7 is new", "V3.7是新的", "v3.7"),
        ("Kowalczyk likes tea.", "海伦喜欢茶。", "Kowalczyk"),
        ("She likes Jean-Luc O'Malley's dog.", "她喜欢狗。", "Jean-Luc O'Malley"),
        ("Open SampleDB now.", "打开 S exampleDB。", "SampleDB"),
        ("Read stringData now.", "读字符串Data。", "stringData"),
        ("Call getUserName on it.", "叫它。", "getUserName"),
        ("Set the BOOK variable.", "设置书。", "BOOK"),
        ("It has 10MB now.", "它有10个。", "10MB"),
        ("It cost $10-20 million.", "花了10-20美元。", "2000万"),
        ("She saw 3 to 5 million dogs.", "她看见了3到500万只狗。", "300万"),
        ("It is 5-10% cheaper.", "便宜5-10元。", "5-10%"),
        ("She reads 3.10 now.", "她读3.1。", "3.10"),
        ("She reads 3.1 now.", "她读3.10。", "3.1"),
        ("He is 007 now.", "他是0007。", "007"),
        ("She has 10 000 books.", "她有10 00本书。", "10 000"),
        ("He has a million dogs.", "他有万只狗。", "100万"),
        ("He has half a million dogs.", "他有一百万只狗。", "50万"),
        ("He has two and a half million dogs.", "他有两万只狗。", "250万"),
        ("He has a million and a half dogs.", "他有一百万只狗。", "150万"),
        ("He has one point five million dogs.", "他有500万只狗。", "150万"),
        ("He has a quarter of a million dogs.", "他有一百万只狗。", "25万"),
        ("It is minus 5 degrees.", "是5度。", "-5"),
        ("It cost 20€.", "花了20美元。", "20€"),
        ("It cost ₹500.", "花了500。", "₹500"),
        ("It cost €1.299,00 today.", "00花了€1.299。", "€1.299,00"),
        ("It cost $-20 today.", "花了二十美元。", "$-20"),
        ("It is -5°C today.", "今天-5个月。", "-5°C"),
        ("It is 350°F today.", "今天350度。", "350°F"),
        ("It is ±3% today.", "今天3%。", "±3%"),
        ("He runs at 7pm.", "他早上七点跑。", "7pm"),
        ("He runs at 6:30 p.m. today.", "他早上六点半跑。", "6:30pm"),
        ("He ran 5k today.", "他今天跑5。", "5k"),
        ("Call me at +44 20 7946 0958 today.", "7946 +44 20 0958。", "+44 20 7946 0958"),
        ("He ran at 2024-03-05T10:22:00Z.", "他跑。", "2024-03-05T10:22:00Z"),
        ("It is 550e8400-e29b-41d4-a716-446655440000.", "是。", "550e8400-e29b-41d4-a716-446655440000"),
        ("She reads CVE-2023-12345 now.", "她读CVE-2023 -12345。", "CVE-2023-12345"),
        ("She likes gpt-4o.", "她喜欢4o。", "gpt-4o"),
        ("She likes x86-64.", "她喜欢64的x86。", "x86-64"),
        ("She likes 1.2.3-beta now.", "她喜欢1.2.3。", "1.2.3-beta"),
        ("She likes Nguyễn.", "她喜欢Nguy。", "Nguyễn"),
        ("She likes J.K. Rowling.", "她喜欢Rowling。", "J.K. Rowling"),
        ("Okonkwo to read a book.", "读书。", "Okonkwo"),
        ("Fenwick 3, the dog 2.", "鸡3，狗2。", "Fenwick"),
        ("Book > Dog", "书狗", ">"),
    ],
)
@pytest.mark.parametrize("beam", [1, 5])
def test_a_literal_that_the_model_loses_still_arrives(toy_bundle, source, wrong, kept, beam):
    text = saying(toy_bundle, wrong).translate([source], beam)[0].text
    assert len(re.findall(rf"(?<![A-Za-z\d]){re.escape(kept)}(?![A-Za-z\d])", text)) == 1, text


@pytest.mark.parametrize(
    ("source", "right"),
    [
        ("It is -5 degrees today.", "今天零下五度。"),
        ("Add ½ cup of milk.", "加半杯牛奶。"),
        ("It is 25% cheaper.", "便宜百分之二十五。"),
        ("He paid $12.50 for it.", "他付了12.5美元。"),
        ("She has 1970 books.", "她有一千九百七十本书。"),
        ("It cost 3 million.", "花了三百万。"),
        ("He runs at 6:30.", "他六点半跑。"),
        ("He runs at 15:00.", "他下午三点跑。"),
        ("He ran for 30 minutes.", "他跑了半小时。"),
        ("He ran in the 1990s.", "他在九十年代跑。"),
        ("It is the 10th.", "是十日。"),
        ("He has 3-4 dogs.", "他有三四只狗。"),
        ("DO NOT READ the book.", "不要读书。"),
        ("Reads are slow.", "读得慢。"),
        ("It cost $10-20 million.", "花了1000万到2000万美元。"),
        ("It is 5-10% cheaper.", "便宜5%到10%。"),
        ("He has a thousand dogs.", "他有一千只狗。"),
        ("It is -5°C today.", "今天零下五摄氏度。"),
        ("He runs at 7 p.m.", "他晚上七点跑。"),
        ("He ran 5k today.", "他今天跑了五公里。"),
        ("He is a top-10 dog.", "他是前十的狗。"),
    ],
)
def test_a_right_translation_in_other_words_is_left_alone(unspaced, source, right):
    translator = saying(unspaced, right)
    assert translator.translate([source])[0].text == right and len(translator.engine.sources) == 1


def test_a_misspelled_copy_is_corrected_where_the_model_put_it(unspaced):
    assert said(unspaced, "Kowalczyk has 4821 dogs.", "Kowalzyk有481只狗。") == "Kowalczyk有4821只狗。"


def test_the_fallback_uses_the_place_that_the_model_gives_the_placeholder(unspaced):
    target = unspaced.vocabulary.target
    engine = Scripted([[*target.encode("他有二十"), target.symbols.numbers[0], *target.encode("万只狗。")]])
    assert Translator(unspaced, engine).translate(["He has 4821 dogs."])[0].text == "他有4821只狗。"


def test_the_trained_model_copies_names_and_numbers_into_their_place(toy_run):
    translator = Translator.load(toy_run)
    results = translator.translate(["Kowalczyk likes tea.", "She has 4821 books."])
    assert [result.text.replace("喝", "") for result in results] == ["Kowalczyk 喜欢茶。", "她有 4821 本书。"]


NUMBERS = st.one_of(
    st.integers(0, 10**7).map(str),
    st.tuples(st.integers(0, 999), st.integers(1, 9)).map("{0[0]}.{0[1]}".format),
)
WORDS = st.sampled_from(
    ["the dog", "runs", "she reads,", "Kowalczyk runs", "getUserName", "10:22:00", "`x`", "fast. He"]
)
PHRASES = st.recursive(
    st.lists(st.one_of(WORDS, NUMBERS.map("{} books".format)), min_size=1, max_size=4).map(" ".join),
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=3).map(" and ".join),
        inner.map("a cat ({})".format),
        inner.filter(lambda text: '"' not in text).map('it is "the {} dog"'.format),
    ),
    max_leaves=4,
)
JUNK = [
    "狗",
    "“",
    "”",
    "」",
    '"',
    "（",
    "）",
    "(",
    "]",
    "《",
    "万",
    "十",
    "1",
    "42",
    ".5",
    "%",
    "Kowal",
    "getUser",
    "。",
]


@settings(max_examples=400)
@given(PHRASES, st.data(), st.sampled_from([1, 3]))
def test_any_output_of_the_model_keeps_every_number_name_and_pair(unspaced, source, data, beam):
    target = unspaced.vocabulary.target
    fragment = st.one_of(
        st.sampled_from(JUNK).map(target.encode), st.sampled_from(target.symbols.ids).map(lambda x: [x])
    )
    hypothesis = st.lists(fragment, max_size=10).map(lambda parts: [token for part in parts for token in part])
    engine = Scripted(data.draw(st.lists(hypothesis, min_size=1, max_size=3)))
    text = Translator(unspaced, engine).translate([source], beam)[0].text

    for word in ("Kowalczyk", "getUserName", "10:22:00", "`x`"):
        assert word not in source or re.search(rf"(?<![A-Za-z\d]){word}(?![A-Za-z\d])", text), text
    numerals = re.findall(r"\d+(?:\.\d+)?[十万]*|[十万]+", text)
    values = {float(n) if n.isascii() else value_of(n) for n in numerals}
    assert {float(number) for number in re.findall(r"([\d.]+) books", source)} <= values, text
    text = re.sub('"(.*?)"', r"“\1”", text)  # a sentence for which the model wrote nothing stays in English
    for opening, closing, given_mark in ('“”"', "（）(", "()_", "《》_", "「」_", "[]_"):
        depths = [text[:end].count(opening) - text[:end].count(closing) for end in range(len(text) + 1)]
        assert min(depths) == depths[-1] == 0, text
        given_pairs = source.count(given_mark) // (2 if given_mark == '"' else 1)
        assert text.count(opening) + text.count({'"': "《", "(": "("}.get(given_mark, "_")) >= given_pairs, text


def value_of(numeral):
    try:
        return cn2an.cn2an(numeral, "smart")
    except ValueError:
        return 10_000 if numeral == "万" else None


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ('Click "the dog" and then "the cat".', '点击“狗"" 和 "猫"。', "点击“狗”和“猫”。"),
        ('He said, "I am tired."', "他说：“我累了。」", "他说：“我累了。”"),
        ("He runs.", "他“跑（。", "他跑。"),
        ("He runs (fast).", "他跑（很快)。", "他跑（很快）。"),
        ('He said, "The dog runs. The cat is small."', "好。", "好，“好。好。”"),
        ("Hello, Kowalczyk!", "你好,Kowalczyk!", "你好，Kowalczyk！"),
        ("He said so...", "他说......", "他说……"),
        ("He runs, she reads.", "他跑， 她读。", "他跑，她读。"),
        ("[dog barking]", "狗叫", "[狗叫]"),
        ("(the dog runs)", "狗跑", "（狗跑）"),
        ("Book:", "书。", "书："),
        ("Book: 42", "书", "书：42"),
        ("Book 1: The dog runs.", "书1。", "书1：书1。"),
        ("She said, 'I don't run.'", "她说：“我不跑。”", "她说：“我不跑。”"),
        ("Reading...", "读。", "读..."),
        ("Read the book(s) now", "读书", "读书"),
        ("- He runs? - She runs.", "跑。", "- 跑。 - 跑。"),
        ("The dog likes these books:", "狗喜欢这些书", "狗喜欢这些书："),
    ],
)
def test_punctuation_is_right_whatever_the_model_writes(unspaced, source, output, expected):
    assert said(unspaced, source, output) == expected


@pytest.mark.parametrize(
    ("corpus", "expected"),
    [
        ("用 Python 写 3 行，叫作“好”。", "用 getName 写 %d 行，叫作“好”。"),
        ("用Python写3行，叫作「好」。", "用getName写%d行，叫作「好」。"),
    ],
)
def test_spaces_and_quotation_marks_follow_the_corpus(toy_bundle, corpus, expected):
    profile = learn_profile(["Write it in Python."], [corpus])
    bundle = with_profile(toy_bundle, spaced=profile.spaced, quotes=profile.quotes)
    target = bundle.vocabulary.target
    output = [*target.encode("用 getName写"), target.symbols.numbers[0], *target.encode('行， 叫作"好"。')]
    assert (
        Translator(bundle, Scripted([output])).translate(['He reads getName for %d "good" books.'])[0].text == expected
    )


def test_single_quotation_marks_arrive_as_double_ones(unspaced):
    text = said(unspaced, "She said, 'I don't run.' It is the dogs' book.", "好。")
    assert text.count("“") == text.count("”") == 1


def test_a_url_keeps_its_spaces_in_unspaced_text(unspaced):
    target = unspaced.vocabulary.target
    engine = Scripted([[*target.encode("去"), target.symbols.placeholders[0], *target.encode("看看。")]])
    assert Translator(unspaced, engine).translate(["See https://a.org/b now."])[0].text == "去 https://a.org/b 看看。"


@pytest.mark.parametrize(
    ("source", "outputs", "expected"),
    [
        ("An overview.", ["概述概述。", "总览。"], "总览。"),
        ("An overview.", ["概述概述。"], "概述。"),
        ("An overview.", ["概述概述概述。"], "概述。"),
        ("It is the result.", ["是值的结果的结果。"], "是值的结果。"),
        ("He is remembering it.", ["他记得记得。"], "他记得。"),
        ("Study it a little.", ["研究研究。", "研究。"], "研究研究。"),
        ("It is my grandfather.", ["是我的爸爸的爸爸。"], "是我的爸爸的爸爸。"),
        ("They left in turn.", ["一个一个走了。"], "一个一个走了。"),
        ("Run, run!", ["快点快点！"], "快点快点！"),
    ],
)
def test_doubled_words(unspaced, source, outputs, expected):
    assert said(unspaced, source, *outputs) == expected


def test_a_dropped_word_counts_against_a_hypothesis(toy_bundle):
    bundle = with_profile(toy_bundle, lexicon={"not": Entry({"不": 0.8, "没": 0.2}, 0.999)})
    assert said(bundle, "He does not run.", "他跑。", "他不跑。") == "他不跑。"
    assert said(bundle, "He does run.", "他跑。", "他不跑。") == "他跑。"
    assert saying(bundle, "他跑。").translate(["He does not run."])[0].checks == (("dropped_words", "not"),)


def test_the_lexicon_is_learned_from_the_corpus(toy_bundle):
    dog = toy_bundle.vocabulary.profile.lexicon["dog"]
    assert next(iter(dog.translations)) == "狗" and dog.reliability > 0.9


def test_a_chinese_source_is_normalised_as_in_training(train, tmp_path):
    train("--steps=2", "--set=data.direction=zh-en")
    translator = saying(Translator.load(tmp_path / "run").bundle, "It cost a lot.")
    result = translator.translate(["這隻貓 很小.", "花了300万。"])
    assert sentences_given(translator)[0] == "这只猫很小。" and "3,000,000" in result[1].text


def test_a_line_of_numbers_takes_linear_time(unspaced):
    def calls(count):
        translator = saying(unspaced, "好。")
        text = translator.translate([" ".join(f"dog {1000 + n}" for n in range(count))])[0].text
        assert all(str(1000 + n) in text for n in range(count))
        return sum(map(len, translator.engine.sources))

    assert calls(2000) < 5 * calls(500)


def test_no_rerank_gives_the_likeliest_hypothesis_with_a_warning(mt, toy_run, toy_bundle, monkeypatch):
    engine = saying(toy_bundle, "他有4本书。", "他有3本书。").engine
    monkeypatch.setattr("mt_cli.translate.translator.open_engine", lambda *_: engine)
    plain, ranked = (
        json.loads(mt("translate", "--model", toy_run, "--json", "He has 3 books.", *option).out)
        for option in (["--no-rerank"], [])
    )
    assert ("4" in plain["text"], plain["checks"]) == (True, [{"code": "numbers", "detail": "3"}])
    assert "3" in ranked["text"] and not ranked["checks"]


def test_removing_a_span_that_was_written_twice_does_not_join_two_numbers(unspaced):
    target = unspaced.vocabulary.target
    span = target.symbols.placeholders[0]
    engine = Scripted([[span, *target.encode("有60"), span, *target.encode("47本书")]])
    text = Translator(unspaced, engine).translate(["`x` has 60 or 47 books"])[0].text
    assert {"47", "60"} <= set(re.findall(r"\d+", text))
