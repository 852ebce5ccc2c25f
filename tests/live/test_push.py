"""`Push` through the Python client, and frames' pixels for subscribers."""

import io
import itertools
import re
import threading
import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from helpers import ALIGNED, ROOT, graph
from live_runs import LiveRun, assert_its_log_gives_the_same, paced
from PIL import Image
from scanpath import Frame, Gap, ScanpathError, ScanpathWarning

PUSHED = ALIGNED | {"video": "op: video, push: true", "gaze": "op: gaze, push: true"}
GREY = np.full((48, 64), 90, np.uint8)


def jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=95)
    return file.getvalue()


def refused(call, *arguments, **options):
    with pytest.raises(ScanpathError) as error:
        call(*arguments, **options)
    return str(error.value)


def test_every_kind_keeps_its_time_and_the_log_gives_the_same():
    nodes = graph(
        **PUSHED
        | {
            "aligned": "op: align, in: { frames: video, gaze: gaze, audio: audio, signals: [imu], events: [marks] }"
        },
        other="op: gaze, push: true",
        audio="op: audio, push: true",
        imu="op: signal, push: true",
        marks="op: events, push: true",
        clips="op: window, in: aligned, length: 50ms, frames: 1, size: [64, 48]",
        pictures="op: write, in: clips, path: clips.npy",
        frames="op: write, in: aligned, path: frames.jsonl",
        log="op: write, in: [video, gaze, other, audio, imu, marks], path: run.mcap",
    )
    colours = [np.full((48, 64, 3), (10 * number, 200, 30), np.uint8) for number in range(20)]
    with LiveRun(nodes, "--listen", "0", taps=["aligned", "other"]) as run:
        with run.client().push() as push:
            for number in paced(20, 20):
                now = 1e6 + number / 20
                with push.together() as dropped:
                    push.frame(jpeg(colours[number]) if number % 2 else colours[number], now)
                    push.gaze(number / 20, None if number == 3 else 0.5, now + 0.01, source="gaze")
                    push.sound(np.full((400, 2), 8192, np.int16), 8000, now)
                    push.signal({"a": number, "b": None}, now + 0.02)
                assert dropped == []
                if number == 10:
                    assert (
                        push.event("probe", now + 0.01, duration=0.1)
                        == push.gaze(1, 1, now, source="other")
                        == []
                    )
            assert "one of `gaze`, `other`" in refused(push.gaze, 0, 0)
        run.until(lambda: any("has ended" in line for line in run.stderr))
        assert "FAILED_PRECONDITION" in refused(push.event, "late")
    assert len(run["aligned"]) == 20
    for number, frame in enumerate(run["aligned"]):
        assert frame["time"] == pytest.approx(number / 20, abs=1e-6)
        [sample], [signal] = frame["gaze"], frame["signals"]["imu"]
        assert sample["time"] - frame["time"] == pytest.approx(0.01, abs=1e-6)
        assert sample["x"] == (None if number == 3 else pytest.approx(number / 20))
        assert signal["values"] == {"a": number, "b": None}
        assert sum(chunk["samples"] for chunk in frame["audio"]) == pytest.approx(400, abs=1)
        assert {chunk["rms"] for chunk in frame["audio"]} == {0.25}
        assert bool(frame["events"]["marks"]) == (10 <= number <= 12)
    np.testing.assert_allclose(np.load("clips.npy")[:20, 0], colours, atol=3)
    assert [sample["time"] for sample in run["other"]] == [pytest.approx(0.5)]
    assert_its_log_gives_the_same("frames.jsonl", "clips.npy")


