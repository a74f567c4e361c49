import gzip
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

NODES = 40


def lines(values):
    return "".join(f"{value}\n" for value in values)


@pytest.fixture
def dataset(aggbench):
    """Two rings, one for each class, whose features hint at it. Gives a function to edit a file."""
    edges = [f"{node},{(node + 2) % NODES}" for node in range(NODES)]
    tables = {
        "raw/edge.csv": lines(edges),
        "raw/num-node-list.csv": lines([NODES]),
        "raw/num-edge-list.csv": lines([len(edges)]),
        "raw/node-feat.csv": lines(f"{n % 2 - 0.5},{n % 5 / 10},1" for n in range(NODES)),
        "raw/node-label.csv": lines(node % 2 for node in range(NODES)),
        "split/first/train.csv": lines(range(10)),
        "split/first/valid.csv": lines(range(10, 20)),
        "split/first/test.csv": lines(range(20, NODES)),
    }

    def write(name, edit=lambda text: text):
        path = aggbench.folder / "rings" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(edit(tables.get(name, "")).encode())

    for name in tables:
        write(name)
    return write


def train(aggbench, *arguments, graph="rings"):
    return aggbench("train", graph, "--epochs", 40, "--out", "report.json", *arguments)


def with_line(number, text):
    return lambda table: lines([*table.split()[: number - 1], text, *table.split()[number:]])


def with_row_numbers(first):
    return lambda table: lines(f"{n},{row}" for n, row in enumerate(table.split(), first))


def losses(aggbench):
    return [run["losses"] for run in aggbench.report()["training"]["runs"]]


@pytest.mark.parametrize("model", ["gcn", "gin", "sage", "gat"])
def test_each_model_learns_a_folder_and_reports_it(aggbench, dataset, model):
    result = train(aggbench, "--model", model)

    assert result.returncode == 0, result.stderr
    assert "epoch 40/40" in result.stderr
    assert "test accuracy" in result.stdout
    report = aggbench.report()
    assert report["test_accuracy"] == 1
    (step,) = report["benchmarks"]
    assert step["op"] == f"{model}-step"
    assert step["peak_bytes"] > 0
    for phase in ("combination", "forward_aggregation", "backward_aggregation"):
        assert step["work"][f"{phase}_us"] > 0


def test_a_seed_repeats_and_the_next_differs(aggbench, dataset):
    train(aggbench, "--runs", 2)
    first, second = losses(aggbench)
    train(aggbench, "--seed", 1)

    assert losses(aggbench) == [second] != [first]


def test_files_as_spreadsheets_save_them_give_the_same_losses(aggbench, dataset):
    train(aggbench)
    clean = losses(aggbench)
    for name in ("raw/node-label.csv", "split/first/train.csv"):
        dataset(name, lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n")
    dataset("raw/node-feat.csv", lambda text: "\ufeff" + text.replace(",", ";"))
    labels = aggbench.folder / "rings/raw/node-label.csv"
    labels.with_suffix(".csv.gz").write_bytes(gzip.compress(labels.read_bytes()))
    labels.unlink()

    assert train(aggbench).returncode == 0
    assert losses(aggbench) == clean


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("split/first/train.csv", lambda _: "", "line 1: the training set is empty"),
        ("split/first/train.csv", lambda _: "\n", "line 1: the training set is empty"),
        ("split/first/train.csv", with_line(3, NODES), "line 3: node id '40' is out of range"),
        ("split/first/test.csv", with_line(2, -1), "line 2: node id '-1' is out of range"),
        ("split/first/train.csv", lambda _: lines([1, 0] * 20), "line 3: node 1 is in a split"),
        ("split/first/test.csv", with_line(2, 0), "line 2: node 0 is in a split already"),
        ("raw/node-label.csv", with_line(5, -1), "line 5: label '-1' is out of range"),
        ("raw/node-label.csv", with_line(5, 0.5), "line 5: label '0.5' is out of range"),
        ("raw/node-label.csv", with_line(7, 99), "line 7: label 99 is out of range"),
        ("raw/node-label.csv", lambda text: "y\n" + text, "line 1: label 'y' is not a number"),
        ("split/first/test.csv", with_line(1, "id"), "line 1: node id 'id' is not a number"),
        ("raw/node-label.csv", with_line(7, ""), "line 7: is blank"),
        ("raw/node-label.csv", with_line(7, '""'), "line 7: is blank"),
        ("raw/node-label.csv", with_line(NODES, ""), "line 40: is blank"),
        ("raw/node-feat.csv", with_line(4, ",,"), "line 4: is blank"),
        ("raw/node-label.csv", lambda text: text + "1\n", "line 41: has 41 rows"),
        ("raw/node-feat.csv", lambda text: lines(text.split()[1:]), "line 39: has 39 rows"),
        ("raw/node-feat.csv", with_row_numbers(0), "line 1: the first column numbers the rows"),
        ("raw/node-feat.csv", with_row_numbers(1), "line 1: the first column numbers the rows"),
        ("raw/node-feat.csv", with_line(4, "1,2"), "line 4: expected 3 fields"),
        ("raw/node-feat.csv", with_line(4, "1,nan,2"), "line 4: value 'nan' is not a number"),
        ("raw/node-feat.csv", with_line(4, "1,inf,2"), "line 4: a feature is infinite"),
    ],
)
def test_bad_data_is_refused_with_its_file_and_line(aggbench, dataset, name, edit, message):
    dataset(name, edit)

    result = train(aggbench)

    assert result.returncode == 2
    assert f"{name}, {message}" in result.stderr
    assert not (aggbench.folder / "report.json").exists()


