"""The other detectors that both short and long texts are compared with. Each is optional."""

import subprocess
from pathlib import Path

import baselines
from contestants import Contestant
from machine import cores
from plan import Plan

PRESIDIO, PRIVACY_FILTER = "Presidio", "openai/privacy-filter"


def rivals(plan: Plan) -> tuple[dict[str, Contestant], dict[str, str]]:
    """Those that can run, and for each of them all why it is skipped, if it is."""
    skipped = {PRESIDIO: _without_presidio(plan)}
    skipped[PRIVACY_FILTER] = "" if plan.privacy_filter else "give `--privacy-filter`, which downloads 2.8 GB"
    started: dict[str, Contestant] = {}
    if not skipped[PRESIDIO]:
        started[PRESIDIO] = plan.roster.worker(baselines.presidio, plan.spacy_model, python=plan.presidio_python)
    if not skipped[PRIVACY_FILTER]:
        started[PRIVACY_FILTER] = plan.roster.worker(baselines.privacy_filter, plan.privacy_filter, len(cores()))
    return started, skipped


def _without_presidio(plan: Plan) -> str:
    def has(package: str) -> bool:
        test = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
        return not subprocess.run([plan.presidio_python, "-c", test, package]).returncode

    if not has("presidio_analyzer"):
        return 'run `.venv/bin/pip install -e ".[presidio]"`, then `.venv/bin/python -m spacy download en_core_web_lg`'
    name = plan.spacy_model  # Presidio would download a missing one
    if not (Path(name).is_dir() or name.isidentifier() and has(name)):
        return f"run `.venv/bin/python -m spacy download {name}`, or give `--spacy-model DIR`"
    return ""
