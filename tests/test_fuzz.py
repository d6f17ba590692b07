"""Whatever is typed ends in a result that can be shown, or in a pltr.Error."""

import random
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import pltr

WORDS = (
    "load let define measure uda set assert save describe explain help include find from to as by in versus given with "
    "where keep show top using except size arity support strength for and or not is missing true false baskets "
    "R S x y k sex flag day mean rank P rows count if lift alpha δ _ ?c ?d 0 1 2.5 1e308 1e-400 5% .5 "
    "( ) ( ) [ ] [ ] { } , , ; | = == != < > <= >= >* <* <>* =* >*mean >*prob => -> + - * / ^ ... .. & ¬ ⋆ − "
    '"m" "" \'2024-01-05\' `x` `` " ` # \\ \0 \x1b \u2063 \ufeff \u202e \ud800 é ٣ ² ½ 🙂'
)
TOKENS = [*WORDS.split(" "), "\n", "\n  ", "\t", "\r"]

# A grammar whose sentences are mostly well typed. <name> stands for one of that name's choices.
CHOICES = {
    "statement": "<claim>¦<claim>¦<number>¦<relation>¦<rule>¦<search>¦<search>¦<procedure>¦explain <anything>"
    "¦describe <relation>¦describe <table> by <column>¦assert <claim>¦<claim> using <setting>¦let v = <anything>\nv"
    "¦let v = <value>\n<table>[v]¦let v = <claim>\n<number> > v[p] or not v¦<anything>\n_¦<anything>"
    "¦define f(a; b = <number>) = <condition> and a > b\n<table>(f(<value>))¦measure m = <arithmetic>\nm(<rule>)"
    "¦save <anything> to <file>¦(<anything>)[<figure>]"
    "¦uda u(z -> w)\n  support >= <share>\n  strength P(w | z) > <number>\nfind u(?z -> ?w) in <table>",
    "anything": "<claim>¦<number>¦<relation>¦<rule>¦<value>¦<condition>¦<text>¦{<literal>, <text>}¦(<search>)¦[x, -y]",
    "table": "R¦R¦R¦R¦R¦R¦R¦R¦S¦Empty¦One",
    "rows": "<table>¦<table>(<condition>)¦<table>(<condition>)¦<rows>(<condition>)¦<rows>[*, <value> as <numeric>]",
    "relation": "<rows>¦<rows>[<any_value>]¦<rows>[<any_value> as a, <any_value> as b]¦<rows>[*, <any_value> as c]",
    "numeric": "x¦x¦y¦y¦k¦bit¦flat¦huge¦big¦gone¦wild",
    "column": "<numeric>¦sex¦flag¦level¦day",
    "literal": "0¦0.0¦1¦1.0¦2¦3¦-1¦0.5¦50%¦1e-300¦1e308¦9223372036854775807¦(1/0)¦(0/0)",
    "share": "0¦1%¦10%¦0.3¦0.9¦1",
    "text": '"m"¦"f"¦"low"¦"high"¦""¦"true"¦"2024-01-05"¦"0001-01-01"¦"9999-12-31T23:59-05:00"',
    "value": "<numeric>¦<numeric>¦<numeric>¦<literal>¦(<value> <operator> <value>)¦-<value>¦<function>(<value>)"
    "¦round(<value>, <literal>)¦<calendar>(<date>)¦if(<condition>, <value>, <value>)¦(<date> - <date>)¦(<condition>)"
    "¦rank(<any_value>)¦<number>¦min(<value>, <value>)",
    "date": "day¦day¦(day + <value>)¦max(<rows>[<date>])¦if(<condition>, <date>, missing)",
    "category": 'sex¦level¦ordered(sex, "m", "f")¦ordered(flag, "false", "true")¦if(<condition>, <text>, <category>)'
    "¦if(<condition>, missing, <category>)",
    "any_value": "<value>¦<value>¦<condition>¦<date>¦<category>¦<text>¦missing",
    "operator": "+¦-¦*¦/¦^",
    "function": "abs¦sqrt¦log¦exp¦round¦floor",
    "calendar": "year¦month¦weekday¦hour",
    "comparator": "<¦<=¦>¦>=¦=¦!=",
    "condition": 'flag¦bit¦x > 0¦sex = "m"¦level >= "mid"¦true¦false¦not <condition>¦(<condition> and <condition>)'
    "¦(<condition> or <condition>)¦<value> <comparator> <value>¦<literal> < <value> <= <value>¦<any_value> is missing"
    "¦<date> <comparator> <text>¦<category> <comparator> <text>¦<category> = <category>¦contains(<category>, <text>)"
    "¦<value> is not in {<literal>, <literal>}¦<category> is in {<text>}",
    "number": "<literal>¦<literal>¦rows(<rows>)¦<summary>(<rows>[<any_value>])¦<pairing>(<rows>[<value>, y])"
    "¦(<number> <operator> <number>)¦(<chance> in <rows>)¦<measure>(<counts>)¦(<claim>)[<figure>]"
    "¦(<rank_support>([<attribute>, <attribute>]) in <rows>)¦binomial_tail(<literal>, <literal>, <share>)",
    "summary": "mean¦median¦sd¦min¦max¦sum",
    "pairing": "pearson¦spearman¦kendall",
    "chance": "P(<condition> | <condition>)¦count(<condition>)¦support(<condition>)¦<measure>(<condition>, <condition>)"
    "¦interest(<condition>, <condition>)¦chi2_p(<condition>, <condition> | <condition>)",
    "measure": "lift¦confidence¦odds_ratio¦phi¦fisher_p¦conviction¦f11",
    "arithmetic": "f11¦f10¦n¦lift¦<literal>¦(<arithmetic> <operator> <arithmetic>)¦<function>(<arithmetic>)",
    "counts": "fourfold(<literal>, <literal>, <literal>, <literal>)¦fourfold(15, 5, 75, 5)",
    "rank_support": "supp_tau¦supp_rho¦supp_F¦expected_tau",
    "attribute": "<numeric>¦-<numeric>¦day¦level",
    "rule": "<condition> => <condition> in <rows>¦<counts>¦[<attribute>] => [<attribute>] in <rows>",
    "figure": "p¦truth¦effect¦max_delta¦low¦holds¦df¦reason",
    "star": ">*¦>*¦<*¦<>*¦=*",
    "delta": "¦¦¦;δ¦;0.1¦;1¦;-1¦;(<number>)",
    "of_numbers": "mean¦mean¦rank¦spread¦",
    "strata": "sex¦flag, level¦k¦bins(<value>, 3)¦cuts(<value>, <literal>)¦day¦(<any_value>)",
    "claim": "<rows>[<any_value>] <star><of_numbers><delta> <rows>[<any_value>]"
    "¦<rows>[<numeric>] <star><of_numbers><delta> <rows>[<numeric>]¦<rows>[<value>] <star><of_numbers><delta> <number>"
    "¦<number> <star><of_numbers><delta> <rows>[<value>]¦<rows>[<condition>] <star>prob<delta> <rows>[<condition>]"
    "¦<rows>[<condition>] <star>prob<delta> <share>¦<rows>[<condition>] <star>fnd<delta> <rows>[<condition>]"
    "¦<rows>[<value>, y] <star>correlation<delta> <rows>[x, <value>]¦<rows>[x, y] <star>correlation<delta> <literal>"
    "¦(<rows>[<value>] <star><delta> <rows>[<value>] given <strata>)¦not <claim>¦(<claim> and <claim>)"
    "¦(<rows>[flag] <star><delta> <rows>[<condition>] given <strata>)¦(<claim> or <claim>)"
    "¦<number> <comparator> <number>¦(dependent(<condition>, <condition>) in <rows>)"
    "¦(association(<condition> -> <condition>) in <rows>)¦(<claim>) <comparator> (<claim>)¦(<claim>) is missing",
    "search": "find <pattern> <range> <clause> <clause>¦find <pattern> <clause>¦find <attributes> in <rows> <clause>",
    "pattern": "<rows>(?c)[<value>] <star><of_numbers><delta> <rows>(not ?c)[<value>]¦R(?c)[?y] >* R(not ?c)[?y]"
    "¦R(?c)[<numeric>] <star><of_numbers><delta> R(not ?c)[<numeric>]¦R(?c)[flag] <star><delta> R(not ?c)[flag]"
    "¦R(?c)[<numeric>] >*<delta> R(not ?c)[y] given <strata>¦R(?c)[x, y] >*correlation <share>¦?c => ?d in <rows>"
    "¦?c => <condition> in <rows>¦support(?c) >= <share> in <rows>¦dependent(?c, <condition>) in <rows>"
    "¦<summary>(R(?c)[<value>]) <comparator> <number>¦comparison(?c, ?d -> <condition>) in <rows>",
    "attributes": "<rank_support>([?I]) >= <share>¦[?I] => [<attribute>]",
    "range": "with ?c size 1¦with ?c from {<source>, <source>}¦with ?c from {<source>} size <literal>"
    "¦with ?c except {<column>} size 1",
    "source": "<column>¦<condition>¦bins(<value>, 3)¦cuts(<value>, <literal>)¦values(<value>)¦subsets(<category>, 2)",
    "clause": "¦¦¦top 3¦top <literal>¦keep <keep>¦where <figure> < <number>¦by <figure>¦show <number> as extra"
    "¦using <setting>",
    "keep": "all¦productive¦minimal¦closed¦maximal¦diverse",
    "setting": 'alpha = <share>¦alpha = 0.9¦correction = "none"¦correction = fdr¦seed = <literal>¦holdout = 30%'
    "¦correction = permutation, permutations = 19¦threads = <literal>¦max_answers = 2",
    "procedure": "laws(mean, <rows>[<any_value>])¦repeat(<rows>, <small>)¦measures(<tables>)¦ranks(<tables>, lift)"
    "¦similarity(<tables>, lift, phi)¦standardize(<tables>)¦pick(<tables>, <literal>, lift, phi)"
    "¦best_measure(<tables>, f11)¦confirm((<search>), <rows>)",
    "small": "k¦bit¦0¦2¦x¦gone¦1e30",
    "tables": "<counts>¦<rows>[k as f11, <value> as f10, bit as f01, 3 as f00]¦(find ?c => flag in <rows> top 5)",
    "file": '"out.csv"¦"out.parquet"¦"out.jsonl"¦"out.xlsx"',
}
CHOICES = {name: text.split("¦") for name, text in CHOICES.items()}


