"""Tables and containers as other programs and people save them: nothing changes or is lost in silence."""

import json
import struct
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import graph, inspect, refusal, scanpath, tap

pytestmark = pytest.mark.quick

SCREEN = "screen: { size: [2000, 2000] }"


def gaze(path, keys=SCREEN):
    return pd.DataFrame(tap("gaze", graph(gaze=f"op: gaze, {keys}"), "--gaze", path))


@pytest.mark.parametrize("group, mark", [(",", "."), (".", ","), ("\u202f", ","), ("'", ".")])
@pytest.mark.parametrize("places", [0, 2])
def test_thousands_separators(group, mark, places):
    def written(number):
        return f"{number:,.{places}f}".translate({ord(","): group, ord("."): mark})

    rows = "".join(f"{written(20 * at)}\t{written(1200 - 4 * at)}\t{written(400)}\n" for at in range(100))
    Path("a.tsv").write_text(f"time_ms\tx\ty\n{rows}")
    np.testing.assert_allclose(gaze("a.tsv")[["time", "x"]], [[at / 50, 0.6 - at / 500] for at in range(100)])


def test_three_decimal_places_are_no_thousands():
    Path("a.csv").write_text("time;x;y\n" + "".join(f"1,{at:03};512,125;384\n" for at in range(0, 500, 10)))
    assert gaze("a.csv").iloc[1][["time", "x"]].to_list() == [1.01, 512.125 / 2000]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M:%S.%f+01:00", "%Y-%m-%d %H:%M:%S.%f", "%d.%m.%Y %H:%M:%S,%f"]
)
def test_dates_as_times(form):
    moments = pd.date_range("2026-02-20 23:59:59.5", periods=50, freq="20ms")
    pd.DataFrame({"time": moments.strftime(form), "x": 5, "y": 5}).to_csv("a.csv", index=False)
    np.testing.assert_allclose(gaze("a.csv").time, np.arange(50) / 50)
    pd.DataFrame({"time": moments.strftime("%d/%m/%Y %H:%M:%S.%f"), "x": 5, "y": 5}).to_csv(
        "a.csv", index=False
    )
    assert "day or its month first" in refusal("run", "graph.yaml", "--gaze", "a.csv")


def test_webgazer_and_jspsych():
    points = [{"x": 500, "y": 250.5, "t": 40 * at} for at in range(25)]
    Path("gaze.json").write_text(
        json.dumps([None] + [it | {"t": None, "timestamp": 1.7e12 + it["t"]} for it in points])
    )
    [stream] = inspect(".")
    assert (stream["format"], stream["samples"], stream["dropped"]) == (
        "WebGazer",
        25,
        {"predictions with no time": 1},
    )
    trials = [
        {"time_elapsed": 3000},
        *({"time_elapsed": end, "webgazer_data": points} for end in [4000, 5000]),
    ]
    Path("trials.json").write_text(json.dumps(trials))
    table = pd.DataFrame(trials).assign(webgazer_data=["", json.dumps(points), json.dumps(points)])
    table.to_csv("trials.csv", index=False)
    for path in ["trials.json", "trials.csv"]:
        np.testing.assert_allclose(gaze(path).time, np.arange(50) * 0.04, atol=1e-9)
        assert len(gaze(path, f"{SCREEN}, trial: 2")) == 25


@pytest.mark.parametrize(
    "start, name",
    [(b"\x89HDF\r\n\x1a\n", "HDF5"), (b"MATLAB 5.0 MAT-file", "MATLAB"), (b"PK\3\4", "spreadsheet")],
)
def test_what_is_not_read_is_named_in_a_short_refusal(start, name):
    Path("a.bin").write_bytes(start + bytes(600))
    for command in [["inspect", "a.bin"], ["run", graph(gaze="op: gaze"), "--gaze", "a.bin"]]:
        assert name in refusal(*command)
    Path("wide.csv").write_text(",".join(f"name{at}" for at in range(5000)) + "\n")
    assert len(refusal("inspect", "wide.csv")) < 700


def test_an_eyetribe_row_with_no_tracked_gaze_is_lost():
    rows = "".join(f"{1000 + 33 * at}\t{state}\t400\t300\n" for at, state in enumerate([7, 6, 7, 8]))
    Path("a.tsv").write_text(f"time\tstate\trawx\trawy\n{rows}")
    assert list(gaze("a.tsv").x.notna()) == [True, False, True, False]


def xdf(*streams):
    """Each stream has a name, a type, a description of each channel, and the values of its 20 samples."""

    def chunk(tag, number, body):
        return struct.pack("<BIHI", 4, len(body) + 6, tag, number) + body

    def elements(fields):
        return "".join(f"<{name}>{text}</{name}>" for name, text in fields.items())

    file = b"XDF:"
    for number, (name, kind, channels, values) in enumerate(streams):
        described = elements({"channels": "".join(elements({"channel": elements(it)}) for it in channels)})
        info = {"name": name, "type": kind, "channel_count": len(values), "nominal_srate": 100}
        file += chunk(
            2,
            number,
            elements({"info": elements(info | {"channel_format": "double64", "desc": described})}).encode(),
        )
        rows = b"".join(struct.pack(f"<Bd{len(values)}d", 8, 500 + at / 100, *values) for at in range(20))
        file += chunk(3, number, struct.pack("<BB", 1, 20) + rows)
    Path("a.xdf").write_bytes(file)
    return "a.xdf"


