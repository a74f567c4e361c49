"""plan, spmm and gat, against dense matrices."""

import copy
import pickle
import threading

import pytest
import torch
from torch.autograd import forward_ad

from aggbench_torch import gat, plan, spmm
from conftest import needs_gpu
from graphs import NODES, assert_near, random_edges, sparse_matrix, undirected_edges, wave_like


def dense(index, values=None, size=(NODES, NODES)):
    return sparse_matrix(index, values, size, torch.sparse_coo).to_dense()


def with_gradient(product, x):
    x = x.detach().requires_grad_()
    y = product(x)
    return y, torch.autograd.grad(y, x, wave_like(y))[0]


def assert_multiplies_by(graph, matrix, x):
    assert_near(with_gradient(lambda x: spmm(graph, x), x), with_gradient(matrix.matmul, x))


@pytest.mark.parametrize("edges", [random_edges, undirected_edges])
@pytest.mark.parametrize("once", [False, True])
def test_each_weighting(device, edges, once):
    index = edges(device)
    values = torch.rand(index.shape[1], device=device)
    counts = dense(index)
    looped = counts.clone().fill_diagonal_(1)
    scales = looped.sum(dim=1).rsqrt()
    for options, matrix in [
        ({}, counts),
        ({"edge_weight": values}, dense(index, values)),
        ({"weights": "mean"}, counts / counts.sum(dim=1, keepdim=True).clamp(min=1)),
        ({"weights": "gcn"}, scales[:, None] * looped * scales),
    ]:
        graph = plan(index, size=NODES, once=once, **options)
        assert_multiplies_by(graph, matrix, torch.randn(NODES, 33, device=device))


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc])
def test_a_rectangular_sparse_matrix(device, layout):
    index = random_edges(device, targets=40)
    matrix = sparse_matrix(index, torch.randn(index.shape[1], device=device), (40, NODES), layout)
    assert_multiplies_by(plan(matrix), matrix.to_dense(), torch.randn(NODES, 8, device=device))


def test_strided_and_unaligned_features(device):
    index = random_edges(device)
    graph, flat = plan(index, size=NODES), torch.randn(NODES * 16 + 1, device=device)
    for x in (
        flat[1:].view(NODES, 16),
        flat[:-1].view(16, NODES).T,
        flat[:-1].view(NODES, 16)[:, ::2],
        flat[:4].expand(NODES, 4),
        flat[:0].view(NODES, 0),
    ):
        assert_multiplies_by(graph, dense(index), x)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_features(device, dtype):
    index, x = random_edges(device), torch.randn(NODES, 16, device=device).to(dtype)
    expected = (dense(index) @ x.float()).to(dtype)
    assert_near(spmm(plan(index, size=NODES), x), expected, torch.finfo(dtype).eps)


def test_spmm_has_a_second_derivative(device):
    index, x = random_edges(device), torch.randn(NODES, 4, device=device, requires_grad=True)
    graph = plan(index, size=NODES)

    def second(y):
        (first,) = torch.autograd.grad(y.square().sum(), x, create_graph=True)
        return torch.autograd.grad(first.square().sum(), x)

    assert_near(second(spmm(graph, x)), second(dense(index) @ x))


def test_gat_refuses_a_second_derivative(device):
    x = torch.randn(NODES, 1, 4, device=device, requires_grad=True)
    y = gat(plan(random_edges(device), size=NODES), x, x[:, :, 0], x[:, :, 1])
    with pytest.raises(NotImplementedError, match="no second derivative"):
        torch.autograd.grad(y.sum(), x, create_graph=True)


@pytest.mark.parametrize(
    "function", [spmm, lambda graph, x: gat(graph, x.unsqueeze(1), x, x)], ids=["spmm", "gat"]
)
def test_what_would_miss_the_kernel_is_refused(function):
    graph, x = plan(random_edges("cpu"), size=NODES), torch.randn(NODES, 1)
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        function(graph, forward_ad.make_dual(x, x))
    with pytest.raises(NotImplementedError, match=r"torch\.jit\.trace"):
        torch.jit.trace(lambda x: function(graph, x), x, check_trace=False)


def test_packed_features_are_not_copied(device):
    graph, x = plan(random_edges(device), size=NODES), torch.randn(NODES, 8, 4, device=device)
    scores = x[:, :, 0].contiguous()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        spmm(graph, x.flatten(1))
        gat(graph, x, scores, scores)
    operators = {event.name for event in profile.events()}
    assert "aten::new_empty" in operators
    assert "aten::copy_" not in operators


