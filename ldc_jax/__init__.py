"""LDC-GAT: a Lyapunov-stable graph attention network with dynamic residual filtering."""

from ldc_jax.filtering import DRGFilter
from ldc_jax.model import LDCGAT
from ldc_jax.stability import constrained, dirichlet_energy, head_norms, norm_penalty

__all__ = ["LDCGAT", "DRGFilter", "constrained", "dirichlet_energy", "head_norms", "norm_penalty"]
