"""Writing that leaves the earlier file whole if it fails."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trilinea.errors import TrilineaError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` only once it is complete."""
    target = Path(path)
    # Not through tempfile, whose files stay private to their owner when moved.
    draft = target.parent / f".trilinea-{secrets.token_hex(8)}{target.suffix}"
    try:
        draft.touch(exist_ok=False)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise TrilineaError(f"cannot write {target}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()
