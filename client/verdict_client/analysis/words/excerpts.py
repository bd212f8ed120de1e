"""Users' text, cut to fit a row."""


def excerpt(text: str, most: int = 60) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
