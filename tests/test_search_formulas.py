"""Holes in unusual places: a search must agree with running each filled formula alone."""

import brute_force as brute
import numpy as np
import pytest
from brute_force import Candidate, braces, seeds

import pltr

EITHER = 'town = "a" or code > 2'
CLAIMS = [
    "count(not ?a) >= 60",
    "count(?a or ?b) >= 70",
    "count(?a, not ?b) >= 12",
    "count(not (?a and ?b)) >= 70",
    "count(not (?a or hit)) > 10",
    "count(?a) = count(?a, ?b)",
    "count(?a, ?b) >= 8 and count(?a) >= 30 and count(?b, hit) >= 9",
    "count(?a, ?b) >= 20 or count(?a) < 9",
    "not count(?a) < 25",
    "20 <= count(?a) <= 40",
    "count(?a) / 2 >= 10",
    "count(?a) / -2 >= -20",
    "min(count(?a), count(?b, hit)) >= 15",
    "count(?a) >= 0 and count(?a, hit) = 0",
    "count(?a, ?b) >= 0",
    "rows(R(?a)(?b)) >= 10",
    'rows(R(sex = "m")(?a)) >= 12 and rows(R(sex = "f")(?a)) >= 5',
    "rows(R(?a)) >= 20 and rows(S(?a)) >= 20",
    "P(hit | ?a) >= 0.6",
    "P(?a | hit) >= 0.3",
    "P(?a | not ?b) > P(?a | ?b)",
    "P(?a) >= 0.3",
    "lift(?a, not ?b) > 1.1",
    "confidence(?a and hit, ?b) >= 0.5",
    "chi2(?a, ?b | hit) > 2",
    "sum(R(?a)[y]) > 40",
    "sd(R(?a)[y]) > sd(R(not ?a)[y])",
    "max(R(?a)[w]) - min(R(?b)[w]) > 30",
    "mean(R[if(?a, y, 0)]) > 1",
    "spearman(R(?a)[y, w]) > 0.2",
    "kendall(R(not ?a)[y, w]) > 0.1",
    "R(?a)[y] >*mean S(?a)[y]",
    "R(?a)[y] >*rank S(not ?a)[y]",
    "R(?a)[y] >*mean R(?a)[w]",
    "R(?a)[y - w] >*mean 0",
    "R(?a)[y] >*mean mean(R(not ?a)[y])",
    "R(?a)[y] >*rank median(R(not ?a)[y])",
    "R(?a and ?b)[y] >*mean R(?a and not ?b)[y]",
    "R(?a or hit)[w] <>*spread R(not hit)[w]",
    "R(?a)[y] >*rank R[y]",
    "R(hit)[?a] >*probability R(not hit)[?a]",
    "R(hit)[not ?a] >*probability;0.05 R(not hit)[not ?a] given sex",
    "R[?a] >*probability 0.3",
    "R(?a)[y] >*mean R(not ?a)[y] and mean(R(?a)[w]) > 0",
    "R(?a)[y] >*mean R(not ?a)[y] or count(?a) < 9",
    "dependent(?a, hit)",
    "dependent(?a, ?b | hit)",
    "not dependent(?a, y > 2, hit)",
    "association(?a -> not hit; min_conf = 0.5)",
    "comparison(?a, not ?a -> ?b; min_str = 1.2)",
    "conditional(hit -> ?a, y > 2; min_str = 1.1)",
]


@seeds(1)
@pytest.mark.parametrize("claim", CLAIMS)
def test_a_search_finds_the_fillings_that_hold_alone(claim, seed):
    rng = np.random.default_rng([seed, CLAIMS.index(claim)])
    frame, other = brute.random_table(rng, 110), brute.random_table(rng, 90)
    entries = {"a": ["flag", brute.pick(rng, EITHER, "colour", "cuts(age, 23, 25)")], "b": ["level", "day is missing"]}
    sizes = {name: size for name, size in (("a", 2), ("b", 1)) if f"?{name}" in claim}
    ranges = {name: brute.events(brute.Items(frame).of(entries[name]), 1, size) for name, size in sizes.items()}
    session, wanted = pltr.Session({"R": frame, "S": other.assign(y=other.y - 1)}), []
    session.evaluate('set correction = "none"\nset alpha = 0.3')
    claim = claim.replace(" given", " in R given") if " given" in claim else f"{claim} in R"
    for filling in brute.fillings(ranges):
        formula = claim
        for name, event in filling.items():
            formula = formula.replace(f"?{name}", f"({event.text})")
        if verdict := session.evaluate(formula):
            wanted.append(Candidate(filling, {"p": verdict.p} if "*" in claim or "dependent" in claim else {}))
    written = ", ".join(f"?{name} from {braces(entries[name])} size 1..{size}" for name, size in sizes.items())
    floors = " and ".join(f"count(?{name}) >= 1" for name in sizes)
    with brute.chunks_for(seed):
        found = session.evaluate(f"find {claim} with {written} where {floors} keep all")
    brute.assert_same(found, wanted, sizes)
    brute.assert_round_trip(session, found, ())
