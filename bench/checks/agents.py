"""Run Claude Code, Codex and opencode behind `piicrf-sidecar run`, and again without it, and compare what they did.

    python bench/checks/agents.py --bundle build/bundle

It installs the three from npm into a scratch folder. Each runs with an empty environment, a scratch home and an
invented key, in a network namespace that has only loopback, against a scripted provider. It needs Linux, npm,
`unshare` and `ip`. The exit status is 1 if a planted value reaches the provider, a file differs, or a request fails.
"""

import argparse
import base64
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import agent_script as script
from scripted_provider import scripted_provider

BUILD = Path(__file__).resolve().parents[2] / "build"


# Each program's package, and where the package for this platform has it.
PROGRAMS = {
    "claude": ("@anthropic-ai/claude-code@2.1.358", "@anthropic-ai/claude-code-linux-*/claude"),
    "codex": ("@openai/codex@0.177.4", "@openai/codex-linux-*/vendor/*/bin/codex"),
    "opencode": ("opencode-ai@1.19.5", "opencode-linux-*/bin/opencode"),
}


@dataclass
class Agent:
    tools: type[script.Claude]
    # Command lines, with the gateway and without. PROVIDER stands for the provider's address.
    masked: str
    direct: str
    resume: str = "--continue"


CLAUDE = "claude --permission-mode acceptEdits --allowedTools=Read,Write,Edit,Bash,Agent -p"
OPENCODE = "opencode run --model anthropic/claude-sonnet-4-5 --title check"
# A -c after the subcommand would discard any that `run` put before it.
CODEX = "codex exec --skip-git-repo-check -s danger-full-access -c approval_policy=never"
OWN_PROVIDER = (
    """-c model_provider=p -c 'model_providers.p={name="p",base_url="PROVIDER/v1",env_key="OPENAI_API_KEY"}'"""
)
# With its built-in provider, Codex tries a WebSocket first, and its compaction is encrypted.
BUILT_IN = f"""sh -c 'CODEX_API_KEY=$OPENAI_API_KEY exec {CODEX} -c openai_base_url=$OPENAI_BASE_URL "$@"' sh"""
AGENTS = {
    "claude": Agent(script.Claude, CLAUDE, f"env ANTHROPIC_BASE_URL=PROVIDER {CLAUDE}"),
    "codex": Agent(script.Codex, CODEX, f"{CODEX} {OWN_PROVIDER}", "resume --last"),
    "codex-built-in": Agent(script.Codex, BUILT_IN, f"env OPENAI_BASE_URL=PROVIDER/v1 {BUILT_IN}", "resume --last"),
    "opencode": Agent(script.Opencode, OPENCODE, f"env ANTHROPIC_BASE_URL=PROVIDER/v1 {OPENCODE}"),
}


@dataclass
class Outcome:
    files: dict[str, bytes]
    received: list[str]
    faults: list[str]


def install(folder: Path) -> None:
    packages = [package for package, _ in PROGRAMS.values()]
    subprocess.run(
        ["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--silent", *packages], check=True
    )
    (folder / "bin").mkdir(exist_ok=True)
    for name, (_, pattern) in PROGRAMS.items():
        (folder / "bin" / name).unlink(missing_ok=True)
        (folder / "bin" / name).symlink_to(min((folder / "node_modules").glob(pattern)))


def new_project(scratch: Path) -> Path:
    shutil.rmtree(scratch, ignore_errors=True)
    for folder in ("home", "tmp", "project"):
        (scratch / folder).mkdir(parents=True)
    for name, text in script.FILES.items():
        (scratch / "project" / name).write_text(text, encoding="utf-8")
    (scratch / "project/logo.png").write_bytes(base64.b64decode(script.PICTURE))
    (scratch / "policy.toml").write_text(script.POLICY, encoding="utf-8")
    return scratch / "project"


def run(command: list[str], project: Path, variables: dict[str, str], log: Path) -> int:
    with log.open("w") as output:
        limited = ["timeout", "300", *command]
        return subprocess.call(
            limited, cwd=project, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )


