"""A result as rows for a program to read: CSV, and the columns behind JSON."""

from datetime import datetime
from typing import IO

from pltr.render.text import Shown, as_text
from pltr.results.result import Figures, Result, Text
from pltr.results.table import Table
from pltr.tables.baskets import Baskets
from pltr.tables.options import Options
from pltr.tables.relation import Relation
from pltr.tables.writing import Columns, write_delimited


def columns_of(relation: Relation) -> Columns:
    relation = relation.one_item_a_row() if isinstance(relation, Baskets) else relation
    return relation.gather(relation.names)


def write_csv(result: Shown, stream: IO[bytes]) -> None:
    """A verdict or rule is one row of figures, and anything else but a relation is the column `value`."""
    if isinstance(result, Table | Figures):
        relation = result.relation
    elif isinstance(result, Text):
        relation = Relation.of({"value": [result.text]})
    else:
        relation = Relation.of({"value": [as_text(result) if isinstance(result, datetime | Result) else result]})
    if columns := columns_of(relation):
        write_delimited(columns, stream, Options())
