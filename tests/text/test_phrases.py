import numpy as np
import pytest

import tallybayes as tb

OPENINGS = ["这家店", "今天的饭", "朋友说", "我觉得"]
GOOD, BAD = ["非常好吃", "送餐很快", "很实惠"], ["等了两个小时", "太难吃了", "态度很差"]
TEXTS = [f"{opening}，{phrase}。" for phrase in GOOD + BAD for opening in OPENINGS] + [
    "very good",
    "not good",
]
LABELS = ["好"] * 12 + ["差"] * 12 + ["好", "差"]
FAMILIES = [None, tb.Text((1, 3), binary=False), tb.Text((2, 2)), tb.Text(analyzer="char")]


@pytest.mark.parametrize("family", FAMILIES)
def test_reasons_are_whole_phrases(family):
    model = tb.NaiveBayes(family).fit(TEXTS, LABELS)
    found = model.explain(["我觉得，态度很差，等了两个小时", "", None, "非常好吃！非常好吃！"]).top(2)
    assert found == [["text=等了两个小时", "text=态度很差"], [], [], ["text=非常好吃"]]


def test_a_row_has_the_same_reasons_in_any_company():
    model, rows = tb.NaiveBayes().fit(TEXTS, LABELS), ["太难", "吃了", "not good", "送餐很快 very good"]
    together = model.explain(rows).top(3)
    assert together == [model.explain([row]).top(3)[0] for row in rows]
    assert together[2] == ["text=not", "text=not good"]
    assert together[3] == ["text=送餐很快", "text=very good"]


@pytest.mark.parametrize("model", [*map(tb.NaiveBayes, FAMILIES), tb.TunedNaiveBayes()])
def test_phrases_add_up_to_the_evidence(model):
    random = np.random.default_rng(0)
    rows = ["".join(random.choice([*OPENINGS, *GOOD, *BAD, *"好难了，x新"], 6)) for _ in range(30)]
    explanation = model.fit(TEXTS, LABELS).explain(rows)
    for_first, for_second = (
        np.array([sum(size for _, size in row) for row in explanation.top(99, toward=label, sizes=True)])
        for label in model.classes_.tolist()
    )
    np.testing.assert_allclose(for_first - for_second, explanation.contributions[:, 1] @ [1, -1], atol=1e-9)
