"""A run on one file that holds a whole study."""

from pathlib import Path

import xarray as xr

from trilinea import exchange
from trilinea.workflows.recipe import Data


def open_study_file(path: Path, settings: Data) -> xr.Dataset:
    """The study in `path`, less the samples that the recipe excludes."""
    return exchange.open_study(path, **settings.hints)