def test_each_makers_lsl_stream_is_in_its_own_space():
    def first(*streams):
        return gaze(xdf(*streams), "").iloc[0]

    tobii = [{"label": f"left_{axis}", "unit": "screencoords"} for axis in "xy"] + [{"type": "pupilsize"}]
    assert first(("Tobii", "Gaze", tobii, [1, 0, 3]))[["x", "y", "pupil"]].to_list() == [1, 0, 3]
    neon = ("Lab_Neon Gaze", "Gaze", [{"label": "x"}, {"label": "y"}], [400, 300])
    assert first(neon)[["x", "y"]].to_list() == [0.25, 0.25]
    assert first(("Tracker", "Gaze", [], [0.25, 0.5]))[["x", "y"]].to_list() == [0.25, 0.5]
    eye, world = (
        [{"label": f"norm_pos_{axis}", "coordinate_system": it} for axis in "xy"] for it in ["eye", "world"]
    )
    assert (
        first(("pupillometry", "Gaze", eye, [0.1, 0.1]), ("pupil_capture", "Gaze", world, [0.5, 0.5])).x
        == 0.5
    )


def test_streams_and_channels_that_share_a_name_can_each_be_reached():
    twice = [{"label": "a"}] * 2
    path = xdf(("EEG", "EEG", twice, [1, 2]), ("EEG", "EEG", twice, [3, 4]))
    assert [stream["name"] for stream in inspect(path)] == ["EEG", "EEG (2)"]
    second = tap("eeg", graph(eeg=f"op: signal, path: {path}, select: EEG (2)"))
    assert second[0]["values"] == {"a": 3, "a (2)": 4}


@pytest.mark.parametrize("path", ["codes.eaf", "codes.TextGrid"])
def test_events_come_back_from_elan_and_praat(path):
    Path("marks.csv").write_text('start,end,kind\n0.5,1.5,"left mirror, far"\n1,3,road\n')
    written = tap(
        "marks", graph(marks="op: events, path: marks.csv", file=f"op: write, in: marks, path: {path}")
    )
    assert tap("marks", graph(marks=f"op: events, path: {path}")) == written


def test_an_elan_files_times_count_from_its_origin_in_the_video():
    Path("a.eaf").write_text(
        '<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR MIME_TYPE="video/mp4" TIME_ORIGIN="2000"/></HEADER>'
        '<TIME_SLOT TIME_SLOT_ID="a" TIME_VALUE="500"/><TIME_SLOT TIME_SLOT_ID="b" TIME_VALUE="900"/>'
        '<TIER TIER_ID="words"><ALIGNABLE_ANNOTATION ANNOTATION_ID="1" TIME_SLOT_REF1="a" TIME_SLOT_REF2="b">'
        "left</ALIGNABLE_ANNOTATION></TIER></ANNOTATION_DOCUMENT>"
    )
    for op in ["transcript", "events"]:
        assert [(it["start"], it["end"]) for it in tap("it", graph(it=f"op: {op}, path: a.eaf"))] == [
            (2.5, 2.9)
        ]


def test_whisper_cpp_keeps_its_tokens_times_and_its_words_order():
    def piece(text, start=None, end=None, **more):
        return {"text": text, **more} | ({} if start is None else {"offsets": {"from": start, "to": end}})

    tokens = [piece("[_BEG_]", 0, 0), piece(" the"), piece(" abd", 700, 900), piece("omen", 900, 1400)]
    segments = [piece(" the abdomen", 0, 6000, tokens=tokens), piece(" and", 60_000, 60_000)]
    segments += [piece(" now", 6000, 6500), piece(" this", 6500, 7000)]
    Path("a.json").write_text(json.dumps({"transcription": segments}))
    words = tap("words", graph(words="op: transcript, path: a.json"))
    expected = [("the", 0), ("abdomen", 0.7), ("and", 1.4), ("now", 6), ("this", 6.5)]
    assert [(word["text"], word["start"]) for word in words] == expected


def test_a_column_called_index_is_a_channel_and_ids_are_named():
    Path("signal.csv").write_text("time,Pulsatility Index,probe id\n0.5,1.25,7\n")
    done = scanpath("run", graph(doppler="op: signal"), ".", "--tap", "doppler")
    assert json.loads(done.stdout)["values"] == {"Pulsatility Index": 1.25}
    assert "`probe id`" in done.stderr


def test_labels_are_read_back_in_one_spelling_and_without_the_row_of_sums():
    spellings = [unicodedata.normalize(form, "café") for form in ["NFC", "NFD"]]
    rows = "".join(
        f"looks,{at},{at},{at}.5,fixation,0.5,0.5,{text}\n" for at, text in enumerate(spellings, 1)
    )
    Path("p").mkdir()
    for title in ["Total", ""]:
        Path("p/looks.csv").write_text(f"stream,seq,start,end,kind,x,y,label\n{rows}{title},3,3,4,,1,1,\n")
        assert [
            it["label"] for it in tap("looks", graph(looks="op: events, path: p/looks.csv"))
        ] == spellings[:1] * 2
        assert "rows of sums" in scanpath("report", "p", "--out", "report").stderr
        assert pd.read_csv("report/metrics.csv").dropna(subset="label").share.to_list() == [1]


def test_whole_numbers_reach_parquet_whole():
    Path("marks.csv").write_text("start\n1\n2\n")
    Path("mine.py").write_text(
        "def f(event):\n    return {'stamp': 1_700_000_000_000_000_001, 'share': 0.5}\n"
    )
    nodes = graph(
        marks="op: events, path: marks.csv",
        mine="op: python, in: marks, call: 'mine.py:f'",
        file="op: write, in: mine, path: a.parquet",
    )
    scanpath("run", nodes)
    assert pd.read_parquet("a.parquet").stamp.to_list() == [1_700_000_000_000_000_001] * 2
