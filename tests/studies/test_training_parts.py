"""The parts of scanpath-train, against outside implementations and the papers' definitions."""

import math
import os
import random
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from helpers import ROOT
from scanpath.train import blocks, config, curriculum, data, losses, splits
from scanpath.train.augment import augmented, varied_decoy
from scanpath.train.backbone import Backbone
from scanpath.train.features import area_resized
from scanpath.train.messages import InputError
from scanpath.train.scanner import rescanned
from scanpath.train.vocabulary import Vocabulary
from scipy.special import softmax
from scipy.stats import wasserstein_distance

FIXTURE = ROOT / "tests/fixtures/dataset-v1"


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.filterwarnings("ignore:overflow:RuntimeWarning")
@pytest.mark.parametrize("rows, columns, gamma", [(1, 1, 1), (12, 12, 0.1), (5, 9, 1), (9, 4, 0.01)])
def test_soft_dtw_and_its_gradient_equal_tslearn(rows, columns, gamma):
    os.environ["NUMBA_DISABLE_JIT"] = "1"
    from tslearn.metrics import SoftDTW

    costs = torch.rand(2, rows, columns, dtype=torch.double, requires_grad=True)
    found = losses.soft_dtw(costs, gamma)
    found.sum().backward()
    for index in range(2):
        reference = SoftDTW(costs[index].detach().numpy(), gamma=gamma)
        assert found[index].item() == pytest.approx(reference.compute())
        np.testing.assert_allclose(costs.grad[index], reference.grad(), atol=1e-7)


def test_focal_loss_plays_down_easy_words_and_skips_padding():
    scores = torch.tensor([[[0.9, 0.1], [0.5, 0.5], [0.01, 0.99]]]).log()
    expected = (-0.25 * 0.1**2 * math.log(0.9) - 0.25 * 0.5**2 * math.log(0.5)) / 2
    assert losses.focal(scores, torch.tensor([[0, 1, -1]]), 0.25, 2).item() == pytest.approx(expected)


def test_the_saliency_loss_is_least_at_the_real_maps_and_ignores_frames_without_one():
    real = torch.rand(2, 4, 3, 3)
    assert losses.saliency(real, real) < losses.saliency(real.flip(1), real)
    real[0, 1] = 0
    predicted = torch.rand(2, 4, 3, 3, requires_grad=True)
    losses.saliency(predicted, real).backward()
    assert predicted.grad[0, 1].abs().sum() < 0.1 * predicted.grad[0, 0].abs().sum()


def test_on_one_cell_the_convlstm_is_an_lstm():
    ours, theirs = blocks.ConvLSTM(3, 2), torch.nn.LSTM(3, 2, batch_first=True)
    # PyTorch's gates are input, forget, cell, output; ours end in output, cell.
    order = [0, 1, 2, 3, 6, 7, 4, 5]
    theirs.load_state_dict(
        {
            "weight_ih_l0": ours.from_input.weight[order, :, 1, 1],
            "weight_hh_l0": ours.from_state.weight[order, :, 1, 1],
            "bias_ih_l0": ours.from_input.bias[order],
            "bias_hh_l0": torch.tensor([0.0, 0, 1, 1, 0, 0, 0, 0]),
        }
    )
    clip = torch.randn(2, 5, 3)
    torch.testing.assert_close(torch.stack(ours(clip[..., None, None]), 1)[..., 0, 0], theirs(clip)[0])


