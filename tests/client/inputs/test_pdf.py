from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.client.inputs.samples import DRAWING, file, pdf, refusal, text_of, words
from verdict_client.engine.inputs import pdf as reader

LOCK = f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>"


def test_every_page_is_read_in_order():
    Path("cv.pdf").write_bytes(pdf(words("Café owner", "since 2019"), "", words("References")))
    assert text_of(Path("cv.pdf")) == "Café owner\nsince 2019\n\nReferences"


def test_a_pdf_is_known_by_its_bytes_whatever_it_is_called():
    assert text_of(file(pdf(words("Hello")), "notes.txt", mimeType="text/plain")) == "Hello"


def test_a_page_with_only_a_picture_is_marked_in_the_text():
    assert text_of(file(pdf(words("Hello"), DRAWING))) == "Hello\n\n[Page 2 has no text that can be read.]"


def test_what_was_typed_into_a_form_is_read():
    field = "<< /Type /Annot /Subtype /Widget /FT /Tx /T (name) /V (Ada) /F 4 /Rect [120 690 300 715] /DA (/F 9 Tf) >>"
    form = "/AcroForm << /Fields [4 0 R] /DR << /Font << /F 3 0 R >> >> >>"
    filled = pdf(words("Name:"), in_catalog=form, on_page="/Annots [4 0 R]", more=[field])
    assert text_of(file(filled)).split() == ["Name:", "Ada"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(pdf(DRAWING, ""), "has no text; if it is a scan, run OCR", id="scan"),
        pytest.param(
            pdf(words("Secret"), trailer="/Encrypt 4 0 R /ID [<00> <00>]", more=[LOCK]), "is encrypted", id="encrypted"
        ),
        pytest.param(pdf(words("Hello"))[:200], "is damaged", id="cut short"),
        pytest.param(pdf(words("A"), words("B")).replace(b"6 0 R]", b"9 0 R]"), "is damaged", id="page lost"),
        pytest.param(b"<h1>Please sign in</h1>", "is damaged, or is no PDF", id="no PDF"),
    ],
)
def test_a_pdf_that_cannot_be_read_whole_is_refused_by_name(content, cause):
    assert f"unreadable_input: Input 2 (cv.pdf): the PDF {cause}" in refusal(["fine", file(content, "cv.pdf")])


def test_the_page_limit_refuses_and_does_not_cut():
    assert text_of(file(pdf(*[words("x")] * 500))).count("x") == 500
    assert refusal(file(pdf(*[words("x")] * 501))).startswith("too_large: Input 1: the PDF is over the limit of 500")


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("PDF_SECONDS", 0, "not read within the limit"), ("MAX_INPUT_BYTES", 4, "larger than")],
)
def test_time_and_the_length_of_the_text_are_limited(monkeypatch, limit, value, cause):
    monkeypatch.setattr(reader, limit, value)
    assert cause in refusal(file(pdf(words("Hello"))))


def test_a_crash_of_the_reader_is_that_inputs_error(monkeypatch):
    Path("crash.py").write_text("raise MemoryError")
    monkeypatch.setattr(reader, "_PROGRAM", Path("crash.py"))
    assert refusal(file(pdf(""))) == "unreadable_input: Input 1: the PDF reader stopped (MemoryError)."


def test_threads_read_pdfs_at_once():
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda word: text_of(file(pdf(words(word)))), "abcd")) == list("abcd")
