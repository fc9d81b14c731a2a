import numpy as np
from sklearn import naive_bayes
from sklearn.preprocessing import OrdinalEncoder


class MixedPeer:
    """What a careful scikit-learn user writes for a table of numbers and strings."""

    def __init__(self, numbers, strings):
        self.numbers, self.strings = numbers, strings

    def fit(self, table, y):
        self.encoder = OrdinalEncoder(dtype=np.int64)
        self.categorical = naive_bayes.CategoricalNB().fit(self.encoder.fit_transform(table[self.strings]), y)
        self.gaussian = naive_bayes.GaussianNB().fit(table[self.numbers], y)
        return self

    def predict_proba(self, table):
        joint = self.categorical.predict_joint_log_proba(self.encoder.transform(table[self.strings]))
        joint += (
            self.gaussian.predict_joint_log_proba(table[self.numbers]) - self.categorical.class_log_prior_
        )
        joint = np.exp(joint - joint.max(axis=1, keepdims=True))
        return joint / joint.sum(axis=1, keepdims=True)
