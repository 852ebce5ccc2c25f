"""Passes each sample of one LSL stream on to another, and does nothing else."""

import pylsl

inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "bench-gaze")[0])
outlet = pylsl.StreamOutlet(pylsl.StreamInfo("bench-relayed", "Gaze", 3, 200, "double64", "relay"))
while True:
    outlet.push_sample(*inlet.pull_sample())
