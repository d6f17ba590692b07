"""A search: generate, count, judge, collect."""
