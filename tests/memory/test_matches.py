"""Exact, adapted and near matches, against a stand-in engine."""

import os
from dataclasses import replace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import Scripted, saying, sentences_given

from mt_cli import Translator, UserError
from mt_cli.corpus.pair import Pair
from mt_cli.text.profile import Entry, Profile
from mt_cli.translate.confidence import Estimator, Evidence
from mt_cli.translate.loading import open_memory
from mt_cli.translate.memory import index
from mt_cli.translate.memory.adapt import adapted, template
from mt_cli.translate.memory.words import marked

LEXICON = {
    word: Entry(dict.fromkeys(hanzi, 0.9 / len(hanzi)), 0.9)
    for word, hanzi in {"dog": "狗", "cat": "猫", "red": "红色", "blue": "蓝色", "not": "不", "today": "今天"}.items()
}


@pytest.fixture
def with_memory(toy_bundle, tmp_path):
    """A translator with these files as its memory, whose model says `said`."""
    bundle = replace(toy_bundle, vocabulary=replace(toy_bundle.vocabulary, profile=Profile(LEXICON, spaced=False)))

    def make(*contents, said=("机器的话。",), glossary=None, bundle=bundle):
        paths = [tmp_path / f"memory{n}.{'po' if 'msgid' in text else 'tsv'}" for n, text in enumerate(contents)]
        for path, text in zip(paths, contents, strict=True):
            path.write_bytes(text.encode())
        return Translator(bundle, saying(bundle, *said).engine, glossary, open_memory(bundle, paths))

    return make


def po(*entries):
    return "".join(
        f'msgctxt "{context}"\n' * bool(context) + f'msgid "{a}"\nmsgstr "{b}"\n\n' for context, a, b in entries
    )


def test_an_exact_match_is_not_typeset_or_given_to_the_model(with_memory):
    approved = '這是 "Pod" ,共3 個!!'
    translator = with_memory(f"The 3 pods are here.\t{approved}\n", glossary={"pod": "容器组"})
    [result] = translator.translate(["The 3 pods are here."], nbest=3)
    assert (result.text, result.confidence, result.warnings) == (approved, 1, ()) and not translator.engine.sources
    assert result.match == ("The 3 pods are here.", approved, 1, "memory0.tsv, line 1")


def test_any_approved_pair_comes_back_byte_for_byte(toy_bundle, tmp_path):
    english = st.text("ab Z.?!,'\"%{}<>*`1:\n\t-é", max_size=12).map("The dog {}".format)
    chinese = st.text('狗貓，。,. "“%s<b>1\n\t', max_size=12).map("狗{}".format)

    @given(st.dictionaries(english, chinese, min_size=1, max_size=4))
    def check(pairs):
        path = tmp_path / "memory.jsonl"
        path.write_bytes(msgspec.json.Encoder().encode_lines([{"en": en, "zh": zh} for en, zh in pairs.items()]))
        translator = Translator(toy_bundle, Scripted([[9]]), memory=open_memory(toy_bundle, path))
        assert [result.text for result in translator.translate(list(pairs))] == list(pairs.values())

    check()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Open the file(s). The dog runs.", "打开 文件。机器的话。"),
        ("The dog runs. Open the file(s).", "机器的话。打开 文件。"),
        ("Open the file(s). Use `x` now.", "打开 文件。现在用`x`。"),
        ("Use `y` now. Open the file(s).", "现在用`y`。打开 文件。"),
        ("- Open the file(s).", "- 打开 文件。"),
        ("<p>Open the file(s). Use `x` now.</p>", "<p>打开 文件。现在用`x`。</p>"),
        ("  Open the file(s).\n", "  打开 文件。\n"),
        ("The dog runs.\nOpen the file(s).", "机器的话。\n打开 文件。"),
    ],
)
def test_one_sentence_of_a_message_is_matched(with_memory, source, expected):
    translator = with_memory("Open the file(s).\t打开 文件。\nUse `x` now.\t现在用`x`。\n")
    [result] = translator.translate([source])
    assert result.text == expected and (result.kind == "exact") == ("dog" not in source and "`y`" not in source)


def test_a_sentence_of_a_long_unit_is_a_near_match_if_the_sentences_pair_up(with_memory):
    translator = with_memory(
        "The cat sleeps. Then it eats.\t猫在睡觉。然后它吃饭。\nIt is final. Delete it?\t删除吗？无法撤销。\n"
    )
    paired, swapped = translator.translate(["Then it eats.", "Delete it?"])
    assert (paired.text, paired.kind) == ("然后它吃饭。", "near") and swapped.text != "无法撤销。"


@pytest.mark.parametrize("rest", ["\nDELETE", ". Zxqv"])
def test_a_text_with_a_sentence_left_in_english_is_not_exact(with_memory, rest):
    [result] = with_memory("Save\t保存\nSave.\t保存。\n").translate([f"Save{rest}"])
    assert result.text.startswith("保存") and result.kind == "near" and result.confidence < 0.8


