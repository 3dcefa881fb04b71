import jax
import jax.numpy as jnp
import numpy as np
import pytest

from gnn_core import ops, prepare
from tests.helpers import NODES, assert_matches, dense, graphs_tuple, normal, tiny_graph

RESIDUALS = normal(0, NODES, 3)
CONFIDENCE = np.linspace(0.1, 0.9, NODES, dtype=np.float32)


def test_converged_residuals_match_a_dense_solve(graph):
    def sparse(*arrays):
        return ops.propagate_residuals(graph, *arrays, max_steps=200, tolerance=1e-7)[0].value

    def reference(weights, residuals, confidence):
        c = confidence[:, None]
        return jnp.linalg.solve(jnp.eye(NODES) - c * dense(graph, weights), (1 - c) * residuals)

    weights = 0.9 * ops.normalize(graph, graph.edges["weight"])
    assert_matches(sparse, reference, weights, RESIDUALS, CONFIDENCE)


@pytest.mark.parametrize("project", [None, jnp.tanh])
def test_an_unfinished_iteration_has_the_gradient_of_its_steps(project):
    graph = tiny_graph()

    def sparse(*arrays):
        return ops.fixed_point(graph, *arrays, project=project, max_steps=3).value

    def reference(weights, offset, x):
        for _ in range(3):
            x = (project or jnp.asarray)(offset + dense(graph, weights) @ x)
        return x

    assert_matches(sparse, reference, graph.edges["weight"] / 3, RESIDUALS, normal(1, NODES, 3))


def test_a_start_at_the_fixed_point_still_has_the_full_gradient():
    loop = prepare(graphs_tuple([0], [0], 1))

    def solve(offset):
        solution = ops.fixed_point(loop, jnp.array([0.5]), offset, jnp.full((1, 1), 2.0))
        return solution.value.sum(), solution.steps

    slope, steps = jax.grad(solve, has_aux=True)(jnp.ones((1, 1)))
    assert steps == 1
    assert slope.item() == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize(("max_steps", "steps"), [(4, 4), (50, 7)])
def test_it_reports_how_it_ended(max_steps, steps):
    loop, one = prepare(graphs_tuple([0], [0], 1)), jnp.ones((1, 1))
    solution = ops.fixed_point(loop, one[0] / 2, one, 0 * one, max_steps=max_steps, tolerance=0.01)
    assert solution.steps == steps
    assert solution.residual == pytest.approx(1 / (2**steps - 1))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("steps", [1, 10])
def test_power_iteration_brackets_the_norm_and_clipping_contracts(seed, steps):
    graph = tiny_graph("masked_row", seed=seed)
    weights = graph.edges["weight"] ** 4 * 10.0 ** (3 * seed - 3)
    exact = np.linalg.norm(np.asarray(dense(graph, weights), np.float64), 2)
    norm = ops.spectral_norm(graph, weights, steps=steps)
    assert norm.estimate <= exact * (1 + 1e-5)
    assert exact <= norm.bound * (1 + 1e-5)
    assert 0.98 * ops.clip_scale(norm, 0.98) * exact < 1
    if steps == 10:
        assert norm.estimate == pytest.approx(exact, rel=0.05)


def test_the_estimate_alone_would_not_make_it_contract():
    """One heavy edge among many light ones: ten steps have not found it yet."""
    nodes = np.arange(10_000)
    graph = prepare(graphs_tuple(nodes, nodes, len(nodes), np.where(nodes == 0, 2.2, 2.0)))
    norm = ops.spectral_norm(graph, graph.edges["weight"])
    assert 0.98 * 2.2 / norm.estimate > 1
    assert 0.98 * 2.2 * ops.clip_scale(norm, 0.98) < 1


def test_large_weights_and_full_confidence_still_converge():
    graph = tiny_graph()
    weights, full = 50 * graph.edges["weight"], jnp.ones(NODES)
    solution, contraction = ops.propagate_residuals(graph, weights, RESIDUALS, full, max_steps=900)
    assert solution.steps < 900
    assert contraction == pytest.approx(0.98, abs=0.01)
    assert not ops.fixed_point(graph, weights, RESIDUALS, RESIDUALS, max_steps=9).residual < 0.5


def test_the_gradient_passes_through_the_clipping():
    graph = tiny_graph()

    def reference(weights):
        adjacency = dense(graph, weights)
        clipped = CONFIDENCE[:, None] * adjacency / (jnp.linalg.norm(adjacency, 2) + 1e-4)
        return jnp.linalg.solve(jnp.eye(NODES) - clipped, (1 - CONFIDENCE[:, None]) * RESIDUALS)

    def sparse(weights):
        options = {"ceiling": 0.91, "max_steps": 200, "tolerance": 1e-7}
        return ops.propagate_residuals(graph, weights, RESIDUALS, CONFIDENCE, **options)[0].value

    assert_matches(sparse, reference, graph.edges["weight"], tolerance=2e-3)


@pytest.mark.parametrize("seed", range(8))
def test_a_normalised_adjacency_never_has_a_norm_above_one(seed):
    graph = tiny_graph(seed=seed)
    adjacency = dense(graph, ops.normalize(graph, graph.edges["weight"] ** 4))
    assert np.linalg.norm(adjacency, 2) == pytest.approx(1)
