"""Choose a writer by the file's extension, and check that the file can be written."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.export.atomic import replacing
from condgraph.export.edges import write_csv, write_graphml
from condgraph.export.saved import write_json

WRITERS: dict[str, Callable[[Network, BinaryIO], None]] = {
    ".csv": write_csv,
    ".graphml": write_graphml,
    ".json": write_json,
}


def write_network(network: Network, path: str | os.PathLike[str]) -> None:
    """Write an edge table (.csv), a graph (.graphml) or the whole network (.json).

    The file is written whole or not at all: after a failure, an existing file is unchanged.
    """
    check_destination(path)
    try:
        with replacing(_target(path)) as stream:
            WRITERS[Path(path).suffix.lower()](network, stream)
    except OSError as error:
        raise _refusal(
            path,
            f"{error.strerror or error}. Check the free space and the permissions, and close any "
            "program that has the file open.",
        ) from error


def check_destination(path: str | os.PathLike[str]) -> None:
    """Raise `InputError` now for a path that `write_network` would refuse after a long fit."""
    try:
        problem = _problem(_target(path), Path(path).suffix.lower())
    except (OSError, ValueError, RuntimeError) as error:
        problem = f"{getattr(error, 'strerror', error)}. Choose another path."
    if problem:
        raise _refusal(path, problem)


def _target(path: str | os.PathLike[str]) -> Path:
    """The file behind any symbolic links, so that replacing it keeps them."""
    return Path(path).expanduser().resolve()


def _problem(target: Path, extension: str) -> str | None:
    folder = target.parent
    if target.is_dir():
        return "it is a folder. Name a file inside it, such as edges.csv."
    if extension not in WRITERS:
        return f"the extension chooses the format. Use one of {', '.join(WRITERS)}."
    if not folder.is_dir():
        return f"there is no folder {str(folder)!r}. Create it, or choose another."
    if not os.access(folder, os.W_OK | os.X_OK):
        return f"the folder {str(folder)!r} is not writable. Choose another."
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        return "it is read-only or not an ordinary file. Choose another name."
    return None


def _refusal(path: str | os.PathLike[str], problem: str) -> InputError:
    return InputError(f"Cannot write {os.fspath(path)!r}: {problem}")