def test_the_backward_pass_of_gat_drops_the_same_edges(device):
    graph = plan(random_edges(device), size=NODES)
    x, y_gradient = torch.randn(2, NODES, 2, 4, device=device)
    scores = torch.randn(2, NODES, 2, device=device)
    y = gat(graph, x.requires_grad_(), *scores, dropout=0.5)
    y.backward(y_gradient)
    # Y is linear in X, so the gradient is its adjoint only under the same mask.
    assert_near((x * x.grad).sum(), (y * y_gradient).sum(), 1e-4)


def test_threads_share_a_plan(device):
    graph = plan(random_edges(device, 20000), size=NODES)
    inputs = torch.randn(4, NODES, 2, 8, device=device)

    def x_gradient(x):
        return with_gradient(lambda x: gat(graph, x, x[:, :, 0], x[:, :, 1]), x)[1]

    results = {}
    threads = [
        threading.Thread(target=lambda i=i: results.update({i: x_gradient(inputs[i])}))
        for i in range(len(inputs))
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert all(torch.equal(results[i], x_gradient(x)) for i, x in enumerate(inputs))


def test_a_plan_is_a_copy_that_outlives_its_name(device):
    index, x = random_edges(device), torch.randn(NODES, 4, device=device, requires_grad=True)
    matrix, graph = dense(index), plan(index, size=NODES)
    assert copy.deepcopy(graph) is graph
    with pytest.raises(TypeError, match="cannot be saved"):
        pickle.dumps(graph)
    index.zero_()
    y = spmm(graph, x)
    del graph
    y.sum().backward()
    assert_near((y, x.grad), (matrix @ x, matrix.sum(dim=0)[:, None].expand(-1, 4)))


def test_the_size_defaults_to_the_largest_index():
    assert repr(plan(torch.tensor([[0], [4]]))) == "Plan(size=(5, 5), weights='edge', device='cpu')"


EDGE = torch.tensor([[0], [2]])


def test_the_size_may_be_any_kind_of_integer():
    for count in (EDGE.max() + 2, EDGE.numpy().max() + 2):
        assert repr(plan(EDGE, size=count)) == repr(plan(EDGE, size=[count, 4]))
        assert plan(EDGE, size=count).targets == 4


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plan([[0], [1]]), TypeError, "the graph is a list"),
        (lambda: plan(EDGE.double()), TypeError, "dtype torch.float64"),
        (lambda: plan(EDGE.T), ValueError, r"shape \(1, 2\)"),
        (lambda: plan(EDGE.to("meta")), ValueError, "device meta"),
        (lambda: plan(EDGE, size=2), IndexError, "target index 2 is out of range for 2 nodes"),
        (lambda: plan(EDGE - 1), IndexError, "source index -1"),
        (lambda: plan(EDGE << 40), ValueError, "2,199,023,255,553 nodes"),
        (lambda: plan(EDGE, torch.ones(2)), ValueError, r"edge_weight has the shape \(2,\)"),
        (lambda: plan(EDGE, 3), TypeError, "edge_weight is a int"),
        (lambda: spmm(plan(EDGE), torch.ones(3, 1).numpy()), TypeError, "x is a ndarray"),
        (lambda: plan(EDGE, weights="max"), ValueError, "weights is 'max'"),
        (lambda: plan(EDGE, torch.ones(1), weights="gcn"), ValueError, "no edge_weight"),
        (lambda: plan(EDGE, size=(1, 3), weights="gcn"), ValueError, "square"),
        (lambda: spmm(EDGE, torch.ones(3, 1)), TypeError, r"through plan\(\)"),
        (lambda: spmm(plan(EDGE), torch.ones(3, 1).long()), TypeError, "dtype torch.int64"),
        (lambda: spmm(plan(EDGE), torch.ones(4, 1)), ValueError, r"shape \(4, 1\).* 3 rows"),
        (lambda: spmm(plan(EDGE), torch.ones(3)), ValueError, "2 dimensions"),
        (lambda: spmm(plan(EDGE), torch.ones(3, 40000)), ValueError, "40000 features"),
        (lambda: spmm(plan(EDGE), torch.ones(3, 1, device="meta")), ValueError, "device meta"),
        (lambda: gat(plan(EDGE), torch.ones(3, 2, 1), *torch.ones(2, 3, 1)), ValueError, "2 heads"),
        (
            lambda: gat(plan(EDGE), torch.ones(3, 1, 1), *torch.ones(2, 3, 1), 2),
            ValueError,
            "slope",
        ),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@needs_gpu
def test_features_on_another_device_are_refused_with_cuda():
    with pytest.raises(ValueError, match="x is on the device cpu, and the graph on cuda:0"):
        spmm(plan(EDGE.cuda()), torch.ones(3, 1))
