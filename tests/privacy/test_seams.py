"""Every way to start a run, against every output: what is hidden stays hidden, and what is corrected stays so."""

import base64
import json
import shutil
import sys
import threading
from pathlib import Path

import av
import cv2
import numpy as np
import pydicom
import pytest
import scanpath as python
from correcting import correct, post, rows
from helpers import ROOT, ffmpeg, gaze_table, graph, lines, scanpath, shared, tap
from serving import Server, eventually
from viewing import MAGENTA, film, finished, sent_pictures

RECORDING = Path("study/Vellacott_Tamsin")
EVERYTHING = f"""
version: 1
nodes:
  all:       {{ graph: looks, flat: true, areas: AREAS, sigma: 6px }}
  audio:     {{ op: audio }}
  said:      {{ op: transcript }}
  words:     {{ op: redact, in: said, names: [Tamsin Vellacott], model: none }}
  sound:     {{ op: redact, in: {{ audio: audio, words: said }}, names: [Tamsin Vellacott], model: none }}
  clips:     {{ op: window, in: attention, length: 2s, step: 2s, frames: 3, size: [320, 200] }}
  captions:  {{ op: caption, in: clips, beam: 1, model: {ROOT / "tests/fixtures/clip-captioner-v1"} }}
  film:      {{ op: overlay, in: {{ frames: attention, labels: looks, captions: captions, audio: sound }} }}
  array:     {{ op: write, in: clips, path: clips.npy }}
  subtitles: {{ op: write, in: captions, path: captions.vtt }}
  tiers:     {{ op: write, in: looks, path: looks.eaf }}
  speech:    {{ op: write, in: words, path: words.vtt }}
  samples:   {{ op: write, in: sound, path: sound.npy }}
  log:       {{ op: write, in: [cropped, words, notices], path: run.mcap }}
"""


def secret(pictures):
    """How many pixels have the colour of all that must be hidden."""
    red, green, blue = np.moveaxis(np.asarray(pictures).astype(int), -1, 0)
    return int(((red - green > 110) & (blue - green > 110)).sum())


def from_bytes(picture):
    return cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR_RGB)


def frames_of(path):
    with av.open(path) as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]


def logged_pictures(log):
    """The pixels that a log holds, with nothing covered on the way out."""
    nodes = {"video": {"op": "video", "keep_text": True}}
    return python.run({"nodes": nodes}, log, pixels="video", progress=False).pixels["video"]


