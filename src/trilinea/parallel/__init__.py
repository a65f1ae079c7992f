"""Workers, seeds and progress."""

from trilinea.parallel.local import Listener, Seed, announce, each, generators, watching
from trilinea.parallel.remote import cluster

__all__ = ["Listener", "Seed", "announce", "cluster", "each", "generators", "watching"]
