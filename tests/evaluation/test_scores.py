"""`mt eval` against sacrebleu's own results and the official ones."""

import json
import random
from pathlib import Path

import pytest
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

ROOT = Path(__file__).parents[2]
WMT22 = ROOT.parent / "shared/data/eval/wmt22"
PAIRS = [line.split("\t") for line in (ROOT / "data/toy/test.tsv").read_text("utf-8").splitlines()][:60]
REFERENCES = [target for _, target in PAIRS]

needs_wmt22 = pytest.mark.skipif(not WMT22.is_dir(), reason="no WMT22 files")


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def spoiled(share, seed):
    chance = random.Random(seed)
    return ["".join("错" if chance.random() < share else character for character in text) for text in REFERENCES]


@pytest.fixture
def score(mt, tmp_path):
    def run(lines, *arguments, against=None, pairs=PAIRS):
        test = write(tmp_path / "test.tsv", map("\t".join, pairs))
        rival = ("--against", write(tmp_path / "b.txt", against)) if against else ()
        return mt("eval", "--test", test, "--hyp", write(tmp_path / "a.txt", lines), *rival, *arguments)

    return run


def assert_agrees_with_sacrebleu(result, a, b, references, metrics):
    _, expected = PairedTest([("b", b), ("a", a)], metrics, [references], test_type="bs")()
    for name, (of_b, of_a) in zip(metrics, list(expected.values())[1:], strict=True):
        for ours, theirs in ((result, of_a), (result["against"], of_b)):
            low, high = ours["intervals"][name]
            assert (ours[name], (high - low) / 2) == pytest.approx((theirs.score, theirs.ci), abs=1e-3)
        assert result["comparison"][name]["p_value"] == pytest.approx(of_a.p_value, abs=1.1e-3)


@pytest.mark.parametrize(("share", "verdict"), [(0.1, "not significant"), (0.3, "A is better"), (0.01, "B is better")])
def test_intervals_and_p_values_are_sacrebleus(score, share, verdict):
    a, b = spoiled(0.1, seed=1), spoiled(share, seed=2)
    result = json.loads(score(a, "--bleu", "--chrf", "--ter", "--json", against=b).out)
    metrics = {"bleu": BLEU(tokenize="zh"), "chrf": CHRF(), "ter": TER(normalized=True, asian_support=True)}
    assert_agrees_with_sacrebleu(result, a, b, REFERENCES, metrics)
    assert {found["verdict"] for found in result["comparison"].values()} == {verdict}


@needs_wmt22
def test_wmt22_has_its_official_scores_and_sacrebleus_paired_test(mt):
    a, b, test = WMT22 / "LanguageX.zh", WMT22 / "Online-B.zh", WMT22 / "test.tsv"
    result = json.loads(mt("eval", "--test", test, "--hyp", a, "--against", b, "--json").out)
    scores = [round(system[name], 2) for system in (result, result["against"]) for name in ("bleu", "chrf")]
    assert scores == [54.35, 49.11, 49.10, 44.35]
    a, b, rows = (path.read_bytes().decode().split("\n")[:-1] for path in (a, b, test))
    assert_agrees_with_sacrebleu(result, a, b, [row.split("\t")[1] for row in rows], {"bleu": BLEU(tokenize="zh")})


def test_the_first_line_is_the_score(score):
    lines = spoiled(0.1, seed=1)
    expected = BLEU(tokenize="zh").corpus_score(lines, [REFERENCES]).score
    assert score(lines, "--bleu").out.startswith(f"BLEU {expected:.2f} ")


def test_a_system_does_not_differ_from_itself(score):
    lines = spoiled(0.1, seed=1)
    assert score(lines, against=lines).out.count("1.000  no difference") == 2


def test_one_sentence_proves_nothing(score):
    outcome = score(REFERENCES[:1], against=["错"], pairs=PAIRS[:1])
    assert "too few sentences to tell" in outcome.out and "better" not in outcome.out
    assert "intervals mean little" in outcome.err


