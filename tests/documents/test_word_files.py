"""Word files: formatting, links and bookmarks follow their words."""

import io
import zipfile

import docx
from document_support import SAMPLES, parsed, texts, word_file
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls


def test_word_formatting_follows_its_words():
    document = parsed("report.docx")
    assert texts("report.docx") == [
        "The first day",
        "Read <1>this book</1> today<br 2/>The cat",
        "The dog",
        "The header",
    ]
    content = document.render(["第一天", "今天读<1>这本书</1><br 2/>猫", "狗", "页眉"])
    result = docx.Document(io.BytesIO(content))
    runs = [(run.text, run.bold) for run in result.paragraphs[1].runs]
    assert runs == [("今天读", None), ("这本书", True), ("\t", None), ("猫", None)]
    assert (result.tables[0].cell(0, 0).text, result.sections[0].header.paragraphs[0].text) == ("狗", "页眉")
    old, new = (zipfile.ZipFile(io.BytesIO(one)) for one in (SAMPLES["report.docx"], content))
    assert [name for name in old.namelist() if old.read(name) != new.read(name)] == [
        "word/document.xml",
        "word/header1.xml",
    ]


def test_word_links_fields_bookmarks_and_text_boxes_stay():
    def run(inside):
        return f"<w:r>{inside}</w:r>"

    field = [f'<w:fldChar w:fldCharType="{step}"/>' for step in ("begin", "separate", "end")]
    paragraph = "".join(
        [
            run("<w:pict><w:txbxContent><w:p><w:r><w:t>The box</w:t></w:r></w:p></w:txbxContent></w:pict>"),
            run("<w:t>Re</w:t>") + '<w:bookmarkStart w:id="0" w:name="a"/><w:bookmarkEnd w:id="0"/>',
            run('<w:t xml:space="preserve">ad </w:t>') + '<w:del w:id="1"><w:r><w:delText>no</w:delText></w:r></w:del>',
            '<w:hyperlink w:anchor="a">' + run("<w:rPr><w:i/></w:rPr><w:t>this</w:t>") + "</w:hyperlink>",
            run('<w:t xml:space="preserve"> on page </w:t>'),
            *map(run, [field[0], "<w:instrText>PAGE</w:instrText>", field[1], "<w:t>3</w:t>", field[2]]),
        ]
    )
    saved = word_file(lambda new: new.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w')}>{paragraph}</w:p>")))
    assert texts("a.docx", saved) == ["The box", "Read <1>this</1> on page <2/>"]
    [result] = docx.Document(io.BytesIO(parsed("a.docx", saved).render(["框", "在第<2/>页读<1>这个</1>"]))).paragraphs
    assert result.text == "在第3页读这个" and result.hyperlinks[0].runs[0].italic
    assert len(result._p.xpath(".//w:bookmarkStart | .//w:delText | .//w:instrText | .//w:txbxContent")) == 4


def test_a_word_bookmark_holds_the_same_words():
    start, end = '<w:bookmarkStart w:id="{0}" w:name="_Ref{0}"/>'.format, '<w:bookmarkEnd w:id="{}"/>'.format
    run = '<w:r><w:t xml:space="preserve">{}</w:t></w:r>'.format
    caption = f"<w:p {nsdecls('w')}>{start(1)}{run('Figure 1')}{end(1)}{run(' The dog')}{start(2)}{end(2)}</w:p>"
    saved = word_file(lambda new: new.element.body.insert(0, parse_xml(caption)))
    assert texts("a.docx", saved) == ["<1>Figure 1</1> The dog"]
    result = zipfile.ZipFile(io.BytesIO(parsed("a.docx", saved).render(["<1>图 1</1>狗"]))).read("word/document.xml")
    assert start(2) + end(2) + start(1) + run("图 1") + end(1) + run("狗") in result.decode()
