"""The lint rules' names, and how a violation becomes a finding: it gets a line, unless the file ignores it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from verdict_client.files import display_path, read_file
from verdict_client.records import Record
from verdict_shared.documents.nodes import MAX_BYTES, Collection, Node, Scalar
from verdict_shared.documents.problems import ProblemReport, suggest
from verdict_shared.documents.reading import parse_document
from verdict_shared.documents.sections import KeyPath, show_path
from verdict_shared.documents.typed import read_section
from verdict_shared.documents.values import read_pairs
from verdict_shared.errors import Problem
from verdict_shared.rubric.examples import example_owners
from verdict_shared.rubric.schema import Rubric

# Rubric files name these to ignore a finding, so none is ever renamed.
LintRule = Literal[
    "no-none-option",
    "rating-as-yes-no",
    "two-questions",
    "unknown-field",
    "bare-levels",
    "unused-evidence",
    "answer-without-examples",
    "conflicting-examples",
    "private-example",
    "unused-examples",
    "rule-never-fires",
    "always-holds",
    "no-fallback",
    "unused-outcome",
    "vague-question",
    "overlapping-answers",
    "invalid-ignore",
]
LINT_RULES: tuple[LintRule, ...] = get_args(LintRule)


# An `x-` key is not part of the version, so ignoring a finding changes no id.
IGNORE = "x-lint-ignore"
_LISTS = ("checks", "criteria", "outcomes", "rules")


class Violation(NamedTuple):
    """A broken lint rule, before it has a line. `probability` is set if a decision model found it.

    `example` is the text of one of the examples at `path`. A version sorts those, so their places are not the file's.
    """

    rule: LintRule
    path: KeyPath
    message: str
    remedy: str
    probability: float | None = None
    example: str | None = None


class Finding(Record, frozen=True, kw_only=True):
    """A violation with its file and line. `probability` is set if a decision model found it."""

    rule: LintRule
    file: str
    line: int
    path: str
    message: str
    remedy: str
    probability: float | None

    def __str__(self) -> str:
        return str(Problem(f"{self.message}; {self.remedy} [{self.rule}]", self.file, self.line, self.path))


class LintedFile:
    """What a rubric file has besides the rubric: the line of each key, and its `x-lint-ignore` lists."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        """`content` stands in for the file's, when it has not been saved."""
        self._file = display_path(path)
        report = ProblemReport("rubric", self._file)
        root = parse_document(read_file(path, MAX_BYTES) if content is None else content, report)
        rubric = read_section(root, Rubric, report)
        report.raise_if_any()
        self._example_paths = {
            (owner.path, text.strip()): (*owner.path, "examples", answer, index)
            for owner in example_owners(rubric)
            for answer, texts in owner.criterion.examples.items()
            for index, text in enumerate(texts)
        }
        self._lines = report.lines
        self._ignored = {owner_path: _names_in(node) for owner_path, node in _ignore_keys(root)}

    def ignores(self, rule: LintRule, path: KeyPath) -> bool:
        return any(rule in self._ignored.get(owner_path, ()) for owner_path in ((), path[:2]))

    def findings(self, violations: Iterable[Violation]) -> tuple[Finding, ...]:
        """The violations that are not ignored, in line order."""
        remaining = (
            violation
            for violation in (*violations, *self._invalid_ignores())
            if not self.ignores(violation.rule, violation.path)
        )
        return tuple(sorted(map(self._locate, remaining), key=lambda finding: finding.line))

    def _invalid_ignores(self) -> Iterator[Violation]:
        for owner_path, names in self._ignored.items():
            if (name := next((name for name in names if name not in LINT_RULES), None)) is not None:
                message = f"{name[:100]!r} is not a lint rule"
                yield Violation("invalid-ignore", (*owner_path, IGNORE), message, suggest(name, LINT_RULES))

    def _locate(self, violation: Violation) -> Finding:
        written = path = self._example_paths.get((violation.path[:2], violation.example or ""), violation.path)
        while written not in self._lines:
            written = written[:-1]
        return Finding(
            rule=violation.rule,
            file=self._file,
            line=self._lines[written],
            path=show_path(path),
            message=violation.message,
            remedy=violation.remedy,
            probability=violation.probability,
        )


def _ignore_keys(root: Collection) -> Iterator[tuple[KeyPath, Node]]:
    scratch = ProblemReport("rubric")
    top = read_pairs(root, (), scratch)
    owners: dict[KeyPath, Node] = {(): root}
    for key in _LISTS:
        if isinstance(items := top.get(key), Collection):
            owners |= {(key, index): item for index, item in enumerate(items.children)}
    for owner_path, owner in owners.items():
        if node := read_pairs(owner, owner_path, scratch).get(IGNORE):
            yield owner_path, node


def _names_in(node: Node) -> list[str]:
    """Reads one name or a list of names. Anything else becomes a name that no rule has."""
    items = node.children if isinstance(node, Collection) and not node.is_mapping else [node]
    return [item.text if isinstance(item, Scalar) else "{...}" for item in items]
