"""What the forms do to a file's text."""

import codecs
import json
import random
import re
from pathlib import Path

import pytest
import yaml

from tests.client.watch.builder.tab import Tab
from verdict_client.authoring.templates import list_templates, template_rubric
from verdict_client.watch.builder.form import rearrange
from verdict_client.watch.builder.reading import read_form
from verdict_client.watch.builder.writing import write_form
from verdict_shared.documents.editing import DocumentText
from verdict_shared.rubric.reading import read_rubric

EXAMPLES = Path(__file__).parents[4] / "examples"
EXAMPLE_FILES = sorted(
    path.relative_to(EXAMPLES).as_posix()
    for path in EXAMPLES.rglob("*")
    if path.suffix in (".yaml", ".yml", ".json") and re.search(rb'(?m)^(  ")?criteria"?:', path.read_bytes())
)
SHIPPED = {name: (EXAMPLES / name).read_bytes() for name in EXAMPLE_FILES}
SHIPPED |= {each.name: template_rubric(each.name).text.encode() for each in list_templates()}

RUDE = """\
  # Legal asked for this.
  - id: rude  # since May
    name: Is `reply` rude?
    scale: { type: binary }
    inputs: [reply]
    x-owner: legal
    anchors: { true: It mocks, false: It is civil }
"""
TOPIC = """\
  - id: topic
    name: What is `reply` about?
    choices:
      # The commonest.
      billing: Money  # and refunds
      other: Anything else
    values: { billing: 10, other: 0 }
    examples:
      billing: [Your card was charged]
      other: [Hello]
"""
DEPTH = """\
  - id: depth
    name: How thorough is `reply`?
    description: |  # agreed
      Count steps.
      Ignore\tgreetings \u200d.
    anchors: { 0: Nothing, 10: Everything }
    judge: { type: llm, model: writer-1 }
"""
RUBRIC = f"""\
# Owned by support.
name: Reply
x-team: support
defaultJudge: {{ type: decision, model: jev-1.13.0, minConfidence: 0.60, onLowConfidence: human }}
fields:
  - {{ key: reply }}
checks:
  - {{ id: english, question: "Is it English?" }}
criteria:
{RUDE}
{TOPIC}
{DEPTH}
aggregation:
  method: formula
  formula: min(depth, 1 - rude)
  gates:
    - {{ criterion: rude, max: 0 }}  # never
    - {{ criterion: depth, min: 2 }}
outcomes:
  - {{ key: send, tone: pass }}
  - {{ key: hold, tone: flag }}  # the default
rules:
  - {{ when: [{{ q: rude, op: gte, value: 0.70 }}], then: hold }}
  # Easy ones.
  - {{ when: [{{ q: topic, op: is, value: billing }}], then: send }}
fallback: hold
"""
FORMS = {
    "plain": lambda data: data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n").rstrip(),
    "utf-16": lambda data: data.decode().encode("utf-16"),
}


@pytest.fixture
def file(project):
    (path := project / "reply.yaml").write_bytes(RUBRIC.encode())
    return path


@pytest.fixture
def tab(client, file):
    return Tab(client, file="reply.yaml")


def test_every_example_and_template_keeps_its_bytes(client, project):
    assert EXAMPLE_FILES
    for at, (name, data) in enumerate([*SHIPPED.items(), ("own", RUBRIC.encode())]):
        for form in ("plain", "bom"):
            (project / "opened.yaml").write_bytes(FORMS[form](data))
            Tab(client, file="opened.yaml").fill({"file": f"{at}-{form}.yaml"}).save()
            assert (project / f"{at}-{form}.yaml").read_bytes() == FORMS[form](data), (name, form)


def test_a_template_is_saved_as_it_is_shipped(client, project):
    Tab(client, template="support-routing").save()
    assert (project / "rubrics/support-routing.yaml").read_bytes() == SHIPPED["support-routing"]


@pytest.mark.parametrize("form", FORMS)
def test_an_edit_keeps_the_line_ends_and_the_encoding(client, file, form):
    file.write_bytes(FORMS[form](RUBRIC.encode()))
    tab = Tab(client, file="reply.yaml")
    assert "Nothing has changed" in tab.press("review").part("saving")
    tab.fill({"name": "Answer"}).press("down:criteria.0").save()
    moved = RUBRIC.replace("name: Reply", "name: Answer").replace(f"{RUDE}\n{TOPIC}", f"{TOPIC}\n{RUDE}")
    assert file.read_bytes() == FORMS[form](moved.encode())