@pytest.fixture
def planted():
    """A scan with a name in its folder, its speech and its picture, and a correction of each kind."""
    pictures = np.zeros((40, 240, 320, 3), np.uint8)
    pictures[:, 120:] = 70
    pictures[:, :30] = MAGENTA
    pictures[:, 130:170, 10:50] = pictures[:, 130:170, 260:300] = MAGENTA
    for picture in pictures:
        cv2.putText(picture, "Tamsin Vellacott", (60, 75), cv2.FONT_HERSHEY_SIMPLEX, 0.7, MAGENTA, 2)
    film(RECORDING / "video.mp4", pictures, 10)
    gaze_table([(k / 100, 220 if k // 50 % 2 else 100, 150) for k in range(400)], RECORDING / "gaze.csv")
    ffmpeg("-f lavfi -i sine=440:d=4:r=8000", RECORDING / "audio.wav")
    (RECORDING / "transcript.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:02.000\nThank you, Tamsin.\n")
    Path("study/recording.yaml").write_text(
        "version: 1\nvideo: { crop: { at: [0, 40], size: [320, 200] }, scan: true }\n"
        "gaze: { screen: { size: [320, 240], width: 40cm, height: 30cm, distance: 60cm } }\n"
    )
    (RECORDING / "recording.yaml").write_text(
        "version: 1\nvideo: { redact: [{ at: [4, 124], size: [52, 52] }] }"
    )
    correct(RECORDING, "region", kind="region", stream="video", at=[254, 124], size=[52, 52])
    correct(RECORDING, "first", kind="label", time=0.25, label="mine")
    correct(RECORDING, "second", kind="label", time=0.75, label="")
    correct(RECORDING, "caption", kind="caption", start=0, end=2, text="my own words", **{"class": "femur"})
    correct(
        RECORDING,
        "area",
        kind="area",
        name="drawn",
        is_ellipse=False,
        at=[200, 130],
        size=[40, 40],
        whole=[320, 240],
    )
    correct(RECORDING, "gaze", kind="gaze", stream="gaze", offset=0.3, shift=[2, 0])
    Path("areas.yaml").write_text(
        "{ version: 1, size: [1, 1], areas: [{ name: all, rectangle: { at: [0, 0], size: [1, 1] } }] }"
    )
    Path("graphs").mkdir()
    Path("graphs/everything.yaml").write_text(EVERYTHING.replace("AREAS", str(Path("areas.yaml").resolve())))
    return "graphs/everything.yaml"


def by_folder(graph_file):
    scanpath("run", graph_file, RECORDING, "--out", "out")


def by_a_link(graph_file):
    Path("elsewhere/a/b").mkdir(parents=True)
    Path("elsewhere/a/b/link").symlink_to(RECORDING.resolve())
    scanpath("run", graph_file, "elsewhere/a/b/link", "--out", "out")


def by_links_to_its_files(graph_file):
    Path("links").mkdir()
    for name in ["video.mp4", "gaze.csv", "audio.wav", "transcript.vtt"]:
        Path("links", name).symlink_to((RECORDING / name).resolve())
    scanpath("run", graph_file, "links", "--out", "out")


def by_flags(graph_file):
    flags = [f"--{name.split('.')[0]}={RECORDING / name}" for name in ["video.mp4", "gaze.csv", "audio.wav"]]
    scanpath("run", graph_file, *flags, f"--set=said.path={RECORDING}/transcript.vtt", "--out", "out")


def by_paths(graph_file):
    files = {"video": "video.mp4", "gaze": "gaze.csv", "audio": "audio.wav", "said": "transcript.vtt"}
    scanpath(
        "run",
        graph_file,
        *[f"--set={node}.path={RECORDING / name}" for node, name in files.items()],
        "--out=out",
    )


def by_a_batch(graph_file):
    scanpath("batch", graph_file, "study")
    shutil.copytree(Path("results", RECORDING.name), "out")


def by_python(graph_file):
    result = python.run(
        graph_file, RECORDING, out="out", pixels=["video", "clips"], taps="looks", progress=False
    )
    assert secret(result.pixels["video"]) == secret(result.pixels["clips"]) == 0
    assert list(result["looks"].by[:3]) == ["person", "person", "area"]


def by_a_replay(graph_file):
    nodes = {"video": "op: video", "gaze": "op: gaze", "audio": "op: audio", "said": "op: transcript"}
    scanpath(
        "run", graph(**nodes, log="op: write, in: [video, gaze, audio, said], path: raw.mcap"), RECORDING
    )
    assert secret(logged_pictures("raw.mcap")) == 0
    shutil.rmtree("study")
    scanpath("run", graph_file, "raw.mcap", "--out", "out")


def by_grpc(_):
    with Server("study") as server:
        run = server.client.start("everything", RECORDING.name, speed=4, paused=True)
        threading.Timer(0.5, server.client.resume, [run]).start()
        frames = list(server.client.subscribe("attention", run, jpeg=True))
        assert frames
        assert secret([from_bytes(frame.jpeg) for frame in frames]) == 0
        eventually(lambda: server.client.run(run).state == "completed")
        assert [it.by for it in server.client.subscribe("looks", run)][:3] == ["person", "person", "area"]
        assert [caption.by for caption in server.client.captions(run)] == ["person", "model"]
    shutil.copytree(Path("store/runs", run.id), "out")


def by_the_viewer(_):
    with Server("study") as server:
        body = {"ticket": "a", "graph": "everything", "recording": RECORDING.name}
        server.get("/api/runs", json.dumps(body).encode(), Content_Type="application/json")
        run = eventually(lambda: json.loads(server.get("/api/openings/a")[1])["run"])
        eventually(lambda: server.client.run(run).state == "completed")
        assert secret(sent_pictures(server, run, 1)) == 0
    shutil.copytree(Path("store/runs", run), "out")


ROUTES = [by_folder, by_a_link, by_links_to_its_files, by_flags, by_paths, by_a_batch, by_python, by_a_replay]


@pytest.mark.filterwarnings("ignore::scanpath.ScanpathWarning")
@pytest.mark.parametrize("route", [*ROUTES, by_grpc, by_the_viewer], ids=lambda route: route.__name__)
def test_every_output_hides_and_is_corrected(planted, route):
    route(planted)
    scanpath("report", "out")

    overview = json.loads(Path("out/overview.json").read_text())
    jpegs = [overview["view"]["background"], *overview["thumbnails"]]
    pictures = {
        "heat.png": [from_bytes(Path("out/heat.png").read_bytes())],
        "overview.json": [from_bytes(base64.b64decode(picture["jpeg"])) for picture in jpegs],
        "overlay.mp4": frames_of("out/overlay.mp4"),
        "clips.npy": np.load("out/clips.npy"),
        "run.mcap": logged_pictures("out/run.mcap"),
    }
    assert {name: sum(map(secret, all)) for name, all in pictures.items()} == dict.fromkeys(pictures, 0)
    assert pictures["heat.png"][0].shape == (200, 320, 3)
    assert pictures["overlay.mp4"][20][190, 160].min() > 40

    for file in [*Path("out").iterdir(), *Path("report").rglob("*.*")]:
        text = file.read_bytes().lower()
        assert not [word for word in [b"tamsin", b"vellacott", b"study/", b"pytest"] if word in text], file
    sound = np.load("out/sound.npy")
    assert not sound[8000:16000].any()
    assert sound[24000:].any()

    looks = rows("out/looks.csv")
    expected = [("mine", "person"), ("", "person"), ("all", "area"), ("drawn", "area")]
    assert [(look["label"], look["by"]) for look in looks[:4]] == expected
    assert (float(looks[0]["start"]), 320 * float(looks[0]["x"])) == pytest.approx((0.3, 102), abs=0.02)
    counted = {row["label"]: row["fixations"] for row in rows("report/metrics.csv")}
    assert (counted["mine"], counted[""]) == ("1", "1")
    assert "mine" in Path("out/looks.eaf").read_text()
    assert "my own words" in Path("out/captions.vtt").read_text()


def test_each_secret_shows_once_nothing_hides_it(planted):
    """The control for the test above."""
    before = np.array(frames_of(RECORDING / "video.mp4"))
    for place in [np.s_[:30], np.s_[50:90], np.s_[130:170, :50], np.s_[130:170, 260:]]:
        assert secret(before[0][place]) > 300
    correct(RECORDING, "region")
    scanpath("run", "attention", RECORDING, "--set", "video.keep_text=true", "--set", "sigma=6px")
    shown = from_bytes(Path("attention.png").read_bytes())
    assert min(secret(shown[:50]), secret(shown[90:130, 260:])) > 300


def test_the_built_in_overlay_covers_text_unless_the_recording_keeps_it(planted):
    Path("study/recording.yaml").write_text(
        Path("study/recording.yaml").read_text().replace(", scan: true", "")
    )
    scanpath("run", "overlay", RECORDING, "--to", "1s")
    assert secret(frames_of("overlay.mp4")) == 0
    Path("study/recording.yaml").write_text("version: 1\nvideo: { keep_text: true }")
    scanpath("run", "overlay", RECORDING, "--to", "1s")
    assert secret(frames_of("overlay.mp4")[0][50:90]) > 300


def test_a_real_dicom_file_is_a_scan_in_any_graph_and_in_its_log():
    path = shared("ultrasound/dicom/US1_J2KI.dcm")
    nodes = graph(video="op: video", log="op: write, in: video, path: run.mcap")
    scanpath("run", nodes, "--video", path, "--set", "video.keep_text=true")
    header = np.s_[:60]
    original = pydicom.dcmread(path).pixel_array[header].max(2) > 200
    assert (logged_pictures("run.mcap")[0][header].max(2) > 200).sum() > 0.9 * original.sum() > 500
    for source in [["--video", path], ["run.mcap"]]:
        scanpath("run", "attention", *source)
        heat = from_bytes(Path("attention.png").read_bytes())
        assert (heat[header].max(2) > 200).sum() < 0.02 * original.sum()


def test_a_region_drawn_later_reaches_the_earlier_run_and_one_that_is_going(planted):
    correct(RECORDING, "region")
    with Server("study") as server:
        first = finished(server, "attention", RECORDING.name, params={"sigma": "6px"})
        assert secret(sent_pictures(server, first, 1)) > 300
        going = server.client.start("attention", RECORDING.name, paused=True)
        region = {"kind": "region", "stream": "video", "at": [127, 62], "size": [26, 26], "whole": [160, 120]}
        assert post(server, first, "drawn", **region)[0] == 200
        assert secret(sent_pictures(server, first, 1)) == 0
        assert server.get(f"/api/runs/{first}/files/attention.png")[0] == 403
        with pytest.raises(python.ScanpathError, match="redacted since"):
            next(server.client.subscribe("attention", going, jpeg=True))


def test_a_python_node_that_hides_keeps_the_earlier_frames_from_clients(planted):
    Path("graphs/blank.py").write_text("def blank(frame):\n    return 0 * frame.pixels\n")
    blank = "op: python, in: video, call: 'blank.py:blank', emits: frames, hides: true"
    shutil.move(
        graph(video="op: video", blank=f"{blank}, interpreter: {ROOT}/.venv/bin/python"), "graphs/own.yaml"
    )
    with Server("study") as server:
        run = finished(server, "own", RECORDING.name)
        assert sent_pictures(server, run, 1).max() < 10
        with pytest.raises(python.ScanpathError, match="no such stream"):
            next(server.client.subscribe("video", run, jpeg=True))


def test_a_picture_keeps_its_place_through_python_a_log_and_a_second_crop(planted):
    Path("half.py").write_text("def half(frame):\n    return frame.pixels[::2, ::2].copy()\n")
    nodes = {
        "video": "op: video, keep_text: true",
        "gaze": "op: gaze",
        "cut": "op: crop, in: video",
        "half": f"op: python, in: cut, call: 'half.py:half', emits: frames, interpreter: {ROOT}/.venv/bin/python",
        "aligned": "op: align, in: { frames: half, gaze: gaze }",
        "log": "op: write, in: aligned, path: run.mcap",
    }
    direct = lines(scanpath("run", graph(**nodes), RECORDING, "--tap", "aligned").stdout)[5]["gaze"][0]
    assert (direct["x"], direct["y"]) == pytest.approx((102 / 320, 110 / 200))
    again = graph(
        video="op: video",
        gaze="op: gaze",
        aligned="op: align, in: { frames: video, gaze: gaze }",
        cut="op: crop, in: aligned, at: [40, 50], size: [20, 10]",
    )
    assert tap("gaze", again, "run.mcap")[0]["y"] == pytest.approx(150 / 240)
    frame = tap("cut", again, "run.mcap")[5]
    assert (frame["width"], frame["gaze"][0]["x"], frame["gaze"][0]["y"]) == pytest.approx((20, 0.55, 0.5))
    too_far = scanpath("run", again, "run.mcap", "--set", "cut.at=[150,50]", status=2)
    assert "cropped already" in too_far.stderr


@pytest.mark.parametrize("start", ["0s", "1.2s"])
@pytest.mark.parametrize("how", ["recording", "node", "crop"])
def test_what_is_hidden_follows_a_change_of_size(how, start):
    Path("r").mkdir()
    for name, size in [("a.ts", "128x96"), ("b.ts", "256x192")]:
        banner = "drawbox=x=0:y=0:w=iw:h=ih/6:c=magenta:t=fill"
        ffmpeg(f"-f lavfi -i color=gray:s={size}:r=10:d=1,{banner} -c:v libx264 -pix_fmt yuv420p", name)
    Path("list").write_text("file a.ts\nfile b.ts\n")
    ffmpeg("-f concat -i list -c copy", "r/video.mp4")
    regions = "[{ at: [0, 0], size: [128, 20] }]"
    described = {
        "recording": f"redact: {regions}",
        "crop": "crop: { at: [0, 20], size: [128, 76] }",
        "node": "",
    }
    Path("r/recording.yaml").write_text(f"version: 1\nvideo: {{ {described[how]} }}")
    nodes = graph(
        video="op: video",
        hidden=f"op: redact, in: video, regions: {regions}" if how == "node" else "op: crop, in: video",
        clips="op: window, in: hidden, length: 400ms, frames: 1, size: [32, 24]",
        array="op: write, in: clips, path: clips.npy",
    )
    scanpath("run", nodes, "r", "--from", start)
    assert secret(np.load("clips.npy")) == 0
    assert np.load("clips.npy")[-1, 0, 12:].min() > 100


def test_a_data_set_has_the_corrected_caption_and_no_name_or_path(planted):
    Path("clips.yaml").write_text(
        "version: 1\nparams:\n  names:\n    default:\n      - Odile Brannigan\nnodes:\n  video: { op: video }\n"
        "  said: { op: transcript }\n  words: { op: redact, in: said, names: $names, model: none }\n"
        "  cut: { op: crop, in: video }\n  clips: { op: window, in: cut, length: 2s, frames: 1, size: [320, 200] }\n"
    )
    scanpath("dataset", "build", RECORDING.resolve(), "--graph", Path("clips.yaml").resolve(), "--out", "set")
    [clip] = lines(Path("set/clips.jsonl").read_text())
    assert (clip["words"], clip["class"]) == (["my", "own", "words"], "femur")
    assert secret(np.load(f"set/{clip['file']}")["frames"]) == 0
    assert (
        json.loads(json.loads(Path("set/dataset.json").read_text())["graph"])["nodes"]["clips"]["length"]
        == "2s"
    )
    for file in Path("set").rglob("*.*"):
        text = file.read_bytes().lower()
        assert not [word for word in [b"brannigan", b"vellacott", b"pytest"] if word in text], file


def filmed(*arguments, **nodes):
    nodes = nodes or {"video": "op: video", "film": "op: overlay, in: video"}
    scanpath("run", graph(**nodes), *arguments, "--to", "1")
    return frames_of("overlay.mp4")


@pytest.fixture
def two_cameras(planted):
    """The planted video is the second camera's, and the first hides nothing."""
    film("two/video.mp4", np.full((10, 240, 320, 3), 70, np.uint8), 10)
    shutil.copy(RECORDING / "video.mp4", "two/room.mp4")
    Path("two/recording.yaml").write_text(
        "version: 1\nstreams:\n  room: { op: video, path: room.mp4, scan: true,\n"
        "    crop: { at: [0, 40], size: [320, 200] }, redact: [{ at: [4, 124], size: [52, 52] }] }\n"
    )
    correct("two", "region", kind="region", stream="room", at=[254, 124], size=[52, 52])


def test_a_cameras_file_is_hidden_whichever_node_reads_it(two_cameras):
    assert secret(filmed("two", "--video", "two/room.mp4")) == 0
    assert secret(filmed("two", "--set", "video.path=two/room.mp4")) == 0
    further = {"cam": "op: video, path: two/room.mp4", "film": "op: overlay, in: cam"}
    assert secret(filmed("two", video="op: video", **further)) == 0
    swapped = filmed("two", room="op: video, path: two/video.mp4", film="op: overlay, in: room")
    assert np.min(swapped) > 50


@pytest.mark.parametrize("call", ["shrunk", "view"])
@pytest.mark.parametrize("first", ["video", "room"])
def test_a_python_node_cannot_carry_text_past_the_cover(two_cameras, call, first):
    Path("own.py").write_text(
        "def shrunk(frame): return frame.pixels[::4, ::-4].copy()\n"
        "def view(frame): return frame.view_pixels('other').copy()\n"
    )
    pictures = filmed(
        "two",
        main=f"op: video, path: two/{first}.mp4",
        other="op: video, path: two/room.mp4",
        both="op: align, in: { frames: main, views: [other] }",
        own=f"op: python, in: both, call: own.py:{call}, emits: frames, interpreter: {sys.executable}",
        film="op: overlay, in: own",
    )
    assert len(pictures) == 10 and np.max(pictures) > 50
    assert secret(pictures) == 0


def test_every_link_on_the_way_to_a_file_counts(planted):
    Path("raw/a/b").mkdir(parents=True)
    (RECORDING / "video.mp4").rename("raw/a/b/v.mp4")
    (RECORDING / "video.mp4").symlink_to("../../raw/a/b/v.mp4")
    Path("linked").mkdir()
    Path("linked/video.mp4").symlink_to(".." / RECORDING / "video.mp4")
    assert secret(filmed("linked")) == 0

    shutil.copy("raw/a/b/v.mp4", "raw/a/b/video.mp4")
    Path("study/second").symlink_to("../raw/a/b")
    pictures = np.array(filmed("--video", "study/second/video.mp4"))
    assert secret(pictures[:, :120]) == 0


def test_a_listed_name_in_a_correction_is_in_no_output(planted):
    correct(RECORDING, "caption", kind="caption", start=0, end=2, text="Tamsin's femur", **{"class": ""})
    by_folder(planted)
    assert "[name]'s femur" in Path("out/captions.vtt").read_text()
    assert b"Tamsin" not in Path("out/run.mcap").read_bytes()


def test_a_cue_is_silenced_in_the_log_of_an_excerpt_that_lacks_its_name(planted):
    (RECORDING / "transcript.vtt").write_text("WEBVTT\n\n00:00.000 --> 00:03.000\nTamsin, lie back.\n")
    speech = {"audio": "op: audio", "said": "op: transcript"}
    log = "op: write, in: [audio, said], path: run.mcap"
    scanpath("run", graph(**speech, log=log), RECORDING, "--from", "1.2")
    safe = "op: redact, in: { audio: audio, words: said }, names: [Tamsin], model: none"
    scanpath("run", graph(**speech, safe=safe, file="op: write, in: safe, path: sound.npy"), "run.mcap")
    sound = np.load("sound.npy")
    assert not sound[: len(sound) * 2 // 3].any() and sound[-100:].any()


@pytest.mark.parametrize("seed", [1, 2])
def test_a_spine_is_not_taken_for_text(seed):
    scanpath("synth", "scan", "--length", "12s", "--size", "480x360", "--seed", seed)

    def middles(**keys):
        nodes = {"video": {"op": "video", "scan": True, **keys}}
        pictures = python.run({"nodes": nodes}, "scan", pixels="video", progress=False).pixels["video"]
        return np.array(pictures)[:, 100:280, 140:340, 0].astype(int)

    assert (middles(keep_text=True) - middles() > 30).mean() < 0.02
