"""Captions from the real model, as files and through gRPC to a client generated from proto/."""

import os
import re
import signal
from contextlib import contextmanager
from pathlib import Path

import cv2
import grpc
import numpy as np
import pandas as pd
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from helpers import ALIGNED, ROOT, ffmpeg, gaze_table, graph, lines, refusal, scanpath, shared, start, tap
from scanpath.v1 import scanpath_pb2 as messages
from scanpath.v1 import scanpath_pb2_grpc as services


@pytest.fixture
def subscribe():
    def call(address, **fields):
        with grpc.insecure_channel(address) as channel:
            yield from services.ScanpathStub(channel).SubscribeCaptions(
                messages.SubscribeCaptionsRequest(**fields), timeout=200
            )

    return call


@contextmanager
def serving(*arguments):
    process = start("run", *arguments, "--listen", "127.0.0.1:0")
    try:
        yield process, re.match(r"listening on (\S+)", process.stderr.readline())[1]
    finally:
        process.kill()
        process.communicate()


def captions_in(events):
    return [event.caption for event in events if event.WhichOneof("event") == "caption"]


def two_objects():
    """A red circle on the left and a blue square on the right, for 3 s."""
    picture = np.full((360, 720, 3), 255, np.uint8)
    cv2.circle(picture, (170, 180), 85, (30, 30, 220), -1)
    cv2.rectangle(picture, (470, 100), (630, 260), (220, 60, 20), -1)
    cv2.imwrite("objects.png", picture)
    ffmpeg("-loop 1 -i objects.png -t 3 -pix_fmt yuv420p", "video.mp4")


def test_the_neon_wearer_looks_at_a_phone_and_a_python_client_hears_of_it(subscribe):
    with serving("caption", shared("recordings/neon")) as (process, address):
        printed = process.stdout.readline()
        events = list(subscribe(address))
        (caption,) = captions_in(events)
        assert "phone" in caption.text and caption.looks[0].label == "phone"
        assert printed == f"00:00:00.000 - 00:00:04.781  {caption.text}\n"
        assert caption.seq == 1
        assert caption.gaze_coverage == pytest.approx(112 / 144)
        assert events[-1].end.last_seq == 1
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_gaze_steers_the_captions_and_every_reader_gets_the_same_ones(subscribe):
    two_objects()
    gaze_table((at / 90, 170 if at < 90 else 550, 180) for at in range(180))
    files = {
        extension: f"op: write, in: captions, path: c.{extension}"
        for extension in ["jsonl", "csv", "vtt", "srt"]
    }
    nodes = {
        "attention": "op: attention, in: aligned",
        "clips": "op: window, in: attention, length: 1s",
        "captions": "op: caption, in: clips",
    }
    with serving(graph(**ALIGNED, **nodes, **files), ".") as (process, address):
        follower = start("subscribe", address, "--json")
        first = next(event for event in subscribe(address) if event.HasField("caption"))
        resumed = list(subscribe(address, run=first.run, after_seq=1))
        captions = [first.caption, *captions_in(resumed)]
        assert [caption.seq for caption in captions] == [1, 2, 3]
        assert resumed[-1].end.outcome == 1
        assert any(event.HasField("progress") for event in resumed)

        left, right, whole = (caption.text.lower() for caption in captions)
        assert "red" in left
        assert "blue" not in left
        assert "blue" in right
        assert "red " not in right
        assert "red" in whole
        assert "blue" in whole
        assert [caption.gaze_coverage for caption in captions] == [1, 1, 0]
        for caption in captions:
            assert re.fullmatch(r"[A-Z][^.]+\.", caption.text)
            assert "this image" not in caption.text
            assert " ".join(word.text for word in caption.words) == caption.text
            assert all(0 < word.probability <= 1 for word in caption.words)

        # The run has ended, and the server still has everything.
        assert captions_in(subscribe(address)) == captions
        assert scanpath("subscribe", address, "--after-seq", "2").stdout.endswith(f"  {captions[2].text}\n")
        assert follower.communicate(timeout=30)[0] == Path("c.jsonl").read_text()
        assert process.poll() is None

    texts = [caption.text for caption in captions]
    assert (
        [line["text"] for line in lines(Path("c.jsonl").read_text())]
        == list(pd.read_csv("c.csv").text)
        == texts
    )
    for name in ["c.vtt", "c.srt"]:
        cues = ffmpeg(f"-i {name} -f srt").decode().splitlines()
        assert cues[2::4] == texts
        assert cues[5] == "00:00:01,000 --> 00:00:02,000"


def test_a_caption_tells_the_looks_of_its_window_in_order_and_a_log_keeps_them():
    two_objects()
    gaze_table((at / 90, 550 if 90 <= at < 180 else 170, 180) for at in range(270))
    nodes = {
        "clips": "op: window, in: aligned, length: 3s",
        "captions": "op: caption, in: clips",
        "log": "op: write, in: captions, path: run.mcap",
    }
    (caption,) = tap("captions", graph(**ALIGNED, **nodes), ".")
    assert re.fullmatch(r"Looks at a red \w+, then at a blue \w+, and back\.", caption["text"])
    np.testing.assert_allclose([look["end"] for look in caption["looks"]], [1, 2, 3], atol=0.05)
    assert all(look["label"] in caption["text"] for look in caption["looks"])
    assert caption["looks"][0]["label"].encode() in Path("run.mcap").read_bytes()


