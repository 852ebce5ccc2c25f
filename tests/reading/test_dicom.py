"""DICOM files as videos, against pydicom and its collection of test files."""

import random
import shutil
import subprocess
import sys
from pathlib import Path

import jpeg_ls
import numpy as np
import pydicom
import pytest
from helpers import ROOT, SCANPATH, graph, inspect, lines, refusal, scanpath, shared, tap
from pydicom import uid
from pydicom.pixels.processing import apply_modality_lut, apply_voi_lut

sys.path.append(str(ROOT / "recipes/privacy"))
from burned_in import pixels  # noqa: E402

SAMPLES = Path(pydicom.__file__).parent / "data/test_files"
CINE, STILLS = "examples_ybr_color.dcm", "OBXXXX1A_rle_2frame.dcm"


def real(name):
    return shared(f"ultrasound/dicom/{name}")


def decoded(path, shape, step=40, crop=False):
    count, height, width = shape[:3]
    nodes = graph(
        video="op: video, keep_text: true",
        cropped="op: crop, in: video",
        all=f"op: window, in: {'cropped' if crop else 'video'}, length: {count * step}ms, frames: {count}, "
        f"size: [{width}, {height}]",
        file="op: write, in: all, path: frames.npy",
    )
    scanpath("run", nodes, "--video", path)
    return np.load("frames.npy")[0].astype(int)


def saved(file, path="a.dcm"):
    file.save_as(path)
    return path


@pytest.mark.parametrize(
    "name, most, mean", [(STILLS, 0, 0), ("color-pl.dcm", 0, 0), ("US1_J2KI.dcm", 1, 0.01), (CINE, 4, 0.1)]
)
def test_real_scans_have_the_pixels_of_pydicom(name, most, mean):
    expected = pixels(real(name))
    errors = abs(decoded(real(name), expected.shape, 33.333 if name == CINE else 40) - expected)
    assert errors.max() <= most
    assert errors.mean() <= mean


@pytest.mark.parametrize(
    "name, most",
    [
        ("ExplVR_BigEnd", 0),
        ("SC_rgb_small_odd_big_endian", 0),
        ("SC_rgb_rle_16bit_2frame", 0),
        ("SC_ybr_full_422_uncompressed", 1),
        ("SC_rgb_jls_lossy_line", 0),
        ("SC_rgb_jls_lossy_sample", 0),
        ("examples_jpeg2k", 0),
        ("examples_palette", 0),
        ("SC_jpeg_no_color_transform", 2),
        ("SC_rgb_dcmtk_+eb+cr", 2),
        ("SC_rgb_jpeg_dcmtk", 3),
    ],
)
def test_other_syntaxes_and_colour_models_too(name, most):
    expected = pixels(SAMPLES / f"{name}.dcm")
    assert abs(decoded(SAMPLES / f"{name}.dcm", expected.shape) - expected).max() <= most


def test_lossless_jpeg_is_the_picture_that_it_was_made_from():
    expected = pixels(SAMPLES / "SC_rgb_rle.dcm")
    assert (decoded(SAMPLES / "SC_rgb_jpeg_gdcm.dcm", expected.shape) == expected).all()


@pytest.mark.parametrize(
    "form", ["", "_implicit", "_bigendian", "_RLE", "_jp2klossless", "_jpeg_ls_lossless"]
)
def test_sixteen_bits_go_through_the_window(form):
    file = pydicom.dcmread(SAMPLES / "MR_small.dcm")
    shown = apply_voi_lut(apply_modality_lut(file.pixel_array, file), file)
    assert (
        abs(decoded(SAMPLES / f"MR_small{form}.dcm", (1, 64, 64))[0, ..., 1] - (shown + 32768) / 257).max()
        <= 1
    )


def test_grey_is_kept_or_inverted_and_a_deflated_file_is_read():
    file = pydicom.dcmread(SAMPLES / "image_dfl.dcm")
    grey = file.pixel_array[None, ..., None]
    assert (decoded(SAMPLES / "image_dfl.dcm", grey.shape) == grey).all()
    file.PhotometricInterpretation = "MONOCHROME1"
    assert (decoded(saved(file), grey.shape) == 255 - grey).all()


