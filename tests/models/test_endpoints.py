"""Models on an OpenAI-compatible server: a faulty stand-in, and in a long test a real one."""

import base64
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import ALIGNED, ffmpeg, gaze_table, graph, lines, refusal, scanpath, start, tap

COLOURS = ["blue", "green", "red"]


def pictures_in(request):
    urls = [part["image_url"]["url"] for part in request["messages"][0]["content"] if "image_url" in part]
    files = [base64.b64decode(url.removeprefix("data:image/jpeg;base64,")) for url in urls]
    return [cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR) for file in files]


def picture_in(request):
    """The first close-up."""
    return pictures_in(request)[0]


def colour_in(request):
    return COLOURS[picture_in(request).mean(axis=(0, 1)).argmax()]


def says(text, **more):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": "stop", **more}]}


def names_the_colour(request):
    return says(f"The image shows a {colour_in(request)} wall. It is plain.")


@contextmanager
def stand_in(answer):
    """`answer` gives a request's status, body and any headers, or None to hang up."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append({**request, "path": self.path, "key": self.headers["Authorization"]})
            if answered := answer(request):
                status, body, *headers = answered
                self.send_response(status)
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def three_walls(in_a_folder_of_its_own, monkeypatch):
    """The gaze rests for a second each on a blue, a green and a red wall."""
    monkeypatch.delenv("SCANPATH_API_KEY", raising=False)
    cv2.imwrite(
        "walls.png", np.repeat(np.eye(3, dtype=np.uint8)[None] * 200, 200, axis=1).repeat(300, axis=0)
    )
    ffmpeg("-loop 1 -r 10 -i walls.png -t 3 -pix_fmt yuv420p", "video.mp4")
    gaze_table((at / 100, 100 + at // 100 * 200, 150) for at in range(300))


def captioning(url, *settings):
    settings = [f"endpoint={url}", "model=mine", "length=1s", *settings]
    return ["caption", ".", *(f"--set={setting}" for setting in settings)]


def run(*arguments, stream="captions"):
    """The stream's messages, and the notices."""
    printed = lines(scanpath("run", *arguments, "--tap", stream, "--tap", "notices").stdout)
    return [[line for line in printed if line["stream"] == name] for name in [stream, "notices"]]


def counted(notices, code):
    return sum(notice.get("count") or 0 for notice in notices if notice["code"] == code)


def test_requests_overlap_and_captions_follow_the_gaze_in_order(monkeypatch):
    monkeypatch.setenv("SCANPATH_API_KEY", "secret")
    all_here, red_is_done = threading.Barrier(3, timeout=20), threading.Event()

    def last_first(request):
        all_here.wait()
        red_is_done.set() if colour_in(request) == "red" else red_is_done.wait(20)
        return names_the_colour(request)

    with stand_in(last_first) as (url, requests):
        captions, notices = run(*captioning(url))
    assert [caption["text"] for caption in captions] == [f"A {colour} wall." for colour in COLOURS]
    assert {caption["model"] for caption in captions} == {"mine"}
    sent = [(request["path"], request["model"], request["key"]) for request in requests]
    assert sent == [("/v1/chat/completions", "mine", "Bearer secret")] * 3
    (note,) = (notice["text"] for notice in notices if notice["code"] == "endpoint")
    assert url in note


def test_time_outs_and_busy_or_broken_servers_are_tried_again():
    def late(_):
        time.sleep(1.5)

    faults = {
        "blue": [lambda _: (429, {}, ("Retry-After", "1")), lambda _: (503, b"busy")],
        "green": [late, lambda _: None],
        "red": [lambda _: (200, b"<html>"), lambda _: (200, {"choices": []})],
    }

    def faulty(request):
        left = faults[colour_in(request)]
        return (left.pop(0) if left else names_the_colour)(request)

    with stand_in(faulty) as (url, _):
        captions, notices = run(*captioning(url, "captions.timeout=1s"))
    assert [caption["text"] for caption in captions] == [f"A {colour} wall." for colour in COLOURS]
    assert counted(notices, "request-failed") == 0


def test_a_request_that_always_fails_is_counted_and_the_run_goes_on():
    def fails_on_blue(request):
        return (500, {"error": {"message": "no memory"}}) if colour_in(request) == "blue" else says("A wall.")

    with stand_in(fails_on_blue) as (url, requests):
        captions, notices = run(*captioning(url))
    assert [caption["start"] for caption in captions] == [1, 2]
    assert Counter(map(colour_in, requests)) == {"blue": 4, "green": 1, "red": 1}
    assert counted(notices, "request-failed") == 1
    assert any("no memory" in notice["text"] for notice in notices)


def test_a_wrong_key_ends_the_run_and_is_not_repeated(monkeypatch):
    monkeypatch.setenv("SCANPATH_API_KEY", "secret")
    with stand_in(lambda _: (401, {"error": {"message": "secret is wrong"}})) as (url, _):
        error = refusal("run", *captioning(url))
    assert "SCANPATH_API_KEY" in error
    assert "secret" not in error


