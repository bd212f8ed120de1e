"""A signed-in team with a project, two environments, and rubric files to ship."""

from pathlib import Path

RUBRIC = """\
name: Reply
criteria:
  - id: polite
    name: Is polite
    scale: {{type: binary}}
    judge: {{type: benchmark, method: keywords, keywords: [{word}]}}
aggregation: {{passThreshold: 50}}
"""


def write_rubric(word, file="reply.yaml"):
    """A rubric that passes text with this word in it."""
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text(RUBRIC.format(word=word))
    return file


def files_under(folder):
    """Every file that a user would see, with its content."""
    return {
        path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and ".verdict" not in path.parts
    }


class Team:
    def __init__(self, verdict, org, proxy):
        self.verdict, self.org, self.proxy = verdict, org, proxy
        Path("verdict.yaml").write_text(f"project: support\nserver: {proxy.url}\n")
        verdict("login --with-key", stdin=org.admin_key)
        verdict("project create support")
        verdict("env create staging")
        verdict("env create prod")

    def freeze(self, word, name="reply"):
        return self.verdict.json("version freeze", write_rubric(word, f"{name}.yaml"))[0]["versionId"]

    def ship(self, word, name="reply", env="prod"):
        version_id = self.freeze(word, name)
        self.verdict(f"promote {name}.yaml --env {env} --yes")
        return version_id

    def running(self, env="prod"):
        pointers = self.verdict.json(f"env show {env}")["pointers"]
        return {name: pointer["versionId"] for name, pointer in pointers.items() if pointer["versionId"]}

    def history(self):
        return self.verdict.json("env history --limit 1000")["events"]

    def key(self, role, *options):
        return self.verdict.json(f"key create --name {role}-key --role {role}", *options)["key"]
