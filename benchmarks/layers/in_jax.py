"""The layers in gnn-jax and in jraph."""

from collections.abc import Callable
from typing import Any

import jax
import jraph
import numpy as np

from benchmarks.layers.problem import Problem
from gnn_core import ops, prepare
from gnn_core.layers import head_scores

Step = Callable[[], dict[str, Any]]


class _Jraph:
    """The operations as jraph's own layers write them: gathers and segment sums."""

    @staticmethod
    def spmm(graph: jraph.GraphsTuple, weights: jax.Array, x: jax.Array) -> jax.Array:
        messages = weights.reshape(len(weights), -1, 1) * x[graph.senders]
        return jraph.segment_sum(messages, graph.receivers, len(x), indices_are_sorted=True)

    @classmethod
    def attend(cls, graph: jraph.GraphsTuple, logits: jax.Array, v: jax.Array) -> jax.Array:
        shares = jraph.segment_softmax(logits, graph.receivers, len(v), indices_are_sorted=True)
        return cls.spmm(graph, shares, v)

    @classmethod
    def gat_attention(cls, graph: jraph.GraphsTuple, *arrays: jax.Array) -> jax.Array:
        s, r, v = arrays
        return cls.attend(graph, jax.nn.leaky_relu(s[graph.senders] + r[graph.receivers], 0.2), v)

    @classmethod
    def dot_attention(cls, graph: jraph.GraphsTuple, *arrays: jax.Array) -> jax.Array:
        q, k, v, bias = arrays
        dots = (q[graph.receivers] * k[graph.senders]).sum(-1) * k.shape[-1] ** -0.5
        return cls.attend(graph, dots + bias[:, None], v)


def build(library: str, problem: Problem) -> Step:
    # The step keeps no reference to `problem`, whose arrays it has copied to the device.
    op, (nodes, heads, width) = problem.op, problem.cotangent.shape
    counts = np.array([nodes]), np.array([len(problem.senders)])
    graph = jraph.GraphsTuple(None, None, problem.receivers, problem.senders, None, *counts)
    graph, operations = (prepare(graph), ops) if library == "gnn-jax" else (graph, _Jraph)

    def layer(graph: Any, p: dict[str, jax.Array]) -> jax.Array:
        def project(name: str) -> jax.Array:
            return (p["x"] @ p[name]).reshape(nodes, heads, width)

        v = project("value")
        if op == "gat_attention":
            scores = head_scores(v, [p["sender"], p["receiver"]])
            return operations.gat_attention(graph, *scores, v)
        if op == "dot_attention":
            return operations.dot_attention(graph, project("query"), project("key"), v, p["edge"])
        return operations.spmm(graph, p["edge"], v)

    @jax.jit
    def step(graph: Any, params: dict[str, jax.Array], cotangent: jax.Array) -> dict[str, Any]:
        out, pull_back = jax.vjp(lambda p: layer(graph, p), params)
        return {"out": out, **pull_back(cotangent)[0]}

    arguments = jax.device_put((graph, problem.params, problem.cotangent))
    return lambda: jax.block_until_ready(step(*arguments))
