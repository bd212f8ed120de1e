"""Reads a rubric file, or the frozen form of a version."""

from verdict_shared.documents.nodes import Scalar
from verdict_shared.documents.problems import ProblemReport
from verdict_shared.documents.reading import parse_document
from verdict_shared.documents.sections import KeyPath
from verdict_shared.documents.typed import read_section
from verdict_shared.rubric.judges import DecisionJudge
from verdict_shared.rubric.schema import Rubric
from verdict_shared.rubric.validation import validate

_SAY_WHAT_HAPPENS = (
    "does nothing alone; add `onLowConfidence: human` or `error` to hold back unsure answers, "
    "or `accept` to use them anyway, which keeps the version id"
)
_IS_A_SPEC = (
    "this is the spec of an Evally judge; turn it into a rubric with `verdict rubric import FILE --to RUBRIC.yaml`"
)


def read_rubric(data: bytes, file: str | None = None) -> Rubric:
    """The rubric in this YAML or JSON, or an `InvalidInput` that lists every problem. `file` names it in messages."""
    rubric, report = _read(data, file)
    for path in accepts_low_confidence(rubric):
        if (*path, "onLowConfidence") not in report.written:
            report.add_unless_follow_on((*path, "minConfidence"), _SAY_WHAT_HAPPENS)
    report.raise_if_any()
    return rubric


def read_frozen_rubric(data: bytes, file: str | None = None) -> Rubric:
    """As `read_rubric`, for a frozen form. That leaves out every default, even one that a file must write out."""
    rubric, report = _read(data, file)
    report.raise_if_any()
    return rubric


def accepts_low_confidence(rubric: Rubric) -> list[KeyPath]:
    """The key paths of judges that set `minConfidence` but still accept answers below it."""
    return [
        path
        for path, judge in rubric.written_judges()
        if isinstance(judge, DecisionJudge) and judge.min_confidence is not None and judge.on_low_confidence == "accept"
    ]


def _read(data: bytes, file: str | None) -> tuple[Rubric, ProblemReport]:
    report = ProblemReport("rubric", file)
    root = parse_document(data, report)
    keys = {key.text for key in root.children[::2] if isinstance(key, Scalar)}
    if "questions" in keys and "criteria" not in keys and ("v" in keys or "name" not in keys):
        report.stop(_IS_A_SPEC, line=root.line)
    rubric = read_section(root, Rubric, report)
    validate(rubric, report)
    return rubric, report
