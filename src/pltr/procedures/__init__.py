"""Functions that make a relation out of other relations."""
