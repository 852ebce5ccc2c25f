"""Models, beside the same ones in PyTorch. Loading them is not counted on either side."""

import base64
import json
import os
import re
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import transformers
from clip import ClipCaptioner
from measure import PEERS, ROOT, SCAN, SCANPATH, between_results, side_by_side, timed

SPEECH = ROOT.parent / "shared/data/speech"
QUESTION = "Describe the main object in one sentence."


def run(node: str, graph: Path, *arguments: str | Path) -> tuple[float, list[Any]]:
    """The seconds for which `node` was busy, and its messages."""
    command = [SCANPATH, "run", graph, *arguments, "--tap", node, "--device", "cpu", "--out", graph.parent]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    [busy] = re.findall(rf"^{node} .* ([\d.]+) s$", done.stderr, re.M)
    return float(busy), [json.loads(line) for line in done.stdout.splitlines()]


def clip(out: Path) -> Iterator[str]:
    captioner = ClipCaptioner(SCANPATH, SCAN, out)
    for name in ["the same model in PyTorch", "the same, with `channels_last`"]:
        yield side_by_side(
            "a caption of a 12-frame clip", captioner.in_scanpath, name, captioner.in_pytorch, "s", 2
        )
        captioner.tune_pytorch()


def own(out: Path) -> Iterator[str]:
    """The time for each 1080p frame, from the first result to the last."""

    def each_frame(node: str, seconds: float) -> float:
        (graph := out / "graph.yaml").write_text(
            f"version: 1\nnodes: {{ video: {{ op: video }}, own: {{ in: video, {node} }} }}"
        )
        return between_results(SCANPATH, "run", graph, SCAN, f"--to={seconds}s", "--tap=own", "--device=cpu")

    scaling = "mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]"
    for work, kind, keys, seconds in [
        ("ResNet-18", "classifier", "fit: crop, share: 0.95", 5),
        ("DETR at 640 × 480", "detector", "gives: boxes, threshold: 0", 0.4),
    ]:
        timed(sys.executable, ROOT / "examples/onnx/export.py", kind, out)
        ours = f"op: onnx, model: {out / kind}.onnx, labels: {out / kind}.txt, {scaling}, {keys}"
        peer = f"op: python, interpreter: {sys.executable}, call: '{PEERS / 'torch_nodes.py'}:{kind.title()}'"
        sides = [partial(each_frame, node, seconds) for node in [ours, peer]]
        yield side_by_side(
            f"`onnx` with {work}, for a frame", sides[0], "PyTorch in a node", sides[1], "ms", 2
        )


def in_llama_cpp(url: str, pictures: Path) -> float:
    """The seconds for one caption, from the `llama-server` at `url`."""
    frames, start = np.load(pictures)[:, 0], time.perf_counter()
    for frame in frames:
        encoded = base64.b64encode(cv2.imencode(".bmp", frame[..., ::-1])[1].tobytes()).decode()
        picture = {"type": "image_url", "image_url": {"url": f"data:image/bmp;base64,{encoded}"}}
        messages = [{"role": "user", "content": [picture, {"type": "text", "text": QUESTION}]}]
        body = {
            "messages": messages,
            "temperature": 0,
            "max_tokens": 40,
            "stop": ["."],
            "cache_prompt": False,
        }
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{url}/v1/chat/completions", json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request) as reply:
            reply.read()
    return (time.perf_counter() - start) / len(frames)


def smolvlm(out: Path) -> Iterator[str]:
    """Both get the same two pictures and stop after one sentence."""
    timed(
        "ffmpeg", "-i", SCAN / "video.mp4", "-an", "-t", "2", "-vf", "fps=1,scale=512:512", out / "video.mp4"
    )
    (graph := out / "graph.yaml").write_text("""\
version: 1
nodes:
  video:    { op: video }
  clips:    { op: window, in: video, length: 1s, frames: 1, size: [512, 512] }
  captions: { op: caption, in: clips }
  pictures: { op: write, in: clips, path: pictures.npy }
""")
    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    library: Any = transformers.AutoProcessor
    processor = library.from_pretrained(name)
    model: Any = transformers.AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)
    question = [{"type": "image"}, {"type": "text", "text": QUESTION}]
    text = processor.apply_chat_template([{"role": "user", "content": question}], add_generation_prompt=True)
    stops = [processor.tokenizer.convert_tokens_to_ids(token) for token in [".", "<end_of_utterance>"]]

    def in_pytorch() -> float:
        pictures, start = np.load(out / "pictures.npy")[:, 0], time.perf_counter()
        for picture in pictures:
            inputs = processor(
                text=text,
                images=[picture],
                do_image_splitting=False,
                size={"longest_edge": 512},
                return_tensors="pt",
            )
            model.generate(**inputs, max_new_tokens=40, do_sample=False, eos_token_id=stops)
        return (time.perf_counter() - start) / 2

    def ours(name: str = "smolvlm-256m-8bit") -> float:
        return run("captions", graph, out, f"--set=captions.model={name}")[0] / 2

    work = "a `smolvlm-256m-8bit` caption"
    yield side_by_side(work, ours, "transformers", in_pytorch, "s", 3)
    if url := os.environ.get("LLAMA_SERVER"):
        yield side_by_side(work, ours, "llama.cpp", partial(in_llama_cpp, url, out / "pictures.npy"), "s", 1)
    else:
        yield f"| {work} | skipped: LLAMA_SERVER names no llama.cpp server | | | |"
    exact = partial(ours, "smolvlm-256m")
    yield side_by_side("a `smolvlm-256m` caption", exact, "transformers", in_pytorch, "s", "")


def transcribe(out: Path) -> Iterator[str]:
    """Both are greedy, and give each word's time."""
    files = sorted(SPEECH.glob("[jl]*.flac"))
    if not files:
        yield "| `transcribe` | skipped: ../shared/data/speech is absent | | | |"
        return
    inputs = [part for file in files for part in ["-i", str(file)]]
    timed(
        "ffmpeg",
        *inputs,
        "-filter_complex",
        f"concat=n={len(files)}:v=0:a=1",
        "-ar",
        "16000",
        "-ac",
        "1",
        wave := out / "speech.wav",
    )
    sound = np.frombuffer(
        subprocess.check_output(["ffmpeg", "-v", "error", "-i", wave, "-f", "f32le", "-"]), np.float32
    )
    (graph := out / "graph.yaml").write_text(
        "version: 1\nnodes: { audio: { op: audio }, words: { op: transcribe, in: audio } }"
    )
    listener: Any = transformers.pipeline(
        "automatic-speech-recognition", "openai/whisper-tiny", dtype=torch.float32
    )

    def in_pytorch() -> float:
        start = time.perf_counter()
        listener(sound.copy(), return_timestamps="word", generate_kwargs={"language": "en", "num_beams": 1})
        return time.perf_counter() - start

    work = f"`transcribe` on {len(sound) / 16000:.0f} s of real speech"
    yield side_by_side(
        work, lambda: run("words", graph, "--audio", wave)[0], "transformers", in_pytorch, "s", 1
    )
