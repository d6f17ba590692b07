"""Pictures of results. Importing this package does not import matplotlib; drawing does."""

from pathlib import Path

from pltr.errors import Error
from pltr.results.picture import Picture
from pltr.results.rule import Rule
from pltr.results.verdict import Verdict
from pltr.tables.writing import replacing
lazy from pltr.render.plots.choosing import draw
lazy from pltr.render.plots.sheet import house_style

FORMATS = ("png", "svg", "pdf")


class NoPicture(Error):
    """The result is of a kind that cannot be drawn."""


def plot(result: object, path: Path | None = None) -> Picture | None:
    """Writes the picture to `path`, or without one returns it."""
    if path and path.suffix[1:].lower() not in FORMATS:
        raise Error(f"cannot write a picture as {path.name}", "end the name with .png, .svg or .pdf")
    picture = picture_of(result)
    if path is None:
        return picture
    contents = picture.encoded(path.suffix[1:].lower())
    with replacing(path) as temporary:
        temporary.write_bytes(contents)
    return None


def picture_of(result: object, *, as_illustration: bool = False) -> Picture:
    """An illustration stands under the result's own text, and does not repeat it. A table of plain data has none."""
    with house_style():
        sheet = draw(result, of_data=not as_illustration)
        if as_illustration and (isinstance(result, Rule) or (isinstance(result, Verdict) and result.contrast)):
            sheet.drop_heading()
        return sheet.picture()
