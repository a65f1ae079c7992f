"""An industrial dryer: which of its unequal batches were different, and how long each takes.

The data are from Garcia-Munoz et al. (2003), and are published with Kevin Dunn's process-improve.
Give them as a .npz file with the arrays `x` (batch x time x variable, padded with NaN), `lengths`
and `variables`:

    python examples/dryer.py dryer.npz
"""

import sys

import trilinea
from trilinea.batch import read_batches


def main(path):
    batches = read_batches(path, exclude=["ClockTime"])
    monitor = trilinea.BatchMonitor(3, align="dtw").fit(batches)
    print("Error of the predicted duration, in samples, as a batch proceeds:")
    print(monitor.prediction_error_["duration"].iloc[::20].round(1).to_string())
    table = monitor.reference_.query("alarm or unusual_duration")
    return table[["duration", "unusual_duration", "alarm_by", "alarm_at", "severity"]]


if __name__ == "__main__":
    print(main(sys.argv[1]).to_string())
