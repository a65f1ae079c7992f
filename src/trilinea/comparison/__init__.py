"""Models against one another: two of them, one against a library, and global against local."""

from trilinea.comparison.library import Search, search
from trilinea.comparison.models import Comparison, compare
from trilinea.comparison.sources import GlobalAgainstLocal, global_against_local

__all__ = [
    "Comparison",
    "GlobalAgainstLocal",
    "Search",
    "compare",
    "global_against_local",
    "search",
]
