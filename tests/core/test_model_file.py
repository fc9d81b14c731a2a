import copy
import json
import pickle
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import tallybayes as tb
from tallybayes.core.modelfile import VERSION

MODELS = Path(__file__).parents[1] / "models"


@pytest.fixture
def saved(melons, tmp_path):
    tb.NaiveBayes().fit(melons, melons["好瓜"]).save(tmp_path / "melon.tally")
    return tmp_path / "melon.tally"


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.tally")), ids=lambda path: path.stem)
def test_files_of_every_version_open_and_go_on_learning(path):
    record, model = json.loads(path.with_suffix(".json").read_text(encoding="utf-8")), tb.load(path)
    np.testing.assert_allclose(model.predict_proba(record["rows"]), record["probabilities"], atol=1e-9)
    assert model.predict(record["rows"]).tolist() == record["decisions"]
    model.partial_fit(record["rows"], record["decisions"])
    np.testing.assert_allclose(model.predict_proba(record["rows"]), record["after_learning"], atol=1e-9)


@pytest.mark.parametrize(("name", "family"), [("spellings", "categorical"), ("text-two-classes", None)])
def test_a_file_of_version_1_merges_with_a_new_fit(name, family):
    record = json.loads((MODELS / f"v1-{name}.json").read_text(encoding="utf-8"))
    model, rows = tb.load(MODELS / f"v1-{name}.tally"), record["rows"]
    model.merge(tb.NaiveBayes(family).fit(rows, record["decisions"]))
    assert model.class_count_.sum() == 96


@pytest.mark.parametrize(
    "model",
    [
        tb.GaussianNB(var_smoothing=0.1),
        tb.MultinomialNB(alpha=[1, 2], class_prior=(0.3, 0.7)),
        tb.BernoulliNB(binarize=1.5),
        tb.CategoricalNB(min_categories=4),
        tb.ComplementNB(norm=True),
        tb.NaiveBayes({0: "poisson"}, priors={1: 0.4, 2: 0.6}, loss={1: {2: 3}}),
    ],
)
def test_load_returns_the_class_that_was_saved(model, tmp_path):
    X = [[0, 1], [2, 1], [3, 0], [1, 3]]
    model.fit(X, [1, 1, 2, 2]).save(tmp_path / "model")
    loaded = tb.load(tmp_path / "model")
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()


def test_any_damage_is_noticed(saved):
    content = saved.read_bytes()
    for at in [*range(60), *range(60, len(content), 97)]:
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]):
            saved.write_bytes(damaged)
            with pytest.raises(tb.ModelFileError):
                tb.load(saved)


def test_damage_to_a_large_file_is_noticed(tmp_path):
    tb.MultinomialNB().fit(np.ones((2, 100_000)), [0, 1]).save(path := tmp_path / "model")
    content = path.read_bytes()
    assert tb.load(path).n_features_in_ == 100_000
    for damaged in (content[:-8] + bytes(8), content.replace(b'"multinomial"', b'"multinomiax"', 1)):
        path.write_bytes(damaged)
        with pytest.raises(tb.ModelFileError, match="is damaged"):
            tb.load(path)


def test_foreign_and_newer_files(saved):
    content = saved.read_bytes()
    saved.write_bytes(content[:8] + bytes([VERSION + 1]) + content[9:])
    with pytest.raises(tb.ModelFileError, match="Upgrade"):
        tb.load(saved)
    saved.write_bytes(pickle.dumps({"a": 1}))
    with pytest.raises(tb.ModelFileError, match="not a tallybayes model"):
        tb.load(saved)


def test_failed_save_keeps_the_old_file(saved, monkeypatch):
    before, model = saved.read_bytes(), tb.GaussianNB().fit([[1], [2]], [0, 1])

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]


def test_forgotten_values_leave_the_file(tmp_path):
    rows = [{"city": "Paris", "text": "good day"}, {"city": "Secretville", "text": "my password"}]
    model = tb.NaiveBayes({"text": "text"}).fit(rows, ["a", "hidden"]).forget(rows[1:], ["hidden"])
    model.save(tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    assert b"Paris" in content
    assert not any(secret in content for secret in (b"Secretville", b"password", b"hidden"))


def test_parameters_that_would_not_load_are_not_saved(tmp_path):
    model = tb.NaiveBayes().fit([[1], [2]], [0, 1]).set_params(alpha=-1)
    with pytest.raises(tb.TallyBayesError, match="'alpha' parameter"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_priors_and_losses_may_await_their_classes(tmp_path):
    model = tb.NaiveBayes(priors={"a": 0.5, "b": 0.5}, loss=[[0, 1], [2, 0]]).partial_fit([["x"]], ["a"])
    model.save(tmp_path / "model")
    assert tb.load(tmp_path / "model").partial_fit([["y"]], ["b"]).predict([["y"]]) == ["b"]


@pytest.mark.parametrize("copied", [lambda model: pickle.loads(pickle.dumps(model)), copy.deepcopy])
def test_a_copy_is_not_torn_by_another_thread(copied):
    X, y = np.ones((2, 3)), ["a", "b"]
    model, stop = tb.MultinomialNB().fit(X, y), threading.Event()

    def learn():
        while not stop.is_set():
            model.partial_fit(X, y)

    interval, learner = sys.getswitchinterval(), threading.Thread(target=learn)
    sys.setswitchinterval(1e-6)
    learner.start()
    try:
        copies = [copied(model) for _ in range(200)]
    finally:
        stop.set()
        learner.join()
        sys.setswitchinterval(interval)
    assert all((one.feature_count_ == one.class_count_[:, None]).all() for one in copies)