def test_a_plural_translation_serves_the_singular_only_if_that_has_the_number(with_memory):
    plural = 'msgid "{}"\nmsgid_plural "{}"\nmsgstr[0] "{}"\n\n'.format
    memory = with_memory(plural("One file", "%d files…", "%d 个文件…") + plural("%d dog", "%d dogs", "%d 只狗")).memory
    assert [bool(memory.exact(text)) for text in ("One file", "%d files…", "%d dog")] == [False, True, True]


@pytest.mark.parametrize("language", ["de", "ja", "zh_TW"])
def test_a_po_file_in_another_language_is_refused(with_memory, language):
    with pytest.raises(UserError, match="has no simplified Chinese"):
        with_memory(f'msgid ""\nmsgstr "Language: {language}\\n"\n\n' + po(("", "Save", "儲存")))


def test_a_correction_needs_no_hanzi_and_a_source_may_have_any_number_of_contexts(with_memory):
    assert with_memory("Sign in with Google\tGoogle Sign-In\n").memory.exact("Sign in with Google")
    memory = with_memory(po(*((f"c{n}", "Open", f"开{n}") for n in range(200)))).memory
    assert memory.exact("Open", "c3").text == "开3"


def test_a_context_chooses_and_otherwise_the_later_file_wins(with_memory):
    project = po(("verb", "Open", "打开"), ("state", "Open", "营业中"), ("menu", "Close", "关"), ("", "Quit", "退出"))
    translator = with_memory(project, "Close\t关闭\nOpen\t开启\nQuit\t离开\nQuit\t结束\n")
    asked = [("Open", "verb"), ("Open", "state"), ("Open", ""), ("Close", "menu"), ("Quit", "")]
    assert [translator.approved(*one).text for one in asked] == ["打开", "营业中", "开启", "关闭", "结束"]


@pytest.mark.parametrize(
    ("old", "target", "new", "expected"),
    [
        ("Wait 30 seconds.", "等待 30 秒。", "Wait 4.5 seconds.", "等待 4.5 秒。"),
        ("Copy 3 of 5 files", "复制5个文件中的3个", "Copy 5 of 3 files", "复制3个文件中的5个"),
        ("Hello, {name}!", "{name}，你好！", "Hello, %(user)s!", "%(user)s，你好！"),
        ("Call os.open() first.", "先调用 os.open()。", "Call get_user first.", "先调用 get_user。"),
        ("Save the file.", "保存文件。", "Save the file", "保存文件"),
        ("Save the file", "保存文件", "Save the file...", "保存文件..."),
        ("Save the file.", "保存文件。", "Save the file:", "保存文件："),
        ("Save the file", "保存文件", "Save the file?", "保存文件？"),
        ("我有 3 本书。", "I have 3 books.", "我有 4 本书", "I have 4 books"),
        ("我有 3 本书。", "I have 3 books.", "我有 1 本书。", None),
        ("You are tired?", "你累了吗？", "You are tired.", None),
        ("Page 1 of 1", "第1页，共1页", "Page 1 of 2", None),
        ("I have 3 cats.", "我有三只猫。", "I have 4 cats.", None),
        ("It has 3 parts in March.", "3月它有3个部分。", "It has 4 parts in March.", None),
        ("Move {a} to {b}", "向{b}移动{a}", "Move %s to %s", None),
        ("Wait 30 seconds.", "等待 30 秒。", "Wait {n} seconds.", None),
        ("Click OK now", "点击 OK", "Click CANCEL now", None),
        ("Meet at 10:00", "上午 10:00 见", "Meet at 22:00", None),
        ("3 billion users in 30 towns", "3 个城镇的 30 亿用户", "4 billion users in 30 towns", None),
        ("Turn it on.", "打开 on。", "Turn it off.", None),
    ],
)
def test_a_match_is_adapted_only_where_that_is_sure(old, target, new, expected):
    assert adapted(old, target, new) == expected and (expected is None or template(old) == template(new))


def test_an_adapted_match_is_not_called_exact(with_memory):
    [result] = with_memory("Error 404\t错误 404\n").translate(["Error 500"])
    assert (result.text, result.kind, result.needs_check) == ("错误 500", "near", False) and result.confidence < 1


RED_DOG = "The red dog sleeps in the big garden.\t那条红色的狗正于宽敞的庭院中酣睡。\n"


@pytest.mark.parametrize(
    ("source", "said", "expected"),
    [
        ("The red cat sleeps in the big garden.", "红色的猫在大花园里睡觉。", "那条红色的猫正于宽敞的庭院中酣睡。"),
        ("The blue dog sleeps in the big garden.", "蓝色的狗在大花园里睡觉。", "那条蓝色的狗正于宽敞的庭院中酣睡。"),
        ("the red dog sleeps in the big garden.", "红色的狗在大花园里睡觉。", "那条红色的狗正于宽敞的庭院中酣睡。"),
        ("The red dog does not sleep in the big garden.", "红狗不睡觉。", None),
    ],
)
def test_a_near_match_keeps_its_wording_and_takes_the_changed_words(with_memory, source, said, expected):
    [result] = with_memory(RED_DOG, said=[said]).translate([source])
    assert result.text == expected if expected else "不" in result.text
    assert result.kind == "near" and result.confidence < 1 and result.match.text == RED_DOG.split()[-1]


