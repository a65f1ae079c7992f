"""Recipes, and the steps that they run."""

from trilinea.workflows.analysis import Results
from trilinea.workflows.runner import run

__all__ = ["Results", "run"]
