"""Times as people export them: numbers, clock times, durations and timestamps."""

import datetime
import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

DAY = 86_400
_CLOCK = re.compile(
    r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?(?:([-+]\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)
_SHORT_DATE = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d\d|\d{4})")
_YEAR_FIRST_OR_NAMED = re.compile(r"^\d{4}|\d.*[a-z]{3}|[a-z]{3}.*\d", re.IGNORECASE)
_NO_TIME = "is not a time. Write all as numbers, as 14:30:05 or as 2027-01-31 14:30:05."


class UnclearTime(Exception):
    """The time at `position` cannot be read, for `cause`."""

    def __init__(self, position: int, cause: str) -> None:
        self.position = position
        self.cause = cause


def is_timestamp(cell: str) -> bool:
    return bool(_CLOCK.search(cell) or _SHORT_DATE.fullmatch(cell) or cell[4:8:3] == "--")


def elapsed_minutes(cells: np.ndarray, batches: np.ndarray, day_first: bool | None) -> np.ndarray:
    """Minutes since each batch's earliest time, for cells that are grouped by batch."""
    if cells[0][4:8:3] == "--":
        with suppress(ValueError):  # the usual case, and the quickest
            stamps = pd.to_datetime(cells, format="ISO8601", utc=True)
            if not stamps.hasnans:
                return since_start((stamps - stamps[0]).total_seconds().to_numpy(), batches) / 60
    # Few dates and clock times recur in many rows, so each is worked out once.
    dates, clocks = zip(*map(_date_and_clock, cells), strict=True)
    seconds = _each_once(clocks, _seconds)
    if not dates[0]:
        for at in np.flatnonzero(np.array(dates, bool))[:1]:
            raise UnclearTime(at, _NO_TIME)
        return since_start(seconds + DAY * _midnights(seconds, batches), batches) / 60
    readings, faults = [], []
    for order in (True, False) if day_first is None else (day_first,):
        try:
            days = _each_once(dates, lambda date, order=order: _days(date, order, day_first))
            readings.append(since_start((days - days[0]) * DAY + seconds, batches) / 60)
        except UnclearTime as fault:
            faults.append(fault)
    if not readings:
        raise max(faults, key=lambda fault: fault.position)
    for at in np.flatnonzero(np.abs(readings[0] - readings[-1]) > 1)[:1]:
        raise UnclearTime(
            at,
            "could have the day or the month first. Set `day_first` to true or false, or export "
            "dates as 2027-01-31.",
        )
    return readings[0]


def since_start(times: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """`times` less the earliest of their batch, without the rounding that this uncovers."""
    starts = np.flatnonzero(np.diff(batches, prepend=-1))
    elapsed = times - np.minimum.reduceat(times, starts)[batches]
    return elapsed.round(14 - int(np.log10(np.abs(times).max() or 1)))


def _date_and_clock(cell: str) -> tuple[str, str]:
    colon = cell.find(":")
    if colon < 0:
        return cell, "0:00"
    date = cell[:colon].rstrip("0123456789")
    return date, cell[len(date) :]


def _each_once(cells: tuple[str, ...], parse: Callable[..., float]) -> np.ndarray:
    codes, distinct = pd.factorize(np.array(cells, object))
    values = np.empty(len(distinct))
    for at, cell in enumerate(distinct):
        try:
            values[at] = parse(cell)
        except (ValueError, OverflowError):
            raise UnclearTime(cells.index(cell), _NO_TIME) from None
    return values[codes]


def _seconds(clock: str) -> float:
    if not (match := _CLOCK.fullmatch(clock)):
        raise ValueError(clock)
    hours, minutes, seconds, half, zone, zone_minutes = match.groups("")
    hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
    ahead = int(zone) * 60 + int(zone[0] + (zone_minutes or "0")) if zone else 0
    return (hour * 60 + int(minutes) - ahead) * 60 + float(seconds.replace(",", ".") or 0)


def _days(date: str, day_first: bool, stated: bool | None) -> float:
    date = date.rstrip(" ,T_\u00a0")
    if match := _SHORT_DATE.fullmatch(date):
        first, mark, second, year = match.groups()
        # Dates with points have the day first wherever they are written.
        swap = day_first or (mark == "." and stated is None)
        day, month = (first, second) if swap else (second, first)
        century = 2000 if len(year) == 2 else 0
        return datetime.date(century + int(year), int(month), int(day)).toordinal()
    if match := re.fullmatch(r"(\d+) days?", date):
        return int(match[1])
    if not _YEAR_FIRST_OR_NAMED.search(date):
        raise ValueError(date)
    return pd.Timestamp(date).toordinal()


def _midnights(seconds: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """How many times a clock without a date has gone from late evening to early morning."""
    late, early = (seconds >= DAY * 5 / 6) & (seconds < DAY), seconds < DAY / 6
    return np.cumsum([False, *(late[:-1] & early[1:] & (np.diff(batches) == 0))])
