"""Write networks, tables and figures in the format of the file's extension, whole or not at all."""

import os
import re
import shutil
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from condgraph.core.errors import InputError, quoted
from condgraph.core.network_set import as_network_or_set
from condgraph.export import figures
from condgraph.export.description import methods_paragraph
from condgraph.export.graphs import edge_table, write_graphml, write_sif
from condgraph.export.saved import write_json
from condgraph.inference.comparison import Comparison

FilePath = str | os.PathLike[str]
Sources = Iterable[Path | None]

REPORT = ".html"
IMAGES = (".png", ".svg", ".pdf")
TABLES = {".csv": ",", ".tsv": "\t"}
EXTENSIONS = (*TABLES, ".sif", ".graphml", ".json", ".txt", REPORT, *IMAGES)
COMPARISONS = (*TABLES, ".json", ".txt", REPORT, *IMAGES)
# Text stays editable, and the same network gives the same bytes.
_SETTINGS: Any = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "condgraph"}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_USUAL_SIDE, _LONGEST_SIDE = 3000, 8000  # pixels
_NO_FONT = "No installed font has every letter. Install Noto Sans, or write .svg or .html."
# Leading apostrophes are matched too, so that adding one keeps distinct names distinct.
FORMULA = re.compile(r"['\s]*[-+=@]")


def write_network(network: object, path: FilePath, **picture: Any) -> None:
    """Write a network, or a set of them, in the format that the extension names.

    Parameters
    ----------
    network : Network, NetworkSet or fitted estimator
    path : str or path
        An interactive report (.html), a picture (.png, .svg, .pdf), the methods paragraph (.txt),
        an edge table (.csv, .tsv), a graph (.graphml, .sif) or the whole network (.json).
    **picture
        Options of `plot_network`. The report takes `groups`, `layout`, `title`, `min_weight`,
        `max_edges` and `random_state`. A picture also takes `wordings`, a text by name for a key
        beside it, and `plot`: "heatmap", "intervals", "centralities", "selection", "stability",
        "edge-differences" or "centrality-differences", with their `measures` and `top`.
        The result of `compare_networks` is written likewise, though not as a graph.

    Raises
    ------
    InputError
        If the file cannot be written. An existing file is then unchanged.

    Notes
    -----
    A replaced file keeps its permissions and links. Control characters that a format cannot hold
    are spelled out. In a picture, a name of over 80 letters is shortened, and a PNG or PDF says if
    no installed font has a letter.
    """
    result = network if isinstance(network, Comparison) else as_network_or_set(network)
    check_destination(path, (), COMPARISONS if isinstance(result, Comparison) else EXTENSIONS)
    extension = Path(path).suffix.lower()
    if extension in IMAGES:
        return write_figure(partial(figures.draw, result, **picture), path)
    if picture and extension != REPORT:
        raise _refusal(path, f"only a picture or a report can use {quoted(picture)}. Drop that.")
    if extension in TABLES:
        edges = result.edges() if isinstance(result, Comparison) else edge_table(result)
        return write_table(edges, path)
    writers: dict[str, Callable[..., None]] = {
        REPORT: _write_report,
        ".txt": _write_methods,
        ".json": write_json,
        ".sif": write_sif,
        ".graphml": write_graphml,
    }
    with _writing(path) as stream:
        return writers[extension](result, stream, **picture)


def write_figure(
    draw: Callable[[Any], object],
    path: FilePath,
    size: tuple[float, float] | None = None,
    dpi: int | None = None,
) -> None:
    """Write what `draw` puts on an empty Matplotlib figure, by default at a size that suits it."""
    check_destination(path, extensions=IMAGES)
    with _writing(path) as stream:
        _render(draw, stream, Path(path).suffix.lower()[1:], size, dpi)


def _render(
    draw: Callable[[Any], object],
    stream: BinaryIO,
    kind: str,
    size: tuple[float, float] | None = None,
    dpi: int | None = None,
) -> None:
    # Without pyplot, so that no window opens and no figure stays open.
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    from condgraph.plotting.canvas import MUTED, lacks_font

    with rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw(figure := Figure(size))
        # An SVG's letters are drawn by its viewer, with the viewer's fonts.
        if kind != "svg" and lacks_font(text.get_text() for text in figure.findobj(Text)):
            figure.text(0.005, 0.995, _NO_FONT, size=7, color=MUTED, va="top")
        side = max(figure.get_size_inches())
        resolution = min(dpi, _LONGEST_SIDE / side) if dpi else min(300, _USUAL_SIDE / side)
        figure.savefig(stream, format=kind, dpi=resolution, metadata=_UNDATED.get(kind))


