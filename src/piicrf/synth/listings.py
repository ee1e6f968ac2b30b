"""Texts of many like lines, from listings.txt: git and shell output, stack traces, mail headers and signatures."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from piicrf.synth.pieces import Pieces, join
from piicrf.synth.scene import Scene, Stage
from piicrf.synth.syntax import Pattern, parse


@dataclass(frozen=True)
class Step:
    """From `fewest` to `most` lines, each from one of the patterns."""

    fewest: int
    most: int
    patterns: list[Pattern]


@cache
def listing_table() -> list[list[Step]]:
    """Each listing is there as many times as its weight says."""
    listings: list[list[Step]] = []
    steps: list[Step] = []
    for line in (Path(__file__).parent / "listings.txt").read_text(encoding="utf-8").splitlines():
        count, _, pattern = line.partition(" ")
        if line.startswith("["):
            steps = []
            listings += [steps] * int(line.partition("×")[2] or 1)
        elif count == "or":
            steps[-1].patterns.append(parse(pattern))
        elif not line.startswith("## note:"):
            fewest, _, most = count.partition("-")
            steps.append(Step(int(fewest), int(most or fewest), [parse(pattern)]))
    return listings


def write_listing(stage: Stage, steps: list[Step]) -> Pieces:
    dice = stage.dice
    cast = [Scene(stage) for _ in range(dice.between(2, 6))]
    lines: list[Pieces] = []
    for step in steps:
        usual = dice.pick(step.patterns)
        for _ in range(dice.between(step.fewest, step.most)):
            scene = dice.pick(cast) if step.most > 1 else cast[0]
            lines.append(scene.fill(usual if dice.chance(0.5) else dice.pick(step.patterns)))
    return join("\n", lines)
