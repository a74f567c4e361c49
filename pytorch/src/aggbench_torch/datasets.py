"""Saves a PyTorch Geometric dataset in the Open Graph Benchmark's raw layout."""

import gzip
import os
import tempfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from aggbench_torch import _edges

_VALUES_AT_ONCE = 1 << 20
_PARTS_BY_PREFIX = {"train": "train", "val": "valid", "valid": "valid", "test": "test"}


def _write_table(path: Path, table: Tensor) -> None:
    table = (table.unsqueeze(1) if table.dim() == 1 else table).detach().cpu()
    # Nine digits tell any two floats apart.
    line = ",".join(["%.9g" if table.is_floating_point() else "%d"] * table.shape[1]) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with gzip.open(path, "wt", compresslevel=1) as file:
        for rows in table.split(max(1, _VALUES_AT_ONCE // max(1, table.shape[1]))):
            file.write(line * len(rows) % tuple(rows.flatten().tolist()))


def _one_graph(dataset: Any) -> Any:
    # It takes seconds to import, which those who use only spmm() should not pay.
    from torch_geometric.data import Batch, Data, HeteroData

    graphs = [dataset] if isinstance(dataset, Data | HeteroData) else list(dataset)
    if not graphs:
        raise ValueError("the dataset holds no graph")
    if not isinstance(graphs[0], Data):
        raise TypeError(
            f"the dataset holds a {type(graphs[0]).__name__}; give Data, "
            "as HeteroData.to_homogeneous() makes"
        )
    return graphs[0] if len(graphs) == 1 else Batch.from_data_list(graphs)


def _edge_index_of(data: Any) -> Tensor:
    graph = data.edge_index if data.edge_index is not None else getattr(data, "adj_t", None)
    if graph is None:
        raise ValueError("the dataset has no edge_index and no adj_t")
    graph = _edges.plain_graph(graph)
    _edges.check_graph(graph, None)
    return _edges.read_edges(graph, None, (data.num_nodes, data.num_nodes)).pairs


def _by_node(data: Any, key: str) -> Tensor:
    """An attribute with a row for each node, as a dense table."""
    values = torch.as_tensor(data[key]).to_dense()
    if values.shape[:1] != (data.num_nodes,):
        raise ValueError(
            f"{key} has the shape {tuple(values.shape)}; "
            f"it needs a row for each of the {data.num_nodes} nodes"
        )
    return values.reshape(data.num_nodes, -1)


def _labels_of(data: Any) -> dict[str, Tensor]:
    labels = torch.atleast_1d(torch.as_tensor(data.y))
    if len(labels) != data.num_nodes and len(labels) == getattr(data, "num_graphs", 1):
        return {"raw/graph-label": labels}
    labels = _by_node(data, "y")
    # PyTorch Geometric gives a node with no class a negative one, and the layout gives it nan.
    if not labels.is_floating_point() and (labels < 0).any():
        labels = labels.double().masked_fill(labels < 0, torch.nan)
    return {"raw/node-label": labels}


def _splits_of(dataset: Any, data: Any) -> dict[str, Tensor]:
    """The nodes of each SPLIT/PART. Masks with a column for each of several splits number them."""
    if hasattr(dataset, "get_idx_split") and len(dataset) == 1:
        parts = dataset.get_idx_split()
        return {f"public/{part}": torch.as_tensor(nodes) for part, nodes in parts.items()}
    listed, masks = {}, {}
    for prefix, part in _PARTS_BY_PREFIX.items():
        if (key := f"{prefix}_mask") in data:
            masks[part] = _by_node(data, key)
        # A batch shifts the ids of no attribute of this name, so they hold only in one graph.
        elif (key := f"{prefix}_idx") in data and getattr(data, "num_graphs", 1) == 1:
            listed[f"public/{part}"] = torch.as_tensor(data[key])
    count = max((mask.shape[1] for mask in masks.values()), default=0)
    return listed | {
        f"{'public' if count == 1 else split}/{part}": mask.expand(-1, count)[:, split].nonzero()
        for split in range(count)
        for part, mask in masks.items()
    }


def save_dataset(dataset: Any, folder: str | os.PathLike[str]) -> None:
    """Writes the edges, and such features, labels and splits as there are, for `aggbench train`.

    Args:
        dataset: A dataset or one Data. Several graphs become one, with no edge between them.
        folder: Where to. It must be new or empty.
    """
    target = Path(folder).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(f"{folder} exists and is not an empty folder; name another")
    data = _one_graph(dataset)
    edges = _edge_index_of(data).T
    tables = {
        "raw/edge": edges,
        "raw/num-node-list": torch.tensor([data.num_nodes]),
        "raw/num-edge-list": torch.tensor([len(edges)]),
    }
    if data.x is not None:
        tables["raw/node-feat"] = _by_node(data, "x")
    if data.y is not None:
        tables |= _labels_of(data)
    for name, nodes in _splits_of(dataset, data).items():
        tables[f"split/{name}"] = nodes

    # Written aside, so that an interrupted call leaves no dataset that lacks a part.
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as aside:
        for name, table in tables.items():
            _write_table(Path(aside, "dataset", f"{name}.csv.gz"), table)
        Path(aside, "dataset").rename(target)
