import numpy as np
import pytest

import tallybayes as tb


@pytest.mark.parametrize(
    ("alpha", "ddof", "prior", "joint_good", "joint_bad", "posterior"),
    [
        (0, 1, 8 / 17, 0.05237872, 6.858424e-05, 0.9986923),
        (0, 0, 8 / 17, 0.04455231, 4.365877e-05, 0.9990210),
        (1, 1, 9 / 19, 0.02563102, 7.722361e-05, 0.9969962),
        (1, 0, 9 / 19, 0.02180125, 4.915834e-05, 0.9977502),
    ],
)
def test_watermelon(melons, alpha, ddof, prior, joint_good, joint_bad, posterior):
    model = tb.NaiveBayes(alpha=alpha, ddof=ddof).fit(melons.drop("好瓜"), melons["好瓜"])
    assert model.classes_.tolist() == ["否", "是"]
    assert model.families_["编号"] == "ignore"
    assert model.class_prior_[1] == pytest.approx(prior)
    assert np.exp(model.predict_joint_log_proba(melons)[0]) == pytest.approx(
        [joint_bad, joint_good], rel=1e-6
    )
    assert model.predict_proba(melons)[0, 1] == pytest.approx(posterior, abs=1e-7)


def test_watermelon_factors(melons):
    explanation = tb.NaiveBayes(alpha=0, ddof=1).fit(melons, melons["好瓜"]).explain(melons.head(1))
    factors = [8 / 17, 3 / 8, 5 / 8, 6 / 8, 7 / 8, 5 / 8, 6 / 8, 1.959, 0.788]
    assert np.exp(explanation.contributions[0, :, 1]) == pytest.approx(factors, abs=5e-4)
    for shown in (
        "8/17",
        "3/8",
        "7/8",
        "1.959",
        "0.05237872",
        "0.9986923",
        "alpha=0",
        "ddof=1",
        "Decision: 是",
    ):
        assert shown in str(explanation)


def test_watermelon_under_a_loss(melons):
    model = tb.NaiveBayes(loss={"否": {"是": 500}}).fit(melons, melons["好瓜"])
    assert model.predict_risk(melons)[0] == pytest.approx([0.9978, 1.1249], abs=5e-5)
    assert model.predict(melons)[0] == model.predict_one(melons.row(0, named=True)) == "否"
    assert model.predict_proba(melons)[0, 1] == pytest.approx(0.9977502, abs=1e-7)


def test_body(examples):
    body, query = tb.read_table(examples / "body.csv"), [{"height": 6, "weight": 130, "foot": 8}]
    model = tb.NaiveBayes(ddof=1).fit(body, body["sex"])
    assert model.predict(query).tolist() == ["female"]
    assert np.exp(model.predict_joint_log_proba(query)[0]) == pytest.approx(
        [5.377909e-04, 6.197072e-09], rel=1e-6
    )
    explanation = model.explain(query)
    assert np.exp(explanation.contributions[0, 1, 1]) == pytest.approx(1.578883, rel=1e-6)
    assert f"N(5.855, sd {0.035033**0.5:.4g})" in str(explanation)
    assert tb.GaussianNB().fit(body, body["sex"]).predict_proba(query)[0, 1] == pytest.approx(
        1.5443e-07, rel=1e-4
    )


def test_random_bits():
    X = np.random.RandomState(1).randint(2, size=(6, 100))
    assert tb.BernoulliNB().fit(X, [1, 2, 3, 4, 4, 5]).predict(X[2:3]).tolist() == [3]
