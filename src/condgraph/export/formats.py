"""Choose a writer by the file's extension, and check that the file can be written."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from condgraph import plotting
from condgraph.core.errors import InputError, quoted
from condgraph.core.network import Network, as_network
from condgraph.export.atomic import replacing
from condgraph.export.edges import write_csv, write_graphml, write_rows
from condgraph.export.saved import write_json

DATA_WRITERS: dict[str, Callable[[Network, BinaryIO], None]] = {
    ".csv": write_csv,
    ".graphml": write_graphml,
    ".json": write_json,
}
REPORT = ".html"
IMAGES = (".png", ".svg", ".pdf")


def write_network(network: Network, path: str | os.PathLike[str], **picture: Any) -> None:
    """Write a network in the format that the extension names.

    That is an edge table (.csv), a graph (.graphml), the whole network (.json), an interactive
    report (.html) or a picture (.png, .svg, .pdf). The file is written whole or not at all: after
    a failure, an existing file is unchanged.

    Parameters
    ----------
    **picture
        Options of `plot_network`. The report takes `groups`, `layout`, `title`, `min_weight`,
        `max_edges` and `random_state`.
    """
    network = as_network(network)
    check_destination(path)
    extension = Path(path).suffix.lower()
    if extension in IMAGES:
        return write_figure(partial(plotting.plot_network, network, **picture), path)
    if picture and extension != REPORT:
        raise _refusal(path, f"only a picture or a report can use {quoted(picture)}. Drop that.")
    with _writing(path) as stream:
        if extension == REPORT:
            from condgraph.export.report import write_report

            return write_report(network, stream, **picture)
        return DATA_WRITERS[extension](network, stream)


def write_figure(
    draw: Callable[[Any], object],
    path: str | os.PathLike[str],
    size: tuple[float, float] | None = None,
    dpi: int | None = None,
) -> None:
    """Write what `draw` puts on an empty Matplotlib figure, by default at a size that suits it."""
    from condgraph.export.images import write_image

    _check(path, IMAGES, ())
    with _writing(path) as stream:
        write_image(draw, stream, Path(path).suffix.lower()[1:], size, dpi)


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table as .csv at full precision, whole or not at all."""
    check_table_destination(path)
    with _writing(path) as stream:
        write_rows(table, stream)


def check_destination(path: str | os.PathLike[str], sources: Iterable[Path | None] = ()) -> None:
    """Raise `InputError` now for a path that `write_network` would refuse after a long fit.

    The `sources` are files being read, which must not be replaced.
    """
    _check(path, [*DATA_WRITERS, REPORT, *IMAGES], sources)


def check_table_destination(
    path: str | os.PathLike[str], sources: Iterable[Path | None] = ()
) -> None:
    """The same for `write_table`."""
    _check(path, [".csv"], sources)


@contextmanager
def _writing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    try:
        with replacing(_target(path)) as stream:
            yield stream
    except OSError as error:
        raise _refusal(
            path,
            f"{error.strerror or error}. Check the free space and the permissions, and close any "
            "program that has the file open.",
        ) from error


def _check(
    path: str | os.PathLike[str], extensions: Collection[str], sources: Iterable[Path | None]
) -> None:
    try:
        problem = _problem(_target(path), Path(path).suffix.lower(), extensions)
    except (OSError, ValueError, RuntimeError) as error:
        problem = f"{getattr(error, 'strerror', error)}. Choose another path."
    if problem:
        raise _refusal(path, problem)
    target = _target(path)
    for other in map(_target, filter(None, sources)):
        # Where letter case does not count, different paths can name one file.
        if target == other or (target.exists() and other.exists() and target.samefile(other)):
            raise _refusal(path, "it is the data file, or another result. Choose another name.")


def _target(path: str | os.PathLike[str]) -> Path:
    """The file behind any symbolic links, so that replacing it keeps them."""
    return Path(path).expanduser().resolve()


def _problem(target: Path, extension: str, extensions: Collection[str]) -> str | None:
    folder = target.parent
    if target.is_dir():
        return "it is a folder. Name a file inside it, such as edges.csv."
    if extension not in extensions:
        choice = "one of " if len(extensions) > 1 else ""
        return f"the extension chooses the format. Use {choice}{', '.join(extensions)}."
    if not folder.is_dir():
        return f"there is no folder {str(folder)!r}. Create it, or choose another."
    if not os.access(folder, os.W_OK | os.X_OK):
        return f"the folder {str(folder)!r} is not writable. Choose another."
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        return "it is read-only or not an ordinary file. Choose another name."
    return None


def _refusal(path: str | os.PathLike[str], problem: str) -> InputError:
    return InputError(f"Cannot write {os.fspath(path)!r}: {problem}")
