"""`help`, read from the same registries that give the names their behaviour."""

from collections.abc import Iterable

from pltr.errors import Error, nearest
from pltr.plan.registry import FUNCTIONS
from pltr.plan.scope import Definition, Scope, library
from pltr.render.topics import CLAUSES, NOTATION, SETTINGS, STATEMENTS, Topic
from pltr.results.result import Text
from pltr.settings import Settings
from pltr.syntax.printer import column, show
from pltr.tables.report import listed
from pltr.words import counted

_INTRODUCTION = """\
A formula is a claim about a table, and a formula with ?holes is a search for every claim of that shape.

  load R from "patients.csv"
  R(age > 65)[bp] >*mean;5 R(age < 21)[bp]   # is it so, by more than 5?
  R(age > 65)[bp] >*mean;δ R(age < 21)[bp]   # by how much at least?
  find R(?c)[bp] >*mean;5 R(not ?c)[bp]      # for whom is it so?

help NAME explains any of these, with an example that runs in pltr --demo. help GROUP lists a group.
"""
_GROUPS = {
    "notation": "notation",
    "statements": "statement",
    "clauses": "clause",
    "predicates": "predicate",
    "functions": "function",
    "udas": "uda",
    "measures": "measure",
    "settings": "setting",
}
_MOST_NAMED = 70  # in the overview


def help_on(topic: str | None, scope: Scope) -> Text:
    known = topics(scope)
    if topic is None:
        return Text(_overview(known))
    wanted = topic.lstrip("<>=*⋆").partition(";")[0].rstrip("()") or topic
    entries = [_entry(each) for each in known if wanted.casefold() in map(str.casefold, (each.name, *each.aliases))]
    if group := _GROUPS.get(wanted.casefold()):
        entries.append(_listing(wanted.casefold(), [each for each in known if each.kind == group]))
    if view := scope.tables().get(topic):
        names = [show(column(name)) for name in view.names]
        entries.append(f"{topic} is a relation of {counted(len(names), 'column')}: {listed(names, 100)}")
    if not entries:
        match = nearest(wanted, topic_names(scope))
        raise Error(
            f"there is no help on {topic}", f"did you mean {match}?" if match else "help alone lists the topics"
        )
    return Text("\n\n".join(entries))


def topic_names(scope: Scope) -> list[str]:
    return list(dict.fromkeys([*_GROUPS, *(topic.name for topic in topics(scope))]))


def topics(scope: Scope) -> list[Topic]:
    """Everything that has help. One name may have several, as `mean` is a predicate and a function."""
    predicates = [
        Topic(p.name, "predicate", f"A >*{p.name};δ B", f"{p.help}\nTakes: {p.takes}", p.example, p.aliases)
        for p in dict.fromkeys(scope.predicates.values())
    ]
    functions = [Topic(f.name, "function", f.signature, f.help, f.example) for f in FUNCTIONS.values()]
    functions += [
        Topic(name, "function", f"{name}(...)", (function.__doc__ or "A function added from Python.").strip(), "")
        for name, function in scope.functions.items()
    ]
    definitions = map(_of_definition, (library() | scope.definitions).values())
    return [*NOTATION, *STATEMENTS, *CLAUSES, *predicates, *functions, *definitions, *map(_with_default, SETTINGS)]


def _of_definition(definition: Definition) -> Topic:
    comment, _, example = definition.help.partition("Example:")
    text = " ".join(comment.split()).replace(" Range: ", "\nRange: ").replace(" Read: ", "\nRead: ")
    kind = "function" if definition.keyword == "define" else definition.keyword
    return Topic(definition.name, kind, definition.span.text.strip(), text, example.strip())


def _with_default(setting: Topic) -> Topic:
    value = getattr(Settings(), setting.name)
    unset = "all" if setting.name == "threads" else "none"
    default = unset if value is None else f'"{value}"' if isinstance(value, str) else f"{value:,}"
    return setting._replace(help=f"{setting.help}\nDefault: {default}")


def _entry(topic: Topic) -> str:
    others = [alias for alias in topic.aliases if topic.kind == "predicate"]
    title = f"{topic.name} ({topic.kind}{''.join(f', also {alias}' for alias in others)})"
    sections = [f"{title}\n{_indented(topic.form)}", topic.help]
    sections.append(f"Example:\n{_indented(topic.example)}" if topic.example else "")
    return "\n\n".join(filter(None, sections))


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.splitlines())


def _overview(known: list[Topic]) -> str:
    def members(kind: str) -> str:
        names = list(dict.fromkeys(topic.name for topic in known if topic.kind == kind))
        return listed(names, 8 if kind == "measure" else _MOST_NAMED)

    return f"{_INTRODUCTION}\n{_columns((group, members(kind)) for group, kind in _GROUPS.items())}"


def _listing(group: str, members: list[Topic]) -> str:
    lines = _columns((topic.name, topic.help.split("\n")[0].partition(". ")[0].rstrip(".")) for topic in members)
    return f"The {group} (help NAME says more):\n{lines}"


def _columns(rows: Iterable[tuple[str, str]]) -> str:
    pairs = list(rows)
    width = max(len(label) for label, _ in pairs)
    return "\n".join(f"  {label:{width}}  {text}".rstrip() for label, text in pairs)
