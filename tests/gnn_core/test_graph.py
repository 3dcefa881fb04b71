import jax
import jraph
import numpy as np
import pytest
import scipy.sparse

from gnn_core import SparseMatrix, add_self_loops, ops, prepare
from gnn_core.layers import Dropout, matmul
from tests.helpers import assert_close, assert_matches, dense, graphs_tuple, normal, tiny_graph


def test_prepare_keeps_every_edge_with_its_data():
    senders, receivers = np.random.default_rng(0).integers(9, size=(2, 50))
    graph = prepare(graphs_tuple(senders, receivers, 9, weights=np.arange(50)))
    order = np.asarray(graph.edges["weight"], int)
    np.testing.assert_array_equal(order, np.argsort(receivers, kind="stable"))
    np.testing.assert_array_equal(graph.senders, senders[order])
    np.testing.assert_array_equal(graph.receivers, receivers[order])


def test_a_prepared_graph_is_still_a_graphs_tuple():
    graph = jax.jit(lambda g: g._replace(nodes=g.nodes["x"]))(tiny_graph())
    assert isinstance(graph, jraph.GraphsTuple)
    convolved = jraph.GraphConvolution(lambda x: x, symmetric_normalization=False)(graph)
    assert_close(convolved.nodes, ops.spmm(graph, np.ones(16, np.float32), graph.nodes))
    assert len(jraph.unbatch(prepare(jraph.batch([graph, graph])))) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"senders": np.array([0, 3])}, r"senders\[1\] is 3"),
        ({"receivers": np.array([-1, 0])}, r"receivers\[0\] is -1"),
        ({"senders": np.array([0, 2**32 + 1])}, "4294967297"),
        ({"senders": np.array([0.0, 1.0])}, "vector of integers"),
        ({"senders": np.array([0])}, "n_edge adds up to 2"),
        ({"n_node": np.array([3, 1])}, "one count for every graph"),
        ({"n_node": np.array([1, 2]), "n_edge": np.array([1, 1])}, "that edge's graph"),
        ({"nodes": {"x": np.zeros((4, 2))}}, "has 3 nodes"),
        ({"nodes": {"id": np.arange(3) + 2**33}}, "nodes.id holds integers"),
        ({"edges": np.zeros(3)}, "has 2 edges"),
        ({"n_node": np.array([2**31])}, "32-bit"),
    ],
)
def test_prepare_names_what_is_wrong(change, message):
    with pytest.raises(ValueError, match=message):
        prepare(graphs_tuple([0, 1], [1, 2], 3)._replace(**change))


def test_prepare_refuses_to_be_traced():
    with pytest.raises(ValueError, match="outside jit"):
        jax.jit(prepare)(graphs_tuple([0], [1], 2))


def test_changing_the_edges_drops_the_index():
    graph = tiny_graph()
    with pytest.raises(TypeError, match="prepare"):
        ops.spmm(graph._replace(senders=graph.receivers), graph.edges["weight"], graph.nodes["x"])


@pytest.mark.parametrize("name", ["self_loops", "padded", "no_edges"])
def test_add_self_loops_gives_each_node_one(name):
    graph = tiny_graph(name)
    before = np.asarray(dense(graph))
    assert_close(dense(add_self_loops(graph)), before + np.diag(np.diag(before) == 0))


def test_sparse_features_multiply_and_drop_out_as_dense_ones():
    matrix = scipy.sparse.random_array((40, 300), density=0.2, rng=0, dtype=np.float32)
    x = SparseMatrix.from_scipy(matrix)
    assert_matches(lambda w: matmul(x, w), lambda w: matrix.toarray() @ w, normal(0, 300, 4))

    dropped = Dropout(0.25).apply({}, x, True, rngs={"dropout": jax.random.key(0)})
    kept = np.asarray(dropped.values) != 0
    assert kept.mean() == pytest.approx(0.75, abs=0.03)
    assert_close(dropped.values[kept], x.values[kept] / 0.75)
