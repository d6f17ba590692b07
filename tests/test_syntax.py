"""Every way to write a statement, and the printer as the parser's inverse."""

import random

import pandas as pd
import pytest

import pltr
from pltr import evaluate
from pltr.syntax import tree
from pltr.syntax.parser import is_complete, parse
from pltr.syntax.printer import column, show


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("¬a ∧ b ∨ c", "not a and b or c"),
        ("a & b", "a and b"),
        ("a ⇒ b", "a => b"),
        ("u(a → b)", "u(a -> b)"),
        ("u(a->b)", "u(a -> b)"),
        ("a=>b", "a => b"),
        ("1≤a≥b≠c==d", "1 <= a >= b != c = d"),
        ("a − 1 ⋆ −2", "a - 1 * -2"),
        ("a-1", "a - 1"),
        ("A[x]>⋆mean;−5 B[x]", "A[x] >*mean;-5 B[x]"),
        ("R[a]>*R[b]", "R[a] >* R[b]"),
        ("R[a]>*R(c)[b]", "R[a] >* R(c)[b]"),
        ("R[a] >*mean(R[b])", "R[a] >* mean(R[b])"),
        ("R[a] <>*;(2*p-1) R[b]", "R[a] <>*;(2 * p - 1) R[b]"),
        ("'it''s'", '"it\'s"'),
        ('“a "b"”', '"a ""b"""'),
        ('"#" # a comment with a " and a (', '"#"'),
        ("R[blood pressure]", "R[`blood pressure`]"),
        ("R[blood pressure / body mass as per kilo]", "R[`blood pressure` / `body mass` as `per kilo`]"),
        ("R[a is not missing and b is in {1}]", "R[a is not missing and b is in {1}]"),
        ("R[time in bed, log(blood pressure), (P(a) in S)]", "R[`time in bed`, log(`blood pressure`), (P(a) in S)]"),
        ("A[x] >*;5 top[x]", "A[x] >*;5 top[x]"),
        ("R(a\n> 1)", "R(a > 1)"),
        ("a\n\n  # why\n\tand b", "a and b"),
        ("\ufeffa\r\n  and b\r\n", "a and b"),
        ("order or android or notes or island", "order or android or notes or island"),
        ("find ?a => b top 3 where c in R with ?a size 2", "find ?a => b in R with ?a size 2..2 where c top 3"),
        ("((a)) + (b * c)", "a + b * c"),
    ],
)
def test_notations_mean_the_same(written, plain):
    [node] = parse(written)
    assert show(node) == plain


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("5", 5), ("0.5", 0.5), (".5", 0.5), ("1e-3", 0.001), ("1%", 0.01), ("7%", 0.07), ("0.7%", 0.007)],
        *[("2 + 3 * 4", 14), ("2^3^2", 512), ("-2^2", -4), ("2^-1", 0.5), ("8 / 4 / 2", 1), ("8 - 4 - 2", 2)],
        *[(r'"C:\new\table"', r"C:\new\table"), ('"a""b"', 'a"b'), ("“a””b”", "a”b")],
    ],
)
def test_literals_and_precedence(text, value):
    assert evaluate(text) == value


def test_connectives_bind_as_usual():
    assert evaluate("true or true and false")
    assert not evaluate("not true and false")
    assert evaluate("not 1 > 2")


@pytest.mark.parametrize(
    "name",
    [
        *["life-expectancy", "PM2.5", "_x1", "возраст", "年齢", "आयु", "größe", "δ"],
        *["size", "from", "top", "support", "by", "in", "given", "where", "with", "keep", "show", "using", "as", "to"],
        *["for", "versus", "asc", "missing", "load", "let", "set", "find", "help", "measure", "mean", "rank", "n"],
    ],
)
def test_a_name_or_keyword_is_a_column(name):
    frame = pd.DataFrame({name: [1, 2, 6]})
    assert evaluate(f"sum(R({name} > 1 and 0 < {name})[{name}])", R=frame) == 8
    assert evaluate(f"count({name} is in {{1, 2}}, {name} - 1 > 0) in R", R=frame) == 1


@pytest.mark.parametrize("name", ["2020", "a`b", "and", "true", "a  b", "x (mm)", "#1", '"', "a\nb"])
def test_back_quotes_hold_any_name(name):
    assert evaluate(f"sum(R[{show(column(name))}])", R=pltr.Relation.of({name: [1, 2]})) == 3


def test_a_column_matches_exactly_or_else_in_any_case():
    frame = pd.DataFrame({"Age": [1], "bp": [2], "BP": [3], "e\u0301": [4]})
    assert [evaluate(f"sum(R[{name}])", R=frame) for name in ("AGE", "bp", "BP", "é")] == [1, 2, 3, 4]
    with pytest.raises(pltr.Error, match="bp and BP"):
        evaluate("R[Bp]", R=frame)


