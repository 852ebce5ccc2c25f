"""Real Pupil Core gaze as Pupil Capture 3 would publish it, and pictures to go with it."""

import csv
import itertools
from fractions import Fraction
from functools import cache

import av
import msgpack
from helpers import shared

from . import neon_recording
from .device import Loop, Sample

PICTURES = 60
PIXEL_FORMATS = {"jpeg": "yuvj422p", "yuv": "yuvj422p", "bgr": "bgr24", "gray": "gray"}


def unpack(data):
    """A recording wraps nested datums in an extension type, which the network does not."""
    return msgpack.unpackb(data, strict_map_key=False, ext_hook=lambda _, inner: unpack(inner))


def binocular():
    with shared("gaze/pupil_core/binocular_only_gaze.pldata").open("rb") as file:
        datums = [unpack(payload) for _, payload in msgpack.Unpacker(file)]
    # The version that made the file keyed these by integers, which the maker's client now refuses.
    for datum, name in itertools.product(datums, ["eye_centers_3d", "gaze_normals_3d"]):
        datum[name] = {str(eye): vector for eye, vector in datum[name].items()}
    return datums


def exported(row):
    """A datum from a row of Pupil Player's export, which keeps only the time and eye of each pupil datum."""

    def vector(name, axes="xyz"):
        return [float(row[f"{name}_{axis}"]) for axis in axes]

    times = {eye: float(time) for time, eye in (pair.split("-") for pair in row["base_data"].split())}
    datum = {
        "topic": f"gaze.3d.{''.join(times)}.",
        "timestamp": float(row["gaze_timestamp"]),
        "confidence": float(row["confidence"]),
        "norm_pos": vector("norm_pos", "xy"),
        "gaze_point_3d": vector("gaze_point_3d"),
        "base_data": [{"topic": f"pupil.{eye}.3d", "id": int(eye), "timestamp": times[eye]} for eye in times],
    }
    centres = {eye: vector(f"eye_center{eye}_3d") for eye in times}
    normals = {eye: vector(f"gaze_normal{eye}") for eye in times}
    if len(times) == 2:
        return datum | {"eye_centers_3d": centres, "gaze_normals_3d": normals}
    [eye] = times
    return datum | {"eye_center_3d": centres[eye], "gaze_normal_3d": normals[eye]}


def mixed():
    text = shared("gaze/pupil_core/gaze_positions.csv").read_text()
    return [exported(row) for row in csv.DictReader(text.splitlines())]


@cache
def gaze(kind):
    datums = list(enumerate({"binocular": binocular, "mixed": mixed, "unordered": mixed}[kind]()))
    first, last = datums[0][1]["timestamp"], datums[-1][1]["timestamp"]
    if kind == "unordered":
        # The export was sorted. Live, a datum leaves with the older of its pupil datums, near enough.
        datums.sort(key=lambda pair: min(pupil["timestamp"] for pupil in pair[1]["base_data"]))
    samples = [Sample(datum["timestamp"] - first, index, datum) for index, datum in datums]
    return Loop(samples, last - first + 0.0025)


def restamped(datum, time):
    shift = time - datum["timestamp"]
    pupils = [pupil | {"timestamp": pupil["timestamp"] + shift} for pupil in datum["base_data"]]
    return datum | {"timestamp": time, "base_data": pupils}


def packed_planes(frame):
    """The planes one after another, without the padding of their rows."""
    depth = 3 if frame.format.name == "bgr24" else 1
    return b"".join(
        memoryview(plane)[row * plane.line_size :][: plane.width * depth]
        for plane in frame.planes
        for row in range(plane.height)
    )


@cache
def decoded(size):
    with neon_recording.scene() as file:
        frames = itertools.islice(file.decode(video=0), PICTURES)
        return [frame.reformat(*size) for frame in frames]


@cache
def pictures(size, format):
    """The start of the Neon video, which has nothing to do with this gaze."""
    frames = [frame.reformat(format=PIXEL_FORMATS[format]) for frame in decoded(size)]
    if format != "jpeg":
        return [packed_planes(frame) for frame in frames]
    encoder = av.CodecContext.create("mjpeg", "w")
    (encoder.width, encoder.height), encoder.pix_fmt = size, PIXEL_FORMATS[format]
    encoder.time_base, encoder.qmin, encoder.qmax = Fraction(1, 90000), 4, 4
    return [bytes(packet) for frame in [*frames, None] for packet in encoder.encode(frame)]
