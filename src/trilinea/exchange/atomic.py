"""Writing that leaves the earlier file whole if it fails."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trilinea.errors import TrilineaError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` only once it is complete."""
    target = Path(path)
    try:
        with tempfile.TemporaryDirectory(prefix=".trilinea-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise TrilineaError(f"cannot write {target}: {error.strerror or error}") from error
