"""A CRF by enumeration of all paths, which shares no code with the package."""

from itertools import product

import numpy as np

TAGS = ["O", "B-A", "I-A", "B-B", "I-B"]


def legal(path):
    names = ["O"] + [TAGS[tag] for tag in path]
    return all(not name.startswith("I-") or names[at][2:] == name[2:] for at, name in enumerate(names[1:]))


def path_scores(moves, start, end, emissions):
    """The score of every legal path."""
    return {
        path: float(start[path[0]])
        + sum(float(emissions[at][tag]) for at, tag in enumerate(path))
        + sum(float(moves[path[at]][tag]) for at, tag in enumerate(path[1:]))
        + float(end[path[-1]])
        for path in product(range(len(TAGS)), repeat=len(emissions))
        if legal(path)
    }


def log_sum(scores):
    return np.logaddexp.reduce(list(scores))


def random_crf(seed, length):
    """(moves, start, end, emissions)"""
    random, count = np.random.default_rng(seed), len(TAGS)
    shapes = (count, count), (count,), (count,), (length, count)
    return [random.normal(0, 2, shape).astype(np.float32) for shape in shapes]