def test_maps_shrink_as_in_opencv():
    maps = torch.rand(28, 32)
    expected = cv2.resize(maps.numpy(), (7, 5), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(area_resized(maps, (5, 7)), expected, atol=1e-6)


def test_maps_move_with_their_frames():
    maps = torch.zeros(3, 32, 32)
    maps[:, 8:12, 20:24] = 1
    places = set()
    for _ in range(10):
        pixels, moved = augmented(maps[:, None], maps, config.Augment(zoom=0.2))
        torch.testing.assert_close(pixels[:, 0], moved)
        torch.testing.assert_close(moved[0], moved[2])
        places.add(int(moved[0].sum(0).argmax()))
    assert min(places) < 14
    assert max(places) > 18


@pytest.mark.parametrize("shape", [(2, 1, 64, 48), (1, 3, 5, 7)])
def test_another_scanners_picture_and_a_decoy_are_pictures_of_the_same_size(shape):
    pixels = torch.rand(1, *shape[1:]).expand(shape)
    for _ in range(10):
        changed, _ = augmented(pixels, None, config.Augment(shrink=2, scanner=1))
        torch.testing.assert_close(changed, changed[:1].expand(shape))
        for picture in [changed[:1], varied_decoy(pixels[:1])]:
            assert picture.shape == pixels[:1].shape
            assert 0 <= picture.min() <= picture.max() <= 1
    assert torch.equal(rescanned(pixels, 0), pixels)


def test_a_masked_region_has_no_say():
    settings = config.Backbone(name="test_resnet", pretrained=False, size=32, mask=[(0.5, 0, 1, 0.25)])
    backbone, frames = (
        Backbone(settings, data.Shape(1, (32, 16), (1, 1))),
        torch.zeros(3, 16, 32, 3, dtype=torch.uint8),
    )
    frames[1, :4, 16:], frames[2, 4:8, 16:] = 255, 255
    plain, masked, unmasked = backbone(frames)
    assert torch.equal(plain, masked)
    assert not torch.equal(plain, unmasked)


@pytest.mark.parametrize("name", ["test_vit", "test_convnext", "swin_tiny_patch4_window7_224"])
def test_other_kinds_of_backbone_give_a_grid_of_features(name):
    backbone = Backbone(
        config.Backbone(name=name, pretrained=False, size=64, stage=1), data.Shape(1, (20, 20), (1, 1))
    )
    assert backbone.grid[0] == backbone.grid[1] in (4, 8)
    assert backbone.channels > 8


def test_difficulties_follow_the_paper():
    features, captions = torch.randn(3, 6), [["a", "b", "b"], ["a"], ["a", "c"]]
    places, mean = np.arange(6), softmax(features.mean(0).numpy())
    image = np.array([wasserstein_distance(places, places, softmax(row), mean) for row in features.numpy()])
    found = curriculum.Difficulty(features, captions)(features, captions)
    np.testing.assert_allclose(found[:, 0], (image - image.min()) / np.ptp(image), atol=1e-5)
    np.testing.assert_allclose(found[:, 1], [1, 0, (1 / 2) / (2 / 3)], atol=1e-6)


def test_each_curriculum_has_its_weights_and_runs_from_easy_to_hard():
    def first(name, history):
        return [curriculum.weights(name, history[:passes])[0] for passes in range(len(history) + 1)]

    assert first("I1-CF-DC", [{}] * 11) == [1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0, 0]
    assert first("T1-CF-DC", [{}] * 2) == [0, 0.1, 0.2]
    assert first("adaptive", [{"meaning": meaning, "wording": 0.5} for meaning in (0.9, 0.9, 0.1)]) == [
        0.5,
        0.4,
        0.3,
        0.4,
    ]
    assert curriculum.weights("DC", []) == (1, 1)
    assert curriculum.weights("NC", []) is None
    hard = torch.tensor([[0.9, 0], [0, 1], [0.3, 0.3]])
    assert [curriculum.order(hard, chosen) for chosen in [(1, 0), (0, 1), (1, 1)]] == [
        [1, 2, 0],
        [0, 2, 1],
        [2, 0, 1],
    ]


@pytest.mark.parametrize("seed", range(10))
def test_no_recording_or_patient_is_on_both_sides(seed):
    chance, [sample, *_] = random.Random(seed), data.read([FIXTURE])
    patients = [None] * 10 + list("abcdefghijkl")
    clips = [
        replace(
            sample,
            start=index,
            recording=str(chance.randrange(60)),
            patient=chance.choice(patients),
            label=chance.choice("xyz"),
        )
        for index in range(40)
    ]
    folds = [
        sides for count in (None, 3) for _, *sides in splits.folds(clips, config.Evaluation(folds=count))
    ]
    assert sum(len(test) for _, test in folds) == 2 * len(clips)
    for one, other in [
        *folds,
        splits.validation(clips, 0.3, seed),
        splits.kept_back(clips, [clips[0].recording]),
    ]:
        assert one
        assert other
        assert len(one) + len(other) == len(clips)
        assert not {clip.recording for clip in one} & {clip.recording for clip in other}
        assert not {clip.patient for clip in one} & {clip.patient for clip in other} - {None}
    with pytest.raises(InputError, match="shares its name or its patient"):
        splits.check_apart(
            [replace(sample, recording="a", patient="p")], [replace(sample, recording="b", patient="p")]
        )


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin"])
def test_embeddings_come_from_a_word2vec_file(name):
    rows = {"Skull": [1, 2], "HEAD": [9, 9], "head": [3, 4]}
    body = [
        f"{word} ".encode()
        + (np.float32(values).tobytes() if name.endswith("bin") else " ".join(map(str, values)).encode())
        for word, values in rows.items()
    ]
    Path(name).write_bytes(b"\n".join([b"3 2", *body, b""]))
    vocabulary = Vocabulary([["head", "skull", "zzz"]])
    assert vocabulary.embeddings(config.Captioner(word2vec=name))[2:4].tolist() == [[3, 4], [1, 2]]
    Path(name).write_text("skull 1 2\n")
    with pytest.raises(InputError, match=name):
        vocabulary.embeddings(config.Captioner(word2vec=name))


def test_embeddings_come_from_a_bert_model():
    vocabulary = Vocabulary([["cerebellum", "heart", "left", "right"]])
    table = vocabulary.embeddings(config.Captioner(bert="sentence-transformers/all-MiniLM-L6-v2"))
    likeness = torch.cosine_similarity(table[2:], table[vocabulary.places["left"]])
    assert table.shape == (6, 384)
    assert likeness[3] > likeness[:2].max()


@pytest.mark.parametrize(
    "text, fault",
    [
        (
            "seed: 1\ncaptioner:\n  epocs: 3\n",
            r"c.yaml:3: unknown key `captioner.epocs`; did you mean `epochs`\?",
        ),
        ("captioner: { dropout: 2 }\n", "c.yaml:1: bad `captioner.dropout`"),
        ("seed: 1\nseed: 2\n", "c.yaml:2: `seed` is given twice"),
        ("captioner:\n  learning_rate: 0,01\n", "c.yaml:2: bad `captioner.learning_rate`"),
        ("version: 2\n", "needs an update"),
        ("a: [\n", "c.yaml:2"),
    ],
)
def test_a_bad_config_is_named_with_its_line(text, fault):
    Path("c.yaml").write_text(text)
    with pytest.raises(InputError, match=fault):
        config.load("c.yaml")


def test_a_config_as_people_type_it_is_read():
    Path("c.yaml").write_text(
        "\ufeffgaze: pg\r\ndata: scans\r\ncaptioner: { learning_rate: 1e-3, curriculum: Adaptive }\r\n"
    )
    found = config.load("c.yaml")
    assert (found.gaze, found.data, found.captioner.learning_rate) == ("PG", [Path("scans")], 0.001)


def test_the_presets_and_the_recipes_load():
    for name in [
        *config.PRESETS,
        *(str(ROOT / f"recipes/ultrasound/{name}.yaml") for name in ["model", "study"]),
    ]:
        found = config.load(name)
        assert all(found.changed(changes, "").version == 1 for changes in found.evaluation.variants.values())
