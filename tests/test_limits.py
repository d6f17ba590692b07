"""Past a limit there is a clear refusal, without a long wait or much memory."""

import json
import subprocess
import sys

import pytest

import pltr

# One process for all the scripts, each of which would run for hours or fill the memory if it were not refused.
RUNNER = """
import json, resource, sys
import pltr

session = pltr.Session({"R": pltr.Relation.of({"x": [1.0, 2.0, 4.0]})}, files=sys.argv[1])
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
for name, script in json.load(sys.stdin).items():
    used = resource.getrusage(resource.RUSAGE_SELF)
    resource.setrlimit(resource.RLIMIT_CPU, (int(used.ru_utime + used.ru_stime) + 20, resource.RLIM_INFINITY))
    try:
        outcome = repr(session.evaluate(script)), None
    except pltr.Error as error:
        outcome = error.message, error.line
    print(json.dumps([name, outcome]), flush=True)
"""


def steps(first, step, last, n=60):
    return "\n".join([first, *(step.format(new=i + 1, old=i) for i in range(n)), last.format(n=n)])


DOUBLING = "let a0 = x", "let a{new} = a{old} + a{old}"
REFUSED = {
    "brackets": ("(" * 201 + "1" + ")" * 201, "at most 200 deep"),
    "open brackets": ("R[" * 1_000_000, "at most 200 deep"),
    "signs": ("-" * 5000 + "1", "1,000 operations deep"),
    "negations": ("not " * 5000 + "true", "1,000 operations deep"),
    "a long sum": ("1" + " + 1" * 5000, "1,000 operations deep"),
    "selections": ("R" + "(x > 0)" * 2000, "1,000 operations deep"),
    "digits": ("9" * 100_000, "too large"),
    "script": ("1\n" * 2_500_001, "at most 5,000,000 characters"),
    "included script": ('include "vast.pltr"', "at most 5,000,000 characters"),
    "include depth": ('include "self.pltr"', "at most 20 deep"),
    "include count": ('include "fan0.pltr"', "at most 1,000"),
    "define": (steps("define f0(a) = a", "define f{new}(a) = f{old}(a) + f{old}(a)", "f{n}(1)"), "expand"),
    "argument": ("define d(a) = a + a\n" + "d(" * 60 + "1" + ")" * 60, "expand"),
    "measure": (steps("measure m0 = n", "measure m{new} = m{old} + m{old}", ""), "expand"),
    "row expression": (steps(*DOUBLING, "R[a{n}]"), "expand"),
    "unused argument": (steps(*DOUBLING, "define one(a) = 1\none(a{n}) > 0"), "expand"),
    "relation in a function": (
        steps("define g0(T) = T", "define g{new}(T) = g{old}(g{old}(T))", "mean(g{n}(R))"),
        "nested too deeply",
    ),
    "column": ("R" + "[x + x as x]" * 60, "operations"),
    "ranks": ("R" + "(rank(x) > 0)" * 60, "operations"),
    "chains": ("R(" + "0 < (" * 60 + "x" + ") < 2" * 60 + ")", "operations"),
    "rules": ("lift(fourfold(" * 60 + "rows(R)" + ", 1, 2, 3))" * 60, "operations"),
    "verdicts": (steps("let v0 = R[x] >* 0", "let v{new} = v{old} or v{old}", ""), "tests"),
    "cells": ("dependent(" + ", ".join(f"x > {i}" for i in range(40)) + ")", "at most 12 events"),
    "bins": ("R[x] >* R[x] given bins(x, 1e12)", "at most 1,000 bins"),
    "repeat": ("repeat(R, 1e14)", "do not fit in memory"),
}
ALLOWED = {
    "200 brackets": ("(" * 200 + "1" + ")" * 200, "1"),
    "200 calls": ("abs(" * 200 + "-1" + ")" * 200, "1"),
    "200 in a condition": ("count(" + "not (x > 1 and " * 199 + "true" + ")" * 200, "1"),
    "900 terms": ("sum(R[x" + " + x" * 899 + "])", "6300.0"),
    "a wide set": ("count(x is in {" + ", ".join(map(str, range(2, 5000))) + "})", "2"),
    "a wide condition": ("count(" + " or ".join(f"x = {i}" for i in range(2, 1000)) + ")", "2"),
    "a long comment": ("# " + "a " * 2_000_000 + "\n1", "1"),
    "long spaces": ("sum(R[x" + " " * 1_000_000 + "])\n" + " " * 1_000_000, "7.0"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    pytest.importorskip("resource")
    folder = tmp_path_factory.mktemp("limits")
    (folder / "self.pltr").write_text('include "self.pltr"')
    for i in range(15):
        (folder / f"fan{i}.pltr").write_text(f'include "fan{i + 1}.pltr"\n' * 10 * (i < 14))
    with (folder / "vast.pltr").open("wb") as file:
        file.truncate(4 << 30)  # sparse, so it takes no room
    scripts = json.dumps({name: script for name, (script, _) in (ALLOWED | REFUSED).items()})
    done = subprocess.run([sys.executable, "-c", RUNNER, folder], input=scripts, capture_output=True, text=True)
    (folder / "vast.pltr").unlink()
    found = dict(map(json.loads, done.stdout.splitlines()))
    assert done.returncode == 0, f"it ended after {list(found)[-1:]}: {done.stderr[-2000:]}"
    return found


@pytest.mark.parametrize("name", REFUSED)
def test_refused(outcomes, name):
    message, line = outcomes[name]
    assert REFUSED[name][1] in message
    assert line >= 1


@pytest.mark.parametrize("name", ALLOWED)
def test_allowed(outcomes, name):
    assert outcomes[name][0].removesuffix(".0") == ALLOWED[name][1].removesuffix(".0")


@pytest.mark.parametrize("setting", ["max_answers", "max_candidates"])
def test_a_search_past_a_setting_is_an_error_that_names_it(setting):
    table = pltr.Relation.of({"x": list("abcdef")})
    with pytest.raises(pltr.Error, match=setting):
        pltr.evaluate(f"find support(?c) > 0 using {setting} = 2", R=table)
