"""`report`, against pandas and SciPy, and in Chromium."""

import base64
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, blocks, ffmpeg, gaze_table, refusal, scanpath, shared
from scipy.ndimage import gaussian_filter

MANUAL = ROOT / "docs/reports.md"
MARKUP = "=<img src=x onerror=alert(1)>&'\""
SVG = "{http://www.w3.org/2000/svg}"
HEADER = "start,end,x,y,label\n"
SCREEN = "version: 1\ngaze: { screen: { size: [320, 240], width: 32cm, height: 24cm, distance: 60cm } }\n"
HALVES = """version: 1
size: [320, 240]
areas:
  - { name: left, rectangle: { at: [0, 0], size: [160, 200] } }
  - { name: right, rectangle: { at: [160, 0], size: [160, 200] } }
"""
# Where each fixation of 400 ms is.
STOPS = [(80, 60), (240, 60), (250, 150), (100, 225), (70, 140)]


def results(tables):
    for name, text in tables.items():
        Path("results", name).mkdir(parents=True)
        Path("results", name, "looks.csv").write_text(text)


def table(name):
    path = f"report/{name}.csv"
    names = ["recording", "label", "from", "to"]
    return pd.read_csv(path, dtype=dict.fromkeys(names, str)).fillna(dict.fromkeys(names, ""))


def figure(name):
    return ElementTree.parse(f"report/figures/{name}.svg")


def texts(name):
    return [text.text for text in figure(name).iter(f"{SVG}text")]


def decoded(data):
    return cv2.imdecode(np.frombuffer(base64.b64decode(data.split(",")[-1]), np.uint8), cv2.IMREAD_UNCHANGED)


def pictures(name):
    images = figure(name).iter(f"{SVG}image")
    return [decoded(image.get("{http://www.w3.org/1999/xlink}href")) for image in images]


def osie():
    rows = pd.read_csv(shared("osie/fixations.csv")).query("picture < picture.median()")
    end = (rows.duration_ms + 30).groupby([rows.picture, rows.viewer]).cumsum() / 1000
    names = rows.picture.astype(str) + "/" + rows.viewer.astype(str)
    columns = {"start": end - rows.duration_ms / 1000, "end": end, "x": rows.x / 800, "y": rows.y / 600}
    return pd.DataFrame({"recording": names, **columns, "label": rows.on.fillna("")}).round(6)


def many_labels():
    random = np.random.default_rng(0)
    start = np.cumsum(random.uniform(0.4, 0.5, 3000))
    columns = {"start": start, "end": start + random.uniform(0.06, 0.4, 3000), "x": 0.5, "y": 0.5}
    labels = [f"thing {number}" if number > 1 else "" for number in random.zipf(1.4, 3000) % 200]
    return pd.DataFrame({"recording": random.choice(["007", "b", "é"], 3000), **columns, "label": labels})


@pytest.mark.parametrize("study", [osie, many_labels])
def test_the_metrics_and_transitions_are_those_of_pandas(study):
    looks = study()
    results({name: rows.to_csv(index=False) for name, rows in looks.groupby("recording")})
    scanpath("report", "results")
    looks["dwell"], looks["from"] = looks.end - looks.start, looks.groupby("recording").label.shift()
    looks["enters"] = looks.label != looks["from"]
    expected = looks.groupby(["recording", "label"]).agg(
        fixations=("start", "size"), dwell=("dwell", "sum"), first=("start", "min"), visits=("enters", "sum")
    )
    expected.insert(2, "share", expected.dwell / expected.groupby("recording").dwell.transform("sum"))
    expected = expected.reindex(pd.MultiIndex.from_product(expected.index.levels))
    expected = expected.fillna(dict.fromkeys(["fixations", "dwell", "share", "visits"], 0))
    found = table("metrics").set_index(["recording", "label"]).sort_index()
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-6)
    moves = looks[looks.enters].rename(columns={"label": "to"}).groupby(["recording", "from", "to"]).size()
    assert table("transitions").set_index(["recording", "from", "to"])["count"].to_dict() == moves.to_dict()


