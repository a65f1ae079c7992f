"""The [correct] section of a recipe."""

from typing import Literal

from trilinea.settings import Range, Settings, setting

Incomplete = Literal["leave_out", "keep"]


class Band(Settings):
    """One scatter band."""

    below: float | None = setting(None, "nm cut below the line. Default: from the data.", 10, ge=0)
    above: float | None = setting(None, "nm cut above the line. Default: from the data.", 10, ge=0)
    fill: Literal["missing", "interpolate", "keep"] = setting(
        "missing", 'Leave the band "missing", "interpolate" across it, or "keep" it as measured.'
    )


class Scatter(Settings):
    """The four scatter bands."""

    rayleigh1: Band = setting(Band(), "First-order Rayleigh scatter. Emission below it is zero.")
    raman1: Band = setting(Band(), "First-order Raman scatter of water.")
    rayleigh2: Band = setting(Band(), "Second-order Rayleigh scatter.")
    raman2: Band = setting(Band(), "Second-order Raman scatter of water.")


class Corrections(Settings):
    """Corrections, in the order in which they run. Each needs its files to be in the study."""

    incomplete: Literal["leave_out", "stop", "keep"] = setting(
        "leave_out",
        'A sample that lacks a file that others have: "leave_out", "stop" the run, or "keep" it '
        "without that correction.",
    )
    spectral: bool = setting(True, "Multiply by the instrument's correction factors.")
    inner_filter: bool = setting(True, "Correct the inner-filter effect from absorbance.")
    path_length: float = setting(
        1.0, "Length of the absorbance cell in cm, where the log gives none.", gt=0
    )
    blank: bool = setting(True, "Subtract each sample's blank.")
    calibration: Literal["raman", "none"] = setting("raman", 'Convert to "raman" units, or "none".')
    raman_variant: Literal["dreem2", "dreem0", "eemr"] = setting(
        "dreem2", 'Limits of the Raman peak: "dreem2", "dreem0" or "eemr".'
    )
    dilution: bool = setting(True, "Multiply by each sample's dilution factor.")
    emission: Range | None = setting(None, "Emission range to keep, in nm.", [290, 580])
    excitation: Range | None = setting(None, "Excitation range to keep, in nm.", [250, 455])
    scatter: Scatter | None = setting(Scatter(), "Scatter bands.")