def test_pictures_follow_no_redirect():
    with (
        stand_in(names_the_colour) as (elsewhere, requests),
        stand_in(lambda _: (307, b"", ("Location", f"{elsewhere}/chat/completions"))) as (url, _),
    ):
        assert "redirect" in refusal("run", *captioning(url))
    assert requests == []


def test_options_that_a_server_refuses_are_left_out_from_then_on():
    def strict(request):
        return (400, {}) if {"logprobs", "max_tokens"} & set(request) else names_the_colour(request)

    with stand_in(strict) as (url, requests):
        captions, _ = run(*captioning(url, "captions.requests=1"))
    assert len(captions) == 3
    assert len(requests) == 2 + 3


def test_a_prompt_gets_the_whole_clip_with_its_words_and_an_answer_of_any_length():
    Path("transcript.vtt").write_text("WEBVTT\n\n00:00.500 --> 00:01.500\nwhat a wall\n")
    answer = " ".join(f"This is sentence {number}." for number in range(60))
    with stand_in(lambda _: says(f"{answer} And this is", finish_reason="length")) as (url, requests):
        asking = f"op: caption, endpoint: '{url}', model: mine, prompt: Tell all."
        nodes = ALIGNED | {
            "words": "op: transcript",
            "clips": "op: window, in: aligned, length: 3s",
            "given": f"{asking}, in: {{ windows: clips, words: words }}",
            "with_words": "op: align, in: { frames: aligned, words: words }",
            "spoken_clips": "op: window, in: with_words, length: 3s",
            "aligned_too": f"{asking}, in: spoken_clips",
        }
        captions = lines(scanpath("run", graph(**nodes), ".", "--tap=given", "--tap=aligned_too").stdout)
    assert [caption["text"] for caption in captions] == [answer] * 2
    for request in requests:
        text = request["messages"][0]["content"][-1]["text"]
        assert '"what a wall"' in text and text.endswith("Tell all.")
        pictures = pictures_in(request)
        assert [picture.mean(axis=(0, 1)).argmax() for picture in pictures[:3]] == [0, 1, 2]
        rings = [
            np.nonzero((frame[..., 0] > 130) & (frame[..., 2] > 130))[1].mean() for frame in pictures[3:]
        ]
        np.testing.assert_allclose(np.array(rings) / 512, [1 / 6, 1 / 2, 5 / 6], atol=0.01)


def thinks_unless_told_not_to(request):
    thoughts = {"message": {"content": "", "reasoning": "Hm"}, "finish_reason": "length"}
    return (
        names_the_colour(request)
        if request.get("reasoning_effort") == "none"
        else (200, {"choices": [thoughts]})
    )


def forbids_logprobs_and_wants_the_new_limit(request):
    if "logprobs" in request:
        return 403, {"error": {"message": "You are not allowed to request logprobs from this model"}}
    return names_the_colour(request) if "max_completion_tokens" in request else (400, {})


@pytest.mark.parametrize("server", [thinks_unless_told_not_to, forbids_logprobs_and_wants_the_new_limit])
def test_it_finds_what_ollama_and_openai_need(server):
    with stand_in(server) as (url, _):
        captions, _ = run(*captioning(url))
    assert [caption["text"] for caption in captions] == [f"A {colour} wall." for colour in COLOURS]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((500, {"error": {"message": "image input is not supported"}}), "image input is not supported"),
        (says("<think>Hm", finish_reason="length"), "thoughts and no answer"),
        (None, "gave no answer"),
    ],
)
def test_a_server_that_never_answers_ends_the_run(answer, said):
    with stand_in(lambda _: answer) as (url, _):
        assert said in refusal("run", *captioning(url))


def test_ctrl_c_does_not_wait_for_a_server_that_hangs():
    asked, over = threading.Event(), threading.Event()

    def hangs(_):
        asked.set()
        over.wait(60)

    with stand_in(hangs) as (url, _):
        process = start("run", *captioning(url))
        asked.wait(30)
        process.send_signal(signal.SIGINT)
        stderr = process.communicate(timeout=30)[1]
        over.set()
    assert "that the endpoint did not answer" in stderr


def test_a_window_on_an_event_shows_the_frames_own_pixels():
    stripes = np.tile(np.array([0, 0, 255, 255], np.uint8), (1200, 400))
    cv2.imwrite("stripes.png", stripes)
    ffmpeg("-loop 1 -r 5 -i stripes.png -t 1 -pix_fmt yuv420p", "video.mp4")
    Path("marks.csv").write_text("start,end,kind\n0.5,0.6,mark\n")
    with stand_in(lambda _: says("Stripes.")) as (url, requests):
        nodes = {
            "attention": "op: attention, in: aligned",
            "marks": "op: events, path: marks.csv",
            "sliding": "op: window, in: attention, length: 1s",
            "marked": "op: window, in: { frames: attention, events: marks }, length: 1s",
            "first": f"op: caption, in: sliding, endpoint: '{url}', model: sliding",
            "second": f"op: caption, in: marked, endpoint: '{url}', model: marked",
        }
        scanpath("run", graph(**ALIGNED, **nodes), ".", "--tap", "first", "--tap", "second")
    seen = {request["model"]: picture_in(request) for request in requests}
    assert seen["marked"].std() > 80
    assert np.array_equal(seen["marked"], seen["sliding"])


