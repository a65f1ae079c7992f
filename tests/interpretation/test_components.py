import numpy as np
import pytest

from trilinea import Parafac, TrilineaError
from trilinea.interpretation import describe_components, ratios, relative_abundance


def test_the_planted_fluorophores_are_named(model):
    table = describe_components(model).sort_values("emission_peak")
    assert table["classic_peak"].tolist() == ["T", "M", "C"]
    assert table["assignment"].tolist() == [
        "tryptophan-like",
        "marine or microbial humic-like",
        "terrestrial humic-like",
    ]
    assert table["source"].str.contains("Coble").all()
    main, secondary = table["excitation"].iloc[2].strip(")").split(" (")
    assert (int(main.lstrip("≤")), int(secondary)) == pytest.approx((252, 345), abs=10)
    assert table["excitation"].iloc[1].startswith("≤245")


def test_a_spectrum_far_from_all_published_ones_gets_no_assignment(corrected):
    dye = np.exp(
        -(((corrected["emission"] - 590) / 20) ** 2) - ((corrected["excitation"] - 440) / 20) ** 2
    )
    fitted = Parafac(1, n_starts=1).fit(dye.expand_dims(sample=3))
    assert describe_components(fitted)["assignment"].tolist() == [""]


def test_shares_and_ratios(model):
    first = model.fmax_.values[0]
    np.testing.assert_allclose(relative_abundance(model).iloc[0], 100 * first / first.sum())
    assert ratios(model).columns.tolist() == ["C1/C2", "C1/C3", "C2/C3"]
    assert ratios(model)["C1/C3"].iloc[0] == pytest.approx(first[0] / first[2])


def test_a_model_without_wavelengths_is_refused(planted):
    with pytest.raises(TrilineaError, match="emission and excitation"):
        describe_components(Parafac(1).fit(planted((4, 5, 6), 1)[0]))
