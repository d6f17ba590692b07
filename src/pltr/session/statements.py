"""What each kind of statement does."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pltr import procedures  # noqa: F401  they register
from pltr.engine.host import DataHost
from pltr.errors import Error, Source
from pltr.plan import relations
from pltr.plan.binder import Binder, Place, placed
from pltr.plan.checks import check_definition
from pltr.plan.claims import is_graded
from pltr.plan.names import FreeName
from pltr.plan.options import option_values, run_using
from pltr.plan.registry import FUNCTIONS
from pltr.plan.scope import Deferred, Definition, DefinitionNode, Named, Scope, Stored
from pltr.plan.terms import Term
from pltr.plan.values import AttributeRule, Collection, Fourfold, View
from pltr.results.result import Figures
from pltr.results.step import Outcome
from pltr.results.table import Table
from pltr.results.verdict import Verdict
from pltr.run import Listener, Run
from pltr.session.files import Files, read_script
from pltr.session.values import named_value
from pltr.settings import SETTING_NAMES, Settings
from pltr.syntax import tree
from pltr.tables.column import Kind
from pltr.tables.reading import load_report, read_baskets, read_table
from pltr.tables.relation import Relation
from pltr.tables.writing import write_table
lazy from pltr.engine.explaining import explain
lazy from pltr.procedures.describe import describe
lazy from pltr.render.help import help_on
lazy from pltr.render.plots import attributes, plot
lazy from pltr.tables.partition_sources import read_partitioned


@dataclass
class State:
    scope: Scope
    settings: Settings
    files: Files
    listener: Listener
    unmet: int = 0  # asserts
    files_read: list[Path] = field(default_factory=list)

    def name(self, name: str, value: Named, *, is_loaded: bool = False) -> None:
        self.scope.values[name] = value
        (self.scope.loaded.add if is_loaded else self.scope.loaded.discard)(name)


class Statement:
    def __init__(self, state: State, run: Run, node: tree.Node, folder: Path | None) -> None:
        self.state, self.folder = state, folder
        self.included: tuple[Path, Source] | None = None
        self.node, options = (node.statement, node.options) if isinstance(node, tree.Using) else (node, ())
        self.binder = Binder(state.scope, DataHost(run), Place(self.node))
        is_about_a_file = isinstance(self.node, tree.Load | tree.Save)
        self.file_options = tuple(option for option in options if is_about_a_file and option.name not in SETTING_NAMES)
        self.run = run_using(self.binder, tuple(option for option in options if option not in self.file_options))
        if self.run is not run:
            self.binder = self.binder.but(host=DataHost(self.run))

    def execute(self) -> Outcome:
        binder, node = self.binder, self.node
        match node:
            case tree.Load():
                self._load(node)
            case tree.Let(name, value):
                self.state.name(name, self._named(name, value))
            case tree.Define() | tree.Measure() | tree.Uda():
                self._define(node)
            case tree.Set(options):
                self.state.settings = run_using(binder, options).settings
            case tree.Assert(claim):
                return self._assert(claim)
            case tree.Save(value, path):
                self._save(value, self._path(path))
            case tree.Include(path):
                found = self._path(path)
                self.included = found, read_script(found)
                self.state.files_read.append(found)
            case tree.Describe(relation, by):
                return self._remembered(describe(binder, binder.relation(relation), by))
            case tree.Plot(value, path):
                target, result = (
                    self._path(path) if path else None,
                    attributes.named_in(binder, value) or self._result(value),
                )
                return None if self.run.dry else plot(result, target)
            case tree.Explain(value):
                return explain(binder, value)
            case tree.Help(topic):
                return help_on(topic, self.state.scope)
            case _:
                return self._remembered(self._result(node))
        return None

    def _result(self, node: tree.Node) -> Any:
        if isinstance(node, tree.Name) and isinstance(stored := self.state.scope.get(node.name), Stored):
            return stored.result
        return self.binder.host.result(self.binder, node, self.binder.bind(node))

    def _remembered(self, result: Outcome) -> Outcome:
        if (named := named_value("_", result)) is not None:
            self.state.name("_", named)
        return None if self.run.dry else result

    def _path(self, node: tree.Node) -> Path:
        with placed(node):
            return self.state.files.path(self.binder.text(node), self.folder)

    def _load(self, node: tree.Load) -> None:
        path, options = self._path(node.path), option_values(self.binder, self.file_options)
        with placed(node.path):
            if is_for_dask(options.pop("engine", None), as_baskets=node.baskets is not None):
                paths = self.state.files.matches(self.binder.text(node.path), self.folder)
                relation: Relation = read_partitioned(paths, options, self.run)
            else:
                paths, relation = [path], self._read(node, path, options)
        self.state.name(node.name, View(relation, node.name), is_loaded=True)
        self.state.files_read += paths
        if type(self.state.listener) is not Listener:  # the report takes a pass over every column
            self.state.listener.note("\n".join(load_report(node.name, relation)))

    def _read(self, node: tree.Load, path: Path, options: dict[str, object]) -> Relation:
        if node.baskets is None:
            return read_table(path, options)
        return read_baskets(path, options, (node.baskets[0], node.baskets[1]) if node.baskets else None)

    def _named(self, name: str, node: tree.Node) -> Named:
        binder = self.binder
        if isinstance(node, tree.Name) and isinstance(stored := self.state.scope.get(node.name), Stored):
            return stored
        if _has_meaning_only_where_used(node):
            return self._deferred(name, node)
        try:
            value = binder.bind(node)
        except FreeName:
            is_claim = any(isinstance(part, tree.Contrast | tree.Find) for part in node.walk())
            if is_claim or relations.is_relation(binder, node):
                raise
            return self._deferred(name, node)
        if isinstance(value, View | str | Collection):
            return value.named(name) if isinstance(value, View) else value
        result = binder.host.result(binder, node, value)
        if isinstance(value, Fourfold | AttributeRule) or (isinstance(value, Term) and is_graded(value)):
            return Stored(value, result)
        if isinstance(node, tree.Literal):
            return value
        named = named_value(name, result)
        return value if named is None or (isinstance(value, Term) and value.type.kind is Kind.CATEGORY) else named

    def _deferred(self, name: str, node: tree.Node) -> Deferred:
        """A row expression, with the values that its names have now."""
        values = self.state.scope.values
        used = {part.name for part in node.walk() if isinstance(part, tree.Name) and not part.quoted}
        deferred = Deferred(node, {n: values[n] for n in used if not isinstance(values.get(n), View | None)})
        if name in _free_names(deferred, set()):
            raise Error(f"{name} is defined by itself", f"to change a column, write R[*, ... as {name}]")
        return deferred

    def _define(self, node: DefinitionNode) -> None:
        assert node.span is not None
        definition = Definition(type(node).__name__.lower(), node.name, node.span, node)
        check_definition(self.binder, definition)
        self.state.scope.definitions[node.name] = definition

    def _assert(self, claim: tree.Node) -> Verdict | None:
        verdict = self._result(claim)
        if isinstance(verdict, Table) and len(verdict) == len(verdict.columns) == 1:
            verdict = self.binder.host.result(self.binder, claim, self.binder.condition(claim))
        if not isinstance(verdict, Verdict):
            raise Error("assert takes something that is true or false", "compare it, as in rows(R) > 0", claim.span)
        if self.run.dry:
            return None
        self.state.unmet += not verdict.holds
        return verdict

    def _save(self, node: tree.Node, path: Path) -> None:
        result = self._result(node)
        if not isinstance(result, Table | Figures):
            result = Table(Relation.of({"value": [result]}))
        if not self.run.dry:
            write_table(result.relation, path, option_values(self.binder, self.file_options))


def is_for_dask(engine: object, *, as_baskets: bool) -> bool:
    if engine is not None and str(engine).lower() != "dask":
        raise Error(f"engine cannot be {engine!r}", 'it is "dask", or left out to read the file into memory')
    if engine is not None and as_baskets:
        raise Error("baskets cannot stay in partitions", "leave engine out")
    return engine is not None


def _free_names(deferred: Deferred, seen: set[int]) -> Iterator[str]:
    """The names that a row expression leaves to be looked up where it is used."""
    seen.add(id(deferred))
    for part in deferred.node.walk():
        if isinstance(part, tree.Name) and not part.quoted:
            if (value := deferred.names.get(part.name)) is None:
                yield part.name
            elif isinstance(value, Deferred) and id(value) not in seen:
                yield from _free_names(value, seen)


def _has_meaning_only_where_used(node: tree.Node) -> bool:
    match node:
        case tree.Call(tree.Name(name)) if name in FUNCTIONS:
            return FUNCTIONS[name].group == "items"
        case tree.Collection(members):
            return any(map(_has_meaning_only_where_used, members))
    return isinstance(node, tree.Attributes)
