"""The time of one update on 10 million float32 parameters, beside `optax.nadam`.

The balls bind, though the cost does not depend on that. The optimisers take turns, and the
table gives the median of each one's calls.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
import optax

from benchmarks.optimizer.contenders import projected_adam
from benchmarks.optimizer.table import print_table
from optim import fro_fwnadam

LAYOUTS = {"10 of 1,000 x 1,000": (10, 1000, 1000), "1 of 4,000 x 2,500": (1, 4000, 2500)}
CALLS = 30


def make_call(tx: Any, layout: tuple[int, ...], in_place: bool) -> Callable[[], None]:
    """One compiled `tx.update`, alone or with `apply_updates` on donated buffers."""
    params, grads = (list(jax.random.normal(jax.random.key(seed), layout)) for seed in range(2))
    state = tx.init(params)

    def step(params: Any, state: Any, grads: Any) -> tuple[Any, Any]:
        updates, state = tx.update(grads, state, params)
        return (optax.apply_updates(params, updates) if in_place else updates), state

    compiled = jax.jit(step, donate_argnums=(0, 1) if in_place else ())

    def call() -> None:
        nonlocal params, state
        result, state = jax.block_until_ready(compiled(params, state, grads))
        params = result if in_place else params

    call()
    return call


def milliseconds(call: Callable[[], None]) -> float:
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def rows() -> Iterator[list[str]]:
    optimisers = [optax.nadam(0.01), projected_adam(0.01, 5.0), fro_fwnadam(0.01, 5.0)]
    for in_place in (False, True):
        mode = "with `apply_updates`, donated" if in_place else "`jit(tx.update)`"
        for name, layout in LAYOUTS.items():
            calls = [make_call(tx, layout, in_place) for tx in optimisers]
            times = np.median([list(map(milliseconds, calls)) for _ in range(CALLS)], axis=0)
            yield [mode, name, *(f"{ms:.1f}" for ms in times), f"{times[-1] / times[0]:.1f}"]


if __name__ == "__main__":
    header = ["Call, ms", "Matrices", "NAdam", "Adam, projected", "Fro-FWNAdam", "Over NAdam"]
    print_table(header, rows())
