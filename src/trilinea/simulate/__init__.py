"""Data with a known truth, for demos, tests and benchmarks."""

from trilinea.simulate.files import write_aqualog
from trilinea.simulate.study import Simulation, simulate_study

__all__ = ["Simulation", "simulate_study", "write_aqualog"]
