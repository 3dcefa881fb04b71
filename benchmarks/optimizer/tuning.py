"""Chooses a learning rate on validation accuracy, and describes the runs at that rate."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from benchmarks.optimizer.contenders import CONSTRAINED
from optim import lyapunov_radius

USUAL_RATE = 0.01
HEADER = ["Optimiser", "Radius", "Tuned rate", "Test %", "Steps", "Test % at 0.01", "Steps at 0.01"]


class Runs(NamedTuple):
    """One optimiser at one rate. After `stack`, each array has a leading axis of seeds."""

    valid: Any  # The accuracy at each check.
    test: Any  # The accuracy at the check that was best on validation.
    norms: Any  # For each parameter leaf, the final norm of a ball's contents.


Results = dict[float, Runs]  # By learning rate.
Sweep = Callable[[str, Any], Results]  # From a contender's name and its radius.


def stack(runs: Iterable[Runs]) -> Runs:
    return jax.tree.map(lambda *arrays: np.stack(arrays), *runs)


def best_rate(results: Results) -> float:
    return max(results, key=lambda rate: results[rate].valid.max(axis=1).mean())


def accuracy(runs: Runs) -> str:
    return f"{100 * runs.test.mean():.1f} ± {100 * runs.test.std(ddof=1):.1f}"


def steps_to_goal(runs: Runs, goal: np.ndarray | float, steps_per_check: int) -> str:
    """The median number of steps until validation accuracy reaches `goal`, one or [seeds, 1]."""
    reached = runs.valid >= goal
    missed = ~reached.any(axis=1)
    median = np.median(np.where(missed, np.inf, steps_per_check * (reached.argmax(axis=1) + 1)))
    steps = f"{median:.0f}" if np.isfinite(median) else "never"
    return f"{steps} ({missed.sum()} missed)" if missed.any() else steps


def tuned_rows(
    sweep: Sweep,
    goal: Callable[[Runs], np.ndarray | float],
    steps_per_check: int = 1,
    tight_radii: Iterable[float] = (),
) -> Iterator[list[str]]:
    """A row for each contender, without a binding ball and with one.

    Args:
        sweep: Trains a contender at every rate.
        goal: Maps tuned Adam's runs to the validation accuracy to which steps are counted.
        steps_per_check: The steps between two entries of `Runs.valid`.
        tight_radii: Tried as well as half the norms at which tuned Adam ends.
    """
    loose = lyapunov_radius()
    adam = sweep("Adam", loose)
    tuned_adam = adam[best_rate(adam)]
    halves = jax.tree.map(lambda norms: float(norms.mean()) / 2, tuned_adam.norms)

    def row(name: str, radius: str, results: Results) -> list[str]:
        rate = best_rate(results)
        cells = [name, radius, f"{rate:g}"]
        for runs in (results[rate], results[USUAL_RATE]):
            cells += [accuracy(runs), steps_to_goal(runs, goal(tuned_adam), steps_per_check)]
        return cells

    yield row("Adam", "", adam)
    yield row("AdamW", "", sweep("AdamW", loose))
    yield row("Fro-FWNAdam", f"{loose:g}", sweep("Fro-FWNAdam", loose))
    for label, radius in {"half": halves, **{f"{r:g}": r for r in tight_radii}}.items():
        for name in CONSTRAINED:
            yield row(name, label, sweep(name, radius))
