"""How often the recommended rank is right, and how often intervals on Fmax cover the truth.

    python benchmarks/rank_recovery.py [--first-seed 1000] [--studies 100]

Each study is simulated raw, with scatter, inner filter and noise, and analysed with the defaults.
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import trilinea
from trilinea.diagnostics.congruence import match_components
from trilinea.simulate import simulate_study

CORE_THRESHOLDS = (50, 80, 90)


def one_study(seed):
    rng = np.random.default_rng(seed)
    rank = 2 + seed % 6
    truth = simulate_study(
        rank,
        n_sites=int(rng.integers(20, 61)),
        replicates=int(rng.integers(1, 4)),
        noise=float(np.exp(rng.uniform(np.log(0.003), np.log(0.03)))),
        shuffle=True,
        seed=seed,
    )
    study = trilinea.correct(truth.study)
    # One rank past the largest truth, so that too many is a possible answer for every study.
    result = trilinea.sweep(study, range(2, 9), n_jobs=1)
    row = {"seed": seed, "rank": rank, "recommended": result.recommendation.rank}
    for threshold in CORE_THRESHOLDS:
        high = result.table.index[result.table["core_consistency"] >= threshold]
        row[f"core {threshold}"] = max(high, default=1)

    row["coverage"] = coverage(truth, study, result.models[rank])
    # With the Raman areas known, nothing but the bootstrap and each sample's noise is on test.
    known = trilinea.correct(truth.study.assign_coords(raman_area=("sample", truth.raman_area)))
    row["areas known"] = coverage(truth, known, trilinea.Parafac(rank, n_jobs=1).fit(known))
    return row


def coverage(truth, study, model):
    planted = [getattr(truth, dim).sel({dim: study[dim]}).values for dim in model.loadings_]
    order = match_components(planted, model.factors_[1:])
    lower, upper = trilinea.bootstrap(study, model).fmax.values[:, :, order]
    return 100 * np.mean((lower <= truth.fmax.values) & (truth.fmax.values <= upper))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.studies)
    table = pd.DataFrame(Parallel(options.jobs)(map(delayed(one_study), seeds)))

    rules = ["recommended", *(f"core {threshold}" for threshold in CORE_THRESHOLDS)]
    right = table[rules].eq(table["rank"], axis=0).assign(studies=1)
    summary = right.groupby(table["rank"]).sum()
    summary.loc["all"] = right.sum()
    for column in ("coverage", "areas known"):
        summary[column] = table.groupby("rank")[column].mean()
        summary.loc["all", column] = table[column].mean()
    print("Studies in which each rule gave the true rank, and coverage of 95 % intervals on Fmax:")
    print(summary.round(1).to_string())
    print("\nMisses:")
    print(table[~right["recommended"]].round(2).to_string(index=False))


if __name__ == "__main__":
    main()
