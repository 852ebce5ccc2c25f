"""The makers' own clients vouch for the stand-ins, which in turn test our live sources."""

import asyncio
import itertools
import socket
import time
from contextlib import aclosing, contextmanager

import cv2
import numpy as np
import pytest
from pupil_labs import pupil_core_network_client as core
from pupil_labs import realtime_api
from pupil_labs.realtime_api.time_echo import TimeOffsetEstimator
from stand_ins import Neon, Pupil, neon_packets, neon_recording
from stand_ins.device import HOST

# Two ticks of RTP's 90 kHz.
TICKS = 2 / 90000


def ask(neon, question):
    async def asking():
        async with realtime_api.Device(HOST, neon.port) as device:
            return await getattr(device, question)()

    return asyncio.run(asking())


def receive(neon, sensor, count, midway=lambda: None):
    """Up to `count` samples, from the URL in the status. `midway` is called after half of them."""
    url = getattr(ask(neon, "get_status"), f"direct_{sensor}_sensor")().url
    receiver = {
        "gaze": realtime_api.receive_gaze_data,
        "imu": realtime_api.receive_imu_data,
        "world": realtime_api.receive_video_frames,
        "audio": realtime_api.receive_audio_frames,
    }[sensor]

    async def receiving():
        samples = []
        # The scheme `rtspt` asks the maker's client for RTP over TCP.
        async with asyncio.timeout(20), aclosing(receiver(url.replace("rtsp:", "rtspt:"))) as stream:
            async for sample in stream:
                samples.append(sample)
                if len(samples) == count // 2:
                    midway()
                if len(samples) == count:
                    break
        return samples

    return asyncio.run(receiving())


def assert_times(received, sent, within=TICKS):
    times = [sample.timestamp_unix_seconds for sample in received]
    assert times
    assert times == pytest.approx([sample.time for sample in sent[: len(times)]], abs=within, rel=0)


def gaps(sent):
    return np.diff([sample.time for sample in sent])


def assert_down_then_up(device):
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((HOST, device.port))
    for _ in range(200):
        time.sleep(0.05)
        with socket.socket() as probe:
            if probe.connect_ex((HOST, device.port)) == 0:
                return
    pytest.fail("the device did not come back")


def test_neon_gives_its_status_calibration_and_clock():
    with Neon(clock_offset=-40) as neon:
        status, calibration = ask(neon, "get_status"), ask(neon, "get_calibration")
        echo = asyncio.run(TimeOffsetEstimator(HOST, status.phone.time_echo_port).estimate(20))
    assert status.direct_world_sensor().url == neon.url("world")
    assert status.hardware.module_serial == calibration.serial
    assert calibration.scene_camera_matrix.tolist() == neon_packets.SCENE_MATRIX
    assert calibration.scene_distortion_coefficients.tolist() == neon_packets.SCENE_DISTORTION
    assert echo.time_offset_ms.median == pytest.approx(40_000, abs=50)


def test_neon_leaves_out_what_it_is_told_to():
    with Neon(imu=False, sound=False) as neon:
        assert not ask(neon, "get_status").direct_imu_sensor().connected
        assert "audio" not in [track.media for track in neon._tracks_at(neon.url("world"))]
        neon.plugged_in = False
        assert not ask(neon, "get_status").sensors


@pytest.mark.parametrize("size", [9, 17, 25, 65, 89, 105])
def test_neon_sends_gaze_of_each_size(size):
    with Neon(clock_offset=1000, gaze_size=size) as neon:
        received = receive(neon, "gaze", 20)
    assert_times(received, neon.sent["gaze"])
    assert received[0].timestamp_unix_seconds == pytest.approx(time.time() + 1000, abs=10)
    recorded = np.fromfile(neon_recording.path("gaze ps1.raw"), "<f4").reshape(-1, 2)
    for datum, sent in zip(received, neon.sent["gaze"], strict=False):
        fields = datum._asdict()
        del fields["timestamp_unix_seconds"]
        if size == 17:
            for side in ["left", "right"]:
                fields[f"{side}_x"], fields[f"{side}_y"] = fields.pop(side)
        else:
            assert [datum.x, datum.y] == recorded[sent.index].tolist()
        assert fields == pytest.approx(sent.values)
    assert neon.connections == {"http": 1, "gaze": 1}


