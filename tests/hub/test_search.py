from pathlib import Path

import pytest

from tests.hub.samples import INTENT


@pytest.fixture
def author(author_on_each_database):
    author = author_on_each_database
    author.publish(options="--cases cases.jsonl --case c0", license="CC0-1.0")
    Path("intent.yaml").write_text(INTENT)
    author.publish("intent.yaml", slug="intent")
    Path("other.yaml").write_text(
        'name: "Qualité 100%\\0"\ndescription: 顧客への返信\ncriteria: [{id: a, name: A, judge: {type: human}}]'
    )
    author.publish("other.yaml", slug="other")
    return author


def test_search_needs_every_word_and_minds_neither_case_nor_accents(author):
    expected = {
        "": ["other", "intent", "reply"],
        "SUPPORT": ["intent", "reply"],
        "urgent support": ["intent"],
        "billing": ["intent"],
        "qualite": ["other"],
        "返信": ["other"],
        "s u p o r t i n e a b c d zzzz": [],
        "%": ["other"],
        "s_pport": [],
        "' OR 1=1 --": [],
        "100%\0": ["other"],
        f"{author.handle}/intent": ["intent"],
    }
    assert {text: author.found(q=text) for text in expected} == expected


def test_filters_and_paging(author):
    assert author.found(license="CC0-1.0") == author.found(cases="true") == author.found(judge="benchmark") == ["reply"]
    assert author.found(judge="human", license="MIT") == ["other"]
    first = author.get("/v1/hub", owner=author.handle, limit=2).json()
    assert [each["slug"] for each in first["items"]] == ["other", "intent"]
    assert author.found(limit=2, cursor=first["next"]) == ["reply"]


def test_the_command_lists_references_to_pull(author, verdict):
    listed = verdict(f"hub search urgent desk --owner {author.handle}").stdout.splitlines()
    assert listed[1].split() == [f"hub:{author.handle}/intent", "Support", "intent", "2", "0", "MIT"]
    assert "No card" in verdict("hub search nothingatallmatches").stderr
