"""How commands, the SDK's load and pages grow with a rubric's examples: none, 2,310 and 10,003, over 77 options.

Every round has new versions, so that no cache answers. The texts are generated, and as long as Banking77's.
"""

import csv
import itertools
import json
import random
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.server.api_calls import Api, connect
from tests.server.hub.authors import key_with_handle
from tests.support.server import Server
from tools.bench.figures import Figure, seconds
from tools.bench.released import VERDICT, variables_for
from verdict_client import Verdict

SIZES = (0, 2_310, 10_003)
ROUNDS = 3
OPTIONS = [f"intent_{number}" for number in range(77)]
WORDS = ["my", "card", "payment", "has", "not", "arrived", "why", "was", "the", "top", "up", "declined", "today"]
# No model is asked, since judging is measured elsewhere.
RUBRIC = f"""\
name: Router
description: Edition {{}}
criteria:
  - id: intent
    name: Which intent?
    judge: {{{{type: human}}}}
    choices: {json.dumps([*OPTIONS, "other"])}
"""
_editions = itertools.count()


def write_cases(path, count):
    chance = random.Random(count)
    with path.open("w", newline="") as file:
        rows = ((f"{' '.join(chance.choices(WORDS, k=11))} {at}", OPTIONS[at % 77]) for at in range(count))
        csv.writer(file).writerows([("text", "intent"), *rows])


def one_round(folder, server, http, keys, size):
    """The seconds that each step takes, from a new version's file to its card."""
    variables = variables_for() | {"VERDICT_SERVER": server.url, "VERDICT_CACHE_DIR": str(folder / "cache")}
    variables["VERDICT_CONFIG_DIR"] = str(folder / "config")

    def command(words, stdin=None):
        run = [*VERDICT, *words.split()]
        return seconds(
            lambda: subprocess.run(run, cwd=folder, env=variables, input=stdin, capture_output=True, check=True)
        )()

    def load():
        with Verdict(server=server.url, key=keys["admin"], cache_dir=folder / "sdk") as verdict:
            verdict.environment(project="shop", environment="prod").rubric(name)

    name = f"router-{next(_editions)}"
    command("login --with-key", keys["admin"].encode())
    command("hub login --with-key", keys["author"].encode())
    for file in ("base", name):
        (folder / f"{file}.yaml").write_text(RUBRIC.format(f"{name} {file}"))
    write_cases(folder / "train.csv", size or 1)
    yield "`rubric examples`", command(f"rubric examples {name}.yaml -d train.csv --all" + " --dry-run" * (not size))
    yield "`version freeze`", command(f"version freeze {name}.yaml")
    yield "`rubric lint`", command(f"rubric lint {name}.yaml")
    yield "`push`", command(f"push {name}.yaml")
    yield "`promote`", command(f"promote {name}.yaml --env prod --yes")
    yield "`status`", command("status")
    yield "`diff`", command(f"diff --base base.yaml --head {name}.yaml -d cases.csv")
    yield "`publish`", command(f"publish {name}.yaml --slug {name} --license MIT --yes")
    yield "the SDK's first load", seconds(load)()
    for view in ("first", "next"):
        yield f"a card's {view} view", seconds(lambda: http.get(f"/hub/ann/{name}").raise_for_status())()
    command(f"env unset {name} --env prod --yes")
    for file in (f"{name}.yaml", "verdict.lock"):
        (folder / file).unlink()


def measure():
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "verdict.yaml").write_text("project: shop\n")
        write_cases(folder / "cases.csv", 20)
        with Server(f"sqlite:///{folder / 'server.db'}", folder) as server, connect(server) as http:
            keys = {
                "admin": Api(http, server.new_org().admin_key).new_project().key,
                "author": key_with_handle(server, "ann"),
            }
            for _, size in itertools.product(range(ROUNDS), SIZES):
                for step, taken in one_round(folder, server, http, keys, size):
                    times[step, size].append(taken)
    for step in dict.fromkeys(step for step, _ in times):
        none, some, most = (statistics.median(times[step, size]) for size in SIZES)
        detail = f"{none * 1e3:.0f}, {some * 1e3:.0f} and {most * 1e3:.0f} ms with none, 2,310 and 10,003"
        # No faster than the examples themselves.
        yield Figure(f"{step}, with 10,003 examples over 2,310", most / some, detail, at_most=4.4)
