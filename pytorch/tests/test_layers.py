"""Outputs and gradients against PyTorch Geometric's, with the same weights."""

import copy
import inspect
import pickle

import pytest
import torch
import torch_geometric

import aggbench_torch.nn
from aggbench_torch import plan
from graphs import (
    NODES,
    assert_near,
    assert_same_results,
    no_edges,
    output_and_gradients,
    random_edges,
    simple_edges,
    sparse_matrix,
    twins,
    undirected_edges,
)

GCN_OPTIONS = [
    {},
    {"cached": True},
    {"improved": True},
    {"add_self_loops": False},
    {"normalize": False, "bias": False},
]
GAT_OPTIONS = [
    {},
    {"heads": 8},
    {"concat": False},
    {"heads": 3, "concat": False, "negative_slope": 0.0},
    {"heads": 11, "residual": True, "bias": False},
    {"heads": 2, "add_self_loops": False},
]
REVERSED = {"flow": "target_to_source"}
both_layers = pytest.mark.parametrize("name", ["GCNConv", "GATConv"])
each_graph = pytest.mark.parametrize("edges", [random_edges, undirected_edges, no_edges])


@each_graph
@pytest.mark.parametrize("options", [*GCN_OPTIONS, REVERSED], ids=str)
@pytest.mark.parametrize("channels", [(20, 7), (7, 32)], ids=str)
def test_gcn(device, edges, options, channels):
    x = torch.randn(NODES, channels[0], device=device)
    assert_same_results(*twins("GCNConv", device, *channels, **options), x, edges(device))


@pytest.mark.parametrize("options", [*GCN_OPTIONS, REVERSED], ids=str)
@pytest.mark.parametrize("draw", [torch.rand, torch.ones])
def test_gcn_with_edge_weights(device, options, draw):
    # Which of a node's several self loops PyTorch Geometric keeps is not defined.
    index = random_edges(device).unique(dim=1)
    inputs = torch.randn(NODES, 9, device=device), index, draw(index.shape[1], device=device)
    assert_same_results(*twins("GCNConv", device, 9, 8, **options), *inputs)


@pytest.mark.parametrize("options", GCN_OPTIONS, ids=str)
@pytest.mark.parametrize("layout", [torch.sparse_csr, torch.sparse_coo])
@pytest.mark.parametrize("edges", [random_edges, simple_edges])
def test_gcn_on_a_sparse_matrix(device, options, layout, edges):
    inputs = torch.randn(NODES, 9, device=device), sparse_matrix(edges(device), layout=layout)
    assert_same_results(*twins("GCNConv", device, 9, 8, **options), *inputs)


def test_gcn_on_a_batch_of_signals(device):
    inputs = torch.randn(2, 3, NODES, 9, device=device), random_edges(device)
    assert_same_results(*twins("GCNConv", device, 9, 8), *inputs)


@each_graph
@pytest.mark.parametrize("options", [*GAT_OPTIONS, REVERSED], ids=str)
@pytest.mark.parametrize("channels", [8, 5])
def test_gat(device, edges, options, channels):
    x = torch.randn(NODES, 12, device=device)
    assert_same_results(*twins("GATConv", device, 12, channels, **options), x, edges(device))


@pytest.mark.parametrize("options", GAT_OPTIONS, ids=str)
def test_gat_on_a_sparse_matrix(device, options):
    inputs = torch.randn(NODES, 12, device=device), sparse_matrix(random_edges(device))
    assert_same_results(*twins("GATConv", device, 12, 4, **options), *inputs)


@pytest.mark.parametrize("targets", [60, 200])
@pytest.mark.parametrize("in_channels", [12, (12, 6)], ids=str)
@pytest.mark.parametrize("has_target_features", [True, False])
def test_gat_on_a_bipartite_graph(device, targets, in_channels, has_target_features):
    x_dst = torch.randn(targets, 12 if in_channels == 12 else 6, device=device)
    x = torch.randn(NODES, 12, device=device), x_dst if has_target_features else None
    layers = twins("GATConv", device, in_channels, 4, heads=2, residual=True)
    assert_same_results(*layers, x, random_edges(device, targets=targets), size=(NODES, targets))


@pytest.mark.parametrize("trained", ["att_src", "att_dst", "lin.weight"])
def test_gat_with_one_parameter_left_to_train(device, trained):
    inputs = torch.randn(NODES, 12, device=device), random_edges(device)
    layers = twins("GATConv", device, 12, 4, heads=2)
    for layer in layers:
        layer.requires_grad_(False).get_parameter(trained).requires_grad_()
        for _ in range(2):
            layer(*inputs).sin().sum().backward()
    assert_near(*(layer.get_parameter(trained).grad for layer in layers))


def test_gat_names_a_vector_or_a_plan_that_does_not_fit(device):
    ours, _ = twins("GATConv", device, 6, 4, heads=2, add_self_loops=False)
    x, index = torch.randn(NODES, 6, device=device), random_edges(device)
    with pytest.raises(ValueError, match=r"200 rows for a graph of size \(150, 200\)"):
        ours(x, plan(index, size=(NODES, 200)))
    ours.att_dst.data = ours.att_dst.data[:, :1]
    with pytest.raises(ValueError, match=r"att_dst has the shape \(1, 1, 4\)"):
        ours(x, index)


def test_gat_drops_weights_only_in_training_and_keeps_their_mean(device):
    ours, theirs = twins("GATConv", device, 12, 4, heads=2, dropout=0.4)
    x, index = torch.randn(NODES, 12, device=device), random_edges(device)
    expected = theirs.eval()(x, index)
    with torch.no_grad():
        draws = torch.stack([ours(x, index) for _ in range(400)])
    assert not torch.equal(draws[0], draws[1])
    assert (draws.mean(dim=0) - expected).norm() < 0.05 * expected.norm()
    assert_near(ours.eval()(x, index), expected)


