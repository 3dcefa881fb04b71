"""AdvSynGNN: a graph network with adversarial synthesis and self-corrective propagation."""

from advsyn_jax.model import AdvSynGNN

__all__ = ["AdvSynGNN"]
