import numpy as np
import pytest
import sklearn.metrics

from gnn_jax import metrics
from gnn_jax.errors import UserError


@pytest.mark.parametrize("seed", range(5))
def test_metrics_match_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    logits, labels = rng.integers(4, size=(50, 2)).astype(float), rng.integers(2, size=50)
    auc = sklearn.metrics.roc_auc_score(labels, logits[:, 1] - logits[:, 0])
    assert metrics.roc_auc(logits, labels) == pytest.approx(auc)
    assert metrics.accuracy(logits, labels) == sklearn.metrics.accuracy_score(
        labels, logits.argmax(1)
    )


def test_roc_auc_needs_both_classes():
    with pytest.raises(UserError, match="two classes"):
        metrics.roc_auc(np.zeros((3, 2)), np.ones(3, int))