def test_the_heat_and_its_colour_bar_are_those_of_scipy():
    results({"a": HEADER + "0,3,.25,.5,a\n4,5,.3,.55,a\n6,9,1.5,.5,a\n", "b": HEADER + "0,1,.75,.25,a\n"})
    scanpath("report", "results", "--sigma", "40px")
    heat, bar = pictures("heat-1")
    levels = 255 - np.abs(heat[:, :, None].astype(int) - bar[:, 0]).sum(axis=3).argmin(axis=2)
    seconds = np.zeros((600, 800))
    seconds[[300, 330, 150], [200, 240, 600]] = np.array([3, 1, 1]) / 2
    seconds = gaussian_filter(seconds, 40, mode="constant") * 2 * np.pi * 40**2
    expected = cv2.resize(seconds, levels.shape[::-1], interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(levels / 255, expected / expected.max(), atol=0.02)
    ticks = {text.text: float(text.get("y")) for text in figure("heat-1").iter(f"{SVG}text")}
    height = float(list(figure("heat-1").iter(f"{SVG}image"))[1].get("height"))
    assert height / (ticks["0.0"] - ticks["1.0"]) == pytest.approx(seconds.max(), rel=0.01)


def recording(name, left="red", right="blue"):
    """A still picture in two colours, with noisy gaze at 200 Hz and a blink."""
    folder = Path("study", name)
    folder.mkdir(parents=True)
    source = f"color={left}:s=320x240:r=10:d=2,drawbox=160:0:160:240:{right}:fill"
    ffmpeg(f"-f lavfi -i {source} -pix_fmt yuv420p", folder / "video.mp4")
    places = np.repeat(STOPS, 80, axis=0) + np.random.default_rng(0).normal(0, 0.3, (400, 2))
    places[150:170] = np.nan
    gaze_table(np.c_[np.arange(400) / 200, places], folder / "gaze.csv")
    (folder / "recording.yaml").write_text(SCREEN)
    return folder


def run(command, source, *arguments, status=0):
    """Runs the manual's graph, without its film."""
    Path("graph.yaml").write_text(blocks(MANUAL, "yaml")[0].split("  film:")[0])
    Path("areas.yaml").write_text(HALVES)
    return scanpath(command, "graph.yaml", source, "--out", "results", *arguments, status=status)


def test_the_data_quality_is_that_of_numpy():
    gaze = pd.read_csv(recording("a") / "gaze.csv")
    run("run", "study/a")
    scanpath("report", "results")
    [quality] = table("quality").itertuples()
    assert (quality.length, quality.samples, quality.valid, quality.rate) == (2, 400, 0.95, 200)
    assert (quality.gaps, quality.longest_gap) == (1, pytest.approx(0.105))
    rays = np.c_[gaze.x - 160, gaze.y - 120, np.full(400, 600)]
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    looks = pd.read_csv("results/looks.csv")
    for found, places in [
        (quality.precision_px, gaze[["x", "y"]]),
        (quality.precision_deg, np.degrees(rays)),
    ]:
        inside = [places[gaze.time.between(look.start, look.end)] for look in looks.itertuples()]
        each = [np.sqrt(np.nanmean((np.diff(part, axis=0) ** 2).sum(axis=1))) for part in inside]
        assert found == pytest.approx(np.median(each), rel=0.003)


def thumbnail_colours():
    """Those at the thumbnails' middles, in the figure's order."""
    return ["bgr"[picture[48, 48].argmax()] for picture in pictures("thumbnails")]


def test_a_table_that_was_corrected_in_a_spreadsheet_moves_its_thumbnails():
    recording("a")
    run("run", "study/a")
    scanpath("report", "results")
    assert sorted(thumbnail_colours()[:-1]) == ["b", "b", "r", "r"]
    looks = pd.read_csv("results/looks.csv").round(2)
    looks.loc[[1, 3], "label"] = [None, " left "]
    saved = looks.sort_values("label").rename(columns=str.title).to_csv(sep=";", decimal=",", index=False)
    Path("results/looks.csv").write_text(saved + ";;;;;;;\n", encoding="utf-8-sig", newline="\r\n")
    scanpath("report", "results")
    assert table("metrics")[["label", "fixations", "visits"]].to_numpy().tolist() == [
        ["left", 3, 2],
        ["right", 1, 1],
        ["", 1, 1],
    ]
    assert thumbnail_colours() == list("rrrbb")


def test_nothing_that_was_cropped_is_kept_and_fixations_move_with_the_crop():
    recording("a")
    run("run", "study/a", "--set", "cropped.at=[164,0]", "--set", "cropped.size=[156,240]")
    overview = json.loads(Path("results/overview.json").read_text())
    kept = [decoded(picture["jpeg"]) for picture in [overview["view"]["background"], *overview["thumbnails"]]]
    assert max(picture[..., 2].max() for picture in kept) < 170
    scanpath("report", "results")
    path = figure("scanpath-1-results").find(f"{SVG}svg")
    disc = path.findall(f"{SVG}circle")[1]
    place = [float(disc.get(at)) / float(path.get(side)) for at, side in [("cx", "width"), ("cy", "height")]]
    assert place == pytest.approx([(240 - 164) / 156, 60 / 240], abs=0.005)


def test_a_batch_is_pooled_by_picture_and_a_failed_run_is_left_out_until_it_is_mended():
    shutil.copytree(recording("p2"), "study/p10")
    shutil.copytree("study/p2", "study/p3")
    recording("other", "white", "black")
    run("batch", "study")
    Path("study/p3/gaze.csv").write_text("no gaze here\n")
    run("batch", "study", status=1)
    assert "p3 is left out: its run failed" in scanpath("report", "results").stderr
    assert list(table("quality").recording) == ["other", "p2", "p10"]
    html = Path("report/index.html").read_text()
    assert "10 fixations of 2 recordings (p2, p10)" in html
    assert "5 fixations of 1 recording (other)" in html
    shutil.copy("study/p2/gaze.csv", "study/p3")
    run("batch", "study")
    assert "left out" not in scanpath("report", "results").stderr
    assert len(list(Path("report/figures").glob("scanpath-*"))) == 4


def test_names_stay_text_in_the_tables_the_figures_and_the_page(page):
    cell = "'" + MARKUP.replace('"', '""')
    results({MARKUP: f'{HEADER}0,1,.5,.5,"{cell}"\n1,2,.2,.2,顔\x01\n', "b": HEADER})
    scanpath("report", "results")
    assert table("metrics").loc[0, ["recording", "label"]].tolist() == ["'" + MARKUP] * 2
    assert [ElementTree.parse(path) for path in Path("report/figures").iterdir()]
    page.goto(Path("report/index.html").resolve().as_uri())
    assert page.locator("img, script").count() == 0
    assert page.locator("#labels td").first.inner_text() == MARKUP
    assert page.locator("#data-quality td").first.inner_text() == MARKUP


def test_the_page_stands_alone_and_its_figures_are_whole(page):
    results({name: HEADER + f"0,1,.5,.5,{'a long label ' * 9}\n1,2,.5,.5,\n" for name in ["a", "b" * 90]})
    for folder in Path("results").iterdir():
        shutil.copy(ROOT / "tests/fixtures/overview-v1.json", folder / "overview.json")
    scanpath("report", "results")
    exec(blocks(MANUAL, "python")[0], {"pandas": pd})
    page.goto(Path(shutil.copy("report/index.html", "alone.html")).resolve().as_uri())
    cut_off = """text => {
        const [inner, outer] = [text, text.closest('figure > svg')].map(one => one.getBoundingClientRect());
        return inner.left < outer.left || inner.right > outer.right || inner.bottom > outer.bottom;
    }"""
    assert (
        page.locator("text").evaluate_all(f"all => all.filter({cut_off}).map(one => one.textContent)") == []
    )
    last = page.locator("#scanpaths figure").last
    assert last.locator(".number").all_text_contents() == ["1", "2"]
    # Its background is stored once, in an earlier figure.
    shot = cv2.imdecode(np.frombuffer(last.screenshot(), np.uint8), cv2.IMREAD_COLOR)
    assert [shot[100, 50].argmax(), shot[100, 350].argmax()] == [2, 0]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (b"start,end,x,y\n0,1,.5,.5\n", "needs the columns `start`, `end` and `label`"),
        (b"start,end,label\n0,1,a\n3,2,b\n", "looks.csv:3: the fixation ends before it starts"),
        (b"start,end,label\n0,,a\n", "looks.csv:2: the fixation needs both"),
        (b"start,end,label\n0,soon,a\n", "looks.csv:2: column `end`: `soon` is not a number"),
        (b"start,end,label\n0,1,caf\xe9\n", "looks.csv:2: its text is not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(text, fault):
    Path("looks.csv").write_bytes(text)
    assert fault in refusal("report", ".")


@pytest.mark.parametrize(("text", "fault"), [('{"version": 2}', "update scanpath"), ("{", "it is damaged")])
def test_a_bad_overview_is_refused(text, fault):
    results({"a": HEADER})
    Path("results/a/overview.json").write_text(text)
    assert fault in refusal("report", "results")


def test_a_folder_with_no_results_is_refused():
    assert "holds no looks.csv" in refusal("report", ".")


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("", "there are no fixations in: a"),
        ("0,2,,,a\n1,3,,,a\n", "fixations overlap, first at 1.000 s"),
        ("0,1,,,a\n,,,,total\n", "rows with no time are left out: 1"),
    ],
)
def test_what_is_doubtful_is_said_on_the_terminal_and_the_page(rows, warning):
    results({"a": HEADER + rows})
    assert warning in scanpath("report", "results").stderr
    assert warning in Path("report/index.html").read_text()
