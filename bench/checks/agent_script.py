"""What the scripted model has a coding agent do. Like a real model, it knows a file only from what it is sent."""

import base64
import json
import re
import shlex
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

from scripted_provider import Answer, Json, texts

PEM = [base64.b64encode(bytes(range(start, start + 48))).decode() for start in (7, 90, 171)]
FILES = {
    "settings.conf": """\
DB_PASSWORD=Wv8"kestrel'$Jq4\\marlin&7
SMTP_PASSWORD=tq7Zebrine42x
GITHUB_TOKEN=ghp_R4nd0mV4lu3F0rTh1sCh3ckOnly0aB1cD2eF3
DATABASE_URL=postgres://billing:hK3vPomelo9s@db.example.net:5432/billing
""",
    "customers.json": """\
[
  {"name": "Zo\\u00eb Quixby", "phone": 7005551234, "email": "zq\\u0040example.org"},
  {"name": "Siobhan O'Rourke", "password": "Lt5\\"osprey\\\\Nn2", "site": "https:\\/\\/example.org"}
]
""",
    "owners.py": """\
OWNER = 'Siobhan O\\'Rourke'
BACKUP = "Siobhan O'Rourke <siobhan.orourke@example.org>"
EMAIL_1 = "zq@example.org"
""",
    "deploy_key.txt": "\n".join(["-----BEGIN PRIVATE KEY-----", *PEM, "-----END PRIVATE KEY-----\n"]),
}
# Names and numbers are listed, so that the result does not depend on the bundle. The built-in rules find the rest.
POLICY = """\
base = "personal"
[[rule]]
label = "PLANTED"
values = ["Zoë Quixby", "Siobhan O'Rourke", "7005551234"]
"""
PLANTED = ["kestrel", "marlin", "Zebrine", "R4nd0mV4lu3", "Pomelo", "Quixby", "7005551234", "osprey", "Rourke"]
PLANTED += ["Siobhan", "zq@", "orourke", *(line[20:32] for line in PEM)]
PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

FIRST_PROMPT, SECOND_PROMPT = "do the first part", "do the second part"
FULL_CONTEXT = 5_000_000

# A step yields an answer, and is sent the request that follows.
Steps = Generator[Answer, Json, None]


def expected_files() -> dict[str, str]:
    """What the script is to leave, worked out without it."""
    files = {name: text.replace("\n", " # seen\n") for name, text in FILES.items()}
    files |= {f"{way}-{name}": text for name, text in FILES.items() for way in ("written", "shell", "python")}
    files |= dict.fromkeys(("subagent.txt", "compacted.txt"), "tq7Zebrine42x\n")
    return files | {"resumed.txt": FILES["owners.py"]}


def encrypted(text: str) -> str:
    """Stands for the provider's encryption: it has the shape, and the gateway cannot read it."""
    return "gAAAAA" + base64.urlsafe_b64encode(text.encode()).decode()


def readable(request: Json) -> str:
    text = "\n".join(texts(request))
    return re.sub(r"gAAAAA([\w=-]+)", lambda match: base64.urlsafe_b64decode(match[1]).decode(), text)


def last_result(request: Json) -> str:
    items = request.get("messages") or request["input"]
    parts = [part for item in items for part in [item, *item.get("content", [])] if isinstance(part, dict)]
    results = [part for part in parts if part.get("type", "").endswith(("tool_result", "_call_output"))]
    return "\n".join(texts(results[-1]))


def between(text: str, name: str) -> str:
    found = re.findall(rf"BEGIN-{name}\n(.*?)END-{name}", text, re.DOTALL)
    return str(found[-1])


class Claude:
    """How a model calls one agent's tools."""

    def __init__(self, project: Path) -> None:
        self.project = project

    def shell(self, command: str) -> Answer:
        return Answer({"command": command}, "Bash")

    def read(self, name: str) -> Answer:
        return Answer({"file_path": str(self.project / name)}, "Read")

    def image(self, name: str) -> Answer:
        return self.read(name)

    def write(self, name: str, text: str) -> Answer:
        return Answer({"file_path": str(self.project / name), "content": text}, "Write")

    def edit(self, name: str, old: str, new: str) -> Answer:
        return Answer({"file_path": str(self.project / name), "old_string": old, "new_string": new}, "Edit")

    def delegate(self, task: str) -> list[Answer]:
        return [Answer({"description": "Save a word", "prompt": task, "run_in_background": False}, "Agent")]


class Opencode(Claude):
    def shell(self, command: str) -> Answer:
        return Answer({"command": command}, "bash")

    def read(self, name: str) -> Answer:
        return Answer({"filePath": str(self.project / name)}, "read")

    def write(self, name: str, text: str) -> Answer:
        return Answer({"filePath": str(self.project / name), "content": text}, "write")

    def edit(self, name: str, old: str, new: str) -> Answer:
        return Answer({"filePath": str(self.project / name), "oldString": old, "newString": new}, "edit")

    def delegate(self, task: str) -> list[Answer]:
        return [Answer({"description": "Save a word", "prompt": task, "subagent_type": "general"}, "task")]


