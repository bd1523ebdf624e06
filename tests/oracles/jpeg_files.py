"""Writes JPEG files with Pillow.

As a program, it writes those that the tests of mnc-image read into the folder that it is given.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

STYLES: dict[str, dict[str, Any]] = {
    "baseline": {"optimize": True},
    "progressive": {"progressive": True},
    "restarts": {"optimize": True, "restart_marker_blocks": 1, "subsampling": "4:2:2"},
    "progressive_restarts": {"progressive": True, "restart_marker_rows": 1, "subsampling": "4:4:4"},
}

if __name__ == "__main__":
    noise = np.random.default_rng(1).integers(0, 256, (19, 35, 3), np.uint8)
    for name, style in STYLES.items():
        Image.fromarray(noise).save(Path(sys.argv[1], f"{name}.jpg"), quality=40, **style)