@pytest.mark.parametrize(
    ("typed", "replaced"),
    [
        (
            {"criteria.0.id": "harsh"},
            {"id: rude": "id: harsh", "- rude)": "- harsh)", "n: rude": "n: harsh", "q: rude": "q: harsh"},
        ),
        ({"criteria.1.choices.0.id": "money"}, {"billing": "money"}),
        (
            {"criteria.1.choices.0.id": "other", "criteria.1.choices.1.id": "rest"},
            {"other": "rest", "billing": "other"},
        ),
        ({"criteria.1.choices.1.score": "2.50"}, {"other: 0 }": "other: 2.50 }"}),
        ({"fields.0.key": "answer"}, {"key: reply": "key: answer", "[reply]": "[answer]"}),
        ({"outcomes.1.key": "wait"}, {"hold": "wait"}),
        ({"criteria.0.yes": "no"}, {"true: It mocks": 'true: "no"'}),
        ({"criteria.2.levels.1.value": "9"}, {"10: Every": '"9": Every'}),
        ({"criteria.2.model": "writer-2", "model": "jev-1.14.0"}, {"writer-1": "writer-2", "1.13": "1.14"}),
        ({"rules.0.when.0.value": ".8"}, {"0.70": "0.8"}),
        ({"fields.0.required": ""}, {"key: reply }": "key: reply, required: false }"}),
        (
            {"criteria.2.description": "Count\r\nall."},
            {"|  # agreed": "|-  # agreed", " steps.\n      Ignore\tgreetings \u200d.": "\n      all."},
        ),
        ({"fallback_ref": "="}, {"fallback: hold\n": ""}),
    ],
)
def test_an_edit_changes_only_what_it_concerns(tab, file, typed, replaced):
    tab.fill(typed).save()
    expected = RUBRIC
    for old, new in replaced.items():
        expected = expected.replace(old, new)
    assert file.read_text(encoding="utf-8") == expected


def test_a_removed_question_takes_only_its_gate_along(tab, file):
    tab.press("remove:criteria.0")
    assert "rude" in tab.part("notes:rules.0")
    tab.press("remove:rules.0").fill({"formula": "depth"}).save()
    kept = [line for line in RUBRIC.replace(RUDE, "  # Legal asked for this.\n").splitlines() if "rude," not in line]
    assert file.read_text(encoding="utf-8").splitlines() == [
        line.replace("min(depth, 1 - rude)", "depth") for line in kept
    ]


def test_the_comments_above_a_lists_rows_outlast_its_last_row(tab, file):
    tab.press("remove:rules.0", "remove:rules.0").save()
    assert "# the default\n  # Easy ones.\nfallback: hold\n" in file.read_text(encoding="utf-8")


def test_a_new_outcome_does_not_pass_until_it_is_told_to(tab, file):
    tab.press("add:outcomes").fill({"outcomes.2.key": "block"}).save()
    assert read_rubric(file.read_bytes()).outcomes[2].tone == "flag"


def test_a_rubric_whose_name_has_no_latin_letter_gets_a_file_name(client, project):
    Tab(client, template="support-routing").fill({"name": "Маршрут"}).save()
    assert read_rubric((project / "rubrics/new-rubric.yaml").read_bytes()).name == "Маршрут"


def test_an_option_moves_with_its_comments_and_is_removed_with_its_examples(tab, file):
    tab.press(
        "down:criteria.1.choices.0", "add:criteria.1.choices", "remove:criteria.1.choices.0", "up:criteria.1.choices.1"
    )
    tab.fill({"criteria.1.choices.0.id": "none", "criteria.1.choices.0.score": "1"}).save()
    text = file.read_text(encoding="utf-8")
    assert "      none: null\n      # The commonest.\n      billing: Money  # and refunds\n" in text
    topic = read_rubric(text.encode()).criteria[1]
    assert (topic.values, list(topic.examples)) == ({"billing": 10, "none": 1}, ["billing"])


def test_a_question_with_a_model_of_its_own_keeps_the_rubrics_escalation(tab, file):
    tab.fill({"criteria.0.model": "jev-1.14.0"}).save()
    judge = read_rubric(file.read_bytes()).criteria[0].judge
    assert (judge.model, judge.min_confidence, judge.on_low_confidence) == ("jev-1.14.0", 0.6, "human")