@both_layers
@pytest.mark.parametrize("channels", [4, 8])
def test_a_layer_has_the_same_arguments_and_initial_weights(name, channels):
    layers = []
    for module in (aggbench_torch.nn, torch_geometric.nn):
        torch.manual_seed(1)
        layers.append(getattr(module, name)(-1, channels))
        layers[-1](torch.ones(NODES, 6), no_edges("cpu"))
    ours, theirs = layers
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    assert [*inspect.signature(ours.forward).parameters] == [
        *inspect.signature(theirs.forward).parameters
    ]


@both_layers
def test_a_used_layer_can_be_copied_and_pickled(device, name):
    ours, _ = twins(name, device, 6, 4)
    inputs = torch.randn(NODES, 6, device=device), random_edges(device)
    expected = ours(*inputs)
    assert_near(copy.deepcopy(ours)(*inputs), expected)
    assert_near(pickle.loads(pickle.dumps(ours))(*inputs), expected)


@both_layers
def test_each_form_of_a_graph_gives_the_same_results(device, name):
    ours, theirs = twins(name, device, 6, 4)
    x, index = torch.randn(6, NODES, device=device).T, simple_edges(device)
    expected = output_and_gradients(theirs, x, index)
    for form in (
        index.int(),
        index.T.contiguous().T,
        torch_geometric.EdgeIndex(index.contiguous()),
        sparse_matrix(index, layout=torch.sparse_csc),
        plan(index, size=NODES, weights="gcn"),
    ):
        assert_near(output_and_gradients(ours, x, form), expected)


@pytest.mark.parametrize(("adds_loops", "weights"), [(True, "sum"), (False, "gcn")])
def test_a_plan_must_hold_self_loops_just_if_attention_adds_them(device, adds_loops, weights):
    ours, _ = twins("GATConv", device, 6, 4, add_self_loops=adds_loops)
    graph = plan(simple_edges(device), size=NODES, weights=weights)
    with pytest.raises(ValueError, match="self loops"):
        ours(torch.randn(NODES, 6, device=device), graph)


@both_layers
def test_a_graph_with_no_nodes(device, name):
    ours, _ = twins(name, device, 6, 4)
    out, *gradients = output_and_gradients(ours, torch.ones(0, 6, device=device), no_edges(device))
    assert out.shape == (0, 4)
    assert not any(gradient.any() for gradient in gradients)


@both_layers
def test_the_output_may_be_changed_in_place(device, name):
    inputs = torch.randn(NODES, 6, device=device), random_edges(device)
    layers = twins(name, device, 6, 4, bias=False)
    for layer in layers:
        layer(*inputs).relu_().sum().backward()
    assert_near(*(layer.lin.weight.grad for layer in layers))


@both_layers
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast(device, name, dtype):
    ours, theirs = twins(name, device, 16, 8)
    inputs = torch.randn(NODES, 16, device=device), random_edges(device)
    with torch.autocast(device.type, dtype):
        actual, expected = (output_and_gradients(layer, *inputs) for layer in (ours, theirs))
    assert_near(actual, expected, tolerance=4 * torch.finfo(dtype).eps)


@both_layers
def test_a_model_in_bfloat16(device, name):
    ours, theirs = twins(name, device, 16, 8)
    x, index = torch.randn(NODES, 16, device=device), random_edges(device)
    assert_near(ours.bfloat16()(x.bfloat16(), index), theirs(x, index).bfloat16(), tolerance=0.03)


@pytest.mark.parametrize(
    ("name", "options", "call", "message"),
    [
        ("GCNConv", {"aggr": "max"}, {}, "aggr='max'"),
        ("GCNConv", {}, {"edge_weight": torch.ones(0, requires_grad=True)}, "get no gradient"),
        ("GATConv", {"edge_dim": 2}, {"edge_attr": torch.ones(0, 2)}, "edge features"),
        ("GATConv", {}, {"return_attention_weights": True}, "return_attention_weights"),
    ],
)
def test_what_cannot_be_honoured_raises(name, options, call, message):
    ours, _ = twins(name, "cpu", 6, 4, **options)
    with pytest.raises(NotImplementedError, match=message):
        ours(torch.ones(NODES, 6), no_edges("cpu"), **call)


@both_layers
def test_a_subclass_runs_unless_it_changes_a_step_of_the_kernel(name):
    class Renamed(getattr(aggbench_torch.nn, name)):
        pass

    class Rectified(Renamed):
        def update(self, inputs):
            return inputs.relu()

    inputs = torch.ones(NODES, 6), no_edges("cpu")
    assert Renamed(6, 4)(*inputs).shape == (NODES, 4)
    with pytest.raises(NotImplementedError, match=r"its own update\(\)"):
        Rectified(6, 4)(*inputs)


@both_layers
def test_bad_input_is_named(device, name):
    ours, _ = twins(name, device, 6, 4)
    x, index = torch.randn(NODES, 6, device=device), random_edges(device)
    with pytest.raises(IndexError, match="source index 139 is out of range for 100 nodes"):
        ours(x[:100], index)
    with pytest.raises(TypeError, match=r"edge_index has the dtype torch\.float32"):
        ours(x, index.float())
    with pytest.raises(ValueError, match=r"needs plan\(graph, weights='gcn'\)"):
        ours(x, plan(index, size=NODES))
    with pytest.raises(TypeError, match=r"x has the dtype torch\.float64"):
        ours.double()(x.double(), index)
