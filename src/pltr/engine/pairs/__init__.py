"""Counts of pairs of rows, for rank-correlated attributes."""
