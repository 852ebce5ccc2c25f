"""The bytes of Neon's gaze, IMU and calibration. Names of gaze fields are those of the maker's client."""

import struct
import zlib

import numpy as np

SERIAL = "000000"
# Made up, but close to a real scene camera of 1600 x 1200. The distortion is OpenCV's rational model.
SCENE_MATRIX = [[890.0, 0.0, 800.0], [0.0, 890.0, 600.0], [0.0, 0.0, 1.0]]
SCENE_DISTORTION = [-0.13, 0.11, 0.0, 0.0, 0.0, 0.17, 0.05, 0.025]


def eye_state(side, diameter, centre, axis):
    return (
        {f"pupil_diameter_{side}": diameter}
        | {f"eyeball_center_{side}_{name}": value for name, value in zip("xyz", centre, strict=True)}
        | {f"optical_axis_{side}_{name}": value for name, value in zip("xyz", axis, strict=True)}
    )


def eyelid(side, *values):
    names = ["angle_top", "angle_bottom", "aperture"]
    return {f"eyelid_{name}_{side}": value for name, value in zip(names, values, strict=True)}


# The recording has none of these. They are made up, all different, and exact as 32-bit floats.
EYE_STATE = {
    **eye_state("left", 3.5, (-31.5, 10.5, -35.0), (0.125, 0.25, 0.9609375)),
    **eye_state("right", 4.0, (31.5, 11.0, -36.0), (-0.0625, 0.1875, 0.98046875)),
}
EYELIDS = eyelid("left", 0.5, -0.625, 11.5) | eyelid("right", 0.375, -0.75, 12.0)


def gaze_values(size, x, y, worn):
    """A packet's fields in their order. Each eye's own point is made up: 8 px to its side of the real one."""
    if size == 17:
        return {"left_x": x - 8, "left_y": y, "worn": worn, "right_x": x + 8, "right_y": y}
    mono = {"mono_left_x": x - 8, "mono_left_y": y, "mono_right_x": x + 8, "mono_right_y": y}
    more = {9: {}, 25: mono, 65: EYE_STATE, 89: EYE_STATE | EYELIDS, 105: EYE_STATE | EYELIDS | mono}
    return {"x": x, "y": y, "worn": worn} | more[size]


def gaze(values):
    x, y, worn, *more = values.values()
    return struct.pack(f"!ffB{len(more)}f", x, y, 255 * worn, *more)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def imu(seconds, values):
    """A protobuf message: the time in nanoseconds, then three messages of floats, less their zeros."""
    packet = b"\x08" + varint(round(seconds * 1e9))
    for field, name in enumerate(["acceleration", "gyro", "quaternion"], 2):
        floats = b"".join(struct.pack("<Bf", n << 3 | 5, v) for n, v in enumerate(values[name], 1) if v)
        packet += bytes([field << 3 | 2, len(floats)]) + floats
    return packet


def calibration():
    eye = [[[140, 0, 96], [0, 140, 96], [0, 0, 1]], np.zeros(8), np.eye(4)]
    arrays = [SCENE_MATRIX, SCENE_DISTORTION, np.eye(4), *eye, *eye]
    body = b"\x01" + SERIAL.encode() + b"".join(np.array(array, "<f8").tobytes() for array in arrays)
    # The maker's client ignores the checksum, so its kind is a guess.
    return body + struct.pack("<I", zlib.crc32(body))