GAP = re.compile(r"<(\w+)>")


@cache
def height(choice, reach=6):
    """How many rounds of filling in it takes at the least."""
    names = GAP.findall(choice) if reach else []
    return max((1 + min(height(inner, reach - 1) for inner in CHOICES[name]) for name in names), default=0)


def sentence(rng, name="statement", depth=0):
    choice = min(rng.choices(CHOICES[name], k=max(1, depth - 1)), key=height)  # the deeper, the simpler
    return GAP.sub(lambda gap: sentence(rng, gap[1], depth + 1), choice)


def noise(rng):
    return rng.choice(["", " ", " "]).join(rng.choices(TOKENS, k=rng.randint(1, 9)))


def mutant(rng):
    """A well-formed statement with one slip."""
    text = sentence(rng, rng.choice(["claim", "number", "relation", "rule"]), 2)
    at = rng.randrange(len(text))
    return text[:at] + rng.choice(["", f" {rng.choice(TOKENS)} "]) + text[at + rng.randint(0, 3) :]


def tables():
    rng, n = np.random.default_rng(0), 60
    frame = pd.DataFrame(
        {
            "x": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "y": rng.normal(size=n).round(1),
            "k": rng.integers(0, 4, n),
            "bit": rng.integers(0, 2, n),
            "flat": 0.1,
            "huge": rng.normal(size=n) * 1e300,
            "big": rng.integers(2**62, 2**63 - 1, n),
            "gone": np.nan,
            "wild": rng.choice([1.0, -np.inf, np.inf, np.nan], n),
            "sex": rng.choice(np.array(["m", "f", None]), n),
            "flag": pd.array(rng.choice(np.array([True, False, None]), n), dtype="boolean"),
            "level": pd.Categorical.from_codes(rng.integers(-1, 3, n), ["low", "mid", "high"], ordered=True),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.choice([0, 3, 40, np.nan], n), "D"),
        }
    )
    return {"R": frame, "S": frame[20:], "Empty": frame[:0], "One": frame[:1]}


TABLES = {name: pltr.evaluate("T", T=frame) for name, frame in tables().items()}


def gives_a_result(text, folder):
    try:
        for result in pltr.Session(TABLES, files=folder).run(text):
            assert repr(result)
            if hasattr(result, "to_pandas"):
                assert isinstance(result.to_pandas(), pd.DataFrame)
    except pltr.Error as error:
        assert error.message, text
        assert error.line >= 1 and error.column >= 1, text
        return False
    except Exception as error:
        error.add_note(f"The statement was: {text!r}")
        raise
    return True


@pytest.mark.parametrize(
    ("make", "tries", "least_results"), [(noise, 2000, 20), (mutant, 600, 20), (sentence, 400, 120)]
)
def test_any_text_ends_in_a_result_or_an_error(make, tries, least_results, tmp_path):
    rng = random.Random(0)
    assert sum(gives_a_result(make(rng), tmp_path) for _ in range(tries)) >= least_results