def write_table(table: pd.DataFrame, path: FilePath) -> None:
    """Write a table as .csv or .tsv at full precision, whole or not at all."""
    check_table_destination(path)
    with _writing(path) as stream:
        _write_table(table, stream, TABLES[Path(path).suffix.lower()])


def check_destination(
    path: FilePath, sources: Sources = (), extensions: Collection[str] = EXTENSIONS
) -> None:
    """Raise `InputError` now for a path that `write_network` would refuse after a long fit.

    The `sources` are files being read, which must not be replaced.
    """
    try:
        problem = _problem(path, extensions, sources)
    except (OSError, ValueError, RuntimeError) as error:
        problem = f"{getattr(error, 'strerror', error)}. Choose another path."
    if problem:
        raise _refusal(path, problem)


def check_table_destination(path: FilePath, sources: Sources = ()) -> None:
    """Raise `InputError` now for a path that `write_table` would refuse, or one of `sources`."""
    check_destination(path, sources, TABLES)


@contextmanager
def _writing(path: FilePath) -> Iterator[BinaryIO]:
    """A stream whose contents replace the file only if the block ends without an exception."""
    target = _target(path)
    # Not tempfile, whose files are private to their owner whatever the umask says.
    draft = target.with_name(f".condgraph-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            with suppress(OSError):  # a new file, or a drive without permissions
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise _refusal(
            path,
            f"{error.strerror or error}. Check the free space and the permissions, and close any "
            "program that has the file open.",
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _target(path: FilePath) -> Path:
    """The file behind any symbolic links, so that replacing it keeps them."""
    return Path(path).expanduser().resolve()


def _problem(path: FilePath, extensions: Collection[str], sources: Sources) -> str | None:
    target = _target(path)
    folder = target.parent
    if target.is_dir():
        return "it is a folder. Name a file inside it, such as edges.csv."
    if Path(path).suffix.lower() not in extensions:
        choice = "one of " if len(extensions) > 1 else ""
        return f"the extension chooses the format. Use {choice}{', '.join(extensions)}."
    if not folder.is_dir():
        return f"there is no folder {str(folder)!r}. Create it, or choose another."
    if not os.access(folder, os.W_OK | os.X_OK):
        return f"the folder {str(folder)!r} is not writable. Choose another."
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        return "it is read-only or not an ordinary file. Choose another name."
    for other in map(_target, filter(None, sources)):
        # Where letter case does not count, different paths can name one file.
        if target == other or (target.exists() and other.exists() and target.samefile(other)):
            return "it is the data file, or another result. Choose another name."
    return None


def _refusal(path: FilePath, problem: str) -> InputError:
    return InputError(f"Cannot write {os.fspath(path)!r}: {problem}")


def _write_report(result: Any, stream: BinaryIO, title: str | None = None, **picture: Any) -> None:
    from condgraph.export.report import write_comparison_report, write_report

    if not isinstance(result, Comparison):
        return write_report(result, stream, title=title, **picture)
    _render(partial(figures.draw, result, **picture), svg := BytesIO(), "svg")
    return write_comparison_report(result, stream, svg.getvalue(), title)


def _write_methods(network: object, stream: BinaryIO) -> None:
    stream.write(f"{methods_paragraph(network)}\n".encode())


def _write_table(table: pd.DataFrame, stream: BinaryIO, separator: str) -> None:
    """An apostrophe keeps text from running as a formula in a spreadsheet."""
    words = table.select_dtypes(exclude=["number", "bool"]).astype(object)
    texts = {text for text in chain(table, *map(set, words.to_numpy().T)) if isinstance(text, str)}
    escaped = {text: f"'{text}" for text in texts if FORMULA.match(text)}
    if escaped:
        table = table.astype(words.dtypes.to_dict()).replace(escaped).rename(columns=escaped)
    # The csv module quotes a carriage return in a name only if lines end with one.
    line_end = "\r\n" if any("\r" in text for text in texts) else "\n"
    table.to_csv(
        stream, sep=separator, index=False, lineterminator=line_end, errors="backslashreplace"
    )
