"""The two back ends agree, under every transformation and on every platform."""

import concurrent.futures
import math
import re

import jax
import jax.numpy as jnp
import jraph
import numpy as np
import pytest
from jax.sharding import AxisType, PartitionSpec

from gnn_core import ops, prepare
from tests.helpers import NODES, assert_close, assert_matches, graphs_tuple, normal, tiny_graph


def every_op(graph, weights, x):
    """Chains all primitives over x [N, H, D]."""
    scores, flat = x[..., 0], x.reshape(len(x), -1)
    bias = ops.edge_mlp(graph, flat, flat[::-1], flat[0] / flat.shape[1])
    x = x + ops.gat_attention(graph, scores, -scores, x, weights=weights)
    x = x + ops.dot_attention(graph, x / 2, x[::-1] / 2, x, bias, weights=weights)
    return ops.spmm(graph, ops.normalize(graph, weights), x)


def loss(weights, x, graph):
    h = every_op(graph, weights, x)[:, 0]
    spread, _ = ops.propagate_residuals(graph, weights, h, jax.nn.sigmoid(h[:, 0]))
    return (spread.value**2).sum()


gradient = jax.value_and_grad(loss, (0, 1))


def random_graph(seed, nodes, edges, backend="auto"):
    """Heavy-tailed degrees, repeated edges, and a tenth of the weights zero."""
    rng = np.random.default_rng(seed)
    senders, receivers = (rng.random((2, edges)) ** 3 * nodes).astype(int)
    weights = rng.uniform(0.5, 2, edges) * (rng.random(edges) > 0.1)
    return prepare(graphs_tuple(senders, receivers, nodes, weights), backend=backend)


@pytest.mark.parametrize(
    ("nodes", "edges", "heads", "width"),
    [(1, 3, 1, 1), (300, 900, 3, 7), (2000, 60_000, 8, 8), (50, 400, 17, 2), (20, 60, 1, 2100)],
)
def test_back_ends_agree(nodes, edges, heads, width):
    fused, plain = (random_graph(width, nodes, edges, backend) for backend in ("auto", "jax"))
    assert_matches(
        lambda *arrays: every_op(fused, *arrays),
        lambda *arrays: every_op(plain, *arrays),
        fused.edges["weight"],
        normal(0, nodes, heads, width) / width**0.25,
        tolerance=2e-4,
    )


@pytest.fixture(scope="module")
def four_graphs():
    """Stacked arguments of `gradient`, and its results on each alone."""
    graphs = [
        tiny_graph(name) for name in ("directed", "masked_row", "self_loops", "isolated_node")
    ]
    cases = [(g.edges["weight"], normal(i, NODES, 2, 3), g) for i, g in enumerate(graphs)]
    results = [jax.jit(gradient)(*case) for case in cases]
    return [jax.tree.map(lambda *x: np.stack(x), *each) for each in (cases, results)]


def four_devices():
    return jax.make_mesh((4,), ("d",), (AxisType.Auto,), devices=jax.devices("cpu"))


def first(tree):
    return jax.tree.map(lambda x: x[0], tree)


def shard_mapped(function):
    def on_shard(*args):
        return jax.tree.map(lambda x: x[None], function(*first(args)))

    split = PartitionSpec("d")
    return jax.jit(jax.shard_map(on_shard, mesh=four_devices(), in_specs=split, out_specs=split))


@pytest.mark.parametrize(
    "transform",
    [
        pytest.param(lambda f: jax.jit(jax.vmap(f)), id="vmap"),
        pytest.param(lambda f: lambda *args: jax.lax.map(lambda a: f(*a), args), id="scan"),
        pytest.param(lambda f: jax.pmap(f, backend="cpu"), id="pmap"),
        pytest.param(shard_mapped, id="shard_map"),
    ],
)
def test_transformations_of_the_gradient(four_graphs, transform):
    cases, results = four_graphs
    assert_close(transform(gradient)(*cases), results)


@pytest.mark.parametrize("mapped", ["vmap", "shard_map"])
def test_the_gradient_of_a_shared_input_adds_up(four_graphs, mapped):
    (weights, xs, graphs), _ = four_graphs
    weights, graph = first((weights, graphs))
    each = [jax.jit(gradient)(weights, x, graph)[1][0] for x in xs]

    def total(weights):
        transform = jax.vmap if mapped == "vmap" else shard_mapped
        return transform(lambda x: loss(weights, x, graph))(xs).sum()

    assert_close(jax.jit(jax.grad(total))(weights), sum(each))


def test_stacked_graphs_need_a_transformation(four_graphs):
    (weights, x, graphs), _ = four_graphs
    with pytest.raises(ValueError, match="stacked"):
        ops.spmm(graphs, weights[0], x[0])


def test_one_graph_cannot_be_cut_across_devices():
    parts = [graphs_tuple([0] * 8, [0] * 8, size) for size in (2, 2, 2, 1)]
    split = PartitionSpec("d")

    def on_shard(graph):
        return ops.spmm(graph, jnp.ones(8), jnp.ones((1, 1)))

    with pytest.raises(ValueError, match="split"):
        jax.shard_map(on_shard, mesh=four_devices(), in_specs=split, out_specs=split)(
            prepare(jraph.batch_np(parts))
        )


def test_devices_may_call_at_once_and_get_the_same_bits():
    graph, x = random_graph(0, 2000, 60_000), normal(0, 2000, 8, 8)

    def run(device):
        args = jax.device_put((graph, x[..., 0], x[..., 1], x), device)
        return [np.asarray(ops.gat_attention(*args)) for _ in range(20)]

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = np.concatenate(list(pool.map(run, jax.devices("cpu"))))
    assert (results == results[0]).all()


@pytest.mark.parametrize("platform", ["cpu", "cuda", "tpu"])
def test_the_platform_chooses_the_back_end(platform):
    graph = tiny_graph()
    traced = jax.jit(gradient).trace(graph.edges["weight"], normal(0, NODES, 2, 3), graph)
    program = traced.lower(lowering_platforms=(platform,)).as_text()
    assert ("@gnn_core_" in program) == (platform == "cpu")
    assert ("stablehlo.gather" in program) == (platform != "cpu")


@pytest.mark.parametrize(("backend", "expected"), [("auto", False), ("jax", True)])
def test_the_cpu_builds_no_edges_by_heads_by_width_array(backend, expected):
    graph, x = random_graph(0, 100, 5000, backend), jnp.zeros((100, 8, 8))
    traced = jax.jit(gradient).trace(graph.edges["weight"], x, graph)
    program = traced.lower(lowering_platforms=("cpu",)).as_text()
    shapes = re.findall(r"tensor<([\dx]+)xf32>", program)
    largest = max(math.prod(map(int, shape.split("x"))) for shape in shapes)
    assert (largest >= 5000 * 8 * 8) == expected
