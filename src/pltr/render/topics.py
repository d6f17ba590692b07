"""The help on statements, clauses and settings. Functions, predicates and definitions carry their own."""

from typing import NamedTuple

from pltr.tables.options import READ_OPTIONS, WRITE_OPTIONS


class Topic(NamedTuple):
    name: str
    kind: str
    form: str
    help: str
    example: str  # runs on the demo table
    aliases: tuple[str, ...] = ()


_CLAIM = "R(age > 65)[bp] >*mean;5 R(age < 21)[bp]"
_SEARCH = "find R(?c)[bp] >*mean;5 R(not ?c)[bp]"


def _topics(kind: str, *entries: tuple[str, str, str]) -> list[Topic]:
    """Each is named by the first word of its form."""
    return [Topic(form.split()[0], kind, form, help, example) for form, help, example in entries]


STATEMENTS = _topics(
    "statement",
    (
        'load NAME from "file" [as baskets[(id, item)]] [using OPTION = VALUE, ...]',
        "Reads a table: CSV and its relatives, Parquet, Arrow, Excel, JSON Lines, Stata, SPSS or SAS, also compressed. "
        "as baskets reads a basket a line, and as baskets(id, item) one item a row.\n"
        f"Options: {', '.join(READ_OPTIONS)}",
        'load S from "patients.csv"',
    ),
    (
        "let NAME = VALUE",
        "Names a number, text, row expression, relation or result. "
        "The columns of a row expression are looked up in the table where it is used.",
        "let old = age > 65\nR(old)[bp] >*mean R(not old)[bp]",
    ),
    (
        "define NAME(a, b; option = 1) = FORMULA",
        "Makes a function, which cannot call itself. A comment on the lines above it is its help.",
        "define higher(group; margin = 0) = R(group)[bp] >*mean;margin R(not group)[bp]\nhigher(smoker; margin = 2)",
    ),
    (
        "measure NAME = ARITHMETIC",
        "Makes a measure of rules from the cells f11 f10 f01 f00, their total n, the margins f1x f0x fx1 fx0, "
        "and other measures. It applies to two events or to a rule.",
        "measure surplus = f11 - f1x * fx1 / n\nsurplus(smoker, bp > 140)",
    ),
    (
        "uda NAME(contexts -> subjects; option = 1) [symmetric]",
        "Makes a kind of association, from an indented support line and an indented strength line. "
        "Support is that of all subjects with one context; strength is any formula. "
        "x... takes two or more subjects, and symmetric reports each set of them once.",
        "uda risk(z -> x; times = 2)\n  support >= 1%\n  strength P(x | z) / P(x | not z) >= times\n"
        "risk(age > 65 -> bp > 140)",
    ),
    ("set SETTING = VALUE, ...", "Changes settings for all later statements. See help settings.", "set alpha = 0.01"),
    (
        "assert FORMULA",
        "Prints nothing if the formula holds. Otherwise it is reported, the script goes on, and the exit code is 1.",
        f"assert {_CLAIM}",
    ),
    (
        'save VALUE to "file" [using OPTION = VALUE, ...]',
        "Writes a relation or a result as .csv, .tsv, .parquet, .arrow, .xlsx or .jsonl.\n"
        f"Options: {', '.join(WRITE_OPTIONS)}",
        'save R(smoker)[age, bp] to "smokers.csv"',
    ),
    (
        "describe RELATION [by COLUMN]",
        "Each column's type, gaps, and mean (SD) or count (%) per level; with by, for each group.",
        "describe R by sex",
    ),
    (
        'plot VALUE [to "file"]',
        "Draws a verdict, a rule or the answers of a search, in a window or as .png or .svg.",
        f'plot {_CLAIM} to "bp.png"',
    ),
    ("explain VALUE", "Says how a formula or a search would be computed.", f"explain {_SEARCH}"),
    ("help [NAME]", "The manual of a statement, clause, setting, predicate, function or measure.", "help mean"),
    (
        'include "file.pltr"',
        "Runs another script, whose names stay defined. Paths in a script are relative to that script.",
        'include "definitions.pltr"',
    ),
    (
        "find FORMULA [in RELATION] [with ...] [where ...] [keep ...] [show ...] [top k] [by ...] [using ...]",
        "Gives every way to fill the formula's ?holes that makes it true. Clauses come in any order. "
        "Tests are corrected for the number of candidates. "
        "Unless where sets another floor, each event needs a support of 1%.",
        f"{_SEARCH} top 5",
    ),
)

