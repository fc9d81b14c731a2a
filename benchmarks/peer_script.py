"""What a careful pandas and scikit-learn user writes: peer_script.py fit|predict DATA MODEL [OUT]

It reads with the threaded Arrow parser, and takes category codes from pandas, which is quicker than
OrdinalEncoder.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.naive_bayes import CategoricalNB, GaussianNB


def fit(table, model_path):
    y, classes = pd.factorize(table.pop(table.columns[-1]), sort=True)
    numbers = table.select_dtypes("number")
    codes = {name: pd.factorize(table[name]) for name in table.columns.difference(numbers.columns)}
    categorical = CategoricalNB().fit(np.column_stack([code for code, _ in codes.values()]), y)
    levels = {name: values for name, (_, values) in codes.items()}
    Path(model_path).write_bytes(pickle.dumps((classes, levels, categorical, GaussianNB().fit(numbers, y))))


def predict(table, model_path, output):
    classes, levels, categorical, gaussian = pickle.loads(Path(model_path).read_bytes())
    codes = np.column_stack([pd.Categorical(table[name], values).codes for name, values in levels.items()])
    joint = categorical.predict_joint_log_proba(codes) - categorical.class_log_prior_
    joint += gaussian.predict_joint_log_proba(table[gaussian.feature_names_in_])
    odds = np.exp(joint - joint.max(axis=1, keepdims=True))
    result = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=[f"p_{label}" for label in classes])
    result.insert(0, "prediction", classes[joint.argmax(axis=1)])
    result.to_csv(output, index=False)


if __name__ == "__main__":
    {"fit": fit, "predict": predict}[sys.argv[1]](pd.read_csv(sys.argv[2], engine="pyarrow"), *sys.argv[3:])
