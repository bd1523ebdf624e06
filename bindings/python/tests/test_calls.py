import ctypes
import gc
import multiprocessing
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import mnc

X, W = np.array([[1, 2], [-3, -4]], np.int32), np.array([[5], [6]], np.int32)


def random(*shape, seed=0):
    return np.random.default_rng(seed).integers(-(2**31), 2**31, shape, dtype=np.int32)


def test_a_product_wraps_as_numpys_does(flows):
    x, w = random(70, 130), random(130, 50, seed=1)
    y, total = flows.layer(x, w, 3)
    expected = np.maximum(x @ w + np.int32(3), 0)
    np.testing.assert_array_equal(y, expected, strict=True)
    assert total.item() == expected.sum(dtype=np.int32)


def test_inputs_go_by_position_or_by_name(flows):
    by_name = flows["layer"].run(X, bias=1, w=W)
    assert {name: value.tolist() for name, value in by_name.items()} == {
        "y": [[18], [0]],
        "total": flows.layer(X, W, 1)[1].tolist(),
    }


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [((X, W), {}), ((X, W, 1, 1), {}), ((X, W, 1), {"x": X}), ((X, W), {"bais": 1})],
)
def test_a_wrong_list_of_inputs_names_the_right_one(flows, args, kwargs):
    with pytest.raises(TypeError, match=r"layer\(\) takes the inputs \(x, w, bias\)"):
        flows.layer(*args, **kwargs)


def test_a_library_is_callable_only_with_one_flow(flows, source):
    assert mnc.compile(source, flow="root")([16, 26]).tolist() == [4, 5]
    with pytest.raises(TypeError, match="layer, root, same"):
        flows([16])
    with pytest.raises(AttributeError, match="layer, root, same"):
        flows.missing([16])


@pytest.mark.parametrize(
    "value",
    [
        7,
        [[1, 2], [3, 4]],
        [],
        np.zeros((2, 0, 3), np.int32),
        np.array([True, False]),
        np.array([0, 2**31 - 1], np.uint64),
        np.array([-(2**31), 5], np.int64),
        np.array([-128, 127], np.int8),
        random(3, 4).astype(">i4"),
        random(3, 4).T,
        random(6, 8)[::2, ::-3],
        random(2, 3, 1, 2, 2),
        np.broadcast_to(np.int32(9), (3, 2)),
        np.frombuffer(bytes(range(13)), np.int32, offset=1),
    ],
)
def test_integers_of_any_type_and_layout_keep_their_values(flows, value):
    np.testing.assert_array_equal(flows.same(value), np.array(value, np.int32), strict=True)


@pytest.mark.parametrize(
    ("value", "error", "saying"),
    [
        ([1.5], TypeError, "holds float64"),
        ("12", TypeError, "stored integers"),
        (None, TypeError, "holds object"),
        ([2**31], ValueError, "2147483648, which is outside int32"),
        ([0, -(2**31) - 1], ValueError, "-2147483649"),
        (np.array([2**63], np.uint64), ValueError, "outside int32"),
        (np.ma.array([1, 2], mask=[0, 1]), ValueError, "masked"),
    ],
)
def test_nothing_is_rounded_or_wrapped_on_the_way_in(flows, value, error, saying):
    with pytest.raises(error, match=f"input 't' .*{saying}"):
        flows.same(value)


def test_a_refusal_names_its_line_and_leaves_the_flow_usable(flows):
    with pytest.raises(ValueError, match=r"(?s)isqrt.*p\.mnd:9"):
        flows.root([4, -1])
    assert flows.root([4, 9]).tolist() == [2, 3]


def test_a_result_outlives_the_next_call_and_can_be_its_input(flows):
    first = flows.root([256, 81])
    assert flows.root(first).tolist() == [4, 3]
    assert first.tolist() == [16, 9]


def test_int32_input_is_not_copied(program):
    total = mnc.compile(program("calc::lambda_flow f(x) { x tensor_sum s = } return s;"))

    def peak_bytes(array):
        tracemalloc.start()
        assert total(array).item() == array.size
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    ones = np.ones((1000, 1000), np.int32)
    ones.flags.writeable = False
    assert peak_bytes(ones) < ones.nbytes / 100
    assert peak_bytes(ones.astype(np.int64)) >= ones.nbytes


def test_the_gil_is_released_while_a_flow_runs(flows, monkeypatch):
    """With switching off, the counting thread runs only where the caller gives up the GIL."""
    square, ticks, is_done = random(600, 600), [0], threading.Event()
    # Nothing else in the call may give it up.
    monkeypatch.setattr(ctypes, "memmove", lambda *_: None)
    monkeypatch.setattr(np, "empty", lambda *_: X)

    def count():
        while not is_done.wait(0.0001):
            ticks[0] += 1

    flows.layer(X, W, 0)
    counter, interval = threading.Thread(target=count), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        counter.start()
        before = ticks[0]
        has_ticked = any(flows.layer(square, square, 0) and ticks[0] > before for _ in range(200))
    finally:
        is_done.set()
        sys.setswitchinterval(interval)
    counter.join()
    assert has_ticked


def test_threads_share_a_flow(flows):
    def check(seed):
        x = random(40 + seed % 9, 40, seed=seed)
        np.testing.assert_array_equal(flows.layer(x, x.T, 0)[0], np.maximum(x @ x.T, 0))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check, range(200)))


def test_a_forked_child_goes_on_with_the_parents_flow(flows):
    square = random(300, 300)
    expected = flows.layer(square, square, 0)[0]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.apply_async(flows.layer, (square, square, 0)).get(timeout=120)[0]
    np.testing.assert_array_equal(found, expected)


def test_a_dropped_library_gives_back_its_code_and_threads(flows, tmp_path):
    def footprint_after_loading(thread_counts):
        for threads in thread_counts:
            mnc.load(tmp_path / "p.so", threads=threads).same(np.zeros(1 << 20, np.int32))
        gc.collect()
        mappings = Path("/proc/self/maps").read_text().count("/mnc-")
        return mappings, len(list(Path("/proc/self/task").iterdir()))

    flows.save(tmp_path / "p.so")
    mappings, threads = footprint_after_loading(range(2, 14))
    mappings_again, threads_again = footprint_after_loading(range(2, 14))
    assert 0 < mappings_again <= mappings
    assert threads_again <= threads
