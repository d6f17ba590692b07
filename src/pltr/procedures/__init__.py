"""Functions that make a relation out of other relations."""

from pltr.procedures import choosing, laws, properties, repeat  # noqa: F401  they register
