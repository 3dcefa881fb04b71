"""AdvSynGNN's Algorithm 1: which module feeds which, and the loss of each training phase."""

from typing import ClassVar, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp

from advsyn_jax import adversary
from advsyn_jax.attention import StructuralAttention
from advsyn_jax.candidates import Inputs, find_candidates
from advsyn_jax.contrastive import contrastive_loss, draw_negatives
from advsyn_jax.correction import Confidence, initial_residuals, reintegrate
from advsyn_jax.features import EdgeToNode, MultiScale
from advsyn_jax.fusion import Mixture, diffuse, fuse, to_distribution
from gnn_core import Graph, ops
from gnn_core.layers import Dropout, Features, Linear
from gnn_core.model import Head, Labels, Loss, Model, Output

_SMALL_WIDTH = 16  # Of the edge summary, the structural bias, the generator and the critic.


class AdvSynGNN(Model):
    """Three predictors over one graph, with an adversary that perturbs it in training.

    1. Multi-scale features and attention, alone and fused with their corrected, diffused form.
    2. An MLP of the features, alone and diffused.
    3. Multi-scale features on the graph that the MLP rectifies.

    A step trains the parameters under "discriminator" on `critic_phase`, those under "generator" on
    `generator_phase`, and all others on the model's own output.
    """

    width: int = 64
    heads: int = 4
    dropout: float = 0.5
    attention_dropout: float = 0.1
    # Each module can be switched off.
    edge_to_node: bool = True  # Eq. 5-6, if the graph has `edges["features"]`.
    multi_scale: bool = True  # Eq. 7-8
    contrastive: bool = True  # Eq. 9
    correction: bool = True  # Eq. 10-13
    confidence: bool = True  # Eq. 12. Without it every node's confidence is one half.
    attention: bool = True  # Eq. 14-17
    structural_bias: bool = True  # Eq. 15
    adversary: bool = True  # Eq. 18, 20
    critic: bool = True  # Eq. 19
    rectifier: bool = True  # Eq. 2
    diffusion: bool = True  # Eq. 21
    fusion: bool = True  # Eq. 22
    ensemble: Literal["log", "convex", "off"] = "log"  # Eq. 23. "off" keeps the first predictor.
    samples: int = 0  # Perturbed graphs to average predictions over. 0 uses the observed graph.
    # Their settings.
    hops: int = 2  # K
    contrastive_weight: float = 0.5
    temperature: float = 0.3  # tau
    hard_negatives: int = 16  # Also as many in-batch ones, and twice as many uniform ones.
    correction_steps: int = 20  # T
    confidence_ceiling: float = 0.98
    candidates: int = 5  # Similar nodes that each node may be joined to.
    adversary_strength: float = 0.1  # delta: flips, as a share of the edges.
    rectifier_strength: float = 0.8
    gradient_penalty: float = 10.0
    entropy_bonus: float = 0.1
    diffusion_strength: float = 0.5  # gamma
    mlp_diffusion_strength: float = 0.9
    diffusion_steps: int = 50

    reads_labels: ClassVar[bool] = True

    @nn.nowrap
    def prepare(self, graph: Graph) -> Inputs:
        additions = self.candidates if self.adversary or self.rectifier else 0
        negatives = self.hard_negatives if self.contrastive else 0
        return find_candidates(super().prepare(graph), additions, negatives)

    @nn.nowrap
    def make_ensemble(self) -> Mixture | None:
        return None if self.ensemble == "off" else Mixture(convex=self.ensemble == "convex")

    def setup(self) -> None:
        if self.samples and not self.adversary:
            raise ValueError("samples draws graphs from the adversary, which is off. Set it to 0.")
        hops = self.hops if self.multi_scale else 0
        bias_width = _SMALL_WIDTH if self.structural_bias else 0
        self.drop = Dropout(self.dropout)
        self.edge_summary = EdgeToNode(_SMALL_WIDTH)
        self.encoder = MultiScale(self.width, hops, self.dropout)
        self.encoder_head = Linear(self.outputs)
        self.projector = Linear(self.width)
        self.attend = StructuralAttention(self.heads, bias_width, self.attention_dropout)
        self.attention_head = Linear(self.outputs)
        self.gate = Confidence()
        self.balance = self.param("balance", nn.initializers.zeros, ())  # The logit of rho.
        self.mlp = MultiScale(self.width, 0, self.dropout)
        self.mlp_head = Linear(self.outputs)
        self.rectified = MultiScale(self.width, hops, self.dropout)
        self.rectified_head = Linear(self.outputs)
        self.generator = adversary.Generator(_SMALL_WIDTH)
        self.discriminator = adversary.Critic(_SMALL_WIDTH)

    def __call__(
        self, inputs: Inputs, labels: Labels | None = None, *, train: bool = False
    ) -> Output:
        """Lines 7-16 and 22-24 in training, line 27 otherwise. `labels` are spread as inputs."""
        size, weights = len(inputs.usable), inputs.graph.edges["weight"]
        if labels is None:
            labels = Labels(jnp.zeros((size, self.outputs)), jnp.zeros(size, bool))
        if self.is_initializing():
            train = True  # Training uses every parameter.
            if self.adversary and self.critic:
                self.discriminator(inputs.graph, inputs.graph.nodes["x"])
        if self.samples and not train:
            return self._monte_carlo(inputs, labels)
        if self.adversary and train:
            weights = jax.lax.stop_gradient(self._perturbed(inputs)[0])
        return self._predict(inputs, weights, labels, train)

    def critic_phase(self, inputs: Inputs, labels: Labels, *, train: bool = True) -> Output:
        """Line 19: the critic learns to tell the observed graph from a perturbed one."""
        score = self.discriminator(inputs.graph, inputs.graph.nodes["x"])
        fake, _ = self._perturbed(inputs)
        distance, penalty = adversary.critic_losses(self.make_rng("dropout"), inputs, score, fake)
        penalty = penalty.times(self.gradient_penalty)
        return Output(losses={"wasserstein": distance, "gradient_penalty": penalty})

    def generator_phase(self, inputs: Inputs, labels: Labels, *, train: bool = True) -> Output:
        """Line 21: the generator seeks varied flips that raise the task loss, yet look observed."""
        weights, probabilities = self._perturbed(inputs)
        entropy = adversary.flip_entropy(inputs, probabilities)
        losses = {"entropy": Loss(entropy).times(-self.entropy_bonus)}
        if self.critic:
            score = self.discriminator(inputs.graph, inputs.graph.nodes["x"])
            losses["realism"] = Loss(-score(weights))
        h = self.encoder(inputs.graph, weights * ~inputs.loops, self._features(inputs))
        _, scores = self._attend(inputs, weights, h, train=False)
        heads = {"task": Head(scores, -1.0)}
        return Output(losses=losses, stats={"flip_entropy": entropy}, heads=heads)

    def _perturbed(self, inputs: Inputs) -> tuple[jax.Array, jax.Array]:
        """Line 22: the edge weights of one perturbed graph, and the chance of each flip."""
        graph = inputs.graph
        logits = self.generator(graph, graph.nodes["x"], graph.edges.get("features"))
        probabilities = adversary.flip_probabilities(inputs, logits, self.adversary_strength)
        flips = adversary.sample_flips(self.make_rng("dropout"), inputs, probabilities)
        return adversary.perturb(inputs, flips), probabilities

    def _features(self, inputs: Inputs) -> list[Features]:
        """The column blocks of X: the node features, and a summary of the edge features."""
        graph = inputs.graph
        if not (self.edge_to_node and "features" in graph.edges):
            return [graph.nodes["x"]]
        weights = graph.edges["weight"] * ~inputs.loops
        return [graph.nodes["x"], self.edge_summary(graph, weights, graph.edges["features"])]

    def _attend(
        self, inputs: Inputs, weights: jax.Array, h: jax.Array, train: bool
    ) -> tuple[jax.Array, jax.Array]:
        """Line 23: the embeddings `h + Attention(h)`, and their logits."""
        if self.attention:
            h = h + self.attend(inputs.graph, weights * ~inputs.loops, self.drop(h, train), train)
        return h, self.attention_head(self.drop(h, train))

    def _predict(self, inputs: Inputs, weights: jax.Array, labels: Labels, train: bool) -> Output:
        """Runs the three predictors on the graph with these edge weights."""
        graph, x = inputs.graph, self._features(inputs)
        h = self.encoder(graph, weights * ~inputs.loops, x, train)
        embeddings, attended = self._attend(inputs, weights, h, train)
        refined, stats = self._refine(inputs, weights, h, attended, labels)
        heads = {
            "attention": Head(attended, 1.0),
            "multi_scale": Head(self.encoder_head(self.drop(h, train)), 0.5),
        }
        members = [jnp.log(refined), nn.log_softmax(attended)]

        if self.ensemble != "off":
            plain = self.mlp_head(self.drop(self.mlp(graph, weights, x, train), train))
            heads["mlp"] = Head(plain, 1.0)
            members.append(nn.log_softmax(plain))
            guess = jax.lax.stop_gradient(nn.softmax(plain))
            if self.diffusion and not train:
                seeds = jnp.where(labels.known[:, None], labels.values, guess)
                smooth = self._diffuse(graph, weights, seeds, self.mlp_diffusion_strength)
                members.append(jnp.log(smooth.value))
            if self.rectifier:
                cleaned = adversary.rectify(inputs, guess, self.rectifier_strength)
                hidden = self.rectified(graph, cleaned * ~inputs.loops, x, train)
                heads["rectified"] = Head(self.rectified_head(self.drop(hidden, train)), 1.0)
                members.append(nn.log_softmax(heads["rectified"].scores))

        losses = {}
        if self.contrastive and train:
            other = self.encoder(graph, graph.edges["weight"] * ~inputs.loops, x, train)
            negatives = draw_negatives(self.make_rng("dropout"), inputs, labels)
            views = self.projector(h), self.projector(other)
            loss = contrastive_loss(inputs, *views, negatives, self.temperature)
            losses["contrastive"] = loss.times(self.contrastive_weight)
        return Output(members[0], embeddings, losses, stats, heads, jnp.stack(members, axis=1))

    def _refine(
        self, inputs: Inputs, weights: jax.Array, h: jax.Array, attended: jax.Array, labels: Labels
    ) -> tuple[jax.Array, dict[str, jax.Array]]:
        """Lines 8-16 and 23-24: corrects, diffuses and fuses the attention's predictions."""
        graph, z, stats = inputs.graph, nn.softmax(attended), {}
        if self.correction:
            confidence = jnp.full(len(z), 0.5)
            if self.confidence:
                confidence = self.gate(graph, weights * ~inputs.loops, h)
            residuals = initial_residuals(z, labels)
            spread, stats["contraction"] = ops.propagate_residuals(
                graph,
                ops.normalize(graph, weights),
                residuals,
                confidence,
                ceiling=self.confidence_ceiling,
                max_steps=self.correction_steps,
            )
            stats |= {"correction_steps": spread.steps, "correction_residual": spread.residual}
            z = reintegrate(z, residuals, spread.value, labels.known)
        z = to_distribution(z)
        if self.diffusion:
            z, stats["diffusion_steps"], _ = self._diffuse(
                graph, weights, z, self.diffusion_strength
            )
        return fuse(attended, z, nn.sigmoid(self.balance)) if self.fusion else z, stats

    def _diffuse(
        self, graph: Graph, weights: jax.Array, z: jax.Array, gamma: float
    ) -> ops.Solution:
        return diffuse(graph, ops.normalize(graph, weights), z, gamma, self.diffusion_steps)

    def _monte_carlo(self, inputs: Inputs, labels: Labels) -> Output:
        """Line 27: averages each predictor's probabilities over perturbed graphs."""

        def add_sample(model: AdvSynGNN, total: jax.Array, _: None) -> tuple[jax.Array, None]:
            sample = model._predict(inputs, model._perturbed(inputs)[0], labels, train=False)
            assert sample.members is not None
            return jnp.logaddexp(total, sample.members), None

        observed = self._predict(inputs, inputs.graph.edges["weight"], labels, train=False)
        assert observed.members is not None
        repeat = nn.scan(
            add_sample,
            variable_broadcast="params",
            split_rngs={"dropout": True},
            length=self.samples,
        )
        total, _ = repeat(self, jnp.full_like(observed.members, -jnp.inf), None)
        members = total - jnp.log(self.samples)
        return observed._replace(scores=members[:, 0], members=members)