def test_neon_sends_the_recorded_pictures_from_a_key_frame():
    with Neon(clock_offset=5, only_with_gaze=False) as neon:
        received = receive(neon, "world", 6)
    assert_times(received, neon.sent["frames"])
    assert [sent.index for sent in neon.sent["frames"][:6]] == list(range(6))
    with neon_recording.scene() as file:
        for frame, recorded in zip(received, file.decode(video=0), strict=False):
            assert np.array_equal(frame.to_ndarray(), recorded.to_ndarray())


@pytest.mark.parametrize("only_with_gaze", [True, False])
def test_neon_times_rise_from_one_round_to_the_next(only_with_gaze):
    with Neon(only_with_gaze=only_with_gaze) as neon:
        assert neon.loops["frames"].samples[0].values["key"]
    for stream, loop in neon.loops.items():
        times = [moment for moment, _ in itertools.islice(loop.from_time(0), 3 * len(loop.samples))]
        assert np.diff(times).min() > 0
        assert np.diff(times).max() < (1.1 if stream == "gaze" and not only_with_gaze else 0.13)


def test_neon_sends_sound_as_a_track_of_the_world_stream():
    with Neon(clock_offset=5) as neon:
        received = receive(neon, "audio", 4)
    # The maker's client drops the first frame, and gives each of the others the time of the one before.
    assert_times(received, neon.sent["sound"], within=1 / 8000)
    assert {(frame.av_frame.sample_rate, frame.to_ndarray().shape) for frame in received} == {
        (8000, (1, 1024))
    }
    with neon_recording.scene() as file:
        recorded = np.hstack([frame.to_ndarray()[0] for frame in file.decode(audio=0)])
    heard = np.hstack([frame.to_ndarray()[0] for frame in received])
    recorded = np.interp(np.arange(0, len(recorded), 44100 / 8000), np.arange(len(recorded)), recorded)
    start = np.correlate(recorded, heard).argmax()
    assert np.corrcoef(heard, recorded[start : start + len(heard)])[0, 1] > 0.7


def test_neon_sends_imu():
    with Neon(clock_offset=5) as neon:
        received = receive(neon, "imu", 20)
    assert_times(received, neon.sent["imu"])
    for datum, sent in zip(received, neon.sent["imu"], strict=False):
        assert list(datum.gyro_data) == sent.values["gyro"]
        assert list(datum.accel_data) == sent.values["acceleration"]
        assert [getattr(datum.quaternion, name) for name in "wxyz"] == sent.values["quaternion"]


def test_neon_can_hold_back_its_first_sender_report():
    with Neon(first_report_after=0.3) as neon:
        [first] = receive(neon, "gaze", 1)
    assert first.timestamp_unix_seconds - neon.sent["gaze"][0].time > 0.2


def test_a_stalled_neon_loses_samples_and_keeps_its_connection():
    with Neon() as neon:
        received = receive(neon, "gaze", 120, midway=lambda: neon.stall(0.3))
    assert_times(received, neon.sent["gaze"])
    assert gaps(neon.sent["gaze"]).max() == pytest.approx(0.3, abs=0.05)
    assert neon.connections["gaze"] == 1


def test_neon_comes_back_from_a_cut_and_a_restart():
    with Neon() as neon:
        assert len(receive(neon, "gaze", 10, midway=neon.cut)) >= 5
        assert receive(neon, "gaze", 1)
        neon.restart(0.5, clock_offset=-500)
        assert_down_then_up(neon)
        [datum] = receive(neon, "gaze", 1)
    assert datum.timestamp_unix_seconds == pytest.approx(time.time() - 500, abs=10)
    assert neon.connections["gaze"] == 3


@contextmanager
def connect(pupil):
    client = core.Device(HOST, pupil.port)
    try:
        yield client
    finally:
        client.disconnect()


def take(subscription, count):
    return [subscription.recv_new_message(timeout_ms=10_000).payload for _ in range(count)]


