"""The [data] section of a recipe."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, model_validator

from trilinea.settings import Names, Settings, listed, setting

Meaning = Literal[
    "sample",
    "eem",
    "blank",
    "absorbance",
    "raman",
    "emission_correction",
    "excitation_correction",
    "dilution",
    "path_length",
    "integration_time",
    "blank_integration_time",
    "raman_integration_time",
    "raman_area",
    "quinine_slope",
    "doc",
    "metadata",
]


class Exclusion(Settings):
    """Samples to leave out, by name or by their metadata."""

    samples: Names = setting([], "Sample or file names.")
    where: dict[str, Names] = setting({}, "Metadata values; a sample must match every column.")
    reason: str = setting("", "Why; it appears in the report.")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"samples": [value]} if isinstance(value, str | int) else value


class StudySettings(Settings):
    """Where the files are, and how they pair up."""

    log: str | None = setting(
        None, "The sample log or metadata table. Default: the one in the folder.", "samples.csv"
    )
    columns: dict[str, Meaning] = setting(
        {}, "What columns of the log mean, where their headings do not say.", {"VF": "dilution"}
    )
    exclude: Annotated[list[Exclusion], BeforeValidator(listed)] = setting(
        [], "Samples to leave out.", [{"samples": ["S12"], "reason": "bottle cracked"}]
    )
    ignore: Names = setting([], "Files to pass over; * matches anything.", ["notes.txt", "old/*"])
    relabel: Names = setting(
        [], "Files whose wavelength labels are wrong; they take the study's.", ["S07.csv"]
    )
    regrid: Names = setting(
        [], "Files measured at other wavelengths; they are interpolated.", ["S31.csv"]
    )
    blank: str | None = setting(None, "One blank for all samples.", "blank.csv")
    emission_correction: str | None = setting(
        None, "One file of emission factors for all samples.", "emcorr.csv"
    )
    excitation_correction: str | None = setting(
        None, "One file of excitation factors for all samples.", "excorr.csv"
    )
    dilution_is: Literal["factor", "fraction"] | None = setting(
        None,
        'Whether the log gives a tenfold dilution as 10 ("factor") or 0.1 ("fraction").',
        "fraction",
    )
    raman_excitation: float | None = setting(
        None,
        "Excitation of the Raman scans in nm. Default: from the header or the peak.",
        350,
        gt=0,
    )
    hints: dict[str, Any] = setting(
        {}, "Hints for reading the EEM files, such as their orientation.", {"rows": "emission"}
    )
