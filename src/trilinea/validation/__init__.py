"""How many components, whether they are real, and how well they are known."""

from trilinea.validation.halves import SplitHalf, split_half
from trilinea.validation.ranks import Sweep, sweep
from trilinea.validation.resampling import Bootstrap, bootstrap, jackknife
from trilinea.validation.variants import sensitivity

__all__ = [
    "Bootstrap",
    "SplitHalf",
    "Sweep",
    "bootstrap",
    "jackknife",
    "sensitivity",
    "split_half",
    "sweep",
]
