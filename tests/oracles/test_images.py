"""Images, against Pillow."""

from pathlib import Path

import numpy as np
from PIL import Image

from .command import answer, run


def test_lossless_images_go_in_and_come_out(tmp_path: Path) -> None:
    rng = np.random.default_rng(1)
    for shape, kind in [((), "png"), ((3,), "png"), ((4,), "png"), ((3,), "bmp"), ((3,), "BMP")]:
        pixels = rng.integers(0, 256, (13, 7, *shape), np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"in.{kind}")
        assert np.array_equal(answer(tmp_path, f'image("in.{kind}")'), pixels), kind
        run(tmp_path, f'in::x = image("in.{kind}");\nout::x = image("out.{kind}");')
        assert np.array_equal(Image.open(tmp_path / f"out.{kind}"), pixels), kind


def test_jpegs_agree_within_a_few_levels(tmp_path: Path) -> None:
    rows, columns = np.mgrid[:40, :56]
    pixels = np.dstack([4 * rows, 3 * columns, rows + columns]).astype(np.uint8)
    for progressive in (False, True):
        Image.fromarray(pixels).save(tmp_path / "in.jpg", quality=95, progressive=progressive)
        wanted = np.asarray(Image.open(tmp_path / "in.jpg"), np.int32)
        assert np.abs(answer(tmp_path, 'image("in.jpg")') - wanted).max() <= 4
    run(tmp_path, 'in::x = image("in.jpg");\nout::x = image("out.jpg");')
    assert np.abs(np.asarray(Image.open(tmp_path / "out.jpg")) - wanted).max() <= 8
