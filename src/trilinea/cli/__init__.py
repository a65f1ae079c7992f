"""The `trilinea` command: arguments, progress and exit codes. It computes nothing."""

from trilinea.cli.commands import main

__all__ = ["main"]
