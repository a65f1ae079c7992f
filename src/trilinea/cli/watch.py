"""`trilinea watch`."""

from pathlib import Path
from typing import Any

from trilinea.cli.project import tell_outcome
from trilinea.cli.terminal import say


def watch(
    model: Path,
    folder: Path,
    /,
    *,
    out: Path = Path("trilinea-watch"),
    interval: float = 2.0,
    settle: float = 5.0,
    once: bool = False,
    recipe: Path | None = None,
    reference: Path | None = None,
    false_alarm: float = 0.01,
    max_residual: float = 0.05,
) -> None:
    """Follow a folder, score each new sample, and keep a page of control charts. Ctrl-C stops it.

    Parameters
    ----------
    model
        A run's folder or its model.nc, or a model from OpenFluor or drEEM.
    folder
        The folder that the instrument writes into. Nothing in it is changed.
    out
        Folder for the table and the page. Give the same one again to resume.
    interval
        Seconds between looks at the folder.
    settle
        Seconds for which a file must have stayed the same before it is used.
    once
        Score what is there, and stop.
    recipe
        As for project.
    reference
        As for project.
    false_alarm
        As for project.
    max_residual
        As for project.
    """
    from trilinea.workflows import scoring

    limits = {"false_alarm": false_alarm, "max_residual": max_residual}
    monitor = scoring.monitor_for(model, recipe, reference, **limits)
    if not once:
        say(f"Watching {folder}. Ctrl-C stops. Page: {out / 'report.html'}", "bold")
        say(monitor.limits.basis)
    try:
        result = scoring.watch(
            monitor,
            folder,
            out,
            None if once else _tell,
            interval=interval,
            settle=settle,
            once=once,
        )
    except KeyboardInterrupt:
        say("Stopped. The same command resumes.")
        raise SystemExit(130) from None
    tell_outcome(result, out)


def _tell(rows: Any, troubles: list[str]) -> None:
    for name, verdict, reason in rows[["verdict", "reason"]].itertuples():
        say(
            f"{name}: {verdict}{f', as {reason}' if reason else ''}", "bold red" if reason else None
        )
    for text in troubles:
        say(text, "yellow")
