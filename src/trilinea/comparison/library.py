"""A search through a folder of OpenFluor files."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trilinea import parallel
from trilinea.comparison.overlap import MODES, MatchSettings, ModelSource, Overlap, Spectra
from trilinea.errors import ReadError, TrilineaError
from trilinea.exchange import read_openfluor
from trilinea.models.faults import component_names

_SUFFIXES = (".txt", ".csv", ".tsv")
_SHOWN = 5  # matches for each component
_SHOWN_UNREADABLE = 20
_COLUMNS = [
    *("component", "file", "its_component", *MODES, "score", *(f"ssc_{dim}" for dim in MODES)),
    *(*(f"{dim}_shift" for dim in MODES), "overlap", "name", "reference", "doi"),
]


@dataclass(frozen=True, repr=False)
class Search:
    """The components in a folder of models that equal those of one model.

    Attributes
    ----------
    table : a row per match, by component and then by `score`, the product of the two congruences.
    models : a row per model searched: how many components it matches, and whether the ranges
        overlap enough to judge any pair.
    unreadable : by file, why it was passed over.
    found : by file, the spectra of each model with a match.
    """

    query: Spectra
    table: pd.DataFrame
    models: pd.DataFrame
    unreadable: dict[str, str]
    found: dict[str, Spectra]

    def __repr__(self) -> str:
        lines = [f"{self.query.name} against {len(self.models)} models"]
        for name in component_names(self.query.n_components):
            rows = self.table[self.table.index == name]
            count = rows["file"].nunique()
            lines.append(f"{name}: matched in {count}" if count else f"{name}: no match")
            lines += [
                f"    {row.file} {row.its_component}: emission {row.emission:.3f}, excitation"
                f" {row.excitation:.3f}"
                for row in rows.head(_SHOWN).itertuples()
            ]
            if len(rows) > _SHOWN:
                lines.append(f"    and {len(rows) - _SHOWN} more")
        if apart := int((~self.models["comparable"]).sum()):
            lines.append(f"Too small an overlap to judge: {apart} of the models")
        passed = [f"Passed over {file}: {why}" for file, why in self.unreadable.items()]
        if len(passed) > _SHOWN_UNREADABLE:
            passed[_SHOWN_UNREADABLE:] = [f"and {len(passed) - _SHOWN_UNREADABLE} more files"]
        return "\n".join(lines + passed)


def search(model: ModelSource, folder: str | PathLike[str], **settings: Any) -> Search:
    """Look for a model's components in the OpenFluor files of a folder and its subfolders.

    A match is at least `threshold` in both modes. `model` and `settings` are as for `compare`.
    """
    chosen, root = MatchSettings.parse(settings), Path(folder)
    query = Spectra.of(model)
    if not root.is_dir():
        raise TrilineaError(f"there is no folder {root}")
    files = {
        path.relative_to(root).as_posix(): path
        for path in sorted(root.rglob("*"))
        if path.suffix.lower() in _SUFFIXES and not path.name.startswith(".") and not path.is_dir()
    }
    rows, models, unreadable, found = [], {}, {}, {}
    for done, (file, path) in enumerate(files.items()):
        parallel.announce("Searching", done, len(files))
        try:
            published = read_openfluor(path)
        except ReadError as error:
            unreadable[file] = error.cause
            continue
        spectra = Spectra.of(published, file)
        overlap = Overlap.of(query, spectra, chosen)
        equal = overlap.enough & (overlap.weaker >= chosen.threshold)
        about = {key: published.info.get(key, "") for key in ("name", "reference", "doi")}
        models[file] = about | {
            "n_components": spectra.n_components,
            "matched": int(equal.any(axis=1).sum()),
            "comparable": bool(overlap.enough.any()),
        }
        for row, column in np.argwhere(equal):
            found[file] = spectra
            pair = {"component": row, "its_component": component_names(column + 1)[-1]}
            score = {"file": file, "score": overlap.product[row, column]}
            rows.append(pair | score | overlap.describe(row, column) | about)
    if not models:
        causes = "".join(f"; {file}: {why}" for file, why in list(unreadable.items())[:3])
        raise TrilineaError(f"{root} holds no OpenFluor file ({', '.join(_SUFFIXES)}){causes}")

    table = pd.DataFrame(rows, columns=_COLUMNS)
    table = table.sort_values(["component", "score"], ascending=[True, False])
    table["component"] = table["component"].map(component_names(query.n_components).__getitem__)
    overview = pd.DataFrame.from_dict(models, orient="index").rename_axis("file")
    overview = overview.sort_values("matched", ascending=False, kind="stable")
    return Search(query, table.set_index("component"), overview, unreadable, found)
