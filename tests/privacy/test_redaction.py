"""`redact`, and what `dataset build` keeps out. The long measurements are in recipes/privacy."""

import json
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import ROOT, clips, ffmpeg, graph, lines, refusal, scanpath, shared, tap, video
from serving import Server
from viewing import sent_pictures

sys.path.append(str(ROOT / "recipes/privacy"))
import burned_in  # noqa: E402
import planted_speech  # noqa: E402
import running  # noqa: E402

SIZE = (96, 224)


def film(path, texts, count=50):
    """Moving speckle under a black band. Each text is yellow, and has its corner and its frames."""
    noise = np.random.default_rng(0).gamma(4, 20, (count, SIZE[0], SIZE[1] // 3, 1)).clip(0, 255)
    pictures = (
        np.stack([cv2.resize(one, SIZE[::-1]) for one in noise])[..., None].repeat(3, 3).astype(np.uint8)
    )
    pictures[:, :36] = 0
    for text, corner, shown in texts:
        for number in shown:
            cv2.putText(
                pictures[number], text, corner(number), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 0), 2
            )
    raw = f"-f rawvideo -pix_fmt rgb24 -s {SIZE[1]}x{SIZE[0]} -r 25 -i - -pix_fmt yuv420p -crf 12"
    running.ffmpeg(*raw.split(), path, given=pictures.tobytes())
    return pictures


def yellow(pictures):
    """How many pixels of each RGB picture are."""
    return (pictures[..., 1].astype(int) - pictures[..., 2] > 80).sum((-2, -1))


def test_the_text_in_a_real_scan_is_covered():
    shared("ultrasound/dicom")
    assert burned_in.missed("US1_J2KI.dcm", Path()) == []


def test_text_is_covered_from_its_first_frame_and_the_rest_is_left():
    texts = [
        ("Ngozi", lambda _: (4, 22), range(50)),
        ("12/03/1984", lambda _: (110, 22), [9]),
        ("Okafor", lambda _: (20, 70), range(23, 50)),
        ("RX4829", lambda number: (80 + 6 * (number - 38), 24), range(38, 50)),
    ]
    before = film("video.mp4", texts)
    after = running.frames(Path(), Path("video.mp4"), before.shape)
    assert yellow(before).min() > 100
    assert not yellow(after).any()
    assert (after[:, 40:, 130:].max(3) > 0).mean() > 0.99
    assert (after[:20, 40:].max(3) > 0).mean() > 0.99


def test_a_log_and_an_overlay_hold_only_what_was_redacted():
    before = film("video.mp4", [("Okafor", lambda _: (4, 22), range(3, 10))], 10)
    nodes = graph(
        video="op: video",
        hidden="op: redact, in: video, regions: [{ at: [0, 0], size: [100, 30] }]",
        log="op: write, in: [hidden], path: run.mcap",
        film="op: overlay, in: hidden",
    )
    assert "unredacted" not in [notice["code"] for notice in tap("notices", nodes, ".", "--out", "out")]
    replayed = graph(
        hidden="op: video",
        all="op: window, in: hidden, length: 400ms, frames: 10, size: [224, 96]",
        file="op: write, in: all, path: frames.npy",
    )
    scanpath("run", replayed, "out/run.mcap")
    shown = np.frombuffer(ffmpeg("-i out/overlay.mp4 -pix_fmt rgb24 -f rawvideo"), np.uint8).reshape(
        -1, *SIZE, 3
    )
    for after in [np.load("frames.npy")[0], shown]:
        assert not yellow(after).any()
        assert abs(after[:10, 40:].astype(int) - before[:, 40:]).mean() < 12


def test_regions_in_recording_yaml_are_black_for_every_node():
    before = film("video.mp4", [("Okafor", lambda _: (4, 22), range(10))], 10)
    Path("recording.yaml").write_text("version: 1\nvideo: { redact: [{ at: [0, 0], size: [100, 30] }] }\n")
    scanpath(
        "run", graph(video="op: video", log="op: write, in: [video], path: run.mcap"), ".", "--out", "out"
    )
    frames = graph(
        video="op: video",
        all="op: window, in: video, length: 400ms, frames: 10, size: [224, 96]",
        file="op: write, in: all, path: frames.npy",
    )
    for recording in [".", "out/run.mcap"]:
        scanpath("run", frames, recording)
        assert yellow(before).all() and not yellow(np.load("frames.npy")).any()
    Path("recording.yaml").write_text("version: 1\nvideo: { redact: [{ at: [900, 0], size: [9, 9] }] }\n")
    assert "outside the frame" in refusal("run", frames, ".")


def test_overlay_warns_of_a_whole_scan_only():
    def warns(path, *more):
        nodes = graph(video="op: video", cropped="op: crop, in: video", film="op: overlay, in: cropped")
        return "seems to be a scanner's screen" in scanpath("run", nodes, "--video", path, *more).stderr

    film("scan.mp4", [], 3)
    assert warns("scan.mp4")
    assert not warns("scan.mp4", "--set", "cropped.at=[0,20]", "--set", "cropped.size=[200,70]")
    assert not warns(video(seconds=0.1))


def test_a_server_keeps_and_shows_nothing_from_before_redaction():
    Path("recordings/a").mkdir(parents=True)
    Path("graphs").mkdir()
    film("recordings/a/video.mp4", [("Okafor", lambda _: (4, 22), range(50))])
    Path("recordings/a/transcript.csv").write_text("start,end,word\n0.1,0.3,hello\n0.4,0.9,Okafor\n")
    nodes = {
        "video": "op: video",
        "hidden": "op: redact, in: video, regions: [{ at: [0, 0], size: [100, 30] }]",
        "kept": "op: write, in: [video], path: before.mcap",
    }
    shutil.move(graph(**nodes), "graphs/pictures.yaml")
    words = {"said": "op: transcript", "left": "op: redact, in: said, names: [Okafor], model: none"}
    shutil.move(graph(**nodes, **words), "graphs/both.yaml")
    with Server("recordings") as server:
        run = server.client.start("both", "a", speed=0)
        assert [word.text for word in server.client.subscribe("left", run)] == ["hello", "[name]"]
        with pytest.raises(Exception, match="no such stream"):
            list(server.client.subscribe("said", run))
        run = server.client.start("pictures", "a", speed=0)
        assert server.get(f"/api/runs/{run.id}/speech") == (200, "[]")
        pictures = sent_pictures(server, run.id, 1)
        assert pictures.any() and not yellow(pictures).any()
        assert server.get(f"/api/runs/{run.id}/files/before.mcap")[0] == 404
    stored = b"".join(path.read_bytes() for path in Path("store").rglob("*.sqlite*"))
    assert b"hello" in stored
    # The store may hold the graph, and with it the list.
    assert b"Okafor" not in stored.replace(b"names: [Okafor]", b"")


def test_the_model_finds_names_in_any_letter_case_and_leaves_anatomy():
    cues = {
        "Good morning Priya Raman, this is the Doppler.": "Good morning [name] [name], this is the Doppler.",
        "nearly done fatima just the falx left": "nearly done [name] just the falx left",
        "THIS IS JOHN SMITH'S BABY NOW": "THIS IS [name] [name] BABY NOW",
        "She lives in Abingdon.": "She lives in [name].",
    }
    rows = "".join(f'{5 * at},{5 * at + 2},"{text}"\n' for at, text in enumerate(cues))
    Path("transcript.csv").write_text("start,end,text\n" + rows)
    words = tap("left", graph(words="op: transcript", left="op: redact, in: words"), ".")
    assert " ".join(word["text"] for word in words) == " ".join(cues.values())


def test_a_spoken_name_is_silenced():
    sound, places = planted_speech.speech(["Emily Carter"], planted_speech.SENTENCES[1:2])
    assert planted_speech.gone(sound, places, [], [0, 1], Path()) == [1, 1]
    rest = slice(places[0].stop + running.RATE, None)
    assert np.load("0.npy")[rest].std() > 0.01 > np.load("1.npy")[rest].std()


@pytest.mark.parametrize(
    "text",
    [
        "Okafor\nZoë\n",
        "Patients in the study\r\n\r\nSurname;First name;ID\r\nOKAFOR;ZOE;17\r\n",
        "\ufeffokafor^zoe",
    ],
)
def test_a_list_of_names_is_read_however_it_was_saved(text):
    Path("names.csv").write_text(text)
    Path("transcript.csv").write_text("start,end,text\n0,2,the first patient is zoe okafor\n")
    nodes = graph(words="op: transcript", left="op: redact, in: words, names: names.csv, model: none")
    assert " ".join(word["text"] for word in tap("left", nodes, ".")) == "the first patient is [name] [name]"


@pytest.mark.parametrize(
    "keys, fault",
    [
        ("in: video, regions: [{ at: [500, 0], size: [9, 9] }]", "outside the frame of 160 × 120"),
        ("in: video, regions: [[1, 2, 3, 4]]", "write each region as"),
        ("in: video, names: [Ann]", "`names` does nothing to frames"),
        ("in: video, text: false", "nothing would be redacted"),
        ("in: { audio: audio }", "needs its input `words`"),
        ("in: words, names: nobody.txt", "nobody.txt"),
    ],
)
def test_a_node_that_would_leave_something_in_is_refused(keys, fault):
    video(seconds=0.1)
    Path("transcript.csv").write_text("start,end,text\n0,2,hello\n")
    sources = {"video": "op: video", "audio": "op: audio, optional: true", "words": "op: transcript"}
    assert fault in refusal("run", graph(**sources, hidden=f"op: redact, {keys}"), ".")


def test_a_name_in_speech_picture_and_folder_reaches_no_output_of_a_data_set():
    folder = Path("scans/Emily Carter 1984")
    folder.mkdir(parents=True)
    before = film(folder / "video.mp4", [("Carter", lambda _: (4, 22), range(100))], 100)
    said = running.spoken("Thank you Emily Carter. Here is the brain.", "slt")
    running.save_sound(np.pad(said, 4000), folder / "audio.wav")
    Path("labels.csv").write_text("recording,patient\nEmily Carter 1984,Carter\n")
    nodes = graph(video="op: video", clips="op: window, in: video, length: 4s, frames: 4, size: [224, 96]")
    build = ["dataset", "build", "scans", "--graph", nodes, "--out", "out/set", "--pseudonyms", "key.csv"]

    def search(notes):
        files = [path for path in Path("out").rglob("*") if path.is_file()]
        assert len(files) == 6
        texts = [path.read_text() for path in files if path.suffix != ".npz"]
        everything = "".join([*texts, *map(str, files), notes]).lower()
        assert "emily" not in everything and "carter" not in everything
        [clip] = clips("out/set")
        pictures = np.load(Path("out/set", clip["file"]))["frames"]
        assert yellow(before).all() and pictures.any() and not yellow(pictures).any()
        return clip

    notes = scanpath(*build, "--labels", "labels.csv").stderr
    assert "redaction removed 100 frames' text" in notes and "2 words of names" in notes
    first = search(scanpath("dataset", "stats", "out/set", "--out", "plots").stdout)
    assert first["words"][-2:] == ["the", "brain"]
    assert {first["recording"], first["patient"]} < set(
        Path("key.csv").read_text().replace(",", "\n").split()
    )

    table = Path("out/set/labels.csv")
    table.write_text(
        table.read_text().replace("head," + " ".join(first["words"]), "spine,the spine of emily carter")
    )
    notes = scanpath(*build, "--labels", table).stderr
    assert "the words of 1 recordings were taken from" in notes and "is transcribed" not in notes
    assert search(notes) == first | {"class": "spine", "words": ["the", "spine", "of"]}
    assert json.loads(Path("out/set/dataset.json").read_text())["redacted"]["frames' text"] == 100
    assert "keep it outside" in refusal(*build[:-1], "out/set/key.csv")


def test_a_listed_name_is_taken_out_of_a_labelled_caption():
    Path("emily_carter").mkdir()
    video("emily_carter/video.mp4", seconds=0.1, size="64x48")
    Path("labels.csv").write_text("recording,class,caption\nemily_carter,head,the head of quibble\n")
    Path("names.txt").write_text("Quibble\n")
    nodes = graph(video="op: video", clips="op: window, in: video, frames: 1, size: [8, 8]")
    scanpath(
        "dataset", "build", "emily_carter", "--graph", nodes, "--labels", "labels.csv", "--names", "names.txt"
    )
    assert lines(Path("dataset/clips.jsonl").read_text())[0]["words"] == ["the", "head", "of"]
