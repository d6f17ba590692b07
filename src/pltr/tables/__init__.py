"""Typed columns, relations and baskets, and the files that hold them."""
