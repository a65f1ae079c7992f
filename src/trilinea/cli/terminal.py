"""What the terminal shows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console

# With markup on, a sample called "[blank]" would vanish.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(text: str = "", style: str | None = None, console: Console = out) -> None:
    """Print what the terminal can encode, and no control codes that a file's name may hold."""
    plain = "".join(
        character if character.isprintable() or character == "\n" else "?" for character in text
    )
    plain = plain.replace("−", "-").encode(console.encoding, "replace").decode(console.encoding)
    console.print(plain, style=style)


def bullets(mark: str, items: Iterable[str], style: str | None = None) -> None:
    """Print a list."""
    for item in items:
        say(f"  {mark} " + item.replace("\n", "\n      "), style)


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show a bar for each task that the work announces, if there is a terminal to see it."""
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    from trilinea import parallel

    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    bars: dict[str, TaskID] = {}
    with Progress(
        *columns, console=errors, transient=True, disable=not errors.is_terminal
    ) as progress:

        def update(task: str, done: int, total: int) -> None:
            if task not in bars:
                bars[task] = progress.add_task(task)
            progress.update(bars[task], completed=done, total=total)

        with parallel.watching(update):
            yield


def tell_digest(digest: Any, out: Path | None) -> None:
    """Print a workflow's results in a few lines."""
    say(digest.headline, "bold green" if digest.good else "bold red")
    bullets("+", digest.reasons)
    bullets("?", digest.doubts, "yellow")
    if digest.attention:
        say("\nNeeds attention", "bold")
        bullets("!", digest.attention)
    if out:
        say(f"\nReport: {out / 'report.html'}", "bold")
