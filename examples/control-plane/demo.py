"""The registry loop, from an empty database to an outage. `make demo` runs it on a temporary copy."""

import shutil
import tempfile
from pathlib import Path

from stage import Stage

POLITE = "Thanks for your patience. Your refund is on its way."


def tell(stage: Stage, rubric: Path) -> None:
    stage.step("Start a server on an empty database, make the first key, and sign in.")
    server, url = stage.start_server()
    admin = stage.run(
        "verdict-server key create --org acme --name alice --role admin --handle alice", keep_as="admin.key"
    )
    stage.run(f"verdict login --server {url} --with-key", stdin=admin)
    stage.run("verdict project create support-bot")
    stage.run("verdict env create staging")
    stage.run("verdict env create prod")

    stage.step("Freeze and push a rubric. Promote it to staging, and from there to prod.")
    stage.run("verdict push rubrics/reply.yaml")
    stage.run("verdict promote reply --env staging --yes")
    stage.run("verdict promote --from staging --env prod --reason 'First release' --yes")

    stage.step("A service with a reader key and no rubric file fetches prod's rubric, and judges on its own machine.")
    reader = stage.run(
        "verdict key create --name bot --role reader --project support-bot --env prod", keep_as="bot.key"
    )
    stage.start_service(url, reader)
    stage.ask_service(POLITE, expect="send")
    stage.ask_service("Read the manual.", expect="hold")

    stage.step("A pipeline plans a small change, and the plan waits for approval.")
    first = rubric.read_text()
    rubric.write_text(first.replace("max: 40", "max: 60"))
    stage.run("verdict version freeze rubrics/reply.yaml")
    stage.run("verdict promote reply --env prod --dry-run --json", keep_as="plan.json")

    stage.step("Meanwhile Alice ships a second version. It reaches the service with no restart.")
    rubric.write_text(first.replace("[sorry, thank]", "[sorry]"))
    stage.run("verdict version freeze rubrics/reply.yaml")
    stage.run("verdict promote reply --env prod --reason 'Always apologise' --yes")
    stage.ask_service(POLITE, expect="hold")

    stage.step("The pipeline's plan is now stale, so it is refused. Alice's change is not lost.")
    stage.run("verdict promote --plan plan.json --yes", exit_code=3)

    stage.step("The second version holds good replies, so on-call rolls it back. A pipeline cannot undo that.")
    stage.run("verdict rollback reply --env prod --reason 'Good replies are held' --yes")
    stage.ask_service(POLITE, expect="send")
    stage.run("verdict promote --all --env prod --yes", exit_code=3)

    stage.step("So that it cannot happen again, prod now wants evidence: no regression on the team's labelled cases.")
    stage.run("verdict env protect prod --max-regressions 0 --cases cases.jsonl --yes")

    stage.step("The next change breaks a case. The diff catches it, and prod refuses it.")
    diff = "verdict diff --base reply --env prod -d cases.jsonl --fail-on regressed --report"
    rubric.write_text(first.replace("[sorry, thank]", "[sorry, apolog]"))
    stage.run("verdict version freeze rubrics/reply.yaml")
    stage.run(diff, exit_code=1)
    stage.run("verdict promote reply --env prod --yes", exit_code=3)

    stage.step("Its fix breaks nothing, and goes through.")
    rubric.write_text(first.replace("[sorry, thank]", "[sorry, thank, apolog]"))
    stage.run("verdict version freeze rubrics/reply.yaml")
    stage.run(diff)
    stage.run("verdict promote reply --env prod --reason 'An apology is courteous' --yes")
    stage.ask_service("Our apologies for the delay.", expect="send")

    stage.step("History says who changed what, when and why.")
    stage.run("verdict env history --env prod")
    stage.run("verdict status")

    stage.step("Alice shares the rubric on the hub, with one case. She is shown exactly what becomes public.")
    stage.run(
        "verdict publish rubrics/reply.yaml --slug reply --license CC-BY-4.0 --cases cases.jsonl --case polite --yes"
    )

    stage.step("Anyone can find it and take an exact copy, with no account. The other cases never left her machine.")
    stage.run("verdict logout")
    stage.run(f"verdict hub search reply --hub {url}")
    stage.run(f"verdict pull hub:alice/reply --hub {url} --to copy.yaml")
    stage.run("verdict run -r copy.yaml -d copy.cases.jsonl")

    stage.step("The server stops. The service still answers, and says that its copy is stale.")
    server.terminate()
    server.wait()
    stage.ask_service(POLITE, expect="source: stale")


with tempfile.TemporaryDirectory(prefix="verdict-demo-") as temporary, Stage(Path(temporary)) as stage:
    here, repository = Path(__file__).parent, stage.folder / "repository"
    shutil.copytree(here / "rubrics", repository / "rubrics")
    for name in ("verdict.yaml", "cases.jsonl"):
        shutil.copy(here / name, repository)
    tell(stage, repository / "rubrics/reply.yaml")

print("\nDone. The temporary copy is gone; docs/getting-started.md takes you through the same steps by hand.")
