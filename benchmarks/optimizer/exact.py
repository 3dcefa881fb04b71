"""Reference minimisers of <W, H W> / 2 - <B, W> in a ball, in float64 and without `optim`."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

Projection = Callable[[np.ndarray, float], np.ndarray]


def solve_frobenius(hessian: np.ndarray, linear: np.ndarray, radius: float) -> np.ndarray:
    """The ridge solution whose norm is the radius, or the free solution if that is shorter."""

    def ridge(multiplier: float) -> np.ndarray:
        return np.linalg.solve(hessian + multiplier * np.eye(len(hessian)), linear)

    def excess(multiplier: float) -> float:
        return float(np.linalg.norm(ridge(multiplier))) - radius

    return ridge(0 if excess(0) <= 0 else brentq(excess, 0, np.linalg.norm(linear) / radius))


def solve_by_projection(
    hessian: np.ndarray, linear: np.ndarray, radius: float, project: Projection
) -> np.ndarray:
    """Projected gradient descent, for as many steps as shrink the error by e^-25."""
    smallest, largest = np.linalg.eigvalsh(hessian)[[0, -1]]
    weights = np.zeros_like(linear)
    for _ in range(int(25 * largest / smallest)):
        weights = project(weights - (hessian @ weights - linear) / largest, radius)
    return weights


def project_spectral(matrix: np.ndarray, radius: float) -> np.ndarray:
    """Clips the singular values."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left * np.minimum(values, radius) @ right


def project_nuclear(matrix: np.ndarray, radius: float) -> np.ndarray:
    """Lowers the singular values until they sum to the radius."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left * _lower_to_sum(values, radius) @ right


def project_group_sparse(matrix: np.ndarray, radius: float) -> np.ndarray:
    """Shortens the rows until their lengths sum to the radius."""
    lengths = np.linalg.norm(matrix, axis=1)
    return matrix * (_lower_to_sum(lengths, radius) / np.maximum(lengths, 1e-300))[:, None]


def _lower_to_sum(values: np.ndarray, total: float) -> np.ndarray:
    thresholds = (np.cumsum(np.sort(values)[::-1]) - total) / np.arange(1, len(values) + 1)
    return np.maximum(values - max(thresholds.max(), 0), 0)