@pytest.mark.parametrize("planes", [0, 1])
def test_a_scan_in_jpeg_ls_and_in_many_fragments(planes):
    file, expected = pydicom.dcmread(real("color-pl.dcm")), pixels(real("color-pl.dcm"))
    expected = np.concatenate([expected, 255 - expected])

    arrays = [frame.transpose(2, 0, 1) if planes else frame for frame in expected]
    frames = [
        bytes(jpeg_ls.encode_array(np.ascontiguousarray(it), interleave_mode=2 - 2 * planes)) for it in arrays
    ]
    file.PixelData = pydicom.encaps.encapsulate(frames, fragments_per_frame=3, has_bot=False)
    file.file_meta.TransferSyntaxUID, file.NumberOfFrames = uid.JPEGLSLossless, 2
    assert (decoded(saved(file), expected.shape) == expected).all()


def test_a_palette_in_segments():
    file = pydicom.dcmread(real(STILLS))
    for colour, top in [("Red", 65535), ("Green", 30000), ("Blue", 900)]:
        del file[f"{colour}PaletteColorLookupTableData"]
        segments = np.array([0, 2, 50000, 0, 1, 254, top], "<u2").tobytes()
        setattr(file, f"Segmented{colour}PaletteColorLookupTableData", segments)
    expected = pixels(saved(file))
    assert (decoded("a.dcm", expected.shape) == expected).all()


def test_frames_have_the_files_times_and_a_span_can_be_sought():
    def times(path, *more):
        return [
            (it["frame"], it["time"]) for it in tap("video", graph(video="op: video"), "--video", path, *more)
        ]

    np.testing.assert_allclose(times(real(CINE)), [(k, k * 0.033333) for k in range(30)])
    file = pydicom.dcmread(real(CINE))
    del file.FrameTime
    file.FrameTimeVector = [0] + [20, 50] * 14 + [20]
    expected = list(enumerate(np.cumsum(file.FrameTimeVector) / 1000))
    np.testing.assert_allclose(times(saved(file)), expected)
    np.testing.assert_allclose(times("a.dcm", "--from", "700ms"), expected[20:])


def test_crop_takes_the_ultrasound_region_unless_it_has_another_or_that_does_not_fit():
    expected = pixels(real(STILLS))[:, 60:519, 120:]
    assert (decoded(real(STILLS), expected.shape, crop=True) == expected).all()
    nodes = graph(video="op: video", cropped="op: crop, in: video")
    own = ["--set", "cropped.at=[0,0]", "--set", "cropped.size=[50,40]"]
    assert tap("cropped", nodes, "--video", real(STILLS), *own)[0]["width"] == 50
    done = scanpath("run", nodes, "--video", real(CINE), "--tap", "cropped")
    assert "does not fit" in done.stderr
    assert '"width":320' in done.stdout


def test_a_folder_with_one_is_a_recording_and_no_tag_reaches_an_output():
    file = pydicom.dcmread(real(CINE))
    file.PatientName, file.PatientID, file.PatientBirthDate = "Okafor^Ngozi", "RX482913", "19840312"
    Path("scan").mkdir()
    saved(file, "scan/IM0001")
    assert [(stream["kind"], stream["samples"]) for stream in inspect("scan")] == [("video", 30)]
    Path("labels.csv").write_text("recording,class,caption\nscan,heart,the heart\n")
    nodes = graph(
        video="op: video",
        audio="op: audio, optional: true",
        gaze="op: gaze, optional: true",
        clips="op: window, in: video, length: 1s",
        log="op: write, in: [video], path: run.mcap",
        film="op: overlay, in: { frames: video, audio: audio }",
    )
    runs = [
        scanpath("inspect", "scan/IM0001", "--json"),
        scanpath("run", nodes, "scan", "--out", "out", "--tap", "video"),
        scanpath(
            "dataset",
            "build",
            "scan",
            "--graph",
            nodes,
            "--labels",
            "labels.csv",
            "--out",
            "out/set",
            "--no-redact",
        ),
    ]
    outputs = [path.read_bytes() for path in Path("out").rglob("*") if path.is_file()]
    assert len(outputs) >= 6
    everything = b"".join(outputs) + "".join(done.stdout + done.stderr for done in runs).encode()
    assert not [tag for tag in [b"Okafor", b"RX482913", b"19840312"] if tag in everything]


