"""The radius (Eq. 18) and the learning-rate decay (Eq. 29) that LDC-GAT derives."""

import jax
import jax.numpy as jnp
import optax


def lyapunov_radius(contraction: float = 0.5, heads: int = 8, time_step: float = 0.01) -> float:
    """The bound on each attention head's Frobenius norm: tau = gamma0 K / dt (Eq. 18).

    Args:
        contraction: gamma0, the largest relative change of the features in one layer.
        heads: K, the number of attention heads.
        time_step: dt, the step of the dynamical system that the layers discretise.

    Example:
        >>> lyapunov_radius(contraction=0.5, heads=8, time_step=0.01)
        400.0
    """
    if not 0 < contraction < 1:
        raise ValueError(f"contraction is {contraction}, but must lie in (0, 1). Try 0.5.")
    if not heads >= 1:
        raise ValueError(f"heads is {heads}, but a layer has at least one attention head.")
    if not time_step > 0:
        raise ValueError(f"time_step is {time_step}, but must be positive. Try 0.01.")
    return contraction * heads / time_step


def inverse_sqrt_schedule(learning_rate: float, plateau: int = 1) -> optax.Schedule:
    """Holds the learning rate for `plateau` steps, then lets it fall as 1 / sqrt(t) (Eq. 29).

    Example:
        >>> schedule = inverse_sqrt_schedule(1.0, plateau=100)
        >>> [float(schedule(count)) for count in (0, 99, 399)]
        [1.0, 1.0, 0.5]
    """
    if not plateau >= 1:
        raise ValueError(f"plateau is {plateau}, but must be at least 1, which decays at once.")

    def schedule(count: jax.typing.ArrayLike) -> jax.Array:
        return learning_rate * jnp.sqrt(plateau / jnp.maximum(count + 1, plateau))

    return schedule