def test_pupil_remote_gives_its_version_and_clock():
    with Pupil(clock_offset=-77, format=None) as pupil, connect(pupil) as client:
        assert client.request_version() == "3.5.1"
        assert client.clock_offset_statistics.mean_offset == pytest.approx(-77, abs=0.1)
        assert (client.ipc_sub_port, client.ipc_pub_port) == (pupil.sub_port, pupil.pub_port)
    assert pupil.connections == {"remote": 1}


@pytest.mark.parametrize("kind", ["binocular", "mixed", "unordered"])
def test_pupil_sends_gaze(kind):
    with (
        Pupil(300, gaze=kind, format=None) as pupil,
        connect(pupil) as client,
        client.subscribe("gaze.") as gaze,
    ):
        received = take(gaze, 50)
    assert received == [sent.values for sent in pupil.sent["gaze"][:50]]
    assert [datum["timestamp"] for datum in received] == [sent.time for sent in pupil.sent["gaze"][:50]]
    assert received[0]["timestamp"] == pytest.approx(time.monotonic() + 300, abs=10)
    assert len({sample.values["topic"] for sample in pupil.gaze.samples}) == (1 if kind == "binocular" else 3)
    assert (gaps(pupil.gaze.samples).min() < 0) == (kind == "unordered")


def test_pupil_sends_jpeg_until_it_is_asked_for_another_format():
    with neon_recording.scene() as file:
        frames = itertools.islice(file.decode(video=0), 60)
        recorded = [
            cv2.resize(frame.to_ndarray(format="gray"), (200, 150), interpolation=cv2.INTER_AREA)
            for frame in frames
        ]
    grey = {
        "jpeg": lambda data: cv2.imdecode(data, cv2.IMREAD_GRAYSCALE),
        "bgr": lambda data: cv2.cvtColor(data.reshape(150, 200, 3), cv2.COLOR_BGR2GRAY),
        "yuv": lambda data: data.reshape(2, 150, 200)[0],
        "gray": lambda data: data.reshape(150, 200),
    }
    with Pupil(size=(200, 150)) as pupil, connect(pupil) as client, client.subscribe("frame.world") as frames:
        received = take(frames, 1)
        for format in ["bgr", "yuv", "gray"]:
            client.send_notification({"subject": "frame_publishing.set_format", "format": format})
            while received[-1]["format"] != format:
                received += take(frames, 1)
    assert received[0]["format"] == "jpeg"
    for header, sent in zip(received, pupil.sent["frames"], strict=False):
        [data] = header.pop("__raw_data__")
        assert (header, header["timestamp"]) == (sent.values, sent.time)
        picture = grey[header["format"]](np.frombuffer(data, np.uint8))
        assert cv2.absdiff(picture, recorded[sent.index]).mean() < 8


def test_pupil_publishes_its_own_annotations_and_a_clients():
    with Pupil(format=None) as pupil, connect(pupil) as client, client.subscribe(["annotation"]) as notes:
        for _ in range(1000):
            if pupil.connections["annotations"]:
                break
            notes.recv_new_message(timeout_ms=10)
        pupil.annotate("start", trial=3)
        client.send_annotation("stop")
        own, clients = take(notes, 2)
    assert own == pupil.sent["annotations"][0].values
    assert (own["label"], own["trial"], clients["label"]) == ("start", 3, "stop")


def test_pupil_comes_back_from_a_stall_a_cut_and_a_restart():
    with Pupil(size=(200, 150)) as pupil:
        with connect(pupil) as client, client.subscribe("frame.world") as frames:
            take(frames, 1)
            pupil.stall(0.3)
            while gaps(pupil.sent["frames"]).max(initial=0) < 0.29:
                take(frames, 1)
            pupil.cut()
            while pupil.connections["frames"] < 2:
                take(frames, 1)
        old_port = pupil.sub_port
        pupil.restart(0.5, clock_offset=-time.monotonic())
        assert_down_then_up(pupil)
        with connect(pupil) as client, client.subscribe("frame.world") as frames:
            [header] = take(frames, 1)
    assert client.ipc_sub_port != old_port
    assert header["timestamp"] - header["index"] / 30 == pytest.approx(0.5, abs=0.4)
