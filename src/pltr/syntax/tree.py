"""The syntax tree. Nodes are equal when they say the same, wherever they stand."""

from dataclasses import dataclass, field

from pltr.errors import Span
from pltr.trees import Tree


@dataclass(frozen=True)
class Node(Tree):
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)


type Nodes = tuple[Node, ...]


# Expressions


@dataclass(frozen=True)
class Literal(Node):
    value: bool | int | float | str


@dataclass(frozen=True)
class Name(Node):
    name: str
    quoted: bool = False  # and so always a column


@dataclass(frozen=True)
class Hole(Node):
    name: str


@dataclass(frozen=True)
class Unary(Node):
    operator: str  # - not
    operand: Node


@dataclass(frozen=True)
class Binary(Node):
    operator: str  # + - * / ^ =>
    left: Node
    right: Node


@dataclass(frozen=True)
class Logic(Node):
    operator: str  # and or
    parts: Nodes


@dataclass(frozen=True)
class Chain(Node):
    """`21 <= age < 65`"""

    operands: Nodes
    operators: tuple[str, ...]


@dataclass(frozen=True)
class Contrast(Node):
    """`left >*predicate;delta right`"""

    left: Node
    operator: str  # > < <> =
    predicate: str | None
    delta: Node | None
    right: Node


@dataclass(frozen=True)
class Membership(Node):
    operand: Node
    negated: bool
    members: Node


@dataclass(frozen=True)
class IsMissing(Node):
    operand: Node
    negated: bool


@dataclass(frozen=True)
class Option(Node):
    name: str
    value: Node


@dataclass(frozen=True)
class Arguments(Node):
    """`(listed | given -> subjects; options)`"""

    listed: Nodes = ()
    given: Nodes = ()
    subjects: Nodes = ()
    options: tuple[Option, ...] = ()


@dataclass(frozen=True)
class Call(Node):
    """A function applied, or rows selected."""

    callee: Node
    arguments: Arguments


@dataclass(frozen=True)
class Spread(Node):
    operand: Node


@dataclass(frozen=True)
class Generator(Node):
    body: Node
    variable: str
    over: Node


@dataclass(frozen=True)
class Aliased(Node):
    value: Node
    name: str


@dataclass(frozen=True)
class EveryColumn(Node):
    pass


@dataclass(frozen=True)
class Projection(Node):
    relation: Node
    columns: Nodes


@dataclass(frozen=True)
class Attributes(Node):
    members: Nodes


@dataclass(frozen=True)
class Collection(Node):
    members: Nodes


@dataclass(frozen=True)
class Formula(Node):
    """`body in relation versus other given strata`"""

    body: Node
    relation: Node | None = None
    versus: Node | None = None
    strata: Nodes = ()


@dataclass(frozen=True)
class HoleRange(Node):
    hole: str
    sources: Node | None = None
    excepted: Node | None = None
    size: Nodes = ()
    arity: Nodes = ()


@dataclass(frozen=True)
class Find(Node):
    formula: Node
    ranges: tuple[HoleRange, ...] = ()
    where: Node | None = None
    keep: tuple[Name, ...] = ()
    show: Nodes = ()
    top: Node | None = None
    by: Node | None = None
    direction: str | None = None  # asc desc
    options: tuple[Option, ...] = ()


# Statements. Any expression is one too.


@dataclass(frozen=True)
class Using(Node):
    statement: Node
    options: tuple[Option, ...]


@dataclass(frozen=True)
class Load(Node):
    name: str
    path: Node
    baskets: tuple[str, ...] | None  # the id and item columns, if it names them


@dataclass(frozen=True)
class Let(Node):
    name: str
    value: Node


@dataclass(frozen=True)
class Define(Node):
    name: str
    parameters: Arguments
    body: Node


@dataclass(frozen=True)
class Measure(Node):
    name: str
    body: Node


@dataclass(frozen=True)
class Uda(Node):
    name: str
    parameters: Arguments
    symmetric: bool
    support: Node
    strength: Node


@dataclass(frozen=True)
class Set(Node):
    options: tuple[Option, ...]


@dataclass(frozen=True)
class Assert(Node):
    claim: Node


@dataclass(frozen=True)
class Save(Node):
    value: Node
    path: Node


@dataclass(frozen=True)
class Describe(Node):
    relation: Node
    by: Nodes


@dataclass(frozen=True)
class Plot(Node):
    value: Node
    path: Node | None


@dataclass(frozen=True)
class Explain(Node):
    value: Node


@dataclass(frozen=True)
class Help(Node):
    topic: str | None


@dataclass(frozen=True)
class Include(Node):
    path: Node
