"""LibreTranslate's API. The right answer is what `Translator` gives when called directly."""

import io
import json
from urllib.error import HTTPError
from urllib.parse import unquote

import docx
import pytest
from libretranslatepy import LibreTranslateAPI
from serving_support import DOG, SENTENCES, ask
from stand_ins import saying

from mt_cli import Translator
from mt_cli.config import DataConfig
from mt_cli.server.api import LanguagePairRequest, Languages

pytest_plugins = ["serving_fixtures"]


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def texts(translator, *sources):
    return [result.text for result in translator.translate(sources)]


def test_a_client_from_pypi_works_unchanged(start, translator):
    url = str(start(translator, api_key="秘密 key").base_url)
    library = LibreTranslateAPI(url, api_key="秘密 key")
    assert [library.translate(DOG, "en", "zh")] == texts(translator, DOG)
    assert library.translate(DOG, "auto", "zh-Hans") == library.translate(DOG, "en", "zh")
    assert library.detect("狗跑得很快。") == [{"language": "zh", "confidence": 100}]
    assert library.languages()[0] == {"code": "en", "name": "English", "targets": ["zh", "zh-Hans"]}
    for key, text, status in ((None, DOG, 403), ("wrong", DOG, 403), ("秘密 key", "a" * 8_000_000, 413)):
        with pytest.raises(HTTPError) as refusal:
            LibreTranslateAPI(url, api_key=key).translate(text, "en", "zh")
        assert (refusal.value.code, list(json.load(refusal.value))) == (status, ["error"])


def test_every_way_to_send_the_fields(client, translator):
    fields = {"q": DOG, "source": "en", "target": "zh", "format": "", "alternatives": "0", "api_key": ""}
    [result] = translator.translate([DOG])
    expected = {"translatedText": result.text, "warnings": [], "confidence": result.confidence}
    for way in (
        {"json": fields | {"format": None}},
        {"data": fields},
        {"params": fields},
        {"content": json.dumps(fields)},
        {"files": {name: (None, value) for name, value in fields.items()}},
    ):
        assert client.post("/translate", **way).json() == expected
    assert client.post("/detect", content="q=你好".encode()).json()[0]["language"] == "zh"


def test_a_list_gives_lists(client, translator):
    sources = [DOG, "", "The zyzzyva runs.", DOG]
    results = translator.translate(sources, nbest=3)
    answer = ask(client, sources, source="auto", alternatives=2).json()
    assert answer["translatedText"] == [result.text for result in results]
    assert answer["alternatives"][0] == [other.text for other in results[0].nbest[1:]] != []
    assert answer["warnings"] == [list(result.warnings) for result in results]
    assert "zyzzyva" in answer["warnings"][2][0]
    assert [found["language"] for found in answer["detectedLanguage"]] == ["en"] * 4
    assert ask(client, []).json()["translatedText"] == []


@pytest.mark.parametrize("count", [2, 150])  # a short request, and a long one
def test_line_breaks_and_indents_are_kept(client, translator, count):
    answer = ask(client, "\n  " + "\r\n\r\n".join(SENTENCES[:count]) + "\n").json()
    assert answer["translatedText"] == "\n  " + "\r\n\r\n".join(texts(translator, *SENTENCES[:count])) + "\n"


def test_html_keeps_its_markup(client, translator):
    page = '<!-- The cat. --><h1 title="a > b">{}</h1>\n<ul><li> {} <br/></li></ul><script>if (a<b) dog()</script>'
    answer = ask(client, page.format(DOG.replace(" ", "\n", 1), SENTENCES[0]), format="html").json()
    assert answer["translatedText"] == page.format(*texts(translator, DOG, SENTENCES[0]))


@pytest.mark.parametrize(
    ("page", "plain"),
    [
        ("The dog&#39;s book.", "The dog's book."),
        ("The&nbsp;dog&rsquo;s &#x62;ook.", "The dog’s book."),
        ("The dog &amp; the cat.", "The dog & the cat."),
    ],
)
def test_entities_are_read_as_text(client, translator, page, plain):
    answer = ask(client, f"<p>{page}</p>", format="html").json()
    assert answer["translatedText"] == "<p>{}</p>".format(texts(translator, plain)[0].replace("&", "&amp;"))


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (
            '<p>I like <span translate="no">Red&nbsp;Apple</span></p>',
            '<p>好 <span translate="no">Red&nbsp;Apple</span></p>',
        ),
        (
            "<div class='a notranslate'><div>The dog</div>runs</div>the cat",
            "<div class='a notranslate'><div>The dog</div>runs</div>好",
        ),
        ("<ul><li translate=NO>the dog<li>the cat</ul>", "<ul><li translate=NO>the dog<li>好</ul>"),
        (
            "<p translate=no>a dog <b translate=yes>the cat</b> runs</p>",
            "<p translate=no>a dog <b translate=yes>好</b> runs</p>",
        ),
        (
            '<img translate="no"><p title="translate=no">the dog</p>',
            '<img translate="no"><p title="translate=no">好</p>',
        ),
        ("the dog &lt;script&gt;", "好 &lt;script&gt;"),
        ("the dog &#60;script&#62;", "好 &lt;script&gt;"),
        ("the dog &amp;lt;", "好 &amp;lt;"),
        ("the dog https://example.org/?a=1&amp;b=2", "好 https://example.org/?a=1&amp;b=2"),
        ("the dog <code>a &amp;&amp; &#39;b&#39;</code>", "好 <code>a &amp;&amp; &#39;b&#39;</code>"),
        ("<td>&nbsp;</td><td>&copy;\n&#x32;</td>", "<td>&nbsp;</td><td>&copy;\n&#x32;</td>"),
    ],
)
def test_html_text_stays_text_and_marked_elements_stay_as_they_are(start, toy_bundle, page, expected):
    assert ask(start(saying(toy_bundle, "好")), page, format="html").json()["translatedText"] == expected


