"""Write a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    """A stream whose contents replace `target` only if the block ends without an exception."""
    # Not tempfile, whose files are private to their owner whatever the umask says.
    temporary = target.with_name(f".condgraph-{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("xb") as stream:
            with suppress(OSError):  # a new file, or a drive without permissions
                shutil.copymode(target, temporary)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
