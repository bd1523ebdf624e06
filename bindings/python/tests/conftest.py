"""The tests use the installed wheel, and the compiler that the environment variable MNC names."""

from pathlib import Path

import pytest

import mnc

LAYER = """
in::bias = 1;
calc::lambda_flow layer(x, w) {
    x w matmul bias add relu y =
    y tensor_sum total =
} return y, total;
calc::lambda_flow root(v) { v isqrt r = } return r;
calc::lambda_flow same(t) { t 0 add u = } return u;
"""


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Writes a source after a header of three lines, and gives its path."""

    def write(text: str, places: int = 0) -> Path:
        path = tmp_path_factory.mktemp("program") / "p.mnd"
        path.write_text(f"mnd::quantmax=1000;\nmnd::quantmin=-1000;\nmnd::quantres={places};{text}")
        return path

    return write


@pytest.fixture(scope="session")
def source(program):
    return program(LAYER)


@pytest.fixture(scope="session")
def flows(source):
    return mnc.compile(source)


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[3] / "examples"
