"""Shorthand for a diff's rubrics, cases and JSON."""

from tests.client.rubrics import BINARY, benchmark, criterion


def says(word, name="polite", **keys):
    return criterion(name, benchmark("keywords", keywords=[word]), scale=BINARY, **keys)


def labelled(text, **labels):
    passed = labels.pop("passed", None)
    return text, {"expected": labels, "human": {"passed": passed}}


def nonzero(counts):
    return {name: count for name, count in counts.items() if count}


def changed_answers(diff):
    return [(case["case"], each["criterion"], each["change"]) for case in diff["cases"] for each in case["answers"]]
