"""Data with a known truth, for demos, tests and benchmarks."""

from trilinea.simulate.files import write_aqualog
from trilinea.simulate.sources import SourceSimulation, simulate_sources
from trilinea.simulate.study import Simulation, simulate_study

__all__ = ["Simulation", "SourceSimulation", "simulate_sources", "simulate_study", "write_aqualog"]
