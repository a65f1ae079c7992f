"""Estimators."""

from trilinea.models.parafac import Parafac

__all__ = ["Parafac"]