def test_lines_make_statements():
    assert len(parse("a\nb\n  and c\n\n# note\nf(d,\ne)\n")) == 3
    assert len(parse("    a\n    b\n      and c")) == 2
    assert parse(" \n# nothing\n") == []


def test_unfinished_text_is_told_from_a_mistake():
    assert not any(map(is_complete, ["R(a", "a and", "let x =", "uda u(z -> x)"]))
    assert all(map(is_complete, ["a", "a b", "a)", ""]))


class Trees:
    """Random trees of every kind."""

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def one(self, *choices):
        return self.rng.choice(choices)

    def maybe(self, make, *arguments):
        return make(*arguments) if self.rng.random() < 0.5 else None

    def several(self, make, *arguments, least=1):
        return tuple(make(*arguments) for _ in range(self.rng.randint(least, 2)))

    def name(self):
        return column(self.one("a", "R", "δ", "a-b", "x.1", "a b", "`", "not", "let", "size", "top", "in", "by", "as"))

    def leaf(self):
        literal = tree.Literal(self.one(0, 12, 0.5, 1e-7, 1e22, True, False, "", 'a"b', "'#(["))
        return self.one(self.name(), self.name(), literal, tree.Hole(self.one("c", "I2")))

    def option(self, depth):
        return tree.Option(self.one("alpha", "k"), self.expression(depth))

    def aliased(self, depth):
        return self.one(self.expression(depth), tree.Aliased(self.expression(depth), self.name().name))

    def argument(self, depth):
        inner = self.expression(depth)
        return self.one(inner, inner, tree.Spread(inner), tree.Generator(inner, "e", self.leaf()))

    def arguments(self, depth):
        lists = (self.several(self.argument, depth, least=0) for _ in range(3))
        return tree.Arguments(*lists, self.several(self.option, depth, least=0))

    def expression(self, depth):
        if depth <= 0 or self.rng.random() < 0.2:
            return self.leaf()

        def part():
            return self.expression(depth - 1)

        return self.one(
            lambda: tree.Unary(self.one("-", "not"), part()),
            lambda: tree.Binary(self.one("+", "-", "*", "/", "^", "=>"), part(), part()),
            lambda: tree.Logic(self.one("and", "or"), (part(), *self.several(part))),
            lambda: tree.Chain((part(), part(), part()), (self.one("<", "<=", "="), self.one(">", ">=", "!="))),
            lambda: tree.Contrast(
                part(), self.one(">", "<", "<>", "="), self.one(None, "MW"), self.maybe(part), part()
            ),
            lambda: tree.Membership(part(), self.one(True, False), part()),
            lambda: tree.IsMissing(part(), self.one(True, False)),
            lambda: tree.Call(part(), self.arguments(depth - 2)),
            lambda: tree.Projection(part(), (*self.one((), (tree.EveryColumn(),)), self.aliased(depth - 1))),
            lambda: tree.Attributes(self.several(part)),
            lambda: tree.Collection(self.several(part, least=0)),
            lambda: tree.Formula(part(), part(), self.maybe(part), self.several(part, least=0)),
            lambda: self.find(depth - 2),
        )()

    def find(self, depth):
        def part():
            return self.expression(depth)

        def hole_range():
            return tree.HoleRange("c", self.maybe(part), self.maybe(part), self.one((), (part(), part())))

        by = self.maybe(part)
        return tree.Find(
            part(),
            self.several(hole_range, least=0),
            self.maybe(part),
            self.one((), (tree.Name("minimal"), tree.Name("diverse"))),
            self.several(self.aliased, depth, least=0),
            self.maybe(part),
            by,
            by and self.one(None, "asc", "desc"),
            self.several(self.option, depth, least=0),
        )

    def statement(self):
        a, b, options = self.expression(3), self.expression(1), self.several(self.option, 1)
        floor = tree.Chain((tree.Name("support"), b), (">=",))
        return self.one(
            *(a, a, tree.Let("x", a), tree.Assert(a), tree.Save(a, b), tree.Explain(a), tree.Measure("m", a)),
            *(tree.Define("f", self.arguments(0), a), tree.Uda("u", self.arguments(0), True, floor, a)),
            *(tree.Load("R", b, self.one(None, (), ("id", "an item"))), tree.Set(options), tree.Include(b)),
            *(tree.Describe(a, self.one((), (b,))), tree.Plot(a, self.one(None, b)), tree.Help(self.one(None, ">*"))),
            tree.Using(tree.Assert(a), options),
        )


def test_what_is_printed_parses_to_the_same_tree():
    for seed in range(1500):
        node = Trees(seed).statement()
        assert parse(show(node)) == [node], show(node)
