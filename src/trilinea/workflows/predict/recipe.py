"""What a recipe for prediction may say."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from trilinea.eem.settings import Corrections
from trilinea.predict.permutation import MAX_PERMUTATIONS, Correction
from trilinea.predict.settings import FeatureSettings, FoldSettings, SearchSettings, TargetSettings
from trilinea.settings import Names, Settings, listed, setting
from trilinea.workflows.eem.recipe import Data
from trilinea.workflows.report_settings import ReportSettings


class Targets(TargetSettings):
    """What to predict."""

    columns: Names | None = setting(
        None,
        'Metadata columns: numbers are quantities, text labels. Default: those that start "conc".',
        ["conc_cip", "source"],
    )


class Validation(FoldSettings):
    """Cross-validation."""

    groups: Names | None = setting(
        None,
        "Columns whose samples stay in one fold, such as aliquots of one water; [] for none. "
        'Default: a column such as "water" or "site", or else the start of the names.',
        ["water"],
    )


def _as_texts(values: Any) -> Any:
    """TOML's false or 0 stands for the cell that reads so."""
    values = listed(values)
    return [str(value) for value in values] if isinstance(values, list) else values


class Permutation(Settings):
    """Tests of whether groups differ."""

    by: Names | None = setting(
        None,
        "Columns whose groups are compared; [] for none. Default: the first label.",
        ["source"],
    )
    subset: dict[str, Annotated[list[str], BeforeValidator(_as_texts)]] = setting(
        {}, "Test only the samples with these values.", {"spiked": ["no"]}
    )
    n_permutations: int = setting(5000, "For each pair.", ge=1, le=MAX_PERMUTATIONS)
    correction: Correction = setting("holm", 'For the number of pairs: "holm", "fdr" or "none".')


class Recipe(Settings):
    """Everything that a prediction run does."""

    workflow: Literal["predict"] = "predict"
    data: Data = Field(default_factory=Data)
    correct: Corrections = Field(default_factory=Corrections)
    targets: Targets = Field(default_factory=Targets)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    permutation: Permutation = Field(default_factory=Permutation)
    validation: Validation = Field(default_factory=Validation)
    search: SearchSettings = Field(default_factory=SearchSettings)
    output: ReportSettings = Field(default_factory=ReportSettings)

    def evaluation_settings(self) -> dict[str, Any]:
        """The keywords of `evaluate`."""
        sections = self.targets, self.features, self.validation, self.search
        return {key: value for section in sections for key, value in section if key != "columns"}
