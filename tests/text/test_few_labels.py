import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import tallybayes as tb


def documents(size, shares=(0.25,) * 4, seed=0):
    """Each class has 400 words of its own, of which a few labelled documents show few."""
    random = np.random.default_rng(seed)
    labels = random.choice(len(shares), size, p=shares)
    words = random.zipf(1.3, (size, 14)) % 3000
    words[:, :5] = 10_000 + 400 * labels[:, None] + random.integers(0, 400, (size, 5))
    return [" ".join(f"w{word}" for word in random.permutation(row)) for row in words], labels


def clouds(size, seed=0):
    labels = np.arange(size) % 3
    centres = np.random.default_rng(0).normal(size=(3, 20)) * 0.45
    return centres[labels] + np.random.default_rng(seed + 1).normal(size=(size, 20)), labels


def with_noise(size, seed=0):
    texts, labels = documents(size, seed=seed)
    random = np.random.default_rng(seed + 9)
    return pl.DataFrame(
        {"note": texts, "x": random.normal(size=size), "c": random.choice(list("ab"), size)}
    ), labels


def as_counts(size, seed=0):
    texts, labels = documents(size, seed=seed)
    return CountVectorizer(vocabulary=[f"w{word}" for word in range(12_000)]).transform(texts), labels


def hidden(labels, n_labelled):
    return [*labels[:n_labelled].tolist(), *[None] * (len(labels) - n_labelled)]


KINDS = {
    "text": (documents, 100),
    "table": (clouds, 12),
    "both": (with_noise, 100),
    "counts": (as_counts, 100),
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_gains_in_any_order_and_is_an_ordinary_model(kind, tmp_path):
    make, n_labelled = KINDS[kind]
    (X, y), (new, truth) = make(2000), make(400, seed=1)
    model = tb.SemiSupervisedNaiveBayes().fit(X, hidden(y, n_labelled))
    alone = tb.NaiveBayes().fit(X[:n_labelled], y[:n_labelled])
    assert model.score(new, truth) > alone.score(new, truth) + 0.1
    assert model.class_count_.sum() == pytest.approx(n_labelled + 0.3 * (2000 - n_labelled), rel=0.02)

    order, expected = np.random.default_rng(0).permutation(2000), model.predict_proba(new)
    shuffled = np.array(X, object)[order] if kind == "text" else X[order]
    again = tb.SemiSupervisedNaiveBayes().fit(shuffled, np.array(hidden(y, n_labelled))[order])
    np.testing.assert_allclose(again.predict_proba(new), expected, atol=1e-9)

    model.save(tmp_path / "model")
    loaded = tb.load(tmp_path / "model")
    assert type(loaded) is tb.SemiSupervisedNaiveBayes
    np.testing.assert_allclose(loaded.explain(new[:3]).posterior, expected[:3], atol=1e-9)
    np.testing.assert_allclose(
        loaded.partial_fit(new, truth).forget(new, truth).predict_proba(new), expected, atol=1e-6
    )


def test_as_many_labels_for_each_class_do_not_force_equal_shares():
    texts, labels = documents(2000, (0.85, 0.15))
    given = np.full(2000, None)
    for label in (0, 1):
        given[np.flatnonzero(labels == label)[:60]] = label
    assert tb.SemiSupervisedNaiveBayes().fit(texts, given).class_prior_[1] < 0.45
    told = tb.SemiSupervisedNaiveBayes(priors=[0.85, 0.15]).fit(texts, given)
    assert told.class_count_[1] / told.class_count_.sum() < 0.25


def test_clusters_that_are_not_the_classes_are_not_followed():
    random = np.random.default_rng(0)
    labels = np.arange(3000) % 2
    clusters = random.random(3000) < 0.35 + 0.3 * labels
    X = random.normal(size=(3000, 7)) + np.column_stack([3 * labels, *[4 * clusters] * 6])
    model = tb.SemiSupervisedNaiveBayes().fit(X, hidden(labels, 200))
    assert model.score(X, labels) > tb.NaiveBayes().fit(X[:200], labels[:200]).score(X, labels) - 0.04


PETS = [
    "my dog barks",
    "stocks fell today",
    "the puppy barks",
    "a puppy and a dog",
    "shares fell",
    "stocks and shares",
]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["pet", "money", None, np.nan, "", " "], ["money", "pet"]),
        (np.array([1, -1, *[np.nan] * 4]), [-1, 1]),
        (pd.Series([1, 0, *[None] * 4], dtype="Int64"), [0, 1]),
        (pd.Series(["pet", "money", *[None] * 4], dtype="category"), ["money", "pet"]),
        (pl.Series([True, False, *[None] * 4]), [False, True]),
    ],
)
def test_words_are_learned_by_their_company(labels, classes):
    model = tb.SemiSupervisedNaiveBayes().fit(PETS, labels)
    assert model.predict(["shares", "puppy"]).tolist() == model.classes_.tolist() == classes
    assert model.score(PETS, labels) == 1


def test_rows_with_nothing_to_go_by_are_not_guessed():
    model = tb.SemiSupervisedNaiveBayes().fit([*PETS[:2], "", None, "zebra"], [0, 1, None, None, None])
    assert model.class_count_.tolist() == [1, 1]


def test_the_target_is_not_learned_from_and_weights_count():
    table = pl.DataFrame({"text": PETS, "topic": ["pet", "money", *[None] * 4]})
    model = tb.SemiSupervisedNaiveBayes().fit(table, table["topic"], [1, 1, 2, 0, 1, 1])
    assert model.families_ == {"text": "text"}
    assert model.class_count_.tolist() == pytest.approx([1.6, 1.6])


def test_refusals():
    with pytest.raises(tb.TallyBayesError, match="Every label is missing"):
        tb.SemiSupervisedNaiveBayes().fit(PETS, [None] * 6)
    with pytest.raises(tb.TallyBayesError, match="must go to fit"):
        tb.SemiSupervisedNaiveBayes().partial_fit(PETS, [0, 1, *[None] * 4])
    with pytest.raises(tb.TallyBayesError, match="row index 3"):
        tb.SemiSupervisedNaiveBayes().fit([[1.0], [2.0], [3.0], [np.inf]], [None, 0, 1, None])


@pytest.mark.parametrize("kind", ["both", "table"])
def test_the_command_gives_the_same_model(kind, command):
    make, n_labelled = KINDS[kind]
    X, y = make(600)
    table, labels = pl.DataFrame(X), hidden(y, n_labelled)
    table.with_columns(label=pl.Series(labels)).reverse().write_csv("rows.csv")
    _, said = command("fit", "rows.csv", "--use-unlabelled", "-o", "model")
    assert f"Guessed classes for the {600 - n_labelled} rows" in said
    expected = tb.SemiSupervisedNaiveBayes().fit(table, labels).predict_proba(table)
    np.testing.assert_allclose(tb.load("model").predict_proba(table), expected, atol=1e-9)
    command("update", "model", "rows.csv")
    assert (
        "leave out --tune"
        in command("fit", "rows.csv", "--use-unlabelled", "--tune", "-o", "m", fails=True)[1]
    )


def test_files_beside_the_class_folders_are_the_unlabelled(command, tmp_path):
    for name, text in zip(["pet/0", "money/1", *"2345"], PETS, strict=True):
        (path := tmp_path / "notes" / f"{name}.txt").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    command("fit", "notes", "--use-unlabelled", "-o", "model")
    assert tb.load("model").predict(["puppy", "shares"]).tolist() == ["pet", "money"]
