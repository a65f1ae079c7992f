"""What a recipe for several sources may say, beyond one for EEMs."""

from typing import Annotated, Literal

from pydantic import Field

from trilinea.comparison.sources import MIN_R_SQUARED
from trilinea.sensors.design import SensorSettings
from trilinea.settings import Settings, setting
from trilinea.workflows.eem import recipe as eem


class Sources(Settings):
    """The local models. All else about them is as in [model] and [validation]."""

    column: str = setting("source", "The metadata column that names each sample's source.")
    ranks: Annotated[list[eem.Rank], Field(min_length=1)] | None = setting(
        None, "The numbers of components to try for each source. Default: as in [model].", [2, 3, 4]
    )
    n_components: dict[str, eem.Rank] = setting(
        {}, "The number to keep, by source. Default: the recommended one.", {"river": 3}
    )
    min_r_squared: float = setting(
        MIN_R_SQUARED, "Below this R2, one estimate of Fmax does not follow another.", ge=0, le=1
    )


class Sensor(SensorSettings):
    """A sensor for one source, tested with samples of the others."""

    design: bool = setting(True, "With false, no sensor is designed.")
    source: str | None = setting(None, "The water that it is for. Default: the first.", "river")
    n_foreign: int = setting(
        10, "Samples of each other source to mix in, for the cocktail test; 0 for none.", ge=0
    )
    readings: str | None = setting(
        None, "A table of readings to turn into Fmax, from the data's folder.", "../logger.csv"
    )
    saved: str | None = setting(
        None, "A sensor's file to use on the readings, in place of the new one.", "../sensor.json"
    )


class Recipe(eem.Recipe):
    """The EEM recipe's sections are those of the global model."""

    workflow: Literal["sources"] = "sources"  # type: ignore[assignment]
    sources: Sources = Field(default_factory=Sources)
    sensor: Sensor = Field(default_factory=Sensor)