@pytest.mark.filterwarnings("ignore::scanpath.ScanpathWarning")
def test_the_reply_says_what_was_dropped_and_bad_items_are_refused():
    with LiveRun(graph(**PUSHED, imu="op: signal, push: true"), "--listen", "0") as run:
        push = run.client().push(clock="recording")

        def codes(dropped):
            return [(one.source, one.code, one.count) for one in dropped]

        assert push.frame(np.zeros((2160, 3840, 3), np.uint8), 0) == []
        assert push.signal({"a": 1}, 15) == []
        # A sample is late only once its stream has moved past it, which this first one makes sure of.
        assert push.gaze(0.5, 0.5, 15) == []
        with pytest.warns(ScanpathWarning, match="came too late"):
            assert codes(push.gaze(0.5, 0.5, -5)) == [("gaze", "late", 1)]
        assert codes(push.gaze(0.5, 0.5, 5000)) == [("gaze", "stray-time", 1)]
        for damaged in [b"no picture", jpeg(GREY)[:-20]]:
            assert codes(push.frame(damaged, 1)) == [("video", "damaged", 1)]
        with push.together() as dropped:
            for number in range(40_000):
                push.gaze(0.5, 0.5, 20 + number / 1e4)
        [(source, code, count)] = codes(dropped)
        assert (source, code) == ("gaze", "over-limit") and 0 < count <= 20_000
        assert "32 MiB" in refused(push.frame, np.zeros((4000, 3000, 3), np.uint8), 2)
        assert "INVALID_ARGUMENT: item 1: a time must be" in refused(push.gaze, 0, 0, float("nan"))
        assert "takes no events" in refused(push.event, "trial", 1)
        assert "1 to 1024 `channels`" in refused(push.signal, {}, 1)
        with pytest.raises(ValueError, match="not float64"):
            push.frame(np.zeros((4, 4, 3)), 1)
    assert run.dropped("gaze") + run.dropped("video") == sum(push.dropped.values())


def test_a_frame_goes_on_without_its_wait_and_the_delay_is_in_the_metrics():
    nodes = graph(**PUSHED | {"gaze": "op: gaze, push: true, wait: 30s"})
    with LiveRun(nodes, "--listen", "0", taps=["aligned"]) as run:
        push = run.client().push()
        for _ in paced(5, 30):
            assert push.frame(GREY) == []
        time.sleep(0.5)
        assert run["aligned"] == [] == push.gaze(0.5, 0.5)
        run.until(lambda: len(run["aligned"]) >= 4)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = opener.open(f"http://{run.stderr[0].split()[2]}/metrics").read().decode().splitlines()
    [delay] = [float(line.split()[-1]) for line in page if line.startswith("scanpath_run_delay_seconds")]
    assert 0.25 < delay < 30
    assert any(line.startswith("scanpath_stream_delay_seconds") and '"gaze"' in line for line in page)


def test_subscribers_get_pixels_but_none_that_were_cropped_away():
    nodes = graph(video="op: video, push: true", cropped="op: crop, in: video, at: [32, 0], size: [32, 48]")
    picture, got = np.dstack([GREY, GREY + 100, GREY]), []
    picture[:, :32] = 255
    with LiveRun(nodes, "--listen", "0", taps=["cropped"]) as run:
        client = run.client(on_notice=None)
        push = client.push()
        assert "PERMISSION_DENIED" in refused(next, client.subscribe("video", jpeg=True))
        assert "is for frames" in refused(next, client.subscribe("notices", jpeg=True))
        for _ in paced(3, 30):
            push.frame(picture)
        run.until(lambda: run["cropped"])
        frames = client.subscribe("cropped", jpeg=True)
        reader = threading.Thread(target=got.extend, args=[itertools.islice(frames, 4)])
        reader.start()
        while reader.is_alive():
            push.frame(picture)
            time.sleep(0.03)
        assert next(client.subscribe("cropped")).jpeg is None
    assert isinstance(got[0], Gap) and isinstance(got[-1], Frame)
    np.testing.assert_allclose(np.array(Image.open(io.BytesIO(got[-1].jpeg))), picture[:, 32:], atol=3)


def test_the_manuals_program_runs():
    page = (ROOT / "docs/live.md").read_text().split("## Your own program")[1]
    Path("graph.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    with LiveRun("graph.yaml", "--listen", "0", taps=["aligned"]) as run:
        run.client()
        code = re.search(r"```python\n(.*?)```", page, re.S)[1].replace(
            "127.0.0.1:50051", run.stderr[0].split()[2]
        )
        exec(code, {"capture": lambda: ((np.dstack([GREY] * 3), 0.5, 0.25) for _ in paced(5, 30))})
        run.until(lambda: any("has ended" in line for line in run.stderr))
    assert [len(frame["gaze"]) for frame in run["aligned"]] == [1] * 5
