"""`label`, `find` and `report --audit`, on a batch of real wearers' recordings."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scanpath as package
from helpers import lines, refusal, scanpath, shared
from sklearn.metrics import cohen_kappa_score, precision_score, recall_score

BATCH = ["batch", "looks", "study", "--set=choices=[phone,tree,bottle]", "--jobs=1"]


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelling")
    shutil.copytree(shared("recordings/neon"), folder / "study/01")
    shutil.copytree(sorted(shared("recordings/tobii3").iterdir())[0], folder / "study/table")
    scanpath(*BATCH, cwd=folder)
    return folder


@pytest.fixture
def results(done):
    """A copy of the results. The recordings stay behind."""
    return shutil.copytree(done / "results", Path("results"))


def looks(folder="results"):
    tables = {path.parent.name: pd.read_csv(path) for path in sorted(Path(folder).glob("*/looks.csv"))}
    table = pd.concat(tables, names=["recording"]).reset_index("recording").reset_index(drop=True)
    return table.assign(time=(table.start + table.end) / 2, label=table.label.fillna("none"))


def printed(*arguments):
    return pd.read_csv(io.StringIO(scanpath(*arguments).stdout), dtype={"recording": str, "label": str})


def rows_of(picked, table):
    """The places in `table` of the fixations that were `picked`."""
    own = [
        (table.recording == one.recording) & table.time.sub(one.time).abs().lt(1e-5)
        for one in picked.itertuples()
    ]
    return [int(np.flatnonzero(rows).item()) for rows in own]


def test_the_kept_features_give_the_labels_of_the_run(results):
    before = looks()
    assert {"phone", "tree", "bottle"} == set(before.label)
    assert "0 changed" in scanpath("label", results).stderr
    pd.testing.assert_frame_equal(looks(), before, atol=2e-4)


def test_new_names_in_any_language_reach_every_table_and_stay_for_later_answers(results):
    before = looks()
    scanpath("label", results, "--choices", "[téléphone, Flasche, =elephant]")
    after = looks()
    assert (after.label[before.label == "bottle"] == "Flasche").mean() > 0.7
    assert set(after.label) == {"téléphone", "Flasche", "none"}
    joined = pd.DataFrame(lines((results / "results.jsonl").read_text()))
    assert joined.label.fillna("none").tolist() == after.label.tolist()
    assert joined.probability.tolist() == after.probability.tolist()
    Path("answers.csv").write_text("recording,time,label\n01,1.8,TÉLÉPHONE\n")
    assert "téléphone, Flasche" in scanpath("label", results, "--examples", "answers.csv").stderr
    assert "TÉLÉPHONE" not in set(looks().label)


def test_answers_hold_teach_their_like_and_are_not_asked_again(results):
    before = looks()
    asked = printed("label", results, "--ask", 3)
    assert asked.columns.tolist() == ["recording", "time", "label"] and asked.label.isna().all()
    rows = rows_of(asked, before)
    assert len(set(rows)) == 3 and before.probability[rows].mean() < before.probability.mean()

    # As a spreadsheet saves it: another separator, no zero before a number, and a row that is not answered.
    Path("answers.csv").write_text("Recording;Time;Label\n1;1,27;NONE\n1;1,8;None\n1;2,5;tree\n1;2,8;\n")
    assert "1 rows with no label" in scanpath("label", results, "--examples", "answers.csv").stderr
    after = looks()
    assert after.by.value_counts()["person"] == 3 and after.label[:3].tolist() == ["none", "none", "tree"]
    assert (after.label == "phone").sum() < (before.label == "phone").sum() - 1
    assert "bottle" in set(after.label)
    assert not {0, 1, 2} & set(rows_of(printed("label", results, "--ask", 1000), after))
    scanpath("label", results)
    pd.testing.assert_frame_equal(looks(), before, atol=2e-4)


def test_examples_with_other_labels_start_anew(results):
    Path("answers.csv").write_text("recording,time,label\nstudy/01,1.8,=A\n")
    scanpath("label", results, "--examples", "answers.csv")
    table = looks()
    assert table.label.tolist() == list(np.where((table.recording == "01") & (table.y > 0.67), "'=A", "none"))


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("tabel,1,cup", "answers.csv:2: the results have no recording `tabel`; did you mean `table`"),
        ("01,99,cup", "answers.csv:2: 01 has no fixation at 99"),
        ("01,1.7,cup\n01,1.8,mug", "answers.csv:3: answers.csv:2 gives the same fixation another label"),
    ],
)
def test_a_bad_answer_is_refused_and_changes_nothing(results, rows, said):
    before = looks()
    Path("answers.csv").write_text(f"recording,time,label\n{rows}\n")
    assert said in refusal("label", results, "--examples", "answers.csv")
    pd.testing.assert_frame_equal(looks(), before)


def test_an_edited_table_is_not_overwritten_and_damaged_features_are_refused(results):
    edited = (results / "table/looks.csv").read_text().replace("bottle", "cola")
    (results / "table/looks.csv").write_text(edited)
    before = looks()
    assert "it has been edited" in refusal("label", results, "--choices", "cup")
    pd.testing.assert_frame_equal(looks(), before)
    assert len(printed("find", "bottle", results)) > 0
    (results / "01/features.bin").write_bytes((results / "01/features.bin").read_bytes()[:-5])
    assert "features.bin: it is damaged" in refusal("find", "bottle", results)


def test_a_correction_stays_and_a_partly_relabelled_study_is_not_reported(done):
    shutil.copytree(done, ".", dirs_exist_ok=True)
    scanpath("label", "results", "--choices", "phone,tree")
    # A correction is on the gaze's own clock.
    stamp = np.fromfile("study/01/gaze ps1.time", "<i8")[150] / 1e9
    value = {"kind": "label", "stream": "gaze", "time": stamp, "label": "mine"}
    change = {"version": 1, "key": "label", "value": value, "made_at": 0}
    Path("study/01/corrections.jsonl").write_text(json.dumps(change) + "\n")
    scanpath(*BATCH)
    assert "were not labelled alike" in refusal("report", "results")
    scanpath("label", "results", "--choices", "phone,tree")
    scanpath("report", "results")
    assert looks().query("by == 'person'").label.tolist() == ["mine"]


def test_an_audit_gives_the_scores_of_scikit_learn_and_a_whole_one_the_true_shares(results):
    table = looks()
    audit = printed("label", results, "--audit", 1000)
    table = table.iloc[rows_of(audit, table)]
    assert sorted(table.index) == list(range(len(looks()))) != table.index.tolist()
    truth = np.where(table.recording == "01", np.where(table.y > 0.67, "phone", "tree"), table.label)
    truth[np.flatnonzero(table.label == "bottle")[:1]] = "none"
    audit.assign(label=[label.upper() for label in truth]).to_csv("audit.csv", index=False)
    said = scanpath("report", results, "--audit", "audit.csv").stderr
    kappa = f"κ is {cohen_kappa_score(truth, table.label):.2f}"
    assert kappa in said and kappa in Path("report/index.html").read_text()
    accuracy = pd.read_csv("report/accuracy.csv", index_col="label")
    for column, score in [("precision", precision_score), ("recall", recall_score)]:
        np.testing.assert_allclose(
            accuracy[column],
            score(truth, table.label, labels=accuracy.index, average=None, zero_division=np.nan),
        )
    seconds = table.end - table.start
    shares = (seconds.groupby(truth).sum() / seconds.sum())[accuracy.index]
    for column in ["share", "share_low", "share_high"]:
        np.testing.assert_allclose(accuracy[column], shares, atol=1e-6)
    scanpath("report", results)
    assert not Path("report/accuracy.csv").exists()


def test_audited_fixations_never_teach_and_are_never_asked(results):
    audit = printed("label", results, "--audit", 5)
    before = looks()
    assert not set(rows_of(audit, before)) & set(rows_of(printed("label", results, "--ask", 100), before))
    audit.assign(label="tree").to_csv("audit.csv", index=False)
    done = scanpath("label", results, "--examples", "audit.csv", status=2)
    assert "must not teach the model that they judge" in done.stderr
    pd.testing.assert_frame_equal(looks(), before)

    # Another audit frees them, and then they judge no longer.
    printed("label", results, "--audit", 1, "--seed", 5)
    scanpath("label", results, "--examples", "audit.csv")
    taught = looks().query("by == 'person'")
    taught[["recording", "time", "label"]].to_csv("taught.csv", index=False)
    assert "cannot judge the model" in refusal("report", results, "--audit", "taught.csv")


def test_an_audit_whose_errors_were_then_mended_in_the_table_is_refused(results):
    printed("label", results, "--audit", 100).assign(label="tree").to_csv("audit.csv", index=False)
    table = results / "01/looks.csv"
    table.write_text(table.read_text().replace("phone", "tree"))
    assert "would flatter the labels" in refusal("report", results, "--audit", "audit.csv")


def test_find_gives_the_looks_at_a_thing_and_nothing_for_one_that_is_not_there(results):
    found = printed("find", "a bottle", results)
    assert found.columns.tolist() == ["recording", "start", "end", "score"]
    assert set(found.recording) == {"table"} and found.score.is_monotonic_decreasing
    done = scanpath("find", "an elephant", results)
    assert done.stdout == "recording,start,end,score\n" and "no fixation" in done.stderr


def test_python_gets_data_frames(results):
    assert set(package.find("phone", results).recording) == {"01"}
    assert package.find("elephant", results).empty
    asked = package.label(results, ask=2)
    table = package.label(results, choices=["phone", "a, b"], examples=asked.assign(label=["=x", "none"]))
    assert len(table) == len(looks()) and set(table.recording) == {"01", "table"}
    assert table.query("by == 'person'").label.dropna().tolist() == ["=x"]
    assert len(package.label(results, audit=4)) == 4


def test_a_batch_works_out_its_examples_once_and_a_runs_own_examples_are_not_audited(done):
    for name in ["a", "b"]:
        shutil.copytree(done / "study/01", f"study/{name}")
    Path("examples.csv").write_text("recording,time,label\nstudy/a,1.8,phone\nstudy/a,2.5,none\n")
    scanpath("batch", "looks", "study", "--set=examples=examples.csv")
    assert len([path for path in Path("results/.batch/examples").glob("*/*") if not path.suffix]) == 1
    table = looks()
    assert table.label.tolist() == ["phone" if y > 0.67 else "none" for y in table.y]
    audited = table.iloc[rows_of(printed("label", "results", "--audit", 100), table)].query(
        "recording == 'a'"
    )
    assert len(audited) == len(table) / 2 - 2 and not audited.start.between(1.5, 2.5).any()


def test_in_free_words_a_thing_has_one_name_in_the_whole_batch(done):
    for name in ["a", "b"]:
        shutil.copytree(done / "study/01", f"study/{name}")
    # This one begins with another look at the phone.
    Path("study/b/recording.yaml").write_text("version: 1\ngaze: { offset: -0.3s }\n")
    scanpath("batch", "looks", "study")
    table = looks()
    assert table.label[table.y > 0.67].nunique() == 1
    assert set(table.label[table.y < 0.67]).isdisjoint(table.label[table.y > 0.67])
    assert [
        line["label"] for line in lines(Path("results/results.jsonl").read_text())
    ] == table.label.tolist()
