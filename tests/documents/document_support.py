"""The sample documents, and a translator whose output a test can predict exactly."""

import io
import re
from pathlib import Path

import docx
import polib
from stand_ins import saying

from mt_cli import documents
from mt_cli.io.input_file import FileInMemory
from mt_cli.translate.document import translate_document

SAMPLES = {path.name: path.read_bytes() for path in sorted(Path(__file__).with_name("samples").iterdir())}
TEXT_SAMPLES = list(SAMPLES)


def word_file(build):
    build(document := docx.Document())
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def _report(document):
    document.add_heading("The first day", 1)
    paragraph = document.add_paragraph("Read ")
    paragraph.add_run("this bo").bold = True
    paragraph.add_run("ok").bold = True
    paragraph.add_run(" today\tThe cat")
    document.add_table(1, 1).cell(0, 0).text = "The dog"
    document.sections[0].header.paragraphs[0].text = "The header"


SAMPLES["report.docx"] = word_file(_report)


def parsed(name, content=None, locale="zh_CN"):
    content = SAMPLES[name] if content is None else content
    file = FileInMemory(Path(name), content=content.encode() if isinstance(content, str) else content)
    return documents.parse(file, documents.Target(locale))


def texts(name, content=None):
    return [passage.text for passage in parsed(name, content).passages]


def rendered(document, translate):
    translations = [(passage, translate(passage.text)) for passage in document.passages]
    return document.render([new if document.accepts(old, new) else old.text for old, new in translations])


def in_hao(text):
    """Write 好 for each run of words, and leave tags and placeholders."""
    return re.sub(r"(<[^<>]*>|\{[^{}]*\}+|%\w)|[A-Za-z][A-Za-z'’ ]*(?<! )", lambda match: match[1] or "好", text)


def hao(name, content=None):
    return rendered(parsed(name, content), in_hao).decode()


def by_pipeline(bundle, name, content=None):
    content = SAMPLES[name] if content is None else content.encode()
    return translate_document(saying(bundle, "好"), content, name).content.decode()


def po_translation(*entries, language="zh_CN"):
    po = polib.POFile()
    po.metadata = {"Language": language}
    po.extend(polib.POEntry(**entry) for entry in entries)
    document = parsed("a.po", str(po))
    return polib.pofile(rendered(document, in_hao).decode()), document.notes
