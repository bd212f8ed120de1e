"""Runs what the docs show.

A block with a title is written to that file, and `sh` and `python` blocks are run. The page's commands must print each
`output` block, in which `...` at the end of a line stands for text that is left out.
"""

import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.local_models import require_default_model
from tests.support.programs import ROOT, SCRIPTS, free_port, require
from tools import command_reference

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/README.md")])
PACKAGES = [ROOT / "client/verdict_client", ROOT / "server/verdict_server", ROOT / "shared/verdict_shared"]
BLOCK = re.compile(r'^```(?P<language>\w+)(?: title="(?P<title>[^"]+)")?\n(?P<text>.*?)^```$', re.M | re.S)

# It needs several people, GitHub and Slack, so action/test_team_guide.py runs it.
TEAM_GUIDE = ROOT / "docs/guides/run-a-team.md"

# It judges with the real local model.
ROUTER_GUIDE = ROOT / "docs/guides/build-a-router.md"

# test_install.py runs these, and the suite itself is `make test`.
SET_UP = re.compile(r"^(make |pip install |python3 -m venv |\. \.venv/).*\n", re.M)

# What a page means when it says that it continues from "Getting started".
GETTING_STARTED = """
verdict init --project support
verdict project create support && verdict env create staging && verdict env create prod
verdict push rubrics/reply.yaml
verdict promote reply --env staging --yes && verdict promote reply --env prod --yes
"""

# What the README supposes between its rubric and its first command.
README_STORY = """
export VERDICT_PROJECT=support
verdict project create support && verdict env create prod
verdict push reply.yaml && verdict promote reply --env prod --yes
sed -i.bak 's/passThreshold: 50/passThreshold: 100/' reply.yaml
"""

# What a page prints must not depend on the server answering a service within seconds, which a busy machine may not do.
PATIENCE = """
import functools, verdict_client.sdk.verdict, verdict_client.sdk.reporting.reporter
_client, _reporter = verdict_client.sdk.verdict._Client, verdict_client.sdk.reporting.reporter
_client.__init__ = functools.partialmethod(_client.__init__, timeout=60)
_reporter.REQUEST_SECONDS = _reporter.FINISHING_SECONDS = _reporter.LAST_COUNTS_SECONDS = _reporter.LEAVING_SECONDS = 60
"""

# Commands that run until they are stopped, and the port that the docs know each by. Each gets a free one instead.
# `verdict mcp` needs no help, since it ends with its input.
PORTS = {"verdict-server serve": 8787, "verdict serve": 4700, "verdict watch": 4600, "python receiver.py": 8900}
LISTENER = re.compile(rf"^(?P<program>{'|'.join(PORTS)})(?P<options>( +-[^#&\n]*)?) *(?P<stays>&)? *(#.*)?$", re.M)

LISTEN = """
listen() {
  "${@:2}" --port $1 >> server.log 2>&1 &
  python -c "
import socket, time
for _ in range(600):
    if socket.socket().connect_ex(('127.0.0.1', $1)) == 0: break
    time.sleep(0.1)
else: raise SystemExit(open('server.log').read())"
}
stop() { kill $!; wait $! || [ $? = 143 ]; }
"""


def name(page):
    return str(page.relative_to(ROOT))


def script_of(page):
    steps = []
    for block in BLOCK.finditer(page.read_text()):
        text = PATIENCE * (block["language"] == "python" and "Verdict(" in block["text"]) + block["text"]
        if block["title"]:
            steps.append(f"cat > {block['title']} <<'END_OF_BLOCK'\n{text}END_OF_BLOCK\n")
        elif block["language"] == "python":
            steps.append(f"python - <<'END_OF_BLOCK'\n{text}END_OF_BLOCK\n")
        elif block["language"] == "sh":
            steps.append(SET_UP.sub("", text))
    if page == ROOT / "README.md":
        steps.insert(1, README_STORY)
    return "".join(steps)


