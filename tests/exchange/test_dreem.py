import numpy as np
import pytest
import xarray as xr
from matio import save_to_mat
from matio.utils import MatlabOpaque
from scipy.io import loadmat

from trilinea import Parafac, TrilineaError, correct, history
from trilinea.data.history import notes
from trilinea.eem import normalize
from trilinea.errors import ReadError
from trilinea.exchange import open_model, open_study, write_dreem


def cell(*items):
    return np.fromiter(items, object, len(items))[None]


def struct_of(study):
    names = cell(*study["sample"].values.tolist()).T
    axes = {"Em": study["emission"].values, "Ex": study["excitation"].values}
    return {"X": study["eem"].values, "filelist": names, **axes}


def test_the_struct_has_dreems_fields(study, model, tmp_path):
    study = study.assign_coords(path_length=("sample", np.full(6, 5.0)), X=("sample", np.ones(6)))
    write_dreem(normalize(study), tmp_path / "bay.mat", model)
    data = loadmat(tmp_path / "bay.mat")["data"][0, 0]
    shapes = {name: data[name].shape for name in ("Em", "Ex", "i", "filelist", "Model2")}
    assert shapes == {
        "Em": (21, 1),
        "Ex": (11, 1),
        "i": (6, 1),
        "filelist": (6, 1),
        "Model2": (1, 3),
    }
    assert [data[name].item() for name in ("nSample", "nEm", "nEx")] == [6, 21, 11]
    np.testing.assert_allclose(data["X"], study["eem"])
    np.testing.assert_allclose(data["Abs"], study["absorbance"] / 5)
    rebuilt = np.einsum("ir,jr,kr->ijk", *data["Model2"][0])
    np.testing.assert_allclose(rebuilt[1:], data["X"][1:], atol=1e-3)


@pytest.mark.parametrize("samples", [slice(None), [4]])
def test_a_study_comes_back_with_its_history(study, tmp_path, samples):
    study = study.isel(sample=samples)
    write_dreem(study, tmp_path / "bay.mat")
    back = open_study(tmp_path / "bay.mat")
    xr.testing.assert_equal(back.drop_vars("measurement_of"), study)
    assert (back.attrs, back["eem"].attrs) == (study.attrs, study["eem"].attrs)
    np.testing.assert_array_equal(correct(back)["eem"], study["eem"])


def test_models_come_back_and_start_a_fit(study, model, tmp_path):
    other = Parafac(1, n_starts=1).fit(study)
    write_dreem(study, path := tmp_path / "bay.mat", model, other)
    with pytest.raises(ReadError, match="one of its ranks: 1, 2"):
        open_model(path)
    back = open_model(path, 2)
    xr.testing.assert_allclose(back.fmax_, model.fmax_.reset_coords(drop=True))
    assert Parafac(2, init=back, n_starts=1).fit(study).sse_ == pytest.approx(model.sse_)
    with pytest.raises(TrilineaError, match="not of this study"):
        write_dreem(study.isel(sample=[0, 1]), path, model)


def test_a_normalised_struct_among_several(study, model, tmp_path):
    scales = np.arange(1.0, 7)
    scaled = struct_of(study) | {"Xnotscaled": study["eem"].values, "dilution": scales}
    scaled["X"] = scaled["X"] / scales[:, None, None]
    scaled["Model2"] = cell(model.factors_[0] / scales[:, None], *model.factors_[1:])
    save_to_mat(str(path := tmp_path / "two.mat"), {"Xin": struct_of(study), "Xpre": scaled})
    with pytest.raises(ReadError, match="`variable`: Xin, Xpre"):
        open_study(path)
    back = open_study(path, variable="Xpre")
    np.testing.assert_array_equal(correct(back, scatter=False)["eem"], study["eem"])
    np.testing.assert_allclose(open_model(path, variable="Xpre").fmax_, model.fmax_)


def test_a_real_dreem2_dataset_is_not_corrected_again(reference_data):
    study = open_study(reference_data / "exchange/dreem2_dataset.mat")
    expected = np.load(reference_data / "arrays/dreem2_dataset.npz")
    np.testing.assert_allclose(study["eem"], expected["x"], rtol=1e-6)
    np.testing.assert_allclose(study["absorbance"], expected["absorbance"], rtol=1e-6)
    assert study["sample"].values.tolist() == expected["sample_names"].tolist()
    assert (study["eem"].attrs["units"], study["type"].values[0]) == ("RU", "medium")
    corrected = correct(study)["eem"]
    xr.testing.assert_equal(corrected, study["eem"].sel(corrected.indexes))


def test_a_real_dreem2_spreadsheet_describes_its_dataset(reference_data):
    model = open_model(reference_data / "exchange/dreem2_model.xlsx")
    assert model.info["status"] == "validated"
    assert model.fmax_[0, 4] == pytest.approx(2.5424679)
    study = open_study(reference_data / "exchange/dreem2_dataset.mat")
    eems = study["eem"].sel({dim: axis.values for dim, axis in model.axes_.items()}).values
    residuals = eems - np.einsum("ir,jr,kr->ijk", *model.factors_)
    assert np.nansum(residuals**2) / np.nansum(eems**2) < 0.002


def test_a_scaled_dreem2_object_with_a_model_and_blanks(study, model, tmp_path):
    def instance(kind, **properties):
        return MatlabOpaque(properties=properties, classname=f"drEEM{kind}")

    status = instance(
        "status",
        spectralCorrection="applied by instrument software",
        IFEcorrection="not applied",
        blankSubtraction="unknown",
        signalScaling="Scaled to unit variance in sample mode",
        absorbanceUnit="absorbance per 10 cm",
    )
    raw = struct_of(study)
    extra = {
        "X": raw["X"] / 4,
        "XBlank": np.ones_like(raw["X"]),
        "abs": study["absorbance"].values,
        "absWave": study["wavelength"].values,
        "status": status,
        "history": instance("history", fname="scalesamples", previous=instance("dataset", **raw)),
        "models": instance("model", loads=cell(model.factors_[0] / 4, *model.factors_[1:])),
    }
    save_to_mat(
        str(path := tmp_path / "object.mat"), {"samples": instance("dataset", **raw | extra)}
    )
    back = open_study(path)
    np.testing.assert_array_equal(back["eem"], study["eem"])
    np.testing.assert_allclose(back["absorbance"], study["absorbance"] / 10)
    assert back.sizes["blank_scan"] == 1
    assert [step["step"] for step in history(back)] == ["load"]
    assert "blankSubtraction is unknown" in notes(back)[0]["text"]
    np.testing.assert_allclose(open_model(path).fmax_, model.fmax_)