def test_a_studys_export_is_one_scan_with_all_frames_at_their_times():
    Path("export/DICOM/1").mkdir(parents=True)
    Path("export/DICOMDIR").write_bytes((SAMPLES / "dicomdirtests/DICOMDIR").read_bytes())
    cine = pydicom.dcmread(real(CINE))
    for name, time in [("B", "101500"), ("A", "101530.5")]:
        cine.AcquisitionDateTime = f"20260220{time}"
        saved(cine, f"export/DICOM/1/{name}")
    nodes = graph(video="op: video", log="op: write, in: video, path: run.mcap")
    done = scanpath("run", nodes, "export", "--tap", "video")
    times = [frame["time"] for frame in lines(done.stdout)]
    assert (len(times), times[0], times[30]) == (60, 0, 30.5)
    assert "covered" in done.stderr
    assert [frame["frame"] for frame in tap("video", graph(video="op: video"), "export", "--from", "31s")][
        -1
    ] == 59

    Path("flat").mkdir()
    saved(cine, "flat/1.IMA")
    saved(cine, "flat/2.IMA")
    assert inspect("flat")[0]["samples"] == 60
    cine.StudyInstanceUID = uid.generate_uid()
    saved(cine, "flat/3.IMA")
    assert "different studies" in refusal("inspect", "flat")


def test_ybr_of_a_partial_range_and_an_implicit_element_in_an_explicit_file():
    file = pydicom.dcmread(SAMPLES / "SC_ybr_full_422_uncompressed.dcm")
    file.PhotometricInterpretation = "YBR_PARTIAL_422"
    file.PixelData = bytes([16, 235, 128, 128]) * (100 * 50)
    content = Path(saved(file)).read_bytes()
    explicit, implicit = b"\x28\0\x10\0US\2\0", b"\x28\0\x10\0\2\0\0\0"
    assert explicit in content
    Path("a.dcm").write_bytes(content.replace(explicit, implicit))
    assert decoded("a.dcm", (1, 100, 100))[0, 0, :2].tolist() == [[0] * 3, [255] * 3]


def test_bad_files_say_what_is_wrong():
    def fault(path):
        return refusal("run", graph(video="op: video"), "--video", path)

    assert "holds no picture" in fault(SAMPLES / "rtplan.dcm")
    assert "ends within its first frame" in fault(SAMPLES / "MR_truncated.dcm")
    assert "32 bits" in fault(SAMPLES / "rtdose.dcm")
    Path("a.dcm").write_text("a letter")
    assert "a.dcm: it is not a DICOM file" in fault("a.dcm")
    whole = Path(shutil.copyfile(real(CINE), "a.dcm")).read_bytes()
    Path("a.dcm").write_bytes(whole[:200])
    assert "ends before its pixels" in fault("a.dcm")
    Path("a.dcm").write_bytes(whole.replace(b"10008.1.2.4.50", b"10008.1.2.4.92"))
    assert "1.2.840.10008.1.2.4.92 is not supported" in fault("a.dcm")
    Path("a.dcm").write_bytes(whole[: len(whole) // 2])
    assert "of its 30 frames" in scanpath("run", graph(video="op: video"), "--video", "a.dcm").stderr


@pytest.mark.parametrize(
    "name", ["MR_small_RLE", "MR_small_jp2klossless", "SC_rgb_jls_lossy_line", "SC_rgb_jpeg_gdcm"]
)
def test_damage_is_no_panic(name):
    whole, chance, nodes = (SAMPLES / f"{name}.dcm").read_bytes(), random.Random(1), graph(video="op: video")
    pixels_at = whole.rindex(b"\xe0\x7f\x10\x00")
    for _ in range(8):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[pixels_at + chance.randrange(-200, 200)] = chance.randrange(256)
        Path("a.dcm").write_bytes(damaged)
        done = subprocess.run(
            [SCANPATH, "run", nodes, "--video", "a.dcm"], capture_output=True, text=True, timeout=60
        )
        assert done.returncode in (0, 2) and "panicked" not in done.stderr, done.stderr
