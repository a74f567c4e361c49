import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.datasets import KarateClub
from torch_geometric.transforms import RandomNodeSplit, ToSparseTensor

from aggbench_torch import save_dataset

AGGBENCH = Path(__file__).parents[2] / "build/aggbench"


def table(folder, name):
    return np.loadtxt(folder / f"{name}.csv.gz", np.float32, delimiter=",", ndmin=2).tolist()


def path_graph(**attributes):
    return Data(edge_index=torch.tensor([[0, 1], [1, 2]]), num_nodes=4, **attributes)


@pytest.mark.parametrize("transform", [None, ToSparseTensor(layout=torch.sparse_csr)])
def test_every_table_reads_back_exactly(tmp_path, transform):
    masks = torch.eye(4, dtype=torch.bool)
    data = path_graph(x=torch.randn(4, 3) * 1e-5, y=torch.tensor([1, 0, 2, 1]))
    data.update({"train_mask": masks[:, :2], "val_mask": masks[:, 2:], "test_mask": masks[0]})
    save_dataset(transform(data) if transform else data, tmp_path)
    assert table(tmp_path, "raw/edge") == [[0, 1], [1, 2]]
    assert table(tmp_path, "raw/num-node-list") == [[4]]
    assert table(tmp_path, "raw/node-feat") == data.x.tolist()
    assert table(tmp_path, "raw/node-label") == [[1], [0], [2], [1]]
    parts = [table(tmp_path, f"split/1/{name}") for name in ("train", "valid", "test")]
    assert parts == [[[1]], [[3]], [[0]]]


def test_several_graphs_become_one(tmp_path):
    save_dataset([path_graph(y=torch.tensor([label])) for label in (5, 6)], tmp_path / "new/two")
    assert table(tmp_path, "new/two/raw/edge") == [[0, 1], [1, 2], [4, 5], [5, 6]]
    assert table(tmp_path, "new/two/raw/graph-label") == [[5], [6]]


def test_the_program_trains_on_a_saved_dataset(tmp_path):
    save_dataset(KarateClub(RandomNodeSplit(num_val=5, num_test=5)), tmp_path)
    described = json.loads(subprocess.check_output([AGGBENCH, "inspect", tmp_path, "--json"]))
    assert (described["nodes"], described["edges"]) == (34, 156)
    subprocess.run([AGGBENCH, "train", tmp_path, "--device", "cpu"], cwd=tmp_path, check=True)


def test_arrays_id_lists_and_unlabelled_nodes_are_saved_for_training(tmp_path):
    data = path_graph(x=np.eye(4), y=np.array([1, 0, -1, 1]), train_idx=[0, 1])
    data.valid_mask = np.array([False, False, False, True])
    save_dataset(data, tmp_path)
    assert np.isnan(table(tmp_path, "raw/node-label")).flatten().tolist() == [0, 0, 1, 0]
    assert table(tmp_path, "split/public/train") == [[0], [1]]
    assert table(tmp_path, "split/public/valid") == [[3]]
    subprocess.run([AGGBENCH, "train", tmp_path, "--device", "cpu"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("key", ["x", "y", "train_mask"])
def test_an_attribute_of_the_wrong_length_is_named(tmp_path, key):
    with pytest.raises(ValueError, match=f"{key} has the shape .3,.; it needs a row for each"):
        save_dataset(path_graph(**{key: torch.arange(3)}), tmp_path)


def test_a_refusal_leaves_the_folder_as_it_was(tmp_path):
    with pytest.raises(TypeError, match="to_homogeneous"):
        save_dataset(HeteroData(), tmp_path / "new")
    (tmp_path / "notes.txt").touch()
    with pytest.raises(FileExistsError):
        save_dataset(path_graph(), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
