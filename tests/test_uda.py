"""User-defined associations, written at random and built in, against brute force."""

import math
from dataclasses import dataclass

import brute_force as brute
import numpy as np
import pandas as pd
import plain_statistics as plain
import pytest
from brute_force import Candidate, Event, at_least, braces, pick, ratio, seeds

import pltr


def negated(event):
    return Event((brute.Item("", 0, event.columns, event.false, event.known),))


def among(events, given):
    rows = np.logical_and.reduce([event.known for event in (*events, *given)] + [event.true for event in given])
    return [event.true[rows] for event in events]


def probability(events, given=()):
    columns = among(events, given)
    return ratio(np.logical_and.reduce(columns).sum(), len(columns[0]))


def interest(events, given=()):
    columns = among(events, given)
    shares = [ratio(column.sum(), len(column)) for column in columns]
    return ratio(probability(events, given), math.prod(shares))


def independence(events, given=()):
    return plain.independence(*among(events, given))


def random_factor(rng, contexts, least_subjects):
    """Text, and its value for the contexts z and the subjects x."""
    i, j = rng.integers(max(contexts, 1), size=2)
    bar, given = pick(
        rng,
        ("", lambda z: []),
        *[(f" | z{i}", lambda z: [z[i]])] * 3 * bool(contexts),
        *[(f" | not z{i}", lambda z: [negated(z[i])]), (f" | z{i}, z{j}", lambda z: [z[i], z[j]])] * bool(contexts),
    )
    every = "x..." if least_subjects > 1 else "x"
    choices = [(f"P({every}{bar})", lambda z, x: probability(x, given(z)))]
    if least_subjects > 1:
        choices += [
            (f"interest(x...{bar})", lambda z, x: interest(x, given(z))),
            (f"product(P(e{bar}) for e in x)", lambda z, x: math.prod(probability([e], given(z)) for e in x)),
            (f"max(P(not e{bar}) for e in x)", lambda z, x: np.max([probability([negated(e)], given(z)) for e in x])),
            (f"chi2(x...{bar})", lambda z, x: independence(x, given(z))[0]),
        ]
    else:
        choices += [(f"P(not x{bar})", lambda z, x: probability([negated(x[0])], given(z)))]
    return pick(rng, *choices)


@dataclass
class Specification:
    head: str
    contexts: int
    subjects: int
    is_symmetric: bool
    figures: object  # for the contexts and subjects: the strength, whether the plain parts hold, and the tests
    text: str = ""


def random_specification(rng):
    contexts = pick(rng, 0, 1, 1, 2)
    subjects = pick(rng, 2, 3) if not contexts else pick(rng, 1, 2)
    is_symmetric = subjects > 1 and rng.random() < 0.6
    (upper, above), (lower, below) = (random_factor(rng, contexts, subjects) for _ in range(2))
    limit, operator = pick(rng, 0.71, 1, 1.27), pick(rng, ">=", "<")
    is_tested = rng.random() < 0.4
    test = "dependent(x...)" if not contexts else "dependent(x... | z0)" if subjects > 1 else "dependent(z0, x)"

    def figures(z, x):
        value = ratio(above(z, x), below(z, x))
        holds = at_least(value, limit) if operator == ">=" else value < limit and not at_least(value, limit)
        tests = [independence(x, z[:1]) if subjects > 1 else independence([z[0], *x])] if is_tested else []
        return value, holds, tests

    names = ", ".join(f"z{i}" for i in range(contexts))
    text = (
        f"uda own({names} -> {'x...' if subjects > 1 else 'x'}; min_sup = 1%, limit = {limit})"
        f"{' symmetric' * is_symmetric}\n  support >= min_sup\n"
        f"  strength {upper} / {lower} {operator} limit{f' and {test}' * is_tested}\n"
    )
    return Specification("own", contexts, subjects, is_symmetric, figures, text)


def _bounded(value, least):
    return value, at_least(value, least), []


def _causal(z, x, screens_off):
    alone, within = independence(x), independence(x, z)
    apart, dependent = (within, alone) if screens_off else (alone, within)
    return None, at_least(apart[1], 0.05), [dependent, *(independence([*z, each]) for each in x)]


BUILT_IN = {
    "association": (1, 1, False, lambda z, x: _bounded(probability(x, z), 0.8)),
    "correlated": (0, 3, True, lambda z, x: (independence(x)[0], True, [independence(x)])),
    "uncorrelated": (0, 2, True, lambda z, x: _bounded(independence(x)[1], 0.95)),
    "conditional": (1, 2, True, lambda z, x: _bounded(interest(x, z), 2)),
    "comparison": (2, 1, False, lambda z, x: _bounded(ratio(probability(x, z[:1]), probability(x, z[1:])), 2)),
    "emerging": (2, 2, True, lambda z, x: _bounded(ratio(interest(x, z[:1]), interest(x, z[1:])), 2)),
    "ccc": (1, 2, True, lambda z, x: _causal(z, x, True)),
    "ccu": (1, 2, True, lambda z, x: _causal(z, x, False)),
}


