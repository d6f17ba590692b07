"""What `plot` gives when it is not told a file."""

from collections.abc import Callable

lazy from matplotlib import pyplot
lazy from matplotlib.backends.registry import BackendFilter, backend_registry
lazy from matplotlib.figure import Figure

from pltr.errors import Error
from pltr.results.result import Result

_WRITE_IT = 'write the picture to a file: plot ... to "f.png"'


class Picture(Result):
    """`figure` is a matplotlib figure that pyplot does not know of, and is the caller's to change."""

    kind = "picture"

    def __init__(self, figure: Figure, title: str, encoded: Callable[[str], bytes]) -> None:
        self.figure, self.title = figure, title
        self.encoded = encoded  # the contents of a "png", "svg" or "pdf" file

    def __repr__(self) -> str:
        return f"<picture: {self.title}>"

    def _repr_png_(self) -> bytes:
        return self.encoded("png")

    def show(self) -> None:
        """Opens a window, and waits until it is closed."""
        try:
            if pyplot.get_backend().lower() in backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE):
                raise Error("there is no display to open a window on, or no toolkit such as Tk", _WRITE_IT)
            pyplot.figure(FigureClass=lambda *_, **__: self.figure)  # type: ignore[arg-type]
        except (ImportError, RuntimeError) as error:
            raise Error(f"cannot open a window: {error}", _WRITE_IT) from None
        try:
            pyplot.show(block=True)
        finally:
            pyplot.close(self.figure)
