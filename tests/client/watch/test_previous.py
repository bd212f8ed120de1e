"""Which evaluation is the previous one, which gains are shown, and which batches are a leaderboard's rounds."""

import base64
import os
import re
from contextlib import chdir
from pathlib import Path

import msgspec
import pytest

from tests.client.rubrics import BROKEN, UNIT, benchmark, criterion, write_rubric, yes, yes_no
from tests.client.watch.reading import main_text
from tests.client.watch.sample_store import DRAFT, EDITED
from verdict_client import evaluate
from verdict_client.engine.inputs import pages
from verdict_client.engine.inputs.formats import text_exhibit
from verdict_client.project.context import ProjectContext
from verdict_client.store import evaluations
from verdict_client.watch.views.edits import is_edit
from verdict_client.watch.views.evaluation import load_evaluation_view
from verdict_client.watch.views.leaderboard import MAX_ROUNDS_SHOWN, load_leaderboard

WORDS = benchmark("keywords", keywords=["a", "b", "c", "d"])
COVERS = criterion("covers", WORDS, scale=UNIT)


@pytest.fixture
def store(url):
    write_rubric(COVERS)
    return ProjectContext(store=os.environ["VERDICT_DATA_DIR"]).store


@pytest.fixture
def judge(verdict, store):
    """Runs `verdict eval` on these inputs, after it has written the `files`."""
    rubric = Path("rubric.json").resolve()

    def judge(*inputs, exit_code=0, **files):
        for name, text in files.items():
            Path(f"{name}.md").write_text(text)
        options = [word for given in inputs for word in ("-i", given)]
        return verdict.json("eval -r", rubric, *options, exit_code=exit_code)["id"]

    return judge


@pytest.fixture
def previous(store):
    def previous(evaluation_id):
        found = load_evaluation_view(store, evaluation_id).previous
        return found and found.stored.evaluation.id

    return previous


@pytest.fixture
def compare(verdict, store):
    def compare(exit_code=0, **files):
        for name, text in files.items():
            Path(f"{name}.md").write_text(text)
        return verdict.json("compare -r rubric.json", *(f"{name}.md" for name in files), exit_code=exit_code)["batchId"]

    return compare


def serve(inputs, **options):
    return evaluate("rubric.json", inputs, store=os.environ["VERDICT_DATA_DIR"], **options).id


def test_a_file_follows_itself_however_it_is_named_or_rewritten_and_the_page_names_it(judge, previous, http):
    first = judge("x.md", x="a")
    assert previous(judge("y.md", y="a")) is None
    Path("elsewhere").mkdir()
    with chdir("elsewhere"):
        assert previous(judge("x.md", x="a")) is None
    second = judge("./x.md", x="b c")

    reply = http.get(f"/evaluations/{second}")
    assert f'<a href="/evaluations/{first}">the previous evaluation' in reply.text
    assert re.search(r"50 of 100 up 25 .* the previous evaluation, of x.md, on .*, which scored 25\.", main_text(reply))


def test_urls_that_differ_in_their_query_are_different_subjects(judge, previous, monkeypatch):
    monkeypatch.setattr(pages, "read_page", lambda item, access, caption: [text_exhibit("a", caption)])
    first = judge("http://127.0.0.1/post?id=1")
    assert previous(judge("http://127.0.0.1/post?id=2")) is None
    assert previous(judge("http://127.0.0.1/post?id=1#top")) == first


def test_typed_text_follows_the_draft_that_it_edits(judge, previous, http):
    draft = judge("text:Your parcel is late.")
    assert previous(judge("text:Your refund is ready.")) is None
    edited = judge("text:Sorry, your parcel is late.")
    assert previous(edited) == draft
    shown = main_text(http.get(f"/evaluations/{edited}"))
    assert ("of “Your parcel is late.”" in shown, "1 line added, 1 removed" in shown) == (True, True)


def test_a_shared_file_or_a_label_does_not_make_two_texts_one_subject(judge, previous):
    first = judge("role.md", "cv=text:Ada wrote compilers", role="a")
    assert previous(judge("role.md", "cv=text:Grace sold boats")) is None
    assert previous(judge("role.md", "cv=text:Ada wrote two compilers", role="b")) == first


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (DRAFT, EDITED, True),
        ("Your parcel is late.", "Your parcel is delayed.", True),
        ("荷物が遅れています。", "申し訳ありません。荷物が遅れています。", True),
        ("荷物が遅れています。", "返金は完了しました。", False),
        ("How do I activate my card?", "How do I transfer my money?", False),
        ("I lost my card", "I want to top up my card", False),
        ("Hello", DRAFT, False),
        ("?", "!", False),
        (
            DRAFT,
            "Hello Sam, we have your refund. You do not have to do a thing, and it will be on the card soon.",
            False,
        ),
    ],
)
def test_an_edit_keeps_most_of_the_shorter_text(before, after, expected):
    assert is_edit(before, after) == is_edit(after, before) == expected


def test_a_services_inputs_are_unrelated_unless_they_are_the_very_same(judge, previous):
    def upload(text):
        return {"type": "file", "filename": "note.txt", "base64": base64.b64encode(text.encode()).decode()}

    for options in ({}, {"keep_inputs": True}):
        for make in (str, upload, lambda text: {"type": "text", "label": "message", "text": text}):
            ids = [serve(make(f"Where is my order, with the number {number}?"), **options) for number in (1, 2, 1)]
            assert list(map(previous, ids)) == [None, None, ids[0] if options else None]
    assert previous(judge("text:Where is my order, with the number 3?")) is None


