"""The choice of each model's setting, and of a model for each target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from trilinea.predict.families import AVERAGE, TRIVIAL, Family
from trilinea.predict.targets import Targets


@dataclass(frozen=True)
class Choice:
    """What tuning decided.

    Attributes
    ----------
    settings : by family, the index in its grid for each target.
    best : for each target, the name of a family, or `AVERAGE`.
    """

    settings: dict[str, ndarray]
    best: list[str]

    @classmethod
    def of(
        cls,
        families: Sequence[Family],
        outputs: dict[str, ndarray],
        targets: Targets,
        truth: ndarray,
        fold: ndarray,
    ) -> "Choice":
        """Choose from predictions by setting x sample x column, where `truth` is not NaN."""
        settings = {}
        for family in families:
            losses = targets.losses(truth, outputs[family.name])
            if family.is_network:
                losses[:] = losses.clip(max=1e100).mean(axis=1, keepdims=True)
            settings[family.name] = losses.argmin(axis=0)
        tuned = cls(settings, []).tuned(outputs, targets)
        names, stack = list(tuned), np.stack(list(tuned.values()))
        losses = targets.losses(truth, stack)
        best = losses.argmin(axis=0)
        if AVERAGE in tuned:
            # The lowest of several noisy losses is partly luck, and an average is the safer bet.
            errors = _standard_errors(targets, truth, stack, fold)
            clear = (losses[-1] - losses > errors)[best, np.arange(len(best))]
            best = np.where(clear | (best == names.index(TRIVIAL)), best, -1)
        return cls(settings, [names[index] for index in best])

    def tuned(self, outputs: dict[str, ndarray], targets: Targets) -> dict[str, ndarray]:
        """Each family's predictions at its chosen settings, and their average."""
        tuned = {
            name: np.hstack(
                [outputs[name][s][:, c] for s, (_, c, _) in zip(found, targets, strict=True)]
            )
            for name, found in self.settings.items()
        }
        if len(real := self.members(AVERAGE)) > 1:
            tuned[AVERAGE] = np.mean([tuned[name] for name in real], axis=0)
        return tuned

    def selected(self, tuned: dict[str, ndarray], targets: Targets) -> ndarray:
        """The predictions of the best for each target."""
        pairs = zip(self.best, targets, strict=True)
        return np.hstack([tuned[name][:, columns] for name, (_, columns, _) in pairs])

    def members(self, name: str) -> list[str]:
        """The families behind a name in `best`."""
        return [own for own in self.settings if own != TRIVIAL] if name == AVERAGE else [name]


def _standard_errors(targets: Targets, truth: ndarray, stack: ndarray, fold: ndarray) -> ndarray:
    """Of each model's lead over the last one, by a jack-knife over the folds."""
    folds = np.unique(fold[np.isfinite(truth).any(axis=1)])
    without = [targets.losses(np.where((fold == n)[:, None], np.nan, truth), stack) for n in folds]
    losses = np.clip(without, None, 1e100)
    return np.sqrt(len(folds) - 1) * (losses[:, -1:] - losses).std(axis=0)
