"""A diff as people read it."""

import re

from markdown_it import MarkdownIt

from tests.client.diffs.samples import labelled, says
from tests.client.rubrics import write_cases

HOSTILE = [
    "<img src=x onerror=alert(1)> @everyone #1",
    "a | b \\| c \\",
    "`` `code` **bold** [link](http://127.0.0.1/)",
    "`",
    "line\n\n# heading\n::error::\x1b[31m<!-- x",
]


def test_the_kind_comes_first_then_the_rubric_then_regressions(diff):
    write_cases(labelled("new", polite="yes"), labelled("old", polite="yes"))
    for options in ("", "--markdown"):
        text = diff(says("old"), says("new"), options).stdout
        places = [
            re.search(each, text).start() for each in ("rubric_change", "keywords", "regressed +[|o]", "fixed +[|n]")
        ]
        assert places == sorted(places)
        assert "Inconclusive: 1 case fixed and 1 regressed, of 2 with labels (p = 1)." in text


def test_users_text_stays_text(diff):
    write_cases(*((f"old {text}", {"id": text, "expected": {"polite": "yes"}}) for text in HOSTILE))
    head = [says("new", description=HOSTILE[0] + HOSTILE[2]), {"name": HOSTILE[0]}]
    assert "\x1b" not in diff(says("old"), head, "").output

    tokens = MarkdownIt("commonmark").enable("table").parse(diff(says("old"), head, "--markdown").stdout)
    inline = [child for token in tokens for child in token.children or ()]
    assert {each.type for each in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not any(re.search("[@<`]|bold", each.content) for each in inline if each.type == "text")
    assert set(HOSTILE[:-1]) <= {each.content for each in inline if each.type == "code_inline"}


def test_markdown_fits_a_comment_however_much_changed(diff):
    write_cases(*(labelled(f"old {number} {'é' * 200}", polite="yes") for number in range(60)))
    many = [says(word, f"c{number}", description=word * 100) for word in ("old", "new") for number in range(60)]
    base, head = [says("old"), *many[:60], {}], [says("new"), *many[60:], {}]
    text = diff(base, head, "--markdown --limit 100000").stdout
    listed = text.count("| regressed | `")
    assert len(text.encode()) < 65_536
    assert f"And {60 * 61 - listed:,} more" in text


def test_the_list_is_cut_at_the_limit(diff):
    write_cases(*(labelled(f"old {number}", polite="yes") for number in range(5)))
    assert "and 3 more, which --limit or --json lists" in diff(says("old"), says("new"), "--limit 2").stdout
