"""On which cruise was a sample of San Francisco Bay taken? Tested on sites new to the model.

The study is that of Murphy, Stedmon, Graeber and Bro (2013), doi:10.1039/c3ay41160e. Give its
corrected EEMs as a .npz file with the arrays `x`, `em`, `ex`, `site` and `cruise`:

    python examples/portsurvey_cruise.py portsurvey.npz

Neighbouring sites tend to share a cruise, so the sites are dealt in blocks. At random, which
`folds="stratified"` asks for, they score higher.
"""

import sys

import trilinea

CAVEAT = (
    "Cruise is partly confounded with the day of measuring, so some of this score may come from "
    "the instrument and not from the water. No choice of folds can tell the two apart."
)


def main(path, **settings):
    study = trilinea.exchange.open_study(path)
    return trilinea.predict.evaluate(study, "cruise", groups="site", **settings)


if __name__ == "__main__":
    result = main(sys.argv[1])
    print(result, result.confusion("cruise"), CAVEAT, sep="\n\n")
