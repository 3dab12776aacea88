import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import memehub
from memehub import toolkit


@pytest.mark.parametrize("labels", [2, 4])
def test_dense_and_sparse_features_give_what_scikit_learn_gives(labels):
    random = np.random.default_rng(labels)
    x = random.normal(size=(200, 8))
    y = (x[:, :labels] + random.normal(size=(200, labels)) + np.arange(labels)).argmax(axis=1)
    head = toolkit.fit_logistic(
        y,
        labels,
        features=[x[:, :3], sparse.csr_matrix(x[:, 3:])],
        weights=toolkit.Prior(precision=4 if labels == 2 else 2),
        bias=toolkit.Prior(precision=0),
        row_weights=toolkit.balanced_weights(y),
    )
    theirs = LogisticRegression(C=0.5, class_weight="balanced", tol=1e-9).fit(x, y)
    ours = memehub.softmax(x @ head.weights + head.bias)
    assert ours == pytest.approx(theirs.predict_proba(x), abs=1e-4)


def test_a_scale_is_found_or_held_at_its_bound_and_no_memes_leave_the_prior():
    random = np.random.default_rng(0)
    logits = random.normal(size=(4000, 3))
    y = (2 * logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    prior = toolkit.Prior(mean=np.array([1.0, 0.5]), lowest=0.1)
    scores = np.stack([logits, -np.eye(3)[y] * 0.01], axis=2)
    scales = toolkit.fit_logistic(y, 3, scores=scores, scales=prior).scales
    assert scales == pytest.approx([2, 0.1], rel=0.08)
    untaught = toolkit.fit_logistic(y[:0], 3, scores=scores[:0], scales=prior)
    assert untaught.scales.tolist() == [1, 0.5] and not untaught.bias.any()