def test_a_node_may_lack_a_label_only_outside_the_splits(aggbench, dataset):
    dataset("raw/node-label.csv", with_line(NODES, "nan"))
    assert "test.csv, line 20: node 39 has no label" in train(aggbench).stderr

    dataset("split/first/test.csv", lambda _: "")
    assert train(aggbench).returncode == 0
    assert aggbench.report()["test_accuracy"] is None


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"split/first/valid.csv": "val.csv"}, "val.csv: would not be read; name it valid.csv"),
        ({"split/first/test.csv": "Test.txt"}, "Test.txt: would not be read; name it test.csv"),
        ({"raw/node-feat.csv": "x.csv", "raw/node-label.csv": "y.csv"}, "node-label.csv: is miss"),
    ],
)
def test_misnamed_files_are_not_passed_over(aggbench, dataset, names, message):
    for old, new in names.items():
        path = aggbench.folder / "rings" / old
        path.rename(path.with_name(new))

    refused = train(aggbench)

    assert refused.returncode == 2
    assert message in refused.stderr
    assert train(aggbench, "--generate").returncode == 0


def test_a_merge_keeps_the_accuracies_of_each_part(aggbench, dataset):
    for model in ("gcn", "sage"):
        aggbench("train", "rings", "--epochs", 5, "--model", model, "--out", f"{model}.json")

    aggbench("merge", "gcn.json", "sage.json", "--out", "report.json")

    for model, part in zip(("gcn", "sage"), aggbench.report()["context"]["merged"], strict=True):
        for key in ("test_accuracy", "loss", "training"):
            assert part[key] == aggbench.report(f"{model}.json")[key]


def test_one_of_several_splits_must_be_chosen(aggbench, dataset):
    dataset("split/second/train.csv", lambda _: "0\n1\n")

    assert "holds the splits first, second" in train(aggbench).stderr
    assert train(aggbench, "--split", "second").returncode == 0
    assert aggbench.report()["training"]["train_nodes"] == 2


def test_the_report_may_not_displace_a_table_of_the_dataset(aggbench, dataset):
    refused = aggbench("train", "rings/", "--out", "rings/raw/node-feat.csv")

    assert refused.returncode == 2
    assert "is a file of the dataset" in refused.stderr
    for _ in range(2):
        assert aggbench("train", "rings", "--epochs", 1, "--out", "rings/a.json").returncode == 0


def test_a_loss_that_turns_nan_stops_the_run(aggbench, dataset):
    result = train(aggbench, "--learning-rate", "1e30")

    assert result.returncode == 1
    assert "the loss is NaN at epoch 2" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ("--model", "mlp"),
        ("--strategy", "gnnadvisor"),
        ("--strategy", "cpu:reorder=0,1"),
        ("--dropout", 1),
        ("--learning-rate", "nan"),
        ("--layers", 7),
        ("--heads", 2),
        ("--features", 8),
    ],
)
def test_bad_usage_is_refused(aggbench, dataset, arguments):
    assert train(aggbench, *arguments).returncode == 2


def test_any_graph_trains_on_generated_data(aggbench):
    sizes = ("--features", 4, "--classes", 2, "--train-percent", 30)
    result = train(aggbench, *sizes, graph="uniform:nodes=500,degree=3")

    assert "generated" in result.stderr
    assert aggbench.report()["training"]["generated"]
    assert aggbench.report()["test_accuracy"] > 0.7


def test_run_verifies_steps_and_inference_with_each_models_own_weights(aggbench):
    result = aggbench.run_small("--op", "sage-step:features=6,classes=3,gcn-inference:features=6")

    assert result.returncode == 0, result.stderr
    cases = aggbench.report()["benchmarks"]
    assert {(case["op"], case["weights"]) for case in cases} == {
        ("sage-step", "mean"),
        ("gcn-inference", "gcn"),
    }
    assert all(0 < case["error"] < 1e-5 for case in cases)


@pytest.mark.skipif(not importlib.util.find_spec("torch_geometric"), reason="needs PyG")
def test_pytorch_geometric_repeats_a_training_report(aggbench, dataset):
    train(aggbench, "--model", "gat", "--symmetrize")
    script = Path(__file__).parents[2] / "baselines/pyg_training.py"
    modes = ["edge-index", "csr-cuda-graph", "csr"]
    arguments = ["report.json", "--modes", *modes, "--out", "pyg.json"]

    subprocess.run(
        [sys.executable, script, *arguments],
        cwd=aggbench.folder,
        env=aggbench.environment,
        check=True,
    )

    theirs = aggbench.report("pyg.json")
    assert theirs["test_accuracy"] == 1
    assert [case["status"] for case in theirs["benchmarks"]] == ["ok", "unsupported", "ok"]
    assert "CUDA graph" in theirs["benchmarks"][1]["reason"]
    assert aggbench("merge", "report.json", "pyg.json", "--out", "both.json").returncode == 0
    timed = [case for case in aggbench.report("both.json")["benchmarks"] if "real_time" in case]
    assert {case["strategy"] for case in timed} == {"auto", "pyg-edge-index", "pyg-csr"}


def test_gcn_reaches_its_published_accuracy_on_cora(aggbench):
    cora = Path(os.environ.get("AGGBENCH_DATA", "")).absolute() / "cora"
    if not (cora / "split").exists():
        pytest.skip("needs cora with its features in AGGBENCH_DATA")

    aggbench("train", cora, "--runs", 3, "--out", "report.json")

    assert aggbench.report()["test_accuracy"] == pytest.approx(0.815, abs=0.015)