def candidates(specification, ranges, min_sup):
    """Those that reach the support and meet the strength's plain parts, and the size of the family."""
    contexts, subjects = list(ranges)[: specification.contexts], list(ranges)[specification.contexts :]
    ranges = {name: [e for e in events if at_least(e.true.mean(), min_sup)] for name, events in ranges.items()}
    sizes = [len(ranges[name]) for name in subjects]
    family = math.comb(sizes[0], len(sizes)) if specification.is_symmetric else math.prod(sizes)
    found = []
    for filling in brute.fillings(ranges, contexts):
        z, x = ([filling[name] for name in names] for names in (contexts, subjects))
        if specification.is_symmetric and [e.text for e in x] != sorted(e.text for e in x):
            continue
        together = np.logical_and.reduce([e.true for e in x])
        support = min([(together & context.true).mean() for context in z] or [together.mean()])
        if not at_least(support, min_sup):
            continue
        strength, holds, tests = specification.figures(z, x)
        figures = {"support": support} | ({} if strength is None else {"strength": strength})
        if holds and tests:
            p, guarded = np.max(tests, axis=0)[1:]
            found.append(Candidate(filling, figures | {"p": p}, guarded))
        elif holds:
            found.append(Candidate(filling, figures))
    return found, family * math.prod(len(ranges[name]) for name in contexts)


def with_sorted_subjects(found, subjects):
    """The answers with each one's subjects in alphabetical order, since a symmetric search may report any order."""
    frame = found.to_pandas().astype(dict.fromkeys(subjects, object))
    for row in frame.index:
        used = frame.loc[row, subjects].dropna()
        frame.loc[row, used.index] = sorted(used)
    return frame


def check_search(rng, specification, seed):
    frame = brute.random_table(rng, 300)
    items, n_holes = brute.Items(frame), specification.contexts + specification.subjects
    contexts = [f"z{i}" for i in range(specification.contexts)]
    subjects = [f"s{i}" for i in range(specification.subjects)]
    pool = list(rng.permutation(["colour", "flag", "hit", "sex", "age > 24", 'town = "a" or code > 2', "level"]))
    ranges, written = {}, []
    for names, entries in (contexts, pool[: 6 - n_holes]), (subjects, pool[1 : 4 if contexts else 5]):
        most = pick(rng, 1, 1, 2) if len(names) < 3 and n_holes < 4 else 1
        ranges |= dict.fromkeys(names, brute.events(items.of(entries), 1, most))
        written += [f"?{name} from {braces(entries)} size 1..{most}" for name in names]
    min_sup, correction = pick(rng, 0.01, 0.05, 0.1), pick(rng, "holm", "fdr", "none")
    answers, family = candidates(specification, ranges, min_sup)
    is_tested = any("p" in each.figures for each in answers)
    answers = brute.significant(answers, correction, family) if is_tested else answers
    head = " -> ".join(", ".join(f"?{name}" for name in names) for names in (contexts, subjects))
    query = f"find {specification.head}({head}; min_sup = {min_sup}) with {', '.join(written)}"
    session = pltr.Session({"R": frame})
    session.evaluate(f'{specification.text}set correction = "{correction}"')
    print(specification.text.replace("\n", " "), query, correction, len(answers))
    with brute.chunks_for(seed):
        found = session.evaluate(query)
        brute.assert_top_is_a_prefix(session, query, found, ranges, 5)
    assert found.tested == family
    shown = with_sorted_subjects(found, subjects) if specification.is_symmetric else found
    in_order = brute.assert_same(shown, answers, ranges)
    brute.assert_sorted([each.figures["p" if is_tested else "strength"] for each in in_order], falling=not is_tested)
    brute.assert_round_trip(session, found, ("support", "strength", *["p"] * is_tested))


@seeds(30)
def test_a_random_specification_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    check_search(rng, random_specification(rng), seed)


@seeds(2)
@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_association_equals_brute_force(name, seed):
    check_search(np.random.default_rng(seed), Specification(name, *BUILT_IN[name]), seed)


@seeds(8)
def test_a_random_specification_on_baskets_equals_brute_force(seed):
    rng = np.random.default_rng([seed, 1])
    specification, has = random_specification(rng), rng.random((150, 5)) < rng.uniform(0.2, 0.6, (150, 1))
    frame = pd.DataFrame(has, columns=list("abcde"))
    items = [brute.Items(frame).item(name, frame[name], name) for name in frame]
    contexts = [f"z{i}" for i in range(specification.contexts)]
    subjects = [f"s{i}" for i in range(specification.subjects)]
    ranges = dict.fromkeys(contexts, brute.events(items, 1, 2 if len(contexts) == 1 else 1))
    ranges |= dict.fromkeys(subjects, brute.events(items, 1, 1))
    answers, family = candidates(specification, ranges, 0.06)
    if "dependent" in specification.text:
        answers = brute.significant(answers, "none")
    head = " -> ".join(", ".join(f"?{name}" for name in names) for names in (contexts, subjects))
    query = f'{specification.text}find own({head}; min_sup = 6%) using correction = "none"'
    baskets = pltr.baskets([list(frame.columns[row]) for row in has])
    for sparse_share in 0, 1000:
        with brute.chunks_for(seed), brute.engine_constants(_SPARSE_SHARE=sparse_share):
            found = pltr.evaluate(query, B=baskets)
        assert found.tested == family
        brute.assert_same(
            with_sorted_subjects(found, subjects) if specification.is_symmetric else found, answers, ranges
        )


