"""A text's sentences."""


def sentences_of(text: str, language: str | None = None) -> list[str]:
    """Trimmed, in order, and none blank. A line break always ends one. `language` is a code such as `de` or `pt-BR`."""
    import sentencex  # most rubrics never split a text

    code = (language or "en").partition("-")[0].lower()
    parts = (line for part in sentencex.segment(code, text) for line in part.split("\n"))
    return [sentence for part in parts if (sentence := part.strip())]
