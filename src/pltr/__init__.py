"""A query language for statistical claims about tables."""
