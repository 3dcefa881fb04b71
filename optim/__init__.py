"""Fro-FWNAdam: an optax optimiser that keeps weights inside norm balls by Frank-Wolfe steps."""

from optim.balls import Ball, frobenius_ball, group_sparse_ball, nuclear_ball, spectral_ball
from optim.fwnadam import FroFWNAdamState, frank_wolfe_gap, fro_fwnadam
from optim.stability import inverse_sqrt_schedule, lyapunov_radius

__all__ = [
    "Ball",
    "FroFWNAdamState",
    "frank_wolfe_gap",
    "fro_fwnadam",
    "frobenius_ball",
    "group_sparse_ball",
    "inverse_sqrt_schedule",
    "lyapunov_radius",
    "nuclear_ball",
    "spectral_ball",
]