def test_changing_a_questions_kind_and_back_loses_nothing(tab):
    for kind in ("score", "yes_no", "choice"):
        tab.fill({"criteria.1.kind": kind}).press("refit:criteria.1")
    assert "Nothing has changed" in tab.press("review").part("saving")


def test_a_question_becomes_another_kind(tab, file):
    tab.fill({"criteria.0.kind": "score", "criteria.2.kind": "yes_no"}).press("refit:criteria.0")
    tab.fill({f"criteria.0.levels.{at}.description": text for at, text in enumerate(["Kind", "Curt", "Cruel"])})
    tab.press("remove:rules.0", "remove:criteria.2").fill({"formula": "rude"}).press("review")
    assert "- anchors: { true: It mocks" in tab.part("saving")
    tab.confirm()
    rude = read_rubric(file.read_bytes()).criteria[0]
    assert (rude.scale.bounds, [level.description for level in rude.levels]) == ((1, 3), ["Kind", "Curt", "Cruel"])
    assert "x-owner: legal" in file.read_text(encoding="utf-8")


@pytest.mark.parametrize("choices", ["[a, b]", "[{ id: a }, b]", "{ a: null, b: null }"])
def test_options_are_edited_however_they_are_written(client, file, choices):
    file.write_text(f"name: N\ncriteria:\n  - id: q\n    name: Which?\n    choices: {choices}\n")
    tab = Tab(client, file="reply.yaml").press("add:criteria.0.choices", "up:criteria.0.choices.2")
    tab.fill({"criteria.0.choices.0.id": "1.10", "criteria.0.choices.2.description": "Last, really"}).save()
    options = [(each.id, each.description) for each in read_rubric(file.read_bytes()).criteria[0].choices]
    assert options == [("1.10", None), ("option_3", None), ("b", "Last, really")]


def test_a_question_that_holds_an_anchor_is_moved_and_edited_alone(client, file):
    file.write_text(
        "name: N\nscale: { type: binary }\ncriteria:\n"
        "  - id: a\n    name: A?\n    anchors: &both { yes: Sure, no: Never }\n"
        "  - id: b\n    name: B?\n    anchors: *both  # shared\n"
    )
    Tab(client, file="reply.yaml").fill({"criteria.0.yes": "Always"}).press("down:criteria.0").save()
    assert [(each.id, each.anchors["yes"]) for each in read_rubric(file.read_bytes()).criteria] == [
        ("b", "Sure"),
        ("a", "Always"),
    ]
    assert "# shared" in file.read_text()


def test_a_json_file_stays_json(client, project):
    written = yaml.safe_load(RUBRIC)
    (project / "reply.json").write_text(json.dumps(written, indent=2))
    Tab(client, file="reply.json").fill({"criteria.1.choices.0.id": "money"}).press("down:criteria.0").save()
    written["criteria"][:2] = written["criteria"][1::-1]
    assert (project / "reply.json").read_text() == json.dumps(written, indent=2).replace("billing", "money")


def test_any_order_of_any_shipped_rubric_keeps_every_line():
    shuffle = random.Random(5)
    for name, data in SHIPPED.items():
        form = read_form(DocumentText(data))
        for kind in ("fields", "criteria", "outcomes", "rules"):
            for _ in range(count := len(form.rows(kind))):
                rearrange(form, "down", f"{kind}.{shuffle.randrange(count)}")
        written = write_form(data, form)
        assert sorted(written.replace(b",", b" ").split()) == sorted(data.replace(b",", b" ").split()), name
        assert [each.id for each in read_rubric(written).criteria] == [row["id"] for row in form.rows("criteria")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("k:\n- a\n- |\n  b", "k:\n- |-\n  b\n- a"),
        ("k:\n- |\n  a\n- b", "k:\n- b\n- |\n  a\n"),
        ("k: [\n  # first\n  a, # one\n  b # two\n]\n", "k: [\n  b, # two\n  # first\n  a # one\n]\n"),
        ("k: { a: 1, b: 2 }  # both\n", "k: { b: 2, a: 1 }  # both\n"),
        ("k:\n  # all\n\n  - a\n    # of a\n  - b\n", "k:\n  # all\n\n  - b\n    # of a\n  - a\n"),
    ],
)
def test_two_entries_change_places(before, after):
    document = DocumentText(before.encode())
    document.reorder(("k",), [1, 0])
    assert document.data.decode() == after
