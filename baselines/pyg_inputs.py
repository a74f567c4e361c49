"""The model, the graph and the node data of a case of an aggbench report, for PyTorch."""

import gzip
import re
import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from baselines.pyg_models import ModelSpec
from benchmarks.torch_timing import edge_index_of, load_matrix
from torch import Tensor
from torch.nn import functional

Json = dict[str, Any]


@dataclass(frozen=True)
class NodeData:
    features: Tensor
    labels: Tensor
    train: Tensor
    test: Tensor | None = None


def settings_of(case: Json) -> dict[str, float]:
    pairs = (setting.split("=") for setting in case["op_settings"].split(","))
    return {key: float(value) for key, value in pairs}


def spec_of(case: Json) -> ModelSpec:
    settings = settings_of(case)
    return ModelSpec(
        architecture=case["op"].split("-")[0],
        features=int(settings["features"]),
        hidden=case["width"],
        classes=int(settings["classes"]),
        layers=int(settings["layers"]),
        heads=int(settings.get("heads", 1)),
        dropout=settings.get("dropout", settings.get("dropout_percent", 0) / 100),
    )


def random_data(case: Json, nodes: int, device: torch.device) -> NodeData:
    spec, settings = spec_of(case), settings_of(case)
    count = settings.get("train_nodes", nodes * settings.get("train_percent", 0) // 100)
    return NodeData(
        features=torch.randn(nodes, spec.features, device=device),
        labels=torch.randint(spec.classes, (nodes,), device=device),
        train=torch.randperm(nodes, device=device)[: max(int(count), 1)],
    )


def read_data(folder: Path, training: Json, device: torch.device) -> NodeData:
    def table(name: str, dimensions: Literal[1, 2] = 1) -> Tensor:
        path = folder / f"{name}.csv"
        path = path if path.exists() else path.with_suffix(".csv.gz")
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            rows = np.loadtxt((re.sub('[,;"]', " ", line) for line in file), ndmin=dimensions)
        return torch.from_numpy(rows).to(device)

    features = table("raw/node-feat", dimensions=2).float()
    split = f"split/{training['split']}"
    return NodeData(
        features=functional.normalize(features, p=1) if training["normalized"] else features,
        labels=table("raw/node-label").nan_to_num(-1).long(),
        train=table(f"{split}/train").long().unique(),
        test=table(f"{split}/test").long().unique() if training["test_nodes"] > 0 else None,
    )


@lru_cache(maxsize=1)
def load_edges(source: str, nonzeros: int, device: torch.device) -> Tensor:
    """Converts on `device`, but leaves its memory to the model: the result is on the host."""
    edge_index = edge_index_of(load_matrix(source, device))
    if edge_index.shape[1] != nonzeros:
        sys.exit(f"{source} is not the report's graph once symmetrized; make it with --symmetrize")
    return edge_index.cpu()


@dataclass(frozen=True)
class Setting:
    """What the modes share: one of a report's cases, its graph's record, and `train`'s recipe."""

    case: Json
    graph: Json
    training: Json

    @property
    def device(self) -> torch.device:
        return torch.device("cuda" if self.case["device"] == "gpu" else "cpu")

    @property
    def has_test_nodes(self) -> bool:
        return self.training.get("split") is not None and self.training["test_nodes"] > 0

    def edges(self) -> Tensor:
        origin = self.graph["origin"]
        source = origin if self.graph["synthetic"] or Path(origin).exists() else self.case["graph"]
        return load_edges(source, self.graph["nonzeros"], self.device)

    def data(self) -> NodeData:
        if self.training.get("split") is None:
            return random_data(self.case, self.graph["nodes"], self.device)
        return read_data(Path(self.training["folder"]), self.training, self.device)
