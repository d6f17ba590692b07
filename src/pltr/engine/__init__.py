"""Counts what a plan asks for, and judges it."""
