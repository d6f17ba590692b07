"""Names and settings, and the way of a statement through the stages."""

from pltr.session.session import Session

__all__ = ["Session"]
