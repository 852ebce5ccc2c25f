"""The real Neon recording and a real IMU's table, as loops of samples."""

import csv
import math
from functools import cache

import av
import numpy as np
from helpers import shared

from .device import Loop, Sample

SOUND_RATE, SOUND_FRAME = 8000, 1024
FRAME_SECONDS = 1 / 30
# The first key frame that has gaze. The others are 0 and 120.
FIRST_WITH_GAZE = 60


def path(name):
    return shared(f"recordings/neon/{name}")


def scene():
    return av.open(path("Neon Scene Camera v1 ps1.mp4"))


def seconds_in(name, first_frame):
    start = np.fromfile(path("Neon Scene Camera v1 ps1.time"), "<i8")[first_frame]
    return ((np.fromfile(path(name), "<i8") - start) / 1e9).tolist()


def length_prefixed(data, width):
    at = 0
    while at < len(data):
        end = at + width + int.from_bytes(data[at : at + width])
        yield data[at + width : end]
        at = end


@cache
def parameter_sets():
    """The one SPS and the one PPS of the file's `avcC` box."""
    with scene() as file:
        box = file.streams.video[0].codec_context.extradata
    sps = next(length_prefixed(box[6:], 2))
    return sps, next(length_prefixed(box[9 + len(sps) :], 2))


@cache
def frames(first_frame):
    times = seconds_in("Neon Scene Camera v1 ps1.time", first_frame)
    with scene() as file:
        packets = [packet for packet in file.demux(video=0) if packet.size]
    samples = [
        Sample(time, index, {"key": packet.is_keyframe, "units": list(length_prefixed(bytes(packet), 4))})
        for index, (time, packet) in enumerate(zip(times, packets, strict=True))
    ]
    return Loop(samples[first_frame:], times[-1] + FRAME_SECONDS)


@cache
def gaze(first_frame):
    seconds = frames(first_frame).seconds
    points = np.fromfile(path("gaze ps1.raw"), "<f4").reshape(-1, 2).tolist()
    worn = path("worn ps1.raw").read_bytes()
    samples = [
        Sample(time, index, {"x": points[index][0], "y": points[index][1], "worn": worn[index] == 255})
        for index, time in enumerate(seconds_in("gaze ps1.time", first_frame))
        if 0 <= time < seconds
    ]
    return Loop(samples, seconds)


@cache
def sound():
    """The device records sound at a high rate and streams it at 8 kHz, so this is encoded again."""
    encoder = av.CodecContext.create("aac", "w")
    encoder.sample_rate, encoder.layout, encoder.format, encoder.bit_rate = SOUND_RATE, "mono", "fltp", 32000
    packets = []
    with scene() as file:
        for frame in file.decode(audio=0):
            frame.pts = None
            packets += encoder.encode(frame)
    step = SOUND_FRAME / SOUND_RATE
    samples = [Sample(index * step, index, {"aac": bytes(packet)}) for index, packet in enumerate(packets)]
    return Loop(samples, len(samples) * step)


def quaternion(roll, pitch):
    """As w, x, y, z. The table has none of its own, so this is only a plausible one."""
    a, b = math.radians(roll) / 2, math.radians(pitch) / 2
    return [
        math.cos(a) * math.cos(b),
        math.cos(a) * math.sin(b),
        math.sin(a) * math.cos(b),
        -math.sin(a) * math.sin(b),
    ]


@cache
def imu():
    rows = list(csv.DictReader(shared("signals/pupil_invisible_imu.csv").read_text().splitlines()))
    samples = []
    for index, row in enumerate(rows):
        values = {
            "acceleration": [float(row[f"acceleration {axis} [g]"]) for axis in "xyz"],
            "gyro": [float(row[f"gyro {axis} [deg/s]"]) for axis in "xyz"],
            "quaternion": quaternion(float(row["roll [deg]"]), float(row["pitch [deg]"])),
        }
        time = (int(row["timestamp [ns]"]) - int(rows[0]["timestamp [ns]"])) / 1e9
        samples.append(Sample(time, index, {name: np.float32(v).tolist() for name, v in values.items()}))
    return Loop(samples, samples[-1].time + samples[1].time)