def test_the_glossary_holds_for_short_and_long_requests(start, translator):
    client = start(Translator(translator.bundle, translator.engine, {"dog": "旺财"}))
    for q in ([DOG], [DOG] * 100):
        assert all("旺财" in text for text in ask(client, q).json()["translatedText"])


def test_codes_follow_the_model():
    reverse = Languages(DataConfig(direction="zh-en"))
    reverse.check(LanguagePairRequest(source="zh-TW", target="en"))
    assert [(language.code, language.targets) for language in reverse.listing()][::3] == [("zh", ["en"]), ("en", [])]
    traditional = Languages(DataConfig(script="traditional"))
    traditional.check(LanguagePairRequest(source="EN", target="zt"))
    with pytest.raises(Exception, match="en to zh or zh-Hant"):
        traditional.check(LanguagePairRequest(target="zh-Hans"))


def upload(client, name, content):
    return client.post("/translate_file", data={"source": "en", "target": "zh"}, files={"file": (name, content)})


DOCUMENTS = {
    "a.po": f'msgid ""\nmsgstr ""\n"Content-Type: text/plain; charset=UTF-8\\n"\n\nmsgid "{DOG}"\nmsgstr ""\n',
    "a.SRT": f"1\r\n00:00:01,000 --> 00:00:03,000\r\n{DOG}\r\n\r\n",
    "a.md": f"# {DOG}\n\n```\nThe cat sleeps.\n```\n",
    "a.txt": f"{DOG}\n\nThe cat sleeps.\n",
}


def test_a_file_comes_back_as_the_command_writes_it(client, translator, mt, toy_run, tmp_path):
    for name, content in DOCUMENTS.items():
        (tmp_path / name).write_bytes(content.encode())
        written = mt("translate", "--model", toy_run, "--input", tmp_path / name).out
        fetched = client.get(upload(client, name, content.encode()).json()["translatedFileUrl"])
        assert fetched.content.decode() == written
        assert texts(translator, DOG)[0].rstrip("。") in written
    assert client.get("/download_file/guess.md").status_code == 404


def test_a_template_comes_back_as_a_po_file(client):
    url = upload(client, "app.pot", DOCUMENTS["a.po"].encode()).json()["translatedFileUrl"]
    assert url.endswith(".po") and client.get(url).headers["Content-Disposition"].endswith("''app.zh.po")


def test_a_word_file_comes_back_translated(client, translator):
    (document := docx.Document()).add_paragraph(DOG)
    document.save(saved := io.BytesIO())
    fetched = client.get(upload(client, "a.docx", saved.getvalue()).json()["translatedFileUrl"])
    assert [one.text for one in docx.Document(io.BytesIO(fetched.content)).paragraphs] == texts(translator, DOG)


def test_a_file_name_stays_text(client):
    body = (
        '--b\r\nContent-Disposition: form-data; name="file"; filename="../说明;x=\\"<b>\x07%0d%0aA: 1.md"\r\n\r\n'
        f"{DOG}\r\n--b--\r\n"
    )
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    answer = client.post("/translate_file?target=zh", content=body.encode(), headers=headers).json()
    disposition = client.get(answer["translatedFileUrl"]).headers["Content-Disposition"]
    encoded = disposition.removeprefix("attachment; filename*=UTF-8''")
    assert set(encoded).isdisjoint('";< /')
    assert unquote(encoded) == '说明;x="<b>%0d%0aA: 1.zh.md'


def test_bad_files_are_refused(client):
    for name, content in (
        ("a.odt", b"PK"),
        ("a.docx", b"PK"),
        ("a.po", b"not a catalogue"),
        ("a.srt", b"\x00\xff" * 99),
        ("a.xml", b"<svg/>"),
    ):
        answer = upload(client, name, content)
        assert (answer.status_code, list(answer.json())) == (400, ["error"]), name
        assert "--encoding" not in answer.text and "--as-text" not in answer.text
        assert name in answer.text or name == "a.odt"
    assert ".po" in client.get("/frontend/settings").json()["supportedFilesFormat"]
