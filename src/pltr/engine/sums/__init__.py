"""Sums over the rows of item sets, for many candidates at once."""