@pytest.mark.parametrize(
    ("view", "said"),
    [
        ("crop=400:300:40*t*3:150", "The wearer turns right."),
        ("crop=400:300:400-40*t*3:150", "The wearer turns left."),
        (
            "zoompan=z=1+on/30:x=iw/2-iw/zoom/2:y=ih/2-ih/zoom/2:d=1:s=400x300:fps=10",
            "The wearer moves forward.",
        ),
        ("crop=400:300:200+8*sin(9*t):150", ""),
    ],
)
def test_a_wearers_turns_and_steps_are_told(view, said):
    ffmpeg(
        f"-loop 1 -r 10 -i {shared('osie/pictures/1008.jpg')} -t 3 -vf {view} -pix_fmt yuv420p", "video.mp4"
    )
    gaze_table((at / 50, 200, 150) for at in range(150))
    Path("events.csv").write_text("start,end,kind\n0,1,poster\n")
    Path("recording.yaml").write_text("version: 1\ngaze: { camera: { field_of_view: 90deg } }\n")
    nodes = {
        "looks": "op: events",
        "clips": "op: window, in: aligned, length: 3s",
        "captions": "op: caption, in: { windows: clips, looks: looks }",
    }
    (caption,) = tap("captions", graph(**ALIGNED, **nodes), ".")
    assert caption["text"] == f"Looks at a poster. {said}".strip()


def test_the_prompt_is_a_graph_key():
    two_objects()
    (caption,) = tap(
        "captions", "caption", ".", "--set", "captions.prompt=Is there a dog? Answer: yes or no."
    )
    assert caption["text"].startswith("No")


@pytest.mark.parametrize(
    "keys, fault",
    [
        ("op: caption, in: clips, model: ultrasound, prompt: Hello", "takes no `prompt`"),
        ("op: caption, in: clips, model: whisper-tiny", "such as `ultrasound` or `ultrasound-exact`"),
        ("op: saliency, in: clips, model: smolvlm-256m", "runs `clip-captioner` models"),
        ("op: transcribe, in: audio, model: ultrasound", "runs `speech` models"),
        ("op: transcribe, in: audio, language: english", "no language `english`"),
    ],
)
def test_check_refuses_a_built_in_model_that_cannot_do_the_job_and_fetches_nothing(keys, fault):
    nodes = graph(video="op: video", audio="op: audio", clips="op: window, in: video, length: 1s", node=keys)
    assert fault in scanpath("check", nodes, status=2, env={**os.environ, "SCANPATH_CACHE": "cache"}).stderr
    assert not Path("cache").exists()


def test_a_folder_of_the_wrong_kind_is_refused_when_it_is_opened(scan):
    Path("mine").mkdir()
    Path("mine/model.yaml").write_text("version: 1\nkind: speech\nname: mine\n")
    assert "`mine` is a `speech` model" in refusal("run", "caption", scan, "--set", "captions.model=mine")


def test_health_reflection_and_refusals(scan, subscribe):
    with serving("attention", scan) as (_, address), grpc.insecure_channel(address) as channel:
        for service in ["", "scanpath.v1.Scanpath"]:
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
            assert answer.status == health_pb2.HealthCheckResponse.SERVING
        assert "scanpath.v1.Scanpath" in ProtoReflectionDescriptorDatabase(channel).get_services()
        with pytest.raises(grpc.RpcError) as raised:
            list(subscribe(address, run="another"))
        assert raised.value.code() == grpc.StatusCode.NOT_FOUND
        assert "no `caption` node" in refusal("subscribe", address)
        assert "cannot listen" in refusal("run", "attention", scan, "--listen", address)
    assert "cannot reach" in scanpath("subscribe", address, status=1).stderr
    assert "anyone who can reach" in refusal("run", "attention", scan, "--listen", "0.0.0.0:0")


def test_a_model_package_is_refused_by_name_if_it_is_newer_or_damaged(scan):
    Path("mine").mkdir()
    manifest = (ROOT / "tests/fixtures/model-v1.yaml").read_text()
    Path("mine/model.yaml").write_text(manifest.replace("version: 1", "version: 9"))
    assert "needs an update" in refusal("run", "caption", scan, "--set", "captions.model=mine")
    Path("mine/model.yaml").write_text(manifest)
    Path("mine/tokenizer.json").symlink_to(
        Path(scanpath("models", "pull", "smolvlm-256m").stdout.strip()) / "tokenizer.json"
    )
    Path("mine/vision.onnx").write_text("not a model")
    assert "mine/vision.onnx: the model does not load" in refusal(
        "run", "caption", scan, "--set", "captions.model=mine"
    )
