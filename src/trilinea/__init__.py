"""Fluorescence EEMs and multi-way chemometrics."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `import trilinea` and `trilinea --help` stay quick.
_HOMES = {
    "TrilineaError": "errors",
    "TrilineaWarning": "errors",
    "read": "readers",
}
__all__ = ["TrilineaError", "TrilineaWarning", "read"]

if TYPE_CHECKING:
    from trilinea.errors import TrilineaError, TrilineaWarning
    from trilinea.readers import read


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"trilinea.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'trilinea' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
