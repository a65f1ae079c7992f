"""A simulated survey, with replicates, an outlier and a sample of pure water."""

from pathlib import Path

from trilinea.diagnostics.congruence import aligned, paired_congruence
from trilinea.simulate import Simulation, simulate_study, write_aqualog
from trilinea.workflows.eem.analysis import Results
from trilinea.workflows.recipe_file import RECIPE_NAME


def simulate(folder: Path) -> Simulation:
    """Write the survey as Aqualog exports."""
    truth = simulate_study(5, 28, outliers=1, pure_waters=1)
    write_aqualog(truth.study, folder)
    (folder / RECIPE_NAME).write_text('[output]\ntitle = "A simulated survey"\n', "utf-8")
    return truth


def judge(results: Results, truth: Simulation) -> list[str]:
    """How well the model matches what was planted."""
    loadings = results.model.loadings_
    planted = [getattr(truth, dim).sel({dim: loadings[dim][dim]}).values for dim in loadings]
    fewer, more = sorted([planted, results.model.factors_[1:]], key=lambda side: side[0].shape[1])
    lowest = paired_congruence(fewer, aligned(fewer, more)).min()
    return [
        f"{planted[0].shape[1]} components, which the model matches at a congruence of "
        f"{lowest:.3f} or better.",
        f"A dye in {', '.join(truth.outliers)}.",
    ]
