"""Reads a PDF from standard input and writes its pages as JSON. It imports nothing of Verdict, to start quickly."""

import json
import sys
from contextlib import closing, suppress

import pypdfium2  # type: ignore[import-untyped]
from pypdfium2 import raw

MAX_MEMORY_BYTES = 2_000_000_000


def extract(body: bytes, max_pages: int, max_chars: int) -> dict[str, object]:
    document = pypdfium2.PdfDocument(body)
    if len(document) > max_pages:
        return {"refused": "pages"}
    document.init_forms()
    pages, chars = [], 0
    for index in range(len(document)):
        pages.append(text := _text_of(document, index))
        if (chars := chars + len(text or "")) > max_chars:
            return {"refused": "chars"}
    return {"pages": pages}


def _text_of(document: pypdfium2.PdfDocument, index: int) -> str | None:
    """Empty for a blank page, and None for one that shows something other than text."""
    # What was typed into a form becomes part of the page once that is flattened and loaded again.
    with closing(document[index]) as page:
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    with closing(document[index]) as page:
        # PDFium joins a word that is split over two lines, and leaves U+FFFE for its hyphen.
        text: str = page.get_textpage().get_text_range(errors="replace").replace("\ufffe", "-").strip()
        return None if not text and raw.FPDFPage_CountObjects(page) else text


def main() -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # a lower limit is already in force
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        result = extract(sys.stdin.buffer.read(), int(sys.argv[1]), int(sys.argv[2]))
    except pypdfium2.PdfiumError as error:
        encrypted = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        result = {"refused": "encrypted" if encrypted else "damaged"}
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
