from pathlib import Path

import pytest

from tests.client.rubrics import document


@pytest.fixture
def diff(verdict):
    """Compares two rubrics over cases.jsonl. Each is a criterion, or a list of them with a dict of other keys."""

    def write(path, rubric):
        *criteria, keys = rubric if isinstance(rubric, list) else [rubric, {}]
        Path(path).write_text(document(*criteria, **keys))

    def diff(base, head, options="--json", exit_code=0):
        write("base.json", base)
        write("head.json", head)
        command = "diff --base base.json --head head.json -d cases.jsonl"
        if "--json" in options:
            return verdict.json(f"{command} {options.replace('--json', '')}", exit_code=exit_code)
        return verdict(f"{command} {options}", exit_code=exit_code)

    return diff
