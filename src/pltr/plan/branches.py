"""A search as the engine runs it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pltr.plan.binder import Binder
from pltr.plan.floors import Floor
from pltr.plan.terms import ALWAYS, Term, Terms
from pltr.plan.values import Association, AttributeRule, Fourfold, View
from pltr.syntax import tree

type Form = Literal["comparison", "rule", "attribute rule", "uda", "other"]
KEEPS = ("all", "productive", "minimal", "closed", "maximal", "diverse")


class Hole(NamedTuple):
    name: str
    is_attributes: bool
    sites: list[View]  # each relation that it stands in
    searched: View  # the rows that all of those share
    least: int
    most: int
    sources: tree.Node | None
    excepted: tree.Node | None


class Key(NamedTuple):
    term: Term
    descending: bool


@dataclass
class Branch:
    """The search for one filling of the holes that range over columns, and one number of subjects."""

    binder: Binder
    template: tree.Node  # the formula as it runs alone, once its holes are filled
    form: Form
    claim: Term
    holes: dict[str, Hole]
    columns: Mapping[str, str]
    read: frozenset[str]  # the columns that the formula itself reads
    rule: Fourfold | AttributeRule | None = None
    association: Association | None = None
    corrected: bool = False
    again: tree.Node = field(default_factory=tree.Node)  # the search that `confirm` runs on given candidates
    figures: dict[str, Term] = field(default_factory=dict)
    key: Key = field(default_factory=lambda: Key(ALWAYS, True))

    blind: Term = ALWAYS  # decides who belongs to the family
    where: Term = ALWAYS  # applies after the correction
    floors: list[Floor] = field(default_factory=list)
    rank_floors: Terms = ()
    own_floors: list[Floor] | None = None  # if the family is the product of the events that reach these alone
    closeness: tuple[str, Key] | None = None  # how near a candidate that fails has come
    defaults: list[str] = field(default_factory=list)

    may_share: set[frozenset[str]] = field(default_factory=set)  # pairs of holes that need only differ
    symmetric: tuple[str, ...] = ()


class Search(NamedTuple):
    branches: list[Branch]
    holes: list[str]  # the answers' columns, in the order written
    keep: tuple[str, ...]
    keep_is_default: bool
    top: int | None
