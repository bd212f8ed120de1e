"""Two small tables, and a model whose every answer about them is known."""

import csv
import json
import re
from pathlib import Path

from verdict_client.authoring.templates import template_version

AS_OF = "2026-06-30"

# The words in brackets tell the model what to answer. Any other question gets its first option.
ADS = [
    ("Advertiser", "Primary text", "Start date", "End date"),
    ("Brook", "Tired of cold feet? [hook 0]\nOur socks are wool.", "2026-03-02", ""),  # 120 days
    ("brook", "tired of cold feet?  [hook 0]\nOur socks are wool.", "2026-06-20", ""),  # a variant of it
    ("Brook", "Why do heels wear out? [hook 0]", "2026-04-01", ""),  # 90
    ("Fern", "Ever lost a sock? [hook 0]", "2026-01-01", "2026-03-02"),  # 60, just enough
    ("Fern", "Need a gift? [hook 0]", "2026-01-01", "2026-03-01"),  # 59
    ("Fern", "Warmest socks made. [hook 1]", "2026-04-21", ""),  # 70
    ("Moss", "No more blisters. [hook 1]", "2026-02-01", "2026-02-11"),  # 10
    ("Moss", "Dry all day. [hook 1]", "2026-02-01", "2026-02-21"),  # 20
    ("Moss", "Lasts ten years. [hook 1 flip]", "2026-02-01", "2026-03-03"),  # 30
    ("Moss", "New colours. [hook 1]", "2026-06-25", ""),  # 5, and running
    ("Moss", "Summer sale. [hook 0]", "2026-06-10", "2026-06-12"),  # 2, and started 20 days ago
]

RESULTS = [
    ("Keyword", "Position", "Title", "URL", "Volume"),
    ("wool socks", 1, "Socks, ranked", "https://a.example/1", "12K"),
    ("wool socks", 2, "Which socks? [forum 90]", "https://b.example/2", "12K"),
    ("wool socks", 3, "Socks of 2014 [outdated 80] [thin 70]", "https://c.example/3", "12K"),
    ("wool socks", 4, "A sock guide [thin 45]", "https://d.example/4", "12K"),
    ("wool socks", 11, "Page two [forum 90]", "https://e.example/5", "12K"),
    ("darn a sock", 3, "My mending blog [strong_site 10]", "https://f.example/6", "1,200"),
    ("darn a sock", 1, "Knitting [answers_search 20]", "https://g.example/7", "1,200"),
    ("darn a sock", 2, "Help, a hole [forum 95] [thin 55]", "https://h.example/8", "1,200"),
    ("sock sizes", 1, "Sizes [thin 90]", "https://i.example/9", "900"),
    ("sock sizes", 2, "Sizes? [forum 90]", "https://j.example/10", "900"),
    ("sock sizes", 3, "Old sizes [outdated 90]", "https://k.example/11", "900"),
    ("sock sizes", 4, "Shoe sizes [answers_search 5]", "https://l.example/12", "900"),
]


def write_table(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def answer_as_marked(jev):
    """Questions are known by their text, since a request does not carry the rubric's ids."""
    templates = ("ad-anatomy", "serp-beatability", "ad-brief-scorer")
    ids = {each.name: (name, each.id) for name in templates for each in template_version(name).rubric.criteria}

    def answer(state, key, question):
        asked, text = question["instructions"], json.dumps(state)
        template, name = next((ids[each] for each in ids if each in asked), (None, None))
        count = len(jev.options_of(question))
        marked = name and re.search(rf"\[{name} (\d+)( flip)?]", text)
        if template == "serp-beatability" or name == "claims_backed":
            usual = 90 if name in ("answers_search", "strong_site", "claims_backed") else 10
            yes = int(marked[1] if marked else usual) / 100
            return [1 - yes, yes]
        shares = [0.0] * count
        shares[int(marked[1]) if marked else 0] = 1.0
        if marked and marked[2]:
            shares[:2] = 0.48, 0.52
        return shares

    jev.answer = answer