def labelling(url, *settings):
    """Two fixations on each wall."""
    rows = "".join(f"{at / 2},{at / 2 + 0.4},{100 + at // 2 * 200},150\n" for at in range(6))
    Path("events.csv").write_text("start,end,x,y\n" + rows)
    looks = f"op: label, in: {{ frames: video, fixations: events }}, endpoint: '{url}', model: mine"
    return [graph(video="op: video", events="op: events", looks=", ".join([looks, *settings])), "."]


def test_choices_are_asked_together_and_a_failed_one_keeps_its_row():
    all_here = threading.Barrier(4, timeout=20)

    def by_letter(request):
        if len(requests) <= 4:
            all_here.wait()
        assert "B. green\nC. red" in request["messages"][0]["content"][1]["text"]
        tokens = {"content": [{"token": "A", "logprob": np.log(0.5)}]}
        answers = {"blue": says("A", logprobs=tokens), "green": (500, {}), "red": says("It is red.")}
        return answers[colour_in(request)]

    with stand_in(by_letter) as (url, requests):
        looks, notices = run(*labelling(url, "choices: [blue, green, red]"), stream="looks")
    assert [look["label"] for look in looks] == ["blue", "blue", None, None, "red", "red"]
    assert [look.get("probability") for look in looks] == [0.5, 0.5] + [None] * 4
    assert any("2 fixations no label, since the endpoint" in notice["text"] for notice in notices)


def test_a_thing_is_named_once_and_keeps_its_name():
    random = np.random.default_rng(0)
    stripes = np.repeat(np.arange(300) // 10 % 2 * 255, 600).reshape(300, 200, 3)
    parts = [random.integers(0, 256, (300, 200, 3)), stripes, cv2.imread("walls.png")[:, 400:]]
    cv2.imwrite("walls.png", np.hstack(parts).astype(np.uint8))
    ffmpeg("-loop 1 -r 10 -i walls.png -t 3 -pix_fmt yuv420p", "video.mp4")
    names = iter(["A small Tower, in a park.", "a crane", "The image shows a red bicycle with a bell"])
    with stand_in(lambda _: says(next(names))) as (url, _):
        looks, _ = run(*labelling(url, "requests: 1"), stream="looks")
    assert [look["label"] for look in looks] == ["tower", "tower", "crane", "crane", "bicycle", "bicycle"]


@pytest.mark.parametrize(
    "keys, fault",
    [
        ("endpoint: 'localhost:8000', model: mine", "starts with http://"),
        ("endpoint: 'http://localhost:8000'", "needs `model: NAME`"),
        ("endpoint: 'http://me:secret@localhost', model: mine", "SCANPATH_API_KEY"),
        ("endpoint: 'http://localhost', model: mine, requests: 0", "from 1 to 64"),
        ("endpoint: $url, model: mine", "clients cannot set it"),
        ("endpoint: 'http://localhost/$url', model: mine", "clients cannot set it"),
    ],
)
def test_check_refuses_a_bad_endpoint_and_one_that_a_client_could_set(keys, fault):
    path = Path(
        graph(video="op: video", clips="op: window, in: video", node=f"op: caption, in: clips, {keys}")
    )
    path.write_text(path.read_text() + "params:\n  url: { default: 'http://localhost', remote: true }\n")
    assert fault in scanpath("check", path, status=2).stderr


@contextmanager
def transformers_serving(model):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", model, "--host", "127.0.0.1"]
    server = subprocess.Popen([*command, "--port", str(port), "--dtype", "float32"])
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.5)
        assert server.poll() is None, "`transformers serve` did not start; it needs transformers[serving]"
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


@pytest.mark.skipif(
    "SCANPATH_LONG_TESTS" not in os.environ, reason="it needs transformers[serving]; `make endpoint` runs it"
)
def test_a_real_server_captions_and_labels():
    from huggingface_hub import snapshot_download

    name = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    model = Path("model").resolve()
    model.mkdir()
    for file in Path(snapshot_download(name, ignore_patterns=["onnx/*"])).iterdir():
        (model / file.name).symlink_to(file)
    # Otherwise the server cuts each picture into 17 tiles, which takes minutes on a CPU.
    config = model / "preprocessor_config.json"
    settings = {**json.loads(config.read_text()), "do_image_splitting": False}
    config.unlink()
    config.write_text(json.dumps(settings))
    with transformers_serving(model) as url:
        captions = tap("captions", *captioning(url, f"model={model}", "captions.prompt=What colour is this?"))
        looks = tap("looks", *labelling(url, "choices: [blue, green, red]"), f"--set=looks.model={model}")
    assert [look["label"] for look in looks[::2]] == COLOURS
    # A small model does not answer the question for every picture.
    assert len(captions) == len(COLOURS)
    assert COLOURS[0] in captions[0]["text"].lower(), captions
