"""Batch processes: reading them, grey models, and monitoring and prediction as they run."""

from trilinea.batch.grey import GreyModel
from trilinea.batch.monitor import BatchMonitor
from trilinea.batch.reading import read_batches
from trilinea.batch.verdicts import summarise

__all__ = ["BatchMonitor", "GreyModel", "read_batches", "summarise"]
