import json
import os
import pickle
import subprocess
import warnings

import numpy as np
import pytest

import mnc

SAME = "calc::lambda_flow same(x) { x 0 add y = } return y;"


def as_the_command_gives(path, values, folder):
    np.save(folder / "x.npy", values)
    command = [os.environ["MNC"], "run", path, "--json", f"--in=x=@{folder}/x.npy"]
    return json.loads(subprocess.check_output(command))["outputs"]["y"]


@pytest.mark.parametrize("places", [1, 2, 6])
def test_floats_become_what_the_command_makes_of_them(program, places, tmp_path):
    path, rng = program(SAME, places), np.random.default_rng(places)
    flow = mnc.compile(path)
    ties = (rng.integers(-(10 ** (places + 3)), 10 ** (places + 3), 2000) + 0.5) / 10**places
    values = np.concatenate([ties, rng.normal(0, 10, 2000), [1.005, -0.0, 1e-30, 5000, -60000]])
    for dtype in [np.float64, np.float32, np.float16]:
        typed = values.astype(dtype)
        typed = np.concatenate([typed, np.nextafter(typed, dtype(0))])
        with pytest.warns(UserWarning, match="clamped to quantmin..quantmax"):
            found = flow.floats(typed)
        assert found.dtype == np.float64
        assert found.tolist() == as_the_command_gives(path, typed, tmp_path), dtype


def test_declared_integers_are_not_scaled(program):
    text = """in::ids = integers(); out::best = integers(); out::picked = csv();
    calc::lambda_flow f(table, ids) {
        table ids gather picked =
        picked {axes: [0]} argmax best =
    } return picked, best;"""
    with warnings.catch_warnings(action="error"):
        floats = pickle.loads(pickle.dumps(mnc.compile(program(text, 2)).floats))
        picked, best = floats([0.5, 2, -1.25], ids=[2.0, 1.0])
    assert (picked.tolist(), best.tolist(), best.dtype) == ([-1.25, 2.0], [1], np.int32)


def test_what_is_no_real_number_is_refused(program):
    flow = mnc.compile(program("in::x = integers();" + SAME, 2)).same
    assert flow.floats(5) == 0.05
    for value, error, saying in [
        (np.nan, ValueError, "a NaN or an infinity"),
        (0.5, ValueError, "takes whole numbers"),
        (1e300, ValueError, "outside int32"),
        ("1", TypeError, "not real numbers"),
    ]:
        with pytest.raises(error, match=saying):
            flow.floats(value)


def test_a_model_is_imported_and_called(examples, tmp_path):
    images, labels = (
        np.loadtxt(examples / f"digits/test_{kind}.csv", np.float32, delimiter=",")
        for kind in ["images", "labels"]
    )
    path = examples / "digits/digits.onnx"
    model = mnc.import_model(
        path, output=tmp_path / "m", calibrate={"pixels": images}, quantres=3, verify=True
    )
    assert model.model.unit == 1000
    assert (model.floats(images) == labels).sum() >= 524
    assert "error" in (tmp_path / "m/report.md").read_text().lower()
    assert mnc.import_model(path, calibrate=images).floats(images[:2]).tolist() == [1, 4]
    with pytest.raises(mnc.CompileError, match=r"train\.py"):
        mnc.import_model(examples / "digits/train.py")