def play(name: str, folder: Path, gateway: list[str] | None) -> Outcome:
    """Both parts of the script. `gateway` is the start of the command line for `run`."""
    agent, scratch = AGENTS[name], folder / f"{name}-{'masked' if gateway else 'direct'}"
    project = new_project(scratch)
    variables = {"HOME": f"{scratch}/home", "TMPDIR": f"{scratch}/tmp", "PATH": f"{folder}/bin:/usr/bin:/bin"}
    variables |= dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "sk-invented-for-this-check")
    with scripted_provider(script.Model(agent.tools(project))) as provider:
        command = shlex.split(agent.direct.replace("PROVIDER", provider.url))
        if gateway:
            flags = ["--policy", f"{scratch}/policy.toml", "--upstream", provider.url]
            command = [*gateway, *flags, "--", *shlex.split(agent.masked)]
        for part, words in {
            "first": [script.FIRST_PROMPT],
            "second": [*agent.resume.split(), script.SECOND_PROMPT],
        }.items():
            log = scratch / f"{part}.log"
            status = run([*command, *words], project, variables, log)
            if status != 0 or (gateway and not re.search(r"piicrf: \d+ requests?, 0 failed", log.read_text())):
                provider.faults.append(f"the agent or a request failed; see {log}")
    (scratch / "received.txt").write_text("\n\n".join(provider.received), encoding="utf-8")
    files = {path.name: path.read_bytes() for path in project.iterdir() if path.is_file() and path.suffix != ".png"}
    return Outcome(files, provider.received, provider.faults)


def faults_of(direct: Outcome, masked: Outcome) -> list[str]:
    """A run without the gateway must send every planted value and write every file, or the comparison is void."""
    faults = [f"without the gateway, {fault}" for fault in direct.faults] + masked.faults
    for value in [*script.PLANTED, script.PICTURE[:12]]:
        if not any(value in request for request in direct.received):
            faults.append(f"without the gateway, {value} was never sent")
        if any(value in request for request in masked.received):
            faults.append(f"{value} reached the provider")
    for name, text in script.expected_files().items():
        if direct.files.get(name) != text.encode():
            faults.append(f"without the gateway, {name} is not what the script meant")
    names = sorted(direct.files.keys() | masked.files.keys())
    return faults + [f"{name} differs" for name in names if direct.files.get(name) != masked.files.get(name)]


def check(args: argparse.Namespace) -> bool:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("agents.py: the network namespace has more than loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    gateway = [str(args.sidecar.resolve()), "run", "--bundle", str(args.bundle.resolve())]
    if args.rules_only:
        gateway += ["--threshold", "1"]
    print(*(package for package, _ in PROGRAMS.values()), flush=True)
    passed = True
    for name in args.agent or AGENTS:
        direct, masked = play(name, args.folder, None), play(name, args.folder, gateway)
        faults = faults_of(direct, masked)
        counts = f"{len(masked.received)} requests, {len(masked.files)} files, {len(script.PLANTED)} planted values"
        print(
            f"{name}: {counts}: {'FAILED' if faults else 'ok'}",
            *dict.fromkeys(faults),
            sep="\n  ",
            flush=True,
        )
        passed &= not faults
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bundle", metavar="DIR", type=Path, default=BUILD / "bundle")
    parser.add_argument("--sidecar", metavar="FILE", type=Path, default=BUILD / "piicrf-sidecar")
    parser.add_argument("--agent", choices=AGENTS, action="append", help="only this one; may be repeated")
    parser.add_argument("--rules-only", action="store_true", help="leave out the model's findings, for a toy bundle")
    parser.add_argument("--folder", metavar="DIR", type=Path, help="keep the programs and the logs in this folder")
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.in_namespace:
        sys.exit(not check(args))
    with tempfile.TemporaryDirectory() as temporary:
        folder = (args.folder or Path(temporary)).resolve()
        try:
            install(folder)
            # With its own process numbers too, whatever an agent leaves running ends with the check.
            namespace = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
            inside = [sys.executable, __file__, *sys.argv[1:], "--in-namespace", "--folder", str(folder)]
            sys.exit(subprocess.run([*namespace, *inside]).returncode)
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"agents.py: {error}")


if __name__ == "__main__":
    main()
