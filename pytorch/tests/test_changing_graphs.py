"""A layer follows its graph however that changes, and plans an unchanged one only once."""

import gc

import pytest
import torch

from aggbench_torch import _bridge, _edges
from aggbench_torch._graph_cache import _entries
from graphs import NODES, assert_near, assert_same_results, random_edges, sparse_matrix, twins

both_layers = pytest.mark.parametrize("name", ["GCNConv", "GATConv"])


@pytest.fixture
def matrices_made(monkeypatch):
    """For each matrix, whether it was made to be used once."""
    made, make_matrix = [], _edges.make_matrix

    def record(edges, weights, once):
        made.append(once)
        return make_matrix(edges, weights, once)

    monkeypatch.setattr(_edges, "make_matrix", record)
    return made


@both_layers
def test_changes_that_pytorch_does_and_does_not_count(device, name):
    layers = twins(name, device, 6, 4)
    x, index = torch.randn(NODES, 6, device=device), random_edges(device)
    for change in (
        lambda: None,
        lambda: index[0, :100].fill_(7),
        lambda: index.data[1, -1:].fill_(NODES - 1),
        lambda: index.data[0].copy_(index[0].roll(1)),
        lambda: torch.from_dlpack(index).copy_(index.flip(0)),
        lambda: setattr(index, "data", random_edges(device, 300)),
    ):
        change()
        assert_same_results(*layers, x, index)
    assert_same_results(*layers, torch.randn(NODES + 5, 6, device=device), index)


def test_changed_weights(device):
    layers = twins("GCNConv", device, 6, 4)
    x, index = torch.randn(NODES, 6, device=device), random_edges(device).unique(dim=1)
    values = torch.rand(index.shape[1], device=device)
    matrix = sparse_matrix(index, values)
    for _ in range(2):
        assert_same_results(*layers, x, index, values)
        assert_same_results(*layers, x, index)
        assert_same_results(*layers, x, matrix)
        values.data[:50] += 1
        matrix.values().data[:50] += 1


@both_layers
def test_a_backward_pass_uses_the_graph_of_its_forward_pass(device, name):
    layers = twins(name, device, 6, 4)
    x, index = torch.randn(NODES, 6, device=device), random_edges(device)
    outputs = [layers[0](x, index), layers[1](x, index.clone())]
    layers[0](x, index.copy_(random_edges(device)))
    for out in outputs:
        out.square().sum().backward()
    assert_near(*(layer.lin.weight.grad for layer in layers))


def test_a_cached_layer_follows_its_graph_too(device):
    ours, theirs = twins("GCNConv", device, 6, 4)
    ours.cached = True
    x, index = torch.randn(NODES, 6, device=device), random_edges(device)
    assert_same_results(ours, theirs, x, index)
    assert_same_results(ours, theirs, x, index.copy_(random_edges(device)))
    for _ in range(5):
        assert_same_results(ours, theirs, x, random_edges(device))


@pytest.mark.parametrize("cached", [False, True])
def test_inference_mode_and_then_training(device, cached):
    ours, theirs = twins("GCNConv", device, 6, 4)
    ours.cached = cached
    x, index = torch.randn(NODES, 6, device=device), random_edges(device)
    with torch.inference_mode():
        uncounted = index.clone()
        for graph in (index, uncounted, uncounted):
            assert_near(ours(x, graph), theirs(x, graph))
            uncounted[0, :100] += 1
    assert_same_results(ours, theirs, x, index)


def test_layers_share_a_matrix_and_search_only_for_a_graph_that_returns(device, matrices_made):
    pairs = [twins("GCNConv", device, 4, 4) for _ in range(4)]
    x, index = torch.randn(NODES, 4, device=device), random_edges(device)
    for epoch in range(5):
        for layers in pairs:
            assert_same_results(*layers, x, index)
        on_gpu = [True] if epoch < 2 else [True, False]
        assert matrices_made == (on_gpu if device.type == "cuda" else [False])


def test_each_of_many_layers_keeps_its_own_graph(device, matrices_made):
    x = torch.randn(NODES, 4, device=device)
    relations = [(twins("GATConv", device, 4, 4), random_edges(device)) for _ in range(40)]
    for _ in range(2):
        for layers, index in relations:
            assert_same_results(*layers, x, index)
    assert len(matrices_made) == len(relations)


def test_graphs_that_no_layer_uses_any_more_are_evicted(device):
    gc.collect()
    before = len(_entries)
    ours, _ = twins("GCNConv", device, 4, 4)
    batches = [random_edges(device) for _ in range(40)]
    for index in batches:
        ours(torch.randn(NODES, 4, device=device), index)
    assert len(_entries) <= before + 17


def test_a_cached_layer_knows_its_graph_in_a_new_tensor(device, matrices_made):
    gc.collect()
    tickets = len(_bridge._tickets)
    ours, theirs = twins("GCNConv", device, 6, 4)
    ours.cached = True
    x, pairs = torch.randn(NODES, 6, device=device), random_edges(device).T.contiguous()
    for _ in range(3):
        assert_same_results(ours, theirs, x, pairs.T)
    assert matrices_made == [False]

    # These two have the same arrays, and are each other's transpose.
    matrix = sparse_matrix(pairs.T.unique(dim=1), layout=torch.sparse_csr)
    assert_near(ours(x, matrix), theirs(x, matrix))
    assert_near(ours(x, matrix.t()), theirs(x, matrix.t().to_sparse_csr()))
    del ours, matrix
    gc.collect()
    assert len(_bridge._tickets) == tickets


def test_a_matrix_goes_with_its_graph(device):
    gc.collect()
    before = len(_entries), len(_bridge._tickets)
    ours, _ = twins("GCNConv", device, 6, 4)
    for _ in range(3):
        ours(torch.randn(NODES, 6, device=device), random_edges(device)).sum().backward()
    assert (len(_entries), len(_bridge._tickets)) == before
