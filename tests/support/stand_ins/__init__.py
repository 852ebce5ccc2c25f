"""Servers that speak an eye tracker's network protocol and replay real recordings. We own no device.

with Neon(clock_offset=30) as neon:
    scanpath("run", neon.address, ...)
    neon.sent["gaze"][0].time
"""

from .neon import Neon
from .pupil import Pupil

__all__ = ["Neon", "Pupil"]