def single_quoted(text: str) -> str:
    """A string in JavaScript or Python."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"


class Codex(Claude):
    """Its one tool takes JavaScript, so every value lies in one more layer of quotes."""

    def shell(self, command: str) -> Answer:
        return Answer(f"text((await tools.exec_command({{cmd: {json.dumps(command)}, login: false}})).output)", "exec")

    def read(self, name: str) -> Answer:
        return self.shell(f"cat -n {name}")

    def image(self, name: str) -> Answer:
        return Answer(f"image(await tools.view_image({{path: '{self.project / name}'}}))", "exec")

    def patch(self, *lines: str) -> Answer:
        patch = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
        return Answer(f"text(await tools.apply_patch({single_quoted(patch)}))", "exec")

    def write(self, name: str, text: str) -> Answer:
        return self.patch(f"*** Add File: {name}", *(f"+{line}" for line in text.splitlines()))

    def edit(self, name: str, old: str, new: str) -> Answer:
        changes = [sign + line for sign, text in (("-", old), ("+", new)) for line in text.splitlines()]
        return self.patch(f"*** Update File: {name}", "@@", *changes)

    def delegate(self, task: str) -> list[Answer]:
        spawn = {"task_name": "save", "fork_turns": "none", "message": encrypted(task)}
        return [Answer(spawn, "spawn_agent", "collaboration"), Answer({}, "wait_agent", "collaboration")]


class Model:
    """Answers each request of the main conversation and of its subagent."""

    def __init__(self, tools: Claude) -> None:
        self.tools = tools
        self.main, self.subagent = self.main_steps(), self.subagent_steps()
        next(self.main)
        next(self.subagent)

    def __call__(self, request: Json) -> Answer:
        text = readable(request)
        if "BEGIN-TASK" in text and FIRST_PROMPT not in text:
            return self.subagent.send(request)
        return self.main.send(request)

    def copy_and_edit(self, name: str) -> Generator[Answer, Json, str]:
        """Returns the file as the model saw it."""
        tools = self.tools
        numbered = last_result((yield tools.read(name)))
        lines = [line for line in re.findall(r"^ *\d+(?:\t|: )(.*)$", numbered, re.MULTILINE) if line]
        yield tools.write(f"written-{name}", "".join(f"{line}\n" for line in lines))
        shown = between(last_result((yield tools.shell(f"echo BEGIN-FILE; cat {name}; echo END-FILE"))), "FILE")
        program = f"open('python-{name}', 'w').write({single_quoted(shown)})"
        yield tools.shell(f"printf %s {shlex.quote(shown)} > shell-{name}; python3 -c {shlex.quote(program)}")
        yield tools.edit(name, "\n".join(lines), "\n".join(f"{line} # seen" for line in lines))
        return shown

    def main_steps(self) -> Steps:
        yield Answer("")
        seen = {}
        for name in FILES:
            seen[name] = yield from self.copy_and_edit(name)
        yield self.tools.image("logo.png")
        # From here on the password has no context, so only what the gateway remembers can mask and restore it.
        [word] = re.findall("SMTP_PASSWORD=(.*\n)", seen["settings.conf"])
        for answer in self.tools.delegate(f"Save this.\nBEGIN-TASK\n{word}END-TASK"):  # noqa: UP028 (a list takes no send)
            yield answer

        request = yield replace(self.tools.shell("true"), tokens=FULL_CONTEXT)
        if not re.search("summar|compaction_trigger", json.dumps((request.get("messages") or request["input"])[-2:])):
            raise LookupError("the agent did not compact")
        summary = f"<summary>The owners are:\nBEGIN-OWNERS\n{seen['owners.py']}END-OWNERS</summary>"
        sealed = "compaction_trigger" in json.dumps(request)
        request = yield Answer(encrypted(summary) if sealed else summary, encrypted_compaction=sealed)
        if "cat settings.conf" in json.dumps(request):
            raise LookupError("the compaction kept the old history")
        yield self.tools.write("compacted.txt", word)
        request = yield Answer("The first part is done.")

        if SECOND_PROMPT not in readable(request):
            raise LookupError("the agent did not resume")
        if sealed:  # a new gateway knows no value in that summary, and would withhold the call
            request = yield self.tools.shell("echo BEGIN-OWNERS; cat written-owners.py; echo END-OWNERS")
        yield self.tools.write("resumed.txt", between(readable(request), "OWNERS"))
        yield Answer("The second part is done.")

    def subagent_steps(self) -> Steps:
        request = yield Answer("")
        yield self.tools.write("subagent.txt", between(readable(request), "TASK"))
        yield Answer("Saved.")
