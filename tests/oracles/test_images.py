"""Images, against Pillow."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from .command import answer, run
from .jpeg_files import STYLES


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


def test_a_jpeg_in_any_style_is_read_whole_or_refused(tmp_path: Path) -> None:
    rng, path = np.random.default_rng(2), tmp_path / "in.jpg"
    for style, mode, quality in product(STYLES.values(), ("L", "RGB", "CMYK"), (10, 100)):
        size = rng.integers(20, 200, 2)
        noise = Image.fromarray(rng.integers(0, 256, (*size, 3), np.uint8))
        noise.convert(mode).save(path, quality=quality, **style)
        assert answer(tmp_path, 'image("in.jpg")').shape[:2] == tuple(size)
        path.write_bytes(path.read_bytes()[:-8] + b"\xff\xd9")
        with pytest.raises(AssertionError, match="the image is damaged"):
            answer(tmp_path, 'image("in.jpg")')


def test_a_photo_is_turned_upright(tmp_path: Path) -> None:
    pixels = np.random.default_rng(3).integers(0, 256, (3, 5, 3), np.uint8)
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        Image.fromarray(pixels).save(tmp_path / "in.png", exif=exif)
        wanted = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "in.png")))
        assert np.array_equal(answer(tmp_path, 'image("in.png")'), wanted), orientation
