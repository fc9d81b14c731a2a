"""`partial_fit`, `merge` and `forget` end near a refit, or refuse and change nothing."""

import numpy as np
import polars as pl
import pytest
from scorecard.customers import customers
from sklearn.metrics import log_loss

import tallybayes as tb

TABLE, Y = customers(12_000)
QUERIES, TRUTH = customers(4000, seed=1)
SWAPPED = np.where(Y == "left", "kept", "left")


def loss_of(model):
    return log_loss(TRUTH, model.predict_proba(QUERIES))


def refuses(model, change, message, queries=QUERIES):
    before = model.predict_proba(queries)
    with pytest.raises(tb.TallyBayesError, match=f"far from a fresh fit: .*{message}"):
        change(model)
    assert (model.predict_proba(queries) == before).all()


def test_more_rows_of_the_same_kind_end_near_a_refit():
    model = tb.TunedNaiveBayes().fit(TABLE[:1500], Y[:1500])
    before = loss_of(model)
    for start in range(1500, 12_000, 1500):
        model.partial_fit(TABLE[start : start + 1500], Y[start : start + 1500])
    assert loss_of(model) < min(before, loss_of(tb.TunedNaiveBayes().fit(TABLE, Y)) + 0.015)
    assert loss_of(model.forget(TABLE[1500:], Y[1500:])) == pytest.approx(before)


def test_shards_of_one_class_each_add_up():
    whole = tb.TunedNaiveBayes().fit(TABLE, Y)
    kept, left = (
        whole.empty_like().fit(TABLE.filter(label == Y), Y[label == Y]) for label in ("kept", "left")
    )
    assert loss_of(whole.empty_like().merge(kept).merge(left)) == pytest.approx(loss_of(whole))


def test_a_few_rows_cannot_stand_for_many():
    model = tb.TunedNaiveBayes().fit(TABLE[:5], ["kept", "left"] * 2 + ["kept"])
    refuses(model, lambda model: model.partial_fit(TABLE, Y), "tuned on 5 rows")
    refuses(model, lambda model: model.merge(model.empty_like().fit(TABLE, Y)), "tuned on 5 rows")


def test_rows_that_contradict_the_tables():
    model = tb.TunedNaiveBayes().fit(TABLE[:3000], Y[:3000])
    refuses(model, lambda model: model.partial_fit(TABLE[:3000], SWAPPED[:3000]), "no longer go with")
    spoilt = tb.TunedNaiveBayes().fit(TABLE, np.append(Y[:8000], SWAPPED[8000:]))
    refuses(spoilt, lambda model: model.forget(TABLE[8000:], SWAPPED[8000:]), "no longer go with")


def test_many_rows_of_a_new_class_or_of_new_values():
    model = tb.TunedNaiveBayes().fit(TABLE[:3000], Y[:3000])
    refuses(model, lambda model: model.partial_fit(TABLE[:500], ["moved"] * 500), "'moved'")
    renamed = TABLE[:3000].with_columns(pl.col("contract") + " (new)")
    refuses(model, lambda model: model.partial_fit(renamed, Y[:3000]), "values of 'contract")


def test_small_changes_are_checked_once_they_add_up():
    def trickle(model):
        for start in range(0, 3000, 20):
            model.partial_fit(TABLE[start : start + 20], SWAPPED[start : start + 20])

    with pytest.raises(tb.TallyBayesError, match="no longer go with"):
        trickle(tb.TunedNaiveBayes().fit(TABLE[:3000], Y[:3000]))


def test_two_labels_of_a_text_cannot_be_swapped():
    random = np.random.default_rng(0)
    y = random.integers(6, size=1800)
    words = np.where(random.random((1800, 12)) < 0.3, 40 * y[:, None], 240) + random.integers(
        40, size=(1800, 12)
    )
    documents = [" ".join(f"w{word}" for word in row) for row in words]
    model = tb.TunedNaiveBayes().fit(documents[:900], y[:900]).partial_fit(documents[900:], y[900:])
    rows = np.flatnonzero(y < 2)
    some = [documents[row] for row in rows]
    refuses(model, lambda model: model.partial_fit(some, 1 - y[rows]), "no longer go with", documents)


def test_the_command_leaves_the_file_as_it_was(command):
    TABLE[:30].with_columns(y=Y[:30]).write_csv("few.csv")
    TABLE.with_columns(y=Y).write_csv("many.csv")
    command("fit", "few.csv", "--tune", "-o", "model")
    assert "too few to stand for 12,030" in command("update", "model", "many.csv", fails=True)[1]
    assert tb.load("model").class_count_.sum() == 30
