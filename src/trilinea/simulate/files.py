"""Write a raw study as an instrument would."""

from os import PathLike
from pathlib import Path

import numpy as np
import xarray as xr

from trilinea.data.metadata import user_table


def write_aqualog(study: xr.Dataset, folder: str | PathLike[str]) -> None:
    """Write each sample, its blank and its absorbance as Aqualog exports, and a metadata table."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    header = "\t".join(
        ["Wavelength", *(f"{value:g}" for value in study["excitation"].values[::-1])]
    )

    def write(name: str, heading: str, *columns: np.ndarray) -> None:
        np.savetxt(
            folder / name, np.column_stack(columns), "%.7g", "\t", header=heading, comments=""
        )

    emission, wavelength = study["emission"].values, study["wavelength"].values
    blanks = dict(zip(study["blank_scan"].values, study["blank"].values, strict=True))
    columns = (study[name].values for name in ("sample", "eem", "blank_id", "absorbance"))
    for name, eem, blank, absorbance in zip(*columns, strict=True):
        stem = name if name.endswith(")") else f"{name} (01)"
        write(f"{stem} - Waterfall Plot Sample.dat", header, emission, eem[:, ::-1])
        write(f"{stem} - Waterfall Plot Blank.dat", header, emission, blanks[blank][:, ::-1])
        write(
            f"{stem} - Abs Spectra Graphs.dat",
            "Wavelength\tAbs\tPercent T\nnm\tOD\tT*100",
            *(column[::-1] for column in (wavelength, absorbance, 100 * 10**-absorbance)),
        )
    user_table(study).to_csv(folder / "metadata.csv")
