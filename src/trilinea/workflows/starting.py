"""Ways in: a recipe for the user's own folder, or a simulated study to try things on."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from trilinea import parallel
from trilinea.diagnostics.congruence import match_components, paired_congruence
from trilinea.errors import TrilineaError
from trilinea.exchange.atomic import replacing
from trilinea.exchange.workbook import write_table
from trilinea.models import Parafac
from trilinea.simulate import Simulation, simulate_study, write_aqualog
from trilinea.studies import propose_table
from trilinea.workflows.analysis import Results
from trilinea.workflows.recipe import Recipe
from trilinea.workflows.recipe_file import RECIPE_NAME, recipe_text
from trilinea.workflows.runner import run

_SAMPLE_TABLE = "samples.csv"
_DEMO_MARK = ".simulated"


@dataclass(frozen=True)
class Draft:
    """What `init` wrote, and what it leaves for the user to settle."""

    recipe: Path
    sample_table: Path
    table: pd.DataFrame
    questions: list[str]


def init(folder: Path, out: Path | None = None) -> Draft:
    """Write a commented recipe and a sample table for `folder`, into `out` or the folder itself."""
    home = out or folder
    recipe_path, table_path = home / RECIPE_NAME, home / _SAMPLE_TABLE
    if there := [str(path) for path in (recipe_path, table_path) if path.exists()]:
        raise TrilineaError(
            f"{' and '.join(there)}: already there; move away what you want written anew, or give"
            " --out"
        )
    table, questions = propose_table(folder)
    data = {"folder": ".", "log": _SAMPLE_TABLE}
    if home.resolve() != folder.resolve():
        data = {"folder": folder.resolve().as_posix(), "log": table_path.resolve().as_posix()}
    home.mkdir(parents=True, exist_ok=True)
    with replacing(table_path) as new_table, replacing(recipe_path) as new_recipe:
        write_table(table, new_table, index=False)
        new_recipe.write_text(recipe_text(Recipe.parse({"data": data}), resolved=False), "utf-8")
    return Draft(recipe_path, table_path, table, questions)


def demo(out: Path, n_jobs: int = -1) -> tuple[Results, Simulation]:
    """Write a simulated study into `out`/raw, and analyse it as any other folder, into `out`."""
    raw = out / "raw"
    if raw.exists() and not (raw / _DEMO_MARK).exists():
        raise TrilineaError(f"{raw} is already there, and no demo wrote it; give another folder")
    parallel.announce("Simulating", 0, 1)
    truth = simulate_study(5, 28, outliers=1, pure_waters=1)
    raw.mkdir(parents=True, exist_ok=True)
    (raw / _DEMO_MARK).touch()
    write_aqualog(truth.study, raw)
    (raw / RECIPE_NAME).write_text('[output]\ntitle = "A simulated survey"\n', "utf-8")
    parallel.announce("Simulating", 1, 1)
    return run(raw, out, n_jobs=n_jobs), truth


def recovery(model: Parafac, truth: Simulation) -> pd.DataFrame:
    """Each fitted component's congruence with the planted one that it matches."""
    planted = [
        getattr(truth, dim).sel({dim: model.axes_[dim].values}).values for dim in model.loadings_
    ]
    found, names = model.factors_[1:], model.get_feature_names_out()
    if model.n_components > planted[0].shape[1]:
        order = match_components(planted, found)
        found, names = [factor[:, order] for factor in found], names[order]
    order = match_components(found, planted)
    congruence = paired_congruence(found, [factor[:, order] for factor in planted])
    return pd.DataFrame(congruence.T, names, list(model.loadings_))
