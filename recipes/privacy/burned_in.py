"""Measures how much of the text in the real DICOM files `redact` covers. The boxes are model-labelled."""

import tempfile
from pathlib import Path

import numpy as np
import pydicom
from pydicom.pixels.processing import apply_color_lut
from running import DATA, Array, frames

# Each line of text, with the left, top, right and bottom of a box that holds it and nothing else.
LINES = {
    "OBXXXX1A_rle_2frame.dcm": {
        "PHILIPS": (6, 6, 80, 26), "OB": (90, 6, 124, 26), "MI 1.1": (568, 6, 634, 26),
        "5/25/2011": (664, 6, 780, 26), "11-05-25-142825": (90, 33, 270, 53), "Philips Healthcare": (322, 33, 515, 54),
        "TIB 0.2": (568, 33, 652, 53), "2:56:22 PM": (664, 33, 786, 53), "Gen OB": (0, 64, 80, 83),
        "C5-1": (0, 84, 56, 102), "28Hz": (0, 103, 58, 121), "11cm": (0, 122, 60, 141), "2D": (0, 160, 34, 176),
        "HGen": (6, 182, 66, 200), "Gn 60": (6, 201, 72, 219), "C 61": (6, 220, 58, 238), "3/3/4": (6, 239, 82, 259),
        "Cist Mag": (141, 84, 218, 105), "1.06 cm": (236, 84, 308, 104), "G": (160, 475, 172, 487),
        "P": (137, 487, 150, 502), "R": (180, 487, 194, 502), "1.8 3.6": (138, 507, 194, 522),
    },
    "US1_J2KI.dcm": {
        "BAPTIST MED CTR": (16, 24, 172, 40), "630P630": (16, 41, 94, 56), "78F78": (16, 57, 74, 72),
        "44CG43": (16, 73, 84, 88), "IM#2": (16, 89, 64, 103), "GE": (304, 24, 334, 40), "+2:09:04": (276, 41, 362, 56),
        "3cm3cm M12L": (496, 24, 622, 40), "MSCSKEL": (546, 41, 622, 56), "CINE 0118": (526, 57, 622, 72),
        "22G22": (566, 73, 622, 88), "78DR78": (556, 89, 622, 102), "PWR, left top": (8, 137, 40, 151),
        "PWR, left bottom": (8, 219, 40, 232), "PWR, right top": (598, 137, 630, 151),
        "PWR, right bottom": (598, 219, 630, 232), "LYMPH NODE": (246, 360, 362, 377),
        "TIS<0.4 MI=0.8 AO=100%": (396, 456, 622, 473),
    },
    "examples_ybr_color.dcm": {
        "PLA": (11, 3, 31, 12), "Gen THI": (0, 14, 38, 22), "S": (0, 23, 9, 32), "Crd": (300, 14, 318, 23),
        "P21": (300, 24, 318, 33), "MI": (303, 63, 316, 71), "0.9": (303, 72, 317, 79), "TIS": (302, 81, 318, 89),
        "0.7": (303, 90, 317, 98), "A": (299, 119, 306, 127), "B": (299, 133, 306, 140), "19": (285, 198, 298, 207),
        "Gen": (58, 230, 76, 238), "0": (102, 230, 110, 238), "Sector": (136, 230, 160, 238),
        "MB Off": (175, 230, 199, 238), "On": (222, 230, 235, 238), "Page 1/3": (245, 230, 278, 239),
    },
}  # fmt: skip


def pixels(path: Path) -> Array:
    """What pydicom makes of a file in colour, as RGB bytes [frames, height, width, 3]."""
    file = pydicom.dcmread(path)
    values = file.pixel_array
    if file.PhotometricInterpretation == "PALETTE COLOR":
        values = apply_color_lut(values, file)
    values = values >> 8 if values.dtype == np.uint16 else values
    return np.asarray(values.reshape(-1, file.Rows, file.Columns, 3).astype(np.uint8))


def missed(name: str, folder: Path) -> list[str]:
    """The lines of which more than 2 % of the ink is left in any frame."""
    path = DATA / "ultrasound/dicom" / name
    before = pixels(path)
    after = frames(folder, path, before.shape, float(pydicom.dcmread(path).get("FrameTime", 40)))

    def is_left(left: int, top: int, right: int, bottom: int) -> bool:
        old, new = (all[:, top:bottom, left:right].max(3) for all in (before, after))
        ink = old > (np.median(old) + old.max()) / 2
        return bool(((ink & (new > 0)).sum((1, 2)) > 0.02 * ink.sum((1, 2))).any())

    return [line for line, box in LINES[name].items() if is_left(*box)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        left = [line for name in LINES for line in missed(name, Path(folder))]
    count = sum(map(len, LINES.values()))
    print(f"burned-in text: {count - len(left)} of {count} lines covered in every frame; left: {left}")
