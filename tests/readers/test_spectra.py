import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from trilinea.errors import ReadError
from trilinea.readers import read


@pytest.mark.parametrize(
    "top", ["", ",0\n", "nm,counts\n", "Raman,2024\n\nx,y\n", "Range,350,352\n"]
)
def test_two_columns(write, top):
    array = read(write(top + "352,3\n351,2\n350,1\n"))
    assert array.dims == ("wavelength",)
    assert array.attrs["kind"] == "spectrum"
    assert_array_equal(array.wavelength, [350, 351, 352])
    assert_array_equal(array, [1, 2, 3])


@pytest.mark.parametrize(
    ("title", "values"),
    [
        ("Abs.", [2, 1, 0]),
        ("ABSORBANCE (AU)", [2, 1, 0]),
        ("%T", [1, 10, 100]),
        ("Transmittance", [1, 10, 100]),
        ("Transmittance", [0.01, 0.1, 1]),
    ],
)
def test_absorbance_and_transmittance(write, title, values):
    array = read(write([["nm", title], *zip((250, 260, 270), values, strict=True)]))
    assert array.attrs["kind"] == "absorbance"
    assert_allclose(array, [2, 1, 0])


def test_no_light_is_saturation(write):
    array = read(write("nm,%T\n250,-0.01\n260,0\n270,1\n"))
    assert_allclose(array, [np.nan, np.nan, 2])
    assert array.attrs["saturated"] == 2


def test_absorbance_beside_its_transmittance_is_one_sample(write):
    assert_array_equal(read(write("nm,%T,Abs\n250,1,2.001\n260,10,1.001\n")), [2.001, 1.001])


def test_sample_names_stay_text(write):
    names = ["001", "NA", "=A1", "<b>", "太湖", "1.5m depth", "mq_river"]
    rows = [["Wavelength", *names], [250, *range(7)], [260, *range(7, 14)]]
    array = read(write(rows, encoding="utf-8-sig"))
    assert array.dims == ("sample", "wavelength")
    assert array.sample.values.tolist() == names
    assert_array_equal(array.sel(sample="NA"), [1, 8])


@pytest.mark.parametrize("corner", ["", "nm"])
@pytest.mark.parametrize("names", [["001", "002"], ["1", "2"], ["a", "b"], ["7", "river"]])
def test_numbered_samples(write, corner, names):
    array = read(write([[corner, *names], [250, 0.2, 0.4], [260, 0.1, 0.3]]))
    assert array.sample.values.tolist() == names
    assert_array_equal(array, [[0.2, 0.1], [0.4, 0.3]])


@pytest.mark.parametrize("names", [["423", "424", "425"], ["1201", "1202", "1203"]])
@pytest.mark.parametrize("step", [1, 5])
def test_sample_numbers_that_look_like_wavelengths_need_a_hint(write, names, step):
    path = write([["nm", *names], *([nm, *[250 / nm] * 3] for nm in range(230, 751, step))])
    with pytest.raises(ReadError, match='kind="absorbance"'):
        read(path)
    array = read(path, kind="absorbance")
    assert array.sample.values.tolist() == names
    assert array.attrs["kind"] == "absorbance"


@pytest.mark.parametrize(
    "text",
    [
        "nm,a,b\n250,3,6\n260,2,5\n270,1,4\n",
        "nm,a,b\n,Abs,Abs\n250,3,6\n260,2,5\n270,1,4\n",
        "a,b,Wavelength\n3,6,250\n2,5,260\n1,4,270\n",
        "sample,250,260,270\na,3,2,1\nb,6,5,4\n",
        "a,,b,\nnm,Abs,nm,Abs\n250,3,270,4\n260,2,260,5\n270,1,250,6\n",
        "nm,a,nm,b\n250,3,250,6\n260,2,260,5\n270,1,270,4\n",
    ],
)
def test_several_spectra(write, text):
    array = read(write(text))
    assert array.sample.values.tolist() == ["a", "b"]
    assert_array_equal(array, [[3, 2, 1], [6, 5, 4]])


def test_scans_of_unequal_length(write):
    array = read(write("a,,b,\nnm,Abs,nm,%T\n250,3,260,10\n260,2,270,100\n270,1,,\n"))
    assert_allclose(array, [[3, 2, 1], [np.nan, 1, 0]])


def test_repeated_names_are_numbered(write):
    assert read(write("nm,a,a\n250,1,2\n260,3,4\n")).sample.values.tolist() == ["a", "a (2)"]


def test_half_steps_printed_as_whole_numbers(write):
    array = read(write([[nm, at] for at, nm in enumerate([365, 366, 366, 367, 367, 368, 368])]))
    assert_array_equal(array.wavelength, [365, 365.5, 366, 366.5, 367, 367.5, 368])
    assert_array_equal(array, range(7))


def test_header_facts(write):
    text = "Integration time (s): 0,5\nEx. Wavelength: 350 nm\nnm;Signal (cps)\n390;1\n400;2\n"
    attrs = read(write(text)).attrs
    assert (attrs["integration_time"], attrs["excitation"], attrs["units"]) == (0.5, 350, "cps")
    assert "integration_time" not in read(write("Integration time: 500 ms\n390,1\n400,2\n")).attrs