def test_a_services_scratch_file_is_one_subject_only_if_its_text_shows_that(store, previous):
    def through_scratch_file(text, **options):
        Path("scratch.md").write_text(text)
        return serve(Path("scratch.md"), **options)

    texts = DRAFT, "Somebody else's upload", EDITED
    assert [previous(through_scratch_file(text)) for text in texts] == [None] * 3
    ids = [through_scratch_file(text, keep_inputs=True) for text in texts]
    assert list(map(previous, ids)) == [None, None, ids[0]]


def test_an_earlier_releases_file_needs_its_name_and_most_of_its_text(judge, previous, store):
    def released(text):
        found = judge("x.md", x=text)
        evaluations.update(store, found, lambda stored: msgspec.structs.replace(stored, locations=(), is_draft=False))
        return found

    draft, other, edited = released(DRAFT), released("Somebody else's upload"), released(EDITED)
    assert [previous(other), previous(edited), previous(judge("x.md"))] == [None, draft, edited]


@pytest.mark.parametrize(
    ("change", "total", "criterion_gain"),
    [
        ({}, 0.25, 0.25),
        ({"aggregation": {"normalize": [0, 10]}}, None, 0.25),
        ({"criteria": [criterion("covers", WORDS)]}, None, None),
        ({"criteria": [COVERS, criterion("more", WORDS, scale=UNIT)]}, None, 0.25),
        ({"criteria": [COVERS, criterion("broken", BROKEN, optional=True, weight=0)]}, None, 0.25),
        ({"criteria": [criterion("covers", BROKEN, scale=UNIT)]}, None, None),
        ({"criteria": [criterion("covers", [WORDS, BROKEN], scale=UNIT, optional=True)]}, None, None),
    ],
)
def test_no_gain_crosses_a_range_or_an_error_in_either_direction(store, change, total, criterion_gain):
    def gains(text, criteria=(COVERS,), aggregation=None):
        write_rubric(*criteria, aggregation=aggregation or {"method": "weighted_sum", "normalize": False})
        Path("x.md").write_text(text)
        found = load_evaluation_view(store, serve(Path("x.md"), keep_inputs=True)).previous
        return found and (found.gain, found.criterion_gains.get("covers"))

    assert gains("a") is None
    assert gains("a b", **change) == gains("a b c") == (total, criterion_gain)


def test_a_leaderboard_keeps_its_rounds_as_candidates_come_and_go(compare, previous, store, http):
    first = compare(x="a b c", y="a b", z="a")
    unrelated = compare(x="a", p="a", q="a")
    added = compare(x="a b", y="a b c", z="a", w="a b c d")
    dropped = compare(x="a b", y="a b c", z="a")

    boards = [load_leaderboard(store, each) for each in (first, unrelated, added, dropped)]
    assert [(each.current.number, each.rounds) for each in boards] == [(1, 3), (1, 1), (2, 3), (3, 3)]
    assert [each.moved for each in boards] == [{}, {}, {"x.md": -1, "y.md": 1}, {}]
    assert "1 w.md New – 100 –" in main_text(http.get(f"/batches/{added}"))  # noqa: RUF001 - as the page has it
    assert "w.md not in this round" in main_text(http.get(f"/batches/{dropped}"))
    assert previous(boards[2].current.batch.members["x.md"]) == boards[0].current.batch.members["x.md"]


def test_a_services_batches_are_rounds_only_if_they_edit_each_other(compare, store):
    def served(**files):
        batch = evaluations.load_batch(store, compare(**files))
        for member in batch.members.values():
            evaluations.update(store, member, lambda stored: msgspec.structs.replace(stored, is_draft=False))
        return batch.id

    first = served(x=DRAFT, y="Where is my parcel?")
    unrelated = served(x="Please close my account.", y="Where is my parcel?")
    edited = served(x=EDITED, y="Where is my parcel now?")
    assert [load_leaderboard(store, each).rounds for each in (first, unrelated, edited)] == [2, 1, 2]


def test_nobody_moves_across_a_range_or_because_of_an_error(compare, store, http, jev):
    jev.answer = lambda state, key, question: [7, -6] if "z" in state else yes(1)
    write_rubric(COVERS, yes_no("extra", optional=True, weight=0))
    compare(x="a b c", y="a b")
    with_error = compare(x="a z", y="a b")
    assert load_leaderboard(store, with_error).moved == {}
    assert "x.md 25 Error 75" in main_text(http.get(f"/batches/{with_error}"))
    assert load_leaderboard(store, compare(x="a b c", y="a b")).moved == {}

    write_rubric(COVERS, aggregation={"normalize": [0, 10]})
    shown = main_text(http.get(f"/batches/{compare(x='a', y='a b')}"))
    assert ("Round 4 0 to 10 Round 3 0 to 100" in shown, " up " in shown) == (True, False)


def test_a_long_contest_shows_the_rounds_around_the_one_that_is_open(compare, store):
    batches = [compare(x="a", y="b") for _ in range(MAX_ROUNDS_SHOWN + 2)]
    ends = [load_leaderboard(store, each).shown for each in (batches[0], batches[-1])]
    assert [(shown[0].number, shown[-1].number) for shown in ends] == [(1, 12), (3, 14)]
