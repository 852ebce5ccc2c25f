"""Recordings whose every frame can be told apart, and ways to read the viewer's page."""

import base64
import json
import struct
import subprocess
import urllib.request
from pathlib import Path

import av
import cv2
import numpy as np
from helpers import gaze_table
from playwright.sync_api import expect
from serving import eventually

expect.set_options(timeout=60_000)
WIDTH, HEIGHT, BITS = 320, 240, 10
MAGENTA = (255, 0, 255)


def film(path, pictures, rate):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    size = f"{pictures.shape[2]}x{pictures.shape[1]}"
    raw = f"-f rawvideo -pix_fmt rgb24 -s {size} -r {rate} -i - -pix_fmt yuv420p -preset veryfast"
    subprocess.run(["ffmpeg", "-v", "error", "-y", *raw.split(), path], input=pictures.tobytes(), check=True)


def gazed(number):
    return 40 + 37 * number % 240, 90 + 23 * number % 100


def numbered(folder, count=150, rate=25):
    """Each frame has its number in bits along its foot, and a secret band at its head, which is cropped."""
    pictures = np.full((count, HEIGHT, WIDTH, 3), 90, np.uint8)
    pictures[:, :24] = MAGENTA
    for bit in range(BITS):
        pictures[:, -24:, 32 * bit : 32 * bit + 32] = (np.arange(count) >> bit & 1)[:, None, None, None] * 255
    film(f"{folder}/video.mp4", pictures, rate)
    rows = [((k + 0.5) / rate, *gazed(k)) for k in range(count)]
    gaze_table(rows, f"{folder}/gaze.csv")
    Path(folder, "recording.yaml").write_text(
        "version: 1\nvideo: { crop: { at: [0, 40], size: [320, 200] } }\n"
    )


def own_graph(name, **nodes):
    Path("graphs").mkdir(exist_ok=True)
    lines = "".join(f"  {node}: {{ {keys} }}\n" for node, keys in nodes.items())
    Path(f"graphs/{name}.yaml").write_text(f"version: 1\nnodes:\n{lines}")


def finished(server, graph, recording, **options):
    run = server.client.start(graph, recording, speed=0, **options)
    eventually(lambda: server.client.run(run.id).state != "running")
    return run.id


def visit(page, server, run="", time=None):
    page.goto("about:blank")
    page.goto(f"http://{server.address}/#{run}" + ("" if time is None else f"&t={time}"))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page):
    expect(page.locator("#saved")).to_have_text("Saved")


def type_name(page, name):
    page.keyboard.press("t")
    page.keyboard.type(name)
    page.keyboard.press("Enter")
    saved(page)


def run_again(page, server):
    before = page.url
    page.get_by_role("button", name="Run again").click()
    page.get_by_role("button", name="Run", exact=True).click()
    page.wait_for_url(lambda url: url.split("&")[0] != before.split("&")[0])
    expect(page.locator("#subtitle")).to_contain_text("with corrections")
    expect(page.locator("#state")).to_have_text("completed")
    return server.client.runs()[0]


def screen(page, camera=0):
    return page.locator("#screens canvas").nth(camera)


def pixels(canvas):
    """A canvas as RGBA."""
    return rgba_of(canvas.evaluate("canvas => canvas.toDataURL()"))


def rgba_of(data_url):
    png = base64.b64decode(data_url.split(",")[1])
    return cv2.cvtColor(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED), cv2.COLOR_BGRA2RGBA)


def picture(page, size=(320, 200), camera=0):
    """What is shown of a camera, as RGB of `size`."""
    return opaque_part(pixels(screen(page, camera)), size)


def opaque_part(shown, size):
    rows, columns = np.nonzero(shown[..., 3] == 255)
    part = shown[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1, :3]
    return cv2.resize(part, size, interpolation=cv2.INTER_AREA).astype(int)


def number_in(shown):
    return sum(int(shown[-10, 32 * bit + 16].mean() > 128) << bit for bit in range(BITS))


def hottest(shown):
    """The middle of the heat map's red, in the pixels of the uncropped frame."""
    rows, columns = np.nonzero(shown[..., 0] - shown[..., 1] > 40)
    return columns.mean(), rows.mean() + 40


def place_of(page, time, lane=None):
    """Where the timeline has `time`, on the ruler or in a lane."""
    start, end = (float(page.locator("#timeline").get_attribute(f"data-{it}")) for it in ["start", "end"])
    box = page.locator(f"[data-lane='{lane}'] canvas" if lane else "#ruler").bounding_box()
    return box["x"] + box["width"] * (time - start) / (end - start), box["y"] + box["height"] / 2


def download(page, control):
    with page.expect_download() as coming:
        control.click()
    coming.value.save_as(path := Path("downloads", coming.value.suggested_filename))
    return path


def sent_pictures(server, run, second, track=0):
    """The frames of one second as they are sent to the page, decoded by FFmpeg."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    address = f"http://{server.address}/api/runs/{run}/tracks/{track}/{second}?now=true"
    sent = eventually(lambda: opener.open(address).read())
    end = 4 + struct.unpack_from("<I", sent)[0]
    decoder = av.CodecContext.create("h264", "r")
    frames = [
        frame
        for packet in [*decoder.parse(sent[end:]), *decoder.parse(), None]
        for frame in decoder.decode(packet)
    ]
    assert len(frames) == len(json.loads(sent[4:end])["frames"])
    return np.stack([frame.to_ndarray(format="rgb24") for frame in frames]).astype(int)
