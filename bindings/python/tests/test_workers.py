import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mnc

WORKER = """
import importlib.util, pickle, shutil, sys
sys.path.append(sys.argv[1])
assert importlib.util.find_spec("mnc") is None and shutil.which("mnc") is None
flow = pickle.load(sys.stdin.buffer)
try:
    flow([-1])
except Exception as refusal:
    pickle.dump((flow([49, 64]), refusal, flow), sys.stdout.buffer)
"""


def test_a_copy_is_a_flow_of_the_installed_package(flows):
    for copied in [pickle.loads(pickle.dumps(flows)), copy.deepcopy(flows)]:
        assert isinstance(copied, mnc.Library)
        assert copied.root([81]).tolist() == [9]
    assert isinstance(pickle.loads(pickle.dumps(flows.root)), mnc.Flow)


def test_a_worker_needs_only_numpy(flows, tmp_path):
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (tmp_path / folder.name).symlink_to(folder)
    worker = subprocess.run(
        [sys.executable, "-I", "-S", "-c", WORKER, tmp_path],
        input=pickle.dumps(flows.root),
        stdout=subprocess.PIPE,
        env={"PATH": "/nonexistent"},
        check=True,
    )
    answer, refusal, returned = pickle.loads(worker.stdout)
    assert answer.tolist() == [7, 8]
    assert isinstance(refusal, ValueError)
    assert isinstance(returned, mnc.Flow)


def test_a_pickle_outlives_the_release_that_made_it(flows, monkeypatch):
    pickled = pickle.dumps(flows.root)
    monkeypatch.setattr(mnc._runtime, "_SOURCE", "another release")
    monkeypatch.delattr(mnc._runtime, "_open")
    assert pickle.loads(pickled)([36]).tolist() == [6]


def test_a_compile_error_pickles(source):
    with pytest.raises(mnc.CompileError) as misuse:
        mnc.compile(source, cpu="abacus")
    copied = pickle.loads(pickle.dumps(misuse.value))
    assert (str(copied), copied.status) == (str(misuse.value), 2)


def test_dask_scores_ten_million_rows_as_one_process_does(examples):
    script = examples / "cluster" / "score.py"
    printed = subprocess.run(
        [sys.executable, script], stdout=subprocess.PIPE, text=True, check=True
    )
    assert "10,000,000 rows on 2 worker processes" in printed.stdout
    assert "equal bit for bit" in printed.stdout
