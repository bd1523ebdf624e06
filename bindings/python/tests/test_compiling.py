import json
import os
import subprocess
import sys
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

import mnc


def run_mnc(*arguments):
    command = [os.environ["MNC"], *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_the_package_is_typed_and_has_the_compilers_version():
    assert resources.files("mnc").joinpath("py.typed").is_file()
    assert run_mnc("--version").split()[1] == mnc.__version__


def test_the_digit_classifier_reads_real_digits(examples):
    folder = examples / "digits"
    classify = mnc.compile(
        folder / "digits.mnd",
        shapes={"x": (None, 64)},
        ranges={"x": (0, 16)},
        freeze=["w1", "b1", "w2", "b2"],
        deny_wrap=True,
        verify=True,
        cwd=folder,
    )
    assert classify.digits.inputs == (mnc.Input("x", (None, 64), (0, 16)),)
    images, labels = (
        np.loadtxt(folder / f"test_{kind}.csv", np.int32, delimiter=",", ndmin=2)
        for kind in ["images", "labels"]
    )
    assert (classify(images) == labels).sum() == 526
    with pytest.raises(ValueError, match="input 'x' has shape"):
        classify(images[:, :8])
    with pytest.raises(ValueError, match="outside its --range"):
        classify(images + 1)


@pytest.mark.parametrize(("bias", "expected"), [(None, 18), (-2, 15)])
def test_arrays_are_frozen_as_stored_integers(program, bias, expected):
    text = "in::bias = 1; calc::lambda_flow f(x, w) { x w matmul bias add y = } return y;"
    freeze = {"w": np.array([[5, 6]]).T, "bias": bias}
    flow = mnc.compile(program(text, places=2), freeze=freeze, shapes={"x": "1x2"}).f
    assert (flow.inputs, flow.outputs, flow.unit) == ((("x", (1, 2), None),), ("y",), 100)
    assert flow([[1, 2]]).tolist() == [[expected]]


def test_overflow_wraps_traps_or_saturates(program):
    path = program("calc::lambda_flow f(x) { x x mul y = } return y;")
    assert mnc.compile(path, shapes={"x": ()})(1 << 16) == 0
    assert mnc.compile(path, overflow="saturate")(1 << 16) == 1000
    with pytest.raises(ValueError, match="overflow trap"):
        mnc.compile(path, overflow="trap")(1 << 16)


def test_the_compilers_diagnostics_come_through(program, source):
    with pytest.raises(mnc.CompileError, match="E003") as refusal:
        mnc.compile(program("calc::lambda_flow f(x) { x z add y = } return y;"))
    assert refusal.value.status == 1
    with pytest.raises(mnc.CompileError, match="--freeze") as misuse:
        mnc.compile(source, freeze="nothing")
    assert misuse.value.status == 2
    with pytest.warns(UserWarning, match="W001"):
        mnc.compile(program("calc::lambda_flow f(x, spare) { x relu y = } return y;"))


def test_a_path_is_never_taken_for_a_flag(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "--a b;.mnd").write_text(source.read_text())
    assert list(mnc.compile("--a b;.mnd")) == ["layer", "root", "same"]


def test_the_wheels_compiler_needs_no_path(source, monkeypatch):
    monkeypatch.delenv("MNC")
    monkeypatch.setenv("PATH", "/nonexistent")
    assert mnc.compile(source).root(49) == 7
    assert subprocess.check_output([Path(sys.executable).with_name("mnc"), "--version"])


def test_a_missing_compiler_says_what_to_do(source, monkeypatch):
    monkeypatch.setenv("MNC", "/nonexistent/mnc")
    with pytest.raises(mnc.CompileError, match="put mnc on PATH"):
        mnc.compile(source)


def test_load_takes_any_prefix_and_sees_a_rebuilt_file(program, tmp_path):
    def built(factor):
        path = program(f"calc::lambda_flow f(x) {{ x {factor} mul y = }} return y;")
        run_mnc("build", path, "--emit=lib", "--prefix=other", "-o", tmp_path / "p.so")
        (tmp_path / "p.h").unlink()
        return mnc.load(tmp_path / "p.so")

    assert [flow(5) for flow in [built(2), built(3)]] == [10, 15]


def test_load_refuses_other_files(flows, source, tmp_path):
    flows.save(tmp_path / "whole.so")
    whole = (tmp_path / "whole.so").read_bytes()
    for content, saying in [
        (b"", "not a shared library"),
        (source.read_bytes(), "not a shared library"),
        (whole[:20], "cut short"),
        (whole[: len(whole) // 2], "cut short"),
        (whole[:-1], "cut short"),
        (whole.replace(b"mnc\0{", b"xyz\0{"), "does not come from"),
        (whole.replace(b"\1\0\0\0mnc\0", b"\2\0\0\0mnc\0"), "later mnc"),
    ]:
        (tmp_path / "bad.so").write_bytes(content)
        with pytest.raises(ValueError, match=f"bad.so: it .*{saying}"):
            mnc.load(tmp_path / "bad.so")


def test_a_librarys_note_keeps_its_first_format(source, tmp_path):
    hints = {"shapes": {"x": (None, 2), "bias": ()}, "ranges": {"x": (-3, 4)}}
    mnc.compile(source, flow="layer", **hints).save(tmp_path / "p.so")
    extract = ["objcopy", "-O", "binary", "--only-section=.note.mnc", "p.so", "note"]
    subprocess.run(extract, cwd=tmp_path, check=True)
    note = (tmp_path / "note").read_bytes()
    golden = Path(__file__).with_name("version1.note").read_bytes()
    found, first = (json.loads(it[16:].rstrip(b"\0")) for it in (note, golden))
    del found["flows"][0]["scales"]
    assert (note[:4], note[8:16], found) == (golden[:4], golden[8:16], first)

    earlier = golden.ljust(len(note), b"\0")
    (tmp_path / "old.so").write_bytes((tmp_path / "p.so").read_bytes().replace(note, earlier))
    old = mnc.load(tmp_path / "old.so")
    assert old([[1, 2]], [[3], [4]], 1)[1] == 12
    with pytest.raises(ValueError, match="build it again"):
        old.floats([[1, 2]], [[3], [4]], 1)