def test_a_near_match_that_could_not_be_edited_has_a_warning(with_memory):
    [result] = with_memory(RED_DOG, said=[RED_DOG.split()[-1]]).translate(
        ["The red dog never sleeps in the big garden."]
    )
    assert ("unedited_match", "never") in result.checks and result.needs_check


def test_a_near_match_never_costs_a_number_a_span_or_a_term(with_memory):
    translator = with_memory(
        "Give the two dogs some water in `bowl` now.\t现在给两只狗喝 `bowl` 里的水。\n", glossary={"milk": "牛乳"}
    )
    [result] = translator.translate(["Give the 37 dogs some milk in `cup` now."])
    assert all(part in result.text for part in ("37", "`cup`", "牛乳")) and "bowl" not in result.text


def test_only_a_model_that_was_taught_to_reads_the_match(with_memory, toy_bundle):
    config = toy_bundle.config
    taught = replace(
        toy_bundle, config=msgspec.structs.replace(config, data=msgspec.structs.replace(config.data, memory=("m",)))
    )
    for bundle, after in ((toy_bundle, ""), (taught, "狗跑得快。")):
        translator = with_memory("The dog runs fast.\t狗跑得快。\n", bundle=bundle)
        translator.translate(["The cat runs fast."])
        assert sentences_given(translator) == [f"The cat runs fast.{after}"]


def test_hidden_pairs_answer_nothing(with_memory):
    memory = with_memory("The cat sleeps. Then it eats.\t猫在睡觉。然后它吃饭。\nGo home now.\t现在回家。\n").memory
    hidden = memory.without([Pair("The cat sleeps. Then it eats.", "别的话")])
    assert memory.nearest("Then it eats fish.") and hidden.exact("Go home now.")
    assert not (
        hidden.exact("Then it eats.") or hidden.approved("The cat sleeps") or hidden.nearest("Then it eats fish.")
    )


def test_a_file_is_indexed_once_and_again_when_it_changes(with_memory, toy_bundle, tmp_path, monkeypatch):
    with_memory("Go.\t走。\n")
    path, before = tmp_path / "memory0.tsv", (tmp_path / "memory0.tsv").stat()
    with monkeypatch.context() as patch:
        patch.setattr(index, "write_index", None)
        old = open_memory(toy_bundle, path).indexes[0].folder
    path.write_bytes("Go.\t去。\n".encode())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert open_memory(toy_bundle, path).exact("Go.").text == "去。" and not old.exists()


def test_an_empty_memory_matches_nothing_and_a_missing_one_is_refused(with_memory, toy_bundle):
    assert with_memory("").translate(["The dog runs."])[0].match is None
    with pytest.raises(UserError, match="No such file"):
        open_memory(toy_bundle, "missing.tsv")


@given(st.text("ab c狗猫.<%s>\n", max_size=15), st.text("ab c狗猫.<%s>\n", max_size=15))
def test_marked_stretches_add_up_and_the_unmarked_are_shared(old, new):
    sides = marked(old, new)
    assert ["".join(text for text, _ in side) for side in sides] == [old, new]
    shared = ["".join("".join(text.split()) for text, differs in side if not differs) for side in sides]
    assert shared[0] == shared[1]


def test_calibration_finds_the_chrf_that_sentences_get():
    evidence = [Evidence("a b c", "甲乙丙", -score / 100, 0.7) for score in range(300)]
    chrf = [0.7 if one.score > -0.3 else 0.1 for one in evidence]
    estimator = Estimator().fitted(evidence, chrf)
    predicted = [estimator([one]) for one in evidence]
    assert sum(predicted) == pytest.approx(sum(chrf), rel=0.05) and predicted[0] > 0.5 > 0.15 > predicted[-1]


def test_an_identifier_of_the_old_source_does_not_stay_in_silence(with_memory):
    memory = "All of the backends must support JSONField from today.\t所有后端从今天起必须支持 JSONField。\n"
    for said, warnings in (("所有后端从今天起必须支持狗。", []), ("所有后端必须支持 JSONField 狗。", ["JSONField"])):
        [result] = with_memory(memory, said=[said]).translate(["All of the backends must support the dog from today."])
        assert ("JSONField" in result.text) == any("JSONField" in check.detail for check in result.checks)
        assert warnings or "JSONField" not in result.text


def test_a_key_column_chooses_among_translations_and_a_row_number_does_not(with_memory):
    table = "Key\ten\tzh\nmenu.open\tOpen\t打开\nshop.open\tOpen\t营业中\n"
    memory = with_memory(table).memory
    assert [memory.exact("Open", key).text for key in ("menu.open", "shop.open")] == ["打开", "营业中"]
    assert (
        with_memory(po(("menu", "Open", "打开")), "id\ten\tzh\n1\tOpen\t开启\n").memory.exact("Open", "menu").text
        == "开启"
    )