def test_each_length_is_scored_alone(score):
    lines = spoiled(0.2, seed=1)
    short, longer = json.loads(score(lines, "--json").out)["by_length"]
    kept = [index for index, (source, _) in enumerate(PAIRS) if len(source.split()) <= 5]
    expected = CHRF().corpus_score([lines[i] for i in kept], [[REFERENCES[i] for i in kept]]).score
    assert (short["words"], short["sentences"], longer["sentences"]) == ("1-5", len(kept), len(PAIRS) - len(kept))
    assert short["chrf"] == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["--bleu", "--chrf", "--ter"])
def test_the_worst_sentence_is_found(score, metric):
    lines = [*REFERENCES[:7], REFERENCES[7][:-2] + "错错", *REFERENCES[8:]]
    [worst] = json.loads(score(lines, metric, "--worst", 1, "--json").out)["worst"]
    assert (worst["line"], worst["output"]) == (8, lines[7])


def test_english_output_is_scored_as_english(score):
    lines = [source.replace("The", "A") for source, _ in PAIRS]
    expected = BLEU().corpus_score(lines, [[source for source, _ in PAIRS]]).score
    assert json.loads(score(lines, "--direction", "zh-en", "--json").out)["bleu"] == pytest.approx(expected)


def test_a_blank_reference_is_left_out_of_both_systems(score):
    pairs = [PAIRS[0], ["Go.", ""], *PAIRS[1:]]
    lines = [REFERENCES[0], "走", *REFERENCES[1:]]
    result = json.loads(score(lines, "--json", against=lines, pairs=pairs).out)
    assert (result["sentences"], result["chrf"], result["against"]["chrf"]) == (len(PAIRS), 100, 100)


def test_bad_input_is_refused(score, tmp_path):
    for outcome, said in [
        (score(REFERENCES[:3], pairs=PAIRS[:4]), "has 3 lines"),
        (score(REFERENCES[:4], against=REFERENCES[:3], pairs=PAIRS[:4]), "b.txt has 3 lines"),
        (score([], pairs=[]), "test.tsv"),
        (score(REFERENCES, "--against", tmp_path / "absent"), "nothing there"),
        (score(REFERENCES, "--html", tmp_path / "a.txt"), "would be lost"),
    ]:
        assert (outcome.status, outcome.out) == (1, "")
        assert said in outcome.err and outcome.err.count("\n") == 1


def test_a_misaligned_test_set_is_noticed(mt, tmp_path):
    from conftest import TOY

    english, chinese = zip(
        *(line.split("\t") for line in (TOY / "train.tsv").read_text("utf-8").splitlines()), strict=True
    )
    (tmp_path / "hyp").write_text("\n".join(chinese[:500]), "utf-8")
    for shift in (0, 1):
        (tmp_path / "test.tsv").write_text(
            "\n".join(map("{}\t{}".format, english[:500], chinese[shift:], strict=False)), "utf-8"
        )
        outcome = mt("eval", "--hyp", tmp_path / "hyp", "--test", tmp_path / "test.tsv")
        assert ("misaligned from line 1 " in outcome.err) == bool(shift)


def test_unapproved_references_and_the_other_script_are_not_scored(mt, tmp_path):
    (tmp_path / "a.po").write_text('msgid "Go."\nmsgstr "走。"\n\n#, fuzzy\nmsgid "Run."\nmsgstr "停。"\n', "utf-8")
    (tmp_path / "b.csv").write_text("en,zh-TW,zh-CN\nSoftware,軟體,软件\n", "utf-8")
    (tmp_path / "hyp").write_text("走。\n软件\n", "utf-8")
    outcome = mt("eval", "--hyp", tmp_path / "hyp", "--test", tmp_path / "a.po", "--test", tmp_path / "b.csv", "--chrf")
    assert outcome.out.startswith("chrF 100.00") and "1 unapproved" in outcome.err
