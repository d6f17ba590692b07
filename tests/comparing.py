"""The families of searches for comparisons, by plain statistics."""

import brute_force as brute
import numpy as np
import plain_statistics as plain
from brute_force import Candidate, at_least


def compared(frame, predicate, values, left, right, operator=">", delta=0):
    values = brute.numbers(frame[values]) if isinstance(values, str) else values
    known = ~np.isnan(values)
    sides = [plain.Sample(values[rows & known], values[known]) for rows in (left, right)]
    return plain.compared(predicate, sides[0], operator, sides[1], delta)


def candidate(filling, outcome, *columns):
    figures = {name: getattr(outcome, name) for name in ("n_left", "n_right", "effect", "p")}
    return Candidate(filling, figures, outcome.guarded, columns=columns)


def large(candidates):
    return [each for each in candidates if min(each.figures["n_left"], each.figures["n_right"]) >= 10]


def groups(frame, entries, most=2):
    return [e for e in brute.events(brute.Items(frame).of(entries), 1, most) if at_least(e.true.mean(), 0.01)]
