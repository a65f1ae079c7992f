"""Recipes, and the steps that they run. Each workflow is a package; see `registry`."""

from trilinea.workflows.runner import run

__all__ = ["run"]
