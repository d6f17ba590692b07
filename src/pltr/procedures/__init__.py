"""Functions that make a relation out of other relations."""

from pltr.procedures import choosing, confirm, laws, properties, repeat  # noqa: F401  they register
