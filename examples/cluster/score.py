"""Scores ten million images with the digit classifier on a Dask cluster, and again in one process.

The images are those of ../digits with seeded noise, made block by block where they are scored.
"""

import hashlib
import os
import sys
import time
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import mnc

DIGITS = Path(__file__).resolve().parent.parent / "digits"
BLOCKS, BLOCK_ROWS, PIXELS = 100, 100_000, 64

Array = NDArray[np.int32]


def score(block: int, classify: mnc.Flow, images: NDArray[np.uint8]) -> tuple[int, Array]:
    """Gives the id of the process that did the work, and a digit for each row of the block."""
    random = np.random.default_rng(block)
    rows = images[random.integers(len(images), size=BLOCK_ROWS)]
    noise = np.frombuffer(random.bytes(rows.size), np.uint8).reshape(rows.shape) & 3
    return os.getpid(), classify(np.minimum(rows + noise, 16))


def main() -> None:
    classify = mnc.compile(
        DIGITS / "digits.mnd",
        shapes={"x": (None, PIXELS)},
        ranges={"x": (0, 16)},
        freeze=["w1", "b1", "w2", "b2"],
        cwd=DIGITS,
        threads=1,  # The cluster supplies the parallelism.
    ).digits
    images = np.loadtxt(DIGITS / "test_images.csv", np.uint8, delimiter=",")

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        started = time.perf_counter()
        # Dask pickles the flow, machine code and all, and sends it to the workers.
        scored = client.gather(client.map(score, range(BLOCKS), classify=classify, images=images))
        seconds = time.perf_counter() - started
    on_cluster = np.concatenate([digits for _, digits in scored])
    workers = len({process for process, _ in scored})
    print(f"{len(on_cluster):,} rows on {workers} worker processes: {seconds:.1f} s")

    started = time.perf_counter()
    alone = np.concatenate([score(block, classify, images)[1] for block in range(BLOCKS)])
    print(f"{len(alone):,} rows in this process: {time.perf_counter() - started:.1f} s")

    if on_cluster.tobytes() != alone.tobytes():
        sys.exit("the answers differ")
    print(f"equal bit for bit: SHA-256 {hashlib.sha256(alone.tobytes()).hexdigest()[:16]}")


if __name__ == "__main__":
    main()
