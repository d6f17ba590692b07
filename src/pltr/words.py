"""Bits of wording that every layer needs."""


def counted(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def quote(text: str, mark: str = '"') -> str:
    """As the language writes a text or, between back-quotes, a name."""
    return mark + text.replace(mark, mark * 2) + mark
