"""`verdict template` and `verdict init --template`."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.programs import ROOT
from tests.support.team import files_under, write_rubric

RUBRIC, CASES = "rubrics/reply-guard.yaml", "cases/reply-guard.jsonl"


def test_list_names_every_template(verdict):
    listed = {each["name"]: each for each in verdict.json("template list")}
    assert list(listed) == [
        "ad-anatomy",
        "ad-brief-scorer",
        "agent-firewall",
        "audience-reaction",
        "draft-sentence-check",
        "hallucination",
        "hallucination-detector",
        "llm-reply-guard",
        "prompt-injection",
        "prompt-injection-guard",
        "rag-answer",
        "reply-guard",
        "research-desk",
        "research-fact-check",
        "research-novelty",
        "research-routing",
        "research-screen",
        "sentence-check",
        "serp-beatability",
        "support-routing",
        "tool-call-firewall",
    ]
    assert listed["reply-guard"] == {
        "name": "reply-guard",
        "description": "Checks an assistant's reply before a customer sees it.",
        "fields": ["message", "reply", "policy"],
        "outcomes": ["send", "block", "review"],
        "kind": "rubric",
        "slug": "reply-guard",
        "variantOf": "llm-reply-guard",
    }
    assert [row.split()[0] for row in verdict("template list").stdout.splitlines()[1:]] == list(listed)


@pytest.mark.parametrize(("option", "path"), [("", RUBRIC), ("--cases", CASES)])
def test_show_prints_the_very_file_that_init_writes(verdict, option, path):
    verdict("init --template reply-guard")
    assert verdict(f"template show reply-guard {option}").stdout_bytes == Path(path).read_bytes()
    assert verdict.json(f"template show reply-guard {option}") == {"path": path, "text": Path(path).read_text()}


@pytest.mark.parametrize("command", ["template show", "init --template"])
@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("Reply_Gaurd", "did you mean 'reply-guard'?"),
        ("", "use one of: ad-anatomy, "),
        ("../../starter/rubrics/reply", "use one of: ad-anatomy, "),
    ],
)
def test_an_unknown_name_gets_a_suggestion_and_nothing_is_written(verdict, command, name, remedy):
    result = verdict(command, name, exit_code=2)
    assert remedy in result.stderr
    assert (result.stdout, list(Path().iterdir())) == ("", [])


def test_init_writes_the_template_instead_of_the_starter(verdict):
    started = verdict.json("init --template reply-guard --project shop --server https://verdict.example.com")
    assert started == {"project": "shop", "created": [RUBRIC, CASES, "verdict.yaml"]}
    assert set(files_under(".")) == set(map(Path, started["created"]))
    assert "https://verdict.example.com" in Path("verdict.yaml").read_text()


def test_a_project_gains_a_template_once_and_keeps_its_settings(verdict):
    Path("verdict.yaml").write_text(settings := "# Ours\nproject: shop\nserver: https://verdict.example.com/\n")
    assert verdict.json("init --template reply-guard") == {"project": "shop", "created": [RUBRIC, CASES]}
    again = verdict("init --template reply-guard --project shop --server https://verdict.example.com")
    assert again.stdout == "This project already has reply-guard.\n"
    assert Path("verdict.yaml").read_text() == settings


@pytest.mark.parametrize("option", ["--project other", "--server https://verdict.example.com"])
def test_a_setting_that_the_project_does_not_have_is_refused(verdict, option):
    verdict("init --project shop")
    before = files_under(".")
    assert f"leave out {option.split()[0]}" in verdict(f"init --template reply-guard {option}", exit_code=2).stderr
    assert files_under(".") == before


@pytest.mark.parametrize("path", [RUBRIC, CASES])
def test_a_different_file_of_the_same_name_stops_it_before_anything_is_written(verdict, path):
    write_rubric("mine", path)
    before = files_under(".")
    assert f"{path} is already here" in verdict("init --template reply-guard", exit_code=2).stderr
    assert files_under(".") == before


def test_the_commands_that_the_docs_show_with_a_key_work(verdict, jev):
    """test_docs.py has no provider, so it passes over the page's `shell` block."""
    verdict("init --template reply-guard")
    Path("style.yaml").write_text(verdict("template show sentence-check").stdout)
    [block] = re.findall(r"^```shell\n(.*?)^```$", (ROOT / "docs/reference/templates.md").read_text(), re.M | re.S)
    for line in block.splitlines():
        verdict("", *shlex.split(line)[1:])
    assert {"sentence": "You pay nothing for it.", "before": "Delivery is free.", "audience": "Shoppers"} in [
        request.body["state"] for request in jev.requests
    ]
