"""The sections of an EEM run's report."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trilinea import plots
from trilinea.data.history import history, notes
from trilinea.data.replicates import find_replicates
from trilinea.plots.style import shorten, verbatim
from trilinea.report import Bullets, Fold, Section, Table, Text, Verdict, draw
from trilinea.workflows.eem import findings
from trilinea.workflows.eem.analysis import Modelling, Results
from trilinea.workflows.eem.methods import methods

_WORST_SAMPLES = 3
_RANK_COLUMNS = {
    "explained": ("Explained (%)", ".3f"),
    "held_out_gain": ("Held-out gain (%)", "z.1f"),
    "split_half": ("Lowest congruence", ".3f"),
    "validated": ("Split-half passed", ""),
    "core_consistency": ("Core consistency (%)", "z.0f"),
    "faults": ("Faults in spectra", ""),
    "residual_structure": ("Residual structure", "z.2f"),
    "score_correlation": ("Highest score r", "z.2f"),
    "starts_converged": ("Starts converged", ""),
    "starts_at_best": ("Starts at best", ""),
}


def sections(results: Results) -> list[Section]:
    """The report, in the order in which a supervisor would ask."""
    attention = findings.attention(results)
    parts = [
        _verdict(results),
        Section(
            "Needs attention", [Bullets(attention, "attention") if attention else Text("Nothing.")]
        ),
        _data(results),
    ]
    if modelling := results.modelling:
        parts += [
            _ranks(modelling),
            _components(modelling),
            _validation(modelling),
            _samples(results, modelling),
            _fmax(results, modelling),
        ]
    return [
        *parts,
        _indices(results),
        Section("Methods", [Text(methods(results), "quote")]),
    ]


def _verdict(results: Results) -> Section:
    absent = len(findings.not_fitted(results))
    if not (modelling := results.modelling):
        figures = {
            "Samples": results.corrected.sizes["sample"],
            "Left out": absent,
            "Unit": results.corrected["eem"].attrs.get("units", "a.u."),
        }
        return Section(
            "Verdict",
            [Verdict(findings.headline(results), "good", {k: str(v) for k, v in figures.items()})],
        )
    model, choice = modelling.model, modelling.choice
    doubts = findings.digest(results).doubts
    figures = {
        "Samples fitted": model.fitted_.sum(),
        "Left out": absent,
        "Flagged": model.samples_["flagged"].sum(),
        "Explained": f"{model.explained_:.2f} %",
        "Lowest congruence": (
            f"{modelling.split_half.weakest.min():.3f}" if modelling.split_half else "–"
        ),
    }
    tone = "bad" if not choice.validated else "mixed" if doubts else "good"
    headline = findings.headline(results) + (", with doubts" if tone == "mixed" else "")
    verdict = Verdict(headline, tone, {label: str(value) for label, value in figures.items()})
    return Section("Verdict", [verdict, Bullets(choice.reasons, "for"), Bullets(doubts, "against")])


def _data(results: Results) -> Section:
    corrected = results.corrected["eem"]
    middle = np.argsort(corrected.mean(["emission", "excitation"]).values)[len(corrected) // 2]
    name = corrected["sample"].values[middle]

    def before_and_after(axes: np.ndarray) -> None:
        raw = results.study["eem"].sel(sample=name)
        plots.eem(raw, axes[0]).set_title(f"{shorten(name)}, as read", **verbatim())
        plots.eem(corrected[middle], axes[1], limit=float(corrected[middle].max())).set_title(
            "Corrected"
        )

    steps = [step["summary"] for step in history(results.corrected) if step["summary"]]
    replicates = find_replicates(results.corrected).describe()
    small = [note["text"] for note in notes(results.corrected) if not note["attention"]]
    absent = pd.DataFrame(findings.not_fitted(results), columns=["sample", "reason"]).set_index(
        "sample"
    )
    caption = "A sample of middling strength, before and after. Grey cells are missing."
    return Section(
        "Data",
        [
            Bullets([*steps, replicates]),
            draw("corrections", before_and_after, 2, caption, height=2.7),
            (
                Fold(f"{findings.count(len(absent), 'sample')} left out", [Table(absent)])
                if len(absent)
                else None
            ),
            (
                Fold(f"{findings.count(len(small), 'note')} on the files", [Bullets(small)])
                if small
                else None
            ),
        ],
    )


def _ranks(modelling: Modelling) -> Section:
    sweep, rank = modelling.sweep, modelling.choice.rank
    table = sweep.table[list(_RANK_COLUMNS)].rename(
        columns={k: v[0] for k, v in _RANK_COLUMNS.items()}
    )
    faults = [
        f"{findings.count(r, 'component')}: {' '.join(texts)}"
        for r, texts in sweep.faults.items()
        if texts
    ]
    tried = len(sweep.models)
    return Section(
        "Ranks",
        [
            Table(table.rename_axis("Rank"), dict(_RANK_COLUMNS.values()), rank),
            Text(
                "Held-out gain is the fall in error on cells hidden from the fit, against fewer"
                " components. Residual structure runs from 0 for noise to 1 for missed peaks. Core"
                " consistency falls early in organic matter, so a low value rules no rank out.",
                "note",
            ),
            draw(
                "ranks",
                partial(plots.sweep, sweep, rank=rank),
                3,
                "The band marks the chosen rank. In the middle, each point is a component in its"
                " worst test.",
            ),
            Fold(
                "Spectra and residuals at every rank",
                [
                    draw(
                        "spectra-by-rank",
                        partial(plots.rank_spectra, sweep),
                        2 * tried,
                        "",
                        most=tried,
                        height=1.3,
                    ),
                    Bullets(faults),
                    draw(
                        "residuals",
                        partial(plots.residuals, sweep, rank=rank),
                        3,
                        "A hump that the next rank removes is a missed component. The map is of the"
                        " chosen rank.",
                    ),
                ],
            ),
        ],
    )


def _components(modelling: Modelling) -> Section:
    model, errors = modelling.model, modelling.bootstrap
    headings = {
        "excitation": "Excitation (nm)",
        "emission": "Emission (nm)",
        "share": "Mean share (%)",
        "classic_peak": "Nearest peak",
        "assignment": "Likely identity",
    }
    table = modelling.components[list(headings)].rename(columns=headings).rename_axis("")
    if errors:
        table.insert(3, "Error of Fmax (%)", errors.table["fmax_error"])
    sources = "; ".join(dict.fromkeys(filter(None, modelling.components["source"])))
    bands = f", with {100 * errors.level:g} % bootstrap bands" if errors else ""
    return Section(
        "Components",
        [
            Table(table, {"Mean share (%)": ".0f", "Error of Fmax (%)": ".1f"}),
            Text(
                "Secondary peaks are in brackets. Identities go by position"
                f" alone{sources and ', after '}{sources}.",
                "note",
            ),
            draw(
                "contours",
                partial(plots.contours, model),
                model.n_components,
                "Contours in tenths of each maximum.",
                most=_per_row(model),
            ),
            draw(
                "spectra",
                partial(plots.spectra, errors or model),
                model.n_components,
                f"Spectra of unit length{bands}. Any red triangle marks a shape unlike a"
                " fluorophore's.",
                most=_per_row(model),
                height=1.7,
            ),
        ],
    )


def _per_row(model: Any) -> int:
    return 3 if model.n_components in (5, 6, 9) else 4


def _validation(modelling: Modelling) -> Section:
    model, blocks = modelling.model, list[Any]()
    if halves := modelling.split_half:
        caption = (
            f"Models of {len(halves.members)} subsets of the samples ({halves.design}), each from"
            " its own random starts, with each component's lowest congruence. Any shading marks"
            " where they disagree."
        )
        table = halves.table.rename(columns=lambda name: name.replace("ssc_", "shape-sensitive, "))
        blocks += [
            draw(
                "split-half",
                partial(plots.split_half, halves),
                model.n_components,
                caption,
                most=_per_row(model),
                height=1.7,
            ),
            Fold("Congruence in every test", [Table(table, dict.fromkeys(table.columns, ".3f"))]),
        ]
    else:
        blocks.append(Text(f"The model is not validated: {modelling.sweep.untested}."))
    if (moved := modelling.sensitivity) is not None and len(moved):
        lowest = moved[["emission", "excitation"]].min(axis=1)
        cells = lowest.map("{:.3f}".format) + moved["fmax_change"].map(" ({:.0f} %)".format)
        blocks += [
            Text(
                "Sensitivity: each component's congruence with a model made another way, and in"
                " brackets the median change in its Fmax."
            ),
            Table(
                cells.unstack(sort=False)
                .rename_axis("Refitted with")
                .rename(index=lambda name: name.replace("without", "no"))
            ),
        ]
    return Section("Validation", blocks)


def _samples(results: Results, modelling: Modelling) -> Section:
    model = modelling.model
    table = model.samples_[model.samples_["status"] != "near-blank"].sort_values(
        "severity", ascending=False
    )
    worst = [
        draw(
            f"worst-sample-{place}",
            partial(plots.sample_fit, model, results.corrected, name),
            3,
            f"{name}: {'flagged' if row['flagged'] else 'not flagged'}; residual"
            f" {100 * row['residual'] / row['size']:.1f} % of the signal, leverage"
            f" {row['leverage']:.2f}.",
            height=1.75,
        )
        for place, (name, row) in enumerate(table.head(_WORST_SAMPLES).iterrows(), 1)
    ]

    def influence(axes: np.ndarray) -> None:
        plots.influence(model, axes[0])
        plots.leverage(model, axes[1:])

    jackknife = modelling.jackknife
    return Section(
        "Outliers",
        [
            draw(
                "leverage",
                influence,
                4,
                "Samples beyond a dotted limit are flagged, in red. High leverage means a large say"
                " in the model.",
                most=2,
            ),
            (
                None
                if jackknife is None
                else draw(
                    "jackknife",
                    partial(plots.jackknife, jackknife),
                    1,
                    "A group far above the rest shapes the model.",
                    height=2.2,
                )
            ),
            Text("The samples that the model suits least:"),
            *worst,
        ],
    )


def _fmax(results: Results, modelling: Modelling) -> Section:
    model, blocks = modelling.model, list[Any]()
    for place, column in enumerate(results.recipe.output.group_by or [None], 1):
        caption = (
            f"Fmax by {column or 'sample'}. Bars are medians of groups, and flagged samples are"
            " red."
            if column
            else "Fmax by sample. Flagged samples are red."
        )
        blocks.append(
            draw(
                f"fmax-{place}",
                partial(plots.fmax, model, column),
                model.n_components,
                caption,
                most=_per_row(model),
            )
        )
    for place, (name, line) in enumerate(modelling.calibrations.items(), 1):
        caption = (
            f"{name}, from {line.component}: R² {line.r_squared:.4f}, detection limit"
            f" {line.detection_limit:.3g}."
        )
        blocks += [
            draw(f"calibration-{place}", partial(plots.calibration, line), 1, caption, height=2.4),
            Fold(f"Concentrations of {name}", [Table(line.table)]),
        ]
    values = pd.DataFrame(model.fmax_.to_pandas()).assign(
        status=model.samples_["status"], flagged=model.samples_["flagged"]
    )
    return Section(
        "Fmax",
        [*blocks, Fold(f"Fmax of every sample ({model.fmax_.attrs['units']})", [Table(values)])],
    )


def _indices(results: Results) -> Section:
    indices, quality = results.indices, results.quality
    known = indices.dropna(axis=1, how="all")
    summary = known.quantile([0.5, 0, 1]).T.set_axis(["Median", "Lowest", "Highest"], axis=1)
    summary["Definition"] = pd.Series(indices.attrs["definitions"], dtype=object)
    missing = [f"{name}: {why}" for name, why in indices.attrs["missing"].items()]
    explained = [f"{name}: {meaning}" for name, meaning in quality.attrs["definitions"].items()]
    overview = Table(summary.rename_axis("Index"))
    return Section(
        "Indices and quality",
        [
            Fold("The indices in brief", [overview]) if results.modelling else overview,
            Fold("Indices of every sample", [Table(known)]),
            Fold("Indices that could not be worked out", [Bullets(missing)]) if missing else None,
            Fold("Quality of every sample", [Table(quality), Bullets(explained, "note")]),
        ],
    )