def outputs_of(page):
    blocks = [block["text"] for block in BLOCK.finditer(page.read_text()) if block["language"] == "output"]
    return [passage.strip("\n") for block in blocks for passage in block.split("...\n")]


def on_free_ports(script):
    """A command that listens is waited for and, unless the page puts it in the background, stopped."""
    ports = {program: free_port() for program in PORTS}

    def started(line):
        return f"listen {ports[line['program']]} {line['program']}{line['options']}{'' if line['stays'] else '; stop'}"

    for program, usual in PORTS.items():
        script = re.sub(rf"(127\.0\.0\.1|localhost):{usual}\b", f"127.0.0.1:{ports[program]}", script)
    return LISTEN + LISTENER.sub(started, script)


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page) and page != TEAM_GUIDE], ids=name)
def test_the_commands_on_a_page_work(page, sqlite_server, tmp_path):
    if page == ROUTER_GUIDE:
        require_default_model()
    script = script_of(page)
    variables = os.environ | {"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}", "CLONE": str(ROOT)}
    if "verdict login" not in script:
        variables |= {"VERDICT_SERVER": sqlite_server.url, "VERDICT_KEY": sqlite_server.new_org().admin_key}
        variables["VERDICT_DATABASE_URL"] = sqlite_server.database_url
    if re.search(r"continues\s+from\s+\[Getting started\]", page.read_text()):
        script = GETTING_STARTED + script

    (folder := tmp_path / "work").mkdir()
    with (tmp_path / "output").open("w") as output:
        shell = subprocess.Popen(
            [require("bash"), "-euxo", "pipefail", "-c", on_free_ports(script)],
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            assert shell.wait(180) == 0, (tmp_path / "output").read_text()[-3000:]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)

    printed = (tmp_path / "output").read_text()
    assert [passage for passage in outputs_of(page) if passage not in printed] == [], printed


def test_the_command_reference_has_a_group_that_also_runs_by_itself():
    assert "\n## verdict serve\n" in command_reference.render()


def test_the_command_reference_is_current():
    assert (ROOT / "docs/reference/commands.md").read_text() == command_reference.render(), "Run `make docs`."


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.parent / path for path in re.findall(r"\]\(([^)#]+)", index.read_text())}
    assert set(ROOT.glob("docs/**/*.md")) - listed == {index}


def test_paths_to_the_docs_from_outside_them_lead_somewhere():
    files = [ROOT / "CHANGELOG.md", ROOT / "Makefile", *filter(Path.is_file, ROOT.glob("deploy/**/*"))]
    for folder in (*PACKAGES, ROOT / "tools", ROOT / "examples"):
        files += folder.rglob("*.py")
    named = {path for file in files for path in re.findall(rb"\bdocs/[\w/-]+\.(?:md|png)", file.read_bytes())}
    assert named
    assert [path for path in named if not (ROOT / path.decode()).exists()] == []


@pytest.mark.parametrize("page", [ROOT / "CONTRIBUTING.md", ROOT / "docs/architecture.md"], ids=name)
def test_the_paths_and_make_targets_named_for_contributors_exist(page):
    quoted = re.findall(r"`([^`]+)`", BLOCK.sub("", page.read_text()).replace("```", ""))
    paths = [text for text in quoted if re.fullmatch(r"\w[\w./-]*(/|\.py|\.md|\.toml)", text)]
    assert paths
    assert [path for path in paths if not any((folder / path).exists() for folder in (ROOT, *PACKAGES))] == []

    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.M)
    assert [text for text in quoted if text.startswith("make ") and text.split()[1] not in targets] == []


def test_the_architecture_page_names_every_package():
    page = (ROOT / "docs/architecture.md").read_text()
    packages = [file.parent for folder in PACKAGES for file in folder.glob("*/__init__.py")]
    assert [name(package) for package in packages if f"| `{package.name}/` |" not in page] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