CLAUSES = _topics(
    "clause",
    (
        "with ?hole [from {...}] [except {...}] [size a..b], ...",
        "Says what each hole of a search ranges over. An event is a conjunction of items, at most one per column.",
        f"{_SEARCH} with ?c from {{age, sex, smoker}} size 1..3",
    ),
    (
        "from {column or condition, ...}",
        "After with ?hole: where its items come from. By default that is every column that the formula does not read. "
        "See also bins, cuts, values and subsets.",
        f"{_SEARCH} with ?c from {{smoker, cuts(bmi, 25, 30), age > 65}}",
    ),
    ("except {column, ...}", "After with ?hole: the columns to leave out.", f"{_SEARCH} with ?c except {{age}}"),
    (
        "size a..b",
        "After with ?hole: how many items its event has. The usual default is 1..2, and size 2 is size 2..2.",
        f"{_SEARCH} with ?c size 1",
    ),
    (
        "arity a..b",
        "After with ?hole, for a uda's ?hole...: how many subjects to search. The default is 2.",
        "find correlated(-> ?x...) with ?x from {sex, smoker, bp > 140} arity 2..3",
    ),
    (
        "where CONDITION",
        "Keeps the answers that meet a condition on the holes and figures; for a rule, on any measure.",
        f"{_SEARCH} where n_left >= 100 and effect > 10",
    ),
    (
        "keep all | productive | minimal | closed | maximal | diverse, ...",
        "Thins the answers, before top. The default is productive for comparisons and rules, and else all.\n"
        "  productive  each item earns its place\n"
        "  minimal     no more general event is an answer\n"
        "  closed      no more specific answer has the same rows\n"
        "  maximal     no more specific event is an answer\n"
        "  diverse     its rows overlap those of no earlier answer by more than half",
        f"{_SEARCH} keep minimal",
    ),
    (
        "show EXPRESSION [as NAME], ...",
        "Adds columns to the answers.",
        f"{_SEARCH} show max_delta, mean(R(?c)[age]) as mean_age top 5",
    ),
    ("top k", "Gives only the best k answers, and shows them all.", f"{_SEARCH} top 3"),
    (
        "by EXPRESSION [asc | desc]",
        "Orders the answers: falling, except for p and p_adj. After describe, it names the groups.",
        f"{_SEARCH} top 3 by effect",
    ),
    ("using SETTING = VALUE, ...", "Changes settings for one statement.", f"{_CLAIM} using alpha = 0.001"),
    (
        "in RELATION",
        "Says where a formula's conditions are counted. It may be left out if only one table is named or loaded.",
        'P(bp > 140 | smoker) in R(sex = "male")',
    ),
    (
        "versus RELATION",
        "After in: pairs each row of one relation with each row of another, for attribute sets.",
        "supp_tau([bp, bmi]) in R(not smoker) versus R(smoker)",
    ),
    (
        "given COLUMN, ...",
        "Compares within strata, by mean or probability. It takes columns, bins and cuts.",
        "R(smoker)[bp] >*mean R(not smoker)[bp] given sex, bins(age, 4)",
    ),
)

SETTINGS = _topics(
    "setting",
    (
        "alpha = SHARE",
        "A test holds if its p, or in a search its p_adj, is at most this.",
        f"{_CLAIM} using alpha = 1%",
    ),
    (
        'correction = "holm" | "fdr" | "permutation" | "none"',
        "How a search allows for its many tests: Holm, Benjamini–Hochberg, Westfall–Young (for δ = 0), or not at all.",
        f'{_SEARCH} using correction = "fdr"',
    ),
    (
        "permutations = COUNT",
        'The number of shuffles for correction = "permutation".',
        'find R(?c)[bp] >*mean R(not ?c)[bp] with ?c size 1 using correction = "permutation", permutations = 199',
    ),
    (
        "holdout = SHARE",
        "Sets this share of the rows aside, searches the rest, and confirms the answers on the rows set aside.",
        f"{_SEARCH} using holdout = 30%",
    ),
    (
        'directions = "both" | "rising"',
        "Whether a search for attribute sets also tries falling attributes.",
        'find supp_tau([?I]) >= 0.55 using directions = "rising"',
    ),
    ("seed = NUMBER", "Fixes whatever is drawn at random: shuffles, the holdout, samples.", "set seed = 1"),
    ("threads = COUNT", "How many threads work at once. The answers do not depend on it.", "set threads = 1"),
    ("max_answers = COUNT", "A search with more answers is an error, never cut short.", "set max_answers = 1000000"),
    ("max_candidates = COUNT", "A search with more candidates is an error.", "set max_candidates = 1000000000"),
    ("timeout = SECONDS", "A statement that takes longer stops with an error.", "set timeout = 60"),
    ('scheduler = "address"', "The Dask scheduler to send the work to.", 'set scheduler = "none"'),
    (
        "max_gather = BYTES",
        "The limit on what is fetched from a Dask table, for work that needs the rows in one place.",
        "set max_gather = 1000000000",
    ),
)

NOTATION = [
    Topic(
        "select",
        "notation",
        "R(condition)[column, ...]",
        "Parentheses select the rows where a condition is true, and brackets project columns or expressions. "
        "Conditions use = != < <= > >=, and, or, not, is in {...} and is missing. "
        "Text takes quotes, and an odd column name takes back-quotes.",
        'R(21 <= age < 65 and region is in {"north", "east"})[*, bp - 120 as excess]',
        ("project", "as", "and", "or", "not", "is", "(", "["),
    ),
    Topic(
        "compare",
        "notation",
        "A >*predicate;δ B",
        "Claims that a characteristic of A exceeds that of B by more than δ. <* is the reverse, <>* says that they "
        "differ, and =* that they are the same to within δ. Write δ or delta for it to learn how large it can be.\n"
        "Figures: truth, p, holds, n_left, n_right, left, right, effect, low, high, statistic, df, max_delta",
        "R(age > 65)[bp] >*mean;δ R(age < 21)[bp]",
        (">*", "<*", "<>*", "=*", "δ", "delta", "verdict", "truth", "effect", "max_delta"),
    ),
    Topic(
        "rule",
        "notation",
        "z => x",
        "The four-fold table of two conditions, with its main measures. Between attribute sets such as [age, -pulse], "
        "it counts the pairs of rows that move that way.",
        "smoker => bp > 140",
        ("=>", "rules"),
    ),
    Topic(
        "holes",
        "notation",
        "?name",
        "In find, stands for any event, column or attribute set that fits its place.",
        "find ?z => bp > 140 where confidence >= 0.5 top 5",
        ("?", "hole"),
    ),
    Topic(
        "missing",
        "notation",
        "x is [not] missing",
        "A comparison with a gap is unknown, and so is not c if any part of c is. "
        "A row is selected only where its condition is true. Tests and rules say how many rows they left out.",
        "rows(R(smoker is missing))",
        ("gaps",),
    ),
]
