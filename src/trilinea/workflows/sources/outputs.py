"""The files that a run on several sources writes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from trilinea import exchange
from trilinea.exchange.workbook import write_table, write_workbook
from trilinea.workflows.eem import outputs as eem
from trilinea.workflows.sources import findings, report
from trilinea.workflows.sources.analysis import Results
from trilinea.workflows.writing import (
    records,
    summary_of,
    summary_sheet,
    write_run_report,
)


def write_results(results: Results, folder: Path) -> dict[str, Any]:
    """Write the results into `folder`, and return the summary."""
    sources, output = results.sources, results.recipe.output
    (folder / "global").mkdir()
    (folder / "local").mkdir()
    whole = eem.write_results(results.whole, folder / "global")
    files = {}
    for number, (name, fit) in enumerate(sources.local_fits.items(), 1):
        # The number keeps apart names that differ only in case, or in what a file name cannot hold.
        stem = re.sub(r"[^\w-]+", "_", name)[:40]
        files[name] = f"local/{number}-{stem}.nc"
        exchange.save(fit.model, folder / files[name])
    write_table(sources.table.reset_index(), folder / "trust.csv", index=False)
    if results.design:
        results.design.sensor.save(folder / "sensor.json")
    if results.estimates is not None:
        write_table(results.estimates, folder / "sensor_fmax.csv")
    write_workbook(dict(_sheets(results)), folder / "results.xlsx")
    write_run_report(folder, output, "Global against local models", report.sections(results))

    digest = findings.digest(results)
    summary = summary_of(digest)
    kept = ("n_components", "n_samples", "validated", "flagged_samples", "left_out_samples")
    return (
        summary
        | {key: whole[key] for key in kept}
        | {
            "served_sources": findings.served(results),
            "models": records(sources.models),
            "model_files": files,
            "trust": records(sources.table),
            "sensor": results.design and records(results.design.table),
            "cocktails": {
                name: {"caught": cocktail.caught, "components": records(cocktail.table)}
                for name, cocktail in results.cocktails.items()
            },
        }
    )


def _sheets(results: Results) -> Iterator[tuple[str, pd.DataFrame]]:
    digest, sources = findings.digest(results), results.sources
    yield "Summary", summary_sheet(digest, findings.methods(results))
    yield "Trust", sources.table
    yield "Models", sources.models

    def stacked(tables: dict[str, Any]) -> pd.DataFrame:
        return pd.concat(tables, names=["source"])

    fits = sources.local_fits.items()
    yield "All pairs", stacked({name: c.pairs for name, c in sources.comparisons.items()})
    yield "Local ranks", stacked({name: fit.sweep.table for name, fit in fits})
    yield "Local Fmax", stacked({name: fit.model.fmax_.to_pandas() for name, fit in fits})
    for dim in ("emission", "excitation"):
        yield f"Local {dim}", stacked({n: fit.model.loadings_[dim].to_pandas() for n, fit in fits})
    if design := results.design:
        yield "Sensor", design.table
        yield "Channels", design.channels
        yield "Error by channels", design.errors
        yield "Maps", design.maps.to_dataframe().dropna(subset="r_squared")
    if cocktails := results.cocktails.items():
        yield "Cocktails", stacked({name: cocktail.table for name, cocktail in cocktails})
        yield "Cocktail channels", stacked({name: c.channels for name, c in cocktails})