@seeds(3)
def test_all_numbers_of_subjects_are_one_family(seed):
    frame = brute.random_table(np.random.default_rng(seed))
    entries, answers, family = ["colour", "flag", "hit", "sex"], [], 0
    events, holes = brute.events(brute.Items(frame).of(entries), 1, 1), ["x1", "x2", "x3", "x4"]
    for arity in 2, 3, 4:
        specification = Specification("correlated", 0, arity, *BUILT_IN["correlated"][2:])
        some, size = candidates(specification, dict.fromkeys(holes[:arity], events), 0.05)
        for each in some:
            each.columns = (None,) * (4 - arity)
        answers, family = answers + some, family + size
    session = pltr.Session({"R": frame})
    with brute.chunks_for(seed):
        found = session.evaluate(f"find correlated(-> ?x...; min_sup = 5%) with ?x from {braces(entries)} arity 2..4")
    assert len(found) and found.tested == family
    brute.assert_same(with_sorted_subjects(found, holes), brute.significant(answers, "holm", family), holes)
    brute.assert_round_trip(session, found, ("support", "strength", "p"))


@seeds(3)
def test_symmetric_subjects_with_different_ranges_are_reported_once(seed):
    frame = brute.random_table(np.random.default_rng(seed))
    items, first, second = brute.Items(frame), ["hit", "colour", "flag"], ["flag", "sex", "colour"]
    ranges = {"a": brute.events(items.of(first), 1, 2), "b": brute.events(items.of(second), 1, 1)}
    large = (each for each in brute.fillings(ranges) if at_least((each["a"].true & each["b"].true).mean(), 0.05))
    wanted = {tuple(sorted(event.text for event in each.values())) for each in large}
    query = (
        "uda pair(-> a, b) symmetric\n  support >= 5%\n  strength P(a, b) > 0\n"
        f"find pair(-> ?a, ?b) with ?a from {braces(first)} size 1..2, ?b from {braces(second)}"
    )
    with brute.chunks_for(seed):
        found = pltr.evaluate(query, R=frame)
    assert sorted(brute.keys_of(with_sorted_subjects(found, ["a", "b"]), "ab")) == sorted(wanted)


@pytest.mark.parametrize(
    ("specification", "line"),
    [
        ("uda u(z -> x)\n  support >= 1%\n  strength P(x | q) > 0.5", 4),
        ("uda u(z -> x)\n  support >= 1%\n  strength P(x | z)", 4),
        ("uda u(z -> x)\n  support >= least\n  strength P(x | z) > 0.5", 3),
        ("uda u(z -> x)\n  support >= 10\n  strength P(x | z) > 0.5", 3),
        ("uda u(z -> x)\n  support >= 1%\n  strength P(x... | z) > 0.5", 4),
        ("uda u(z -> x)\n  support >= 1%\n  strength P(x | z) > 80", 4),
        ("uda u(z -> x)\n  strength P(x | z) > 0.5", 2),
        ("uda u(z -> z)\n  support >= 1%\n  strength P(z) > 0.5", 2),
    ],
)
def test_a_faulty_specification_is_an_error_at_its_own_line(specification, line):
    frame = brute.random_table(np.random.default_rng(0))
    with pytest.raises(pltr.Error) as raised:
        pltr.evaluate(f"# a comment\n{specification}\n\nfind u(?a -> ?b)", R=frame)
    assert raised.value.line == line


def test_a_search_that_would_explode_is_refused_with_its_size():
    rng = np.random.default_rng(0)
    census = pd.DataFrame({f"q{i}": rng.random(500) < 0.5 for i in range(30)})
    with pytest.raises(pltr.Error, match=r"about [\d,]{14,} candidates") as raised:
        pltr.evaluate("find comparison(?a, ?b -> ?x) with ?a size 3, ?b size 3 using timeout = 60", R=census)
    assert "raise the support" in raised.value.hint


@pytest.mark.parametrize(("given", "verb"), [("z1", "keeps to"), ("z1, z2", "breaks"), ("z1, not z2", "breaks")])
def test_explain_tells_whether_each_probability_names_one_context(given, verb):
    frame = brute.random_table(np.random.default_rng(0))
    specification = f"uda u(z1, z2 -> x)\n  support >= 1%\n  strength P(x | {given}) > P(x | z2)\n"
    for use in "find u(?a, ?b -> ?x)", 'u(flag, sex = "m" -> hit)':
        assert f"u {verb} the individual-context" in str(pltr.evaluate(f"{specification}explain {use}", R=frame))
