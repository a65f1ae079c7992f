"""`trilinea project` and `trilinea watch`: their pages and files."""

from trilinea.workflows.scoring.following import watch
from trilinea.workflows.scoring.outputs import monitor_for, project

__all__ = ["monitor_for", "project", "watch"]
