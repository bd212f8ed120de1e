"""A card lists a version's examples, and a comparison counts those that changed."""

from tests.server.rubric_view.reading import text_of
from tests.shared.rubrics import rubric_with, version_of
from verdict_server.rubric_view.rendering import render_comparison, render_rubric


def router(**examples):
    return version_of(rubric_with({"choices": ["card_arrival", "other"], "examples": examples}))


def test_a_card_lists_every_example_as_text():
    card = render_rubric(router(card_arrival=["<script>", *(f"Where is card {number}?" for number in range(10_000))]))
    assert "<script>" not in card
    assert "card_arrival 10,001 examples <script>" in text_of(card)
    assert card.count("Where is card") == 10_000
    assert "Examples" not in render_rubric(router())


def test_a_comparison_counts_them_and_folds_the_first_away():
    found = render_comparison(router(other=["a"]), router(card_arrival=[f"<b>text {number}" for number in range(500)]))
    assert (found.changes, found.judges_alike, found.html.count("&lt;b&gt;text")) == (2, False, 40)
    for sentence in ("500 examples added to card_arrival.", "And 460 more examples.", "1 example removed from other."):
        assert sentence in text_of(found.html)
