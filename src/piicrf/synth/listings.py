"""Texts of many like lines, from any/listings.toml: git and shell output, stack traces, mail headers and signatures."""

from dataclasses import dataclass
from functools import cache

from piicrf.synth.data_files import read_table
from piicrf.synth.scene import Scene, Stage
from piicrf.synth.segments import Segments, join
from piicrf.synth.syntax import Pattern, parse


@dataclass(frozen=True)
class Step:
    """From the fewest to the most `lines`, each from one of the patterns."""

    lines: list[int]
    patterns: list[Pattern]


@cache
def listing_table() -> list[list[Step]]:
    """Each listing is there as many times as its weight says."""
    listings: list[list[Step]] = []
    for listing in read_table("any/listings").values():
        steps = [Step(step["lines"], list(map(parse, step["patterns"]))) for step in listing["steps"]]
        listings += [steps] * listing.get("weight", 1)
    return listings


def write_listing(stage: Stage, steps: list[Step]) -> Segments:
    dice = stage.dice
    cast = [Scene(stage) for _ in range(dice.between(2, 6))]
    lines: list[Segments] = []
    for step in steps:
        usual = dice.pick(step.patterns)
        for _ in range(dice.between(*step.lines)):
            scene = dice.pick(cast) if max(step.lines) > 1 else cast[0]
            lines.append(scene.fill(usual if dice.chance(0.5) else dice.pick(step.patterns)))
    return join("\n", lines)
