"""What is computed without scikit-learn, so that a run starts sooner, gives its answers."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score, roc_auc_score

import memehub
from helpers import ROOT
from memehub import testing, toolkit
from memehub.scoring.statistics import auroc
from memehub_clip_tfidf.expert import ClipTfidf


@given(st.lists(st.lists(st.sampled_from("abcdef")), max_size=8))
def test_tfidf(rows):
    rows = [*rows, ["a"], []]
    counts = toolkit.count_terms(rows, columns := {}, grow=True)
    idf = toolkit.inverse_frequencies(counts.getnnz(axis=0), len(rows))
    theirs = TfidfVectorizer(analyzer=list, vocabulary=columns, sublinear_tf=True)
    assert np.allclose(toolkit.tfidf(counts, idf).toarray(), theirs.fit_transform(rows).toarray())


def test_the_papers_tokens():
    texts = ["Don't be a FOOL, fool", "", "नमस्ते दुनिया x2", "你好 world_1 a"]
    task = memehub.Task("tone", ("kind", "rude"))
    expert = ClipTfidf([task], features="text", tokens="sklearn", c_grid=[1])
    memes = testing.make_memes([testing.draw_meme(str(n)) for n in range(4)], texts)
    expert.fit(memes, memehub.Targets({"tone": np.array([1, 0, 0, 1])}))
    theirs = TfidfVectorizer(ngram_range=(1, 2)).fit(texts)
    assert expert.learned["vocabulary"] == theirs.get_feature_names_out().tolist()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_macro_f1_and_auroc(pairs):
    truth, chosen = np.array(pairs).T
    theirs = f1_score(truth, chosen, average="macro", zero_division=0)
    assert toolkit.macro_f1(truth, chosen) == pytest.approx(theirs)
    positive = truth > 1
    theirs = pytest.approx(roc_auc_score(positive, chosen)) if len(set(positive)) > 1 else None
    assert auroc(positive, chosen) == theirs


@pytest.mark.slow
def test_one_meme_is_classified_without_importing_it():
    memehub.train(ROOT / "examples/labels.csv", output="model")
    script = "import sys, memehub; memehub.classify(*sys.argv[1:]); print('sklearn' in sys.modules)"
    command = [sys.executable, "-c", script, ROOT / "examples/memes/01.png", "model"]
    assert subprocess.check_output(command, text=True, timeout=300).strip() == "False"
