"""The scikit-learn classifier."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from hamwise.sklearn import HamwiseClassifier
from made_up import TOPICS, on_topic


def samples(labels, numbers=range(6)):
    pairs = [(on_topic(t, n), y) for n in numbers for t, y in zip(TOPICS, labels, strict=False)]
    return [text for text, _ in pairs], [label for _, label in pairs]


@pytest.mark.parametrize("labels", [("spam", "ham"), (True, False), (7, -1, 30), ("b", "", "a\n")])
def test_it_takes_any_labels_and_is_sure_on_a_small_clear_set(labels):
    fitted, (X, y) = HamwiseClassifier().fit(*samples(labels)), samples(labels, range(90, 95))
    assert fitted.classes_.tolist() == sorted(labels)
    assert fitted.predict(X).tolist() == y
    chances = fitted.predict_proba(X)
    assert np.allclose(chances.sum(1), 1) and chances.max(1).mean() > 0.8
    assert fitted.predict([]).shape == (0,)


@pytest.mark.parametrize(
    "shape", [np.array, pd.Series, lambda X: pd.DataFrame({"text": X}), lambda X: np.c_[X]]
)
def test_one_column_is_the_same_in_any_container(shape):
    X, y = samples("ab")
    expected = HamwiseClassifier().fit(X, y).predict_proba(X)
    found = HamwiseClassifier().fit(shape(X), pd.Series(y)).predict_proba(shape(X))
    assert (found == expected).all()


def test_a_frame_is_read_as_forms_with_missing_cells_empty():
    X, y = samples("ab")
    frame = pd.DataFrame({"name": pd.array(["Ann", None] * 6, "string"), "message": X})
    fitted = HamwiseClassifier().fit(frame, y)
    form = {"message": X[1], "name": ""}
    assert (fitted.predict_proba(frame[1:2]) == fitted.predict_proba([form])).all()
    for row in frame.iloc[1], form | {"name": pd.NA}, form | {"name": np.float32("nan")}:
        assert (fitted.predict_proba([row]) == fitted.predict_proba([form])).all()


def test_a_text_has_the_same_chances_alone_and_among_many():
    X, y = samples("abc")
    fitted, many = HamwiseClassifier().fit(X, y), samples("abc", range(100))[0]
    assert (fitted.predict_proba(many)[-1:] == fitted.predict_proba(many[-1:])).all()


def test_a_refused_first_batch_leaves_it_unfitted():
    learner = HamwiseClassifier()
    with pytest.raises(ValueError, match="not among the classes"):
        learner.partial_fit(*samples("ab"), classes=["a", "c"])
    assert learner.partial_fit(*samples("ab")).classes_.tolist() == ["a", "b"]


@pytest.mark.parametrize("missing", [np.nan, None, pd.NA])
def test_a_missing_label_is_named_and_is_no_class(missing):
    with pytest.raises(ValueError, match="no label at position 2"):
        HamwiseClassifier().fit(["a", "b", "c"], ["x", "y", missing])


def test_vectors_are_refused():
    with pytest.raises(TypeError, match="take the vectorizer out"):
        HamwiseClassifier().fit(np.eye(2), [0, 1])


def test_it_clones_and_pickles_without_its_text():
    X, y = samples("ab")
    fitted = HamwiseClassifier().partial_fit(X, y)
    assert b"invoice" not in (saved := pickle.dumps(fitted))
    assert (pickle.loads(saved).predict_proba(X) == fitted.predict_proba(X)).all()
    assert pickle.loads(saved).partial_fit(X, y).score(X, y) == 1
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X)


def test_it_works_in_a_pipeline_under_cross_validation_and_a_search():
    X, y = samples("ab")
    pipeline = make_pipeline(FunctionTransformer(), HamwiseClassifier())
    assert cross_val_score(pipeline, X, y, cv=2, scoring="roc_auc").min() > 0.9
    grid = {"functiontransformer__func": [None, np.strings.upper]}
    assert GridSearchCV(pipeline, grid, cv=2).fit(X, y).best_score_ > 0.8


@pytest.mark.parametrize("labels", ["ab", "abc"])
def test_it_learns_one_sample_at_a_time(labels):
    learner = HamwiseClassifier()
    for text, label in zip(*samples(labels), strict=True):
        learner.partial_fit([text], [label], classes=list(labels))
        assert learner.predict_proba([text]).sum() == pytest.approx(1)
    assert learner.score(*samples(labels, range(90, 95))) == 1
    with pytest.raises(ValueError, match="not among the classes"):
        learner.partial_fit(["hello"], ["z"])


def test_duplicates_contradictions_and_blanks_do_no_harm():
    X, y = samples("ab")
    fitted = HamwiseClassifier().fit([*X, *X, "so", "so", "", None], [*y, *y, *"abab"])
    assert fitted.score(X, y) == 1
    assert 0.2 < fitted.predict_proba(["so"])[0, 0] < 0.8


@pytest.mark.parametrize(
    "X, y", [(["a", "b"], [1, 1]), (["a"], [0, 1]), ("ab", [0, 1]), (["a", "b"], [0.5, 0.7])]
)
def test_what_cannot_be_learned_is_refused(X, y):
    with pytest.raises(ValueError):
        HamwiseClassifier().fit(X, y)
