import numpy as np
import xarray as xr

from trilinea.data.history import history, leave_out, left_out, note, notes, record, step_record


def test_records_pile_up_beside_another_tools_text():
    data = xr.Dataset(attrs={"history": "2024-01-01: made elsewhere"})
    done = record(record(data, "crop", "a\nb", to=np.arange(2)), "crop", "Again.", to=np.float32(1))
    assert history(done)[0] == {"step": "crop", "summary": "a\nb", "to": [0, 1]}
    assert step_record(done, "crop")["to"] == 1
    assert step_record(done, "blank") is None
    assert history(data) == []


def test_a_note_is_made_once():
    data = note(note(xr.Dataset(), "水\u2028", "水\u2028", attention=True), "水\u2028", "b")
    assert notes(data) == [
        {"text": "水\u2028", "attention": True},
        {"text": "b", "attention": False},
    ]


def test_leaving_out_records_absent_samples_too():
    data = leave_out(xr.Dataset(coords={"sample": ["a", "b"]}), {"a": "cracked", "z": "lost"})
    assert data["sample"].values.tolist() == ["b"]
    assert [item["reason"] for item in left_out(data)] == ["cracked", "lost"]
