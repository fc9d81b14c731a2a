"""What a careful pandas and scikit-learn user writes: peer_script.py JOB DATA MODEL [OUT]

JOB is fit, predict, evaluate or update. It reads with the quickest parser that pandas has for each format,
and takes category codes from pandas, which is quicker than OrdinalEncoder.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB


def read(path):
    match Path(path).suffix:
        case ".parquet":
            return pd.read_parquet(path)
        case ".jsonl":
            return pd.read_json(path, lines=True, engine="pyarrow")
        case ".json":
            return pd.read_json(path)
        case ".zip":
            return pd.read_csv(path, engine="pyarrow")
        case ".xlsx":
            return pd.read_excel(path, engine="calamine")
        case ".arff":
            from scipy.io.arff import loadarff

            return pd.DataFrame(loadarff(path)[0])
    with Path(path).open("rb") as stream:
        engine = "c" if stream.readline().count(b",") > 1000 else "pyarrow"  # Arrow's is slow on wide files
    return pd.read_csv(path, engine=engine, encoding="gb18030" if "gb18030" in path else "utf-8")


class Encoder:
    """Turns a table into one matrix for each kind of naive Bayes. The column "text" holds documents."""

    def fit_transform(self, table):
        self.means = table.select_dtypes("number").mean()
        strings = table.columns.difference([*self.means.index, "text"])
        codes = {name: pd.factorize(table[name], use_na_sentinel=False) for name in strings}
        self.levels = {name: values for name, (_, values) in codes.items()}
        self.words = None
        if "text" in table:
            from sklearn.feature_extraction.text import CountVectorizer

            self.words = CountVectorizer(ngram_range=(1, 2), binary=True)
        counts = self.words and self.words.fit_transform(table["text"])
        return self._matrices(table, [code for code, _ in codes.values()], counts)

    def transform(self, table):
        codes = [values.get_indexer(table[name]) for name, values in self.levels.items()]
        return self._matrices(table, codes, self.words and self.words.transform(table["text"]))

    def _matrices(self, table, codes, counts):
        numbers = table[self.means.index].to_numpy()
        if (missing := np.isnan(numbers)).any():
            numbers = np.where(missing, self.means.to_numpy(), numbers)
        matrices = {GaussianNB: numbers, CategoricalNB: np.column_stack(codes), MultinomialNB: counts}
        return {kind: X for kind, X in matrices.items() if X is not None}


def posterior(models, matrices):
    joint = sum(models[kind].predict_joint_log_proba(X) for kind, X in matrices.items())
    joint -= (len(models) - 1) * models[CategoricalNB].class_log_prior_
    odds = np.exp(joint - joint.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit(table, model_path):
    y, classes = pd.factorize(table.pop(table.columns[-1]), sort=True)
    encoder = Encoder()
    models = {kind: kind().fit(X, y) for kind, X in encoder.fit_transform(table).items()}
    Path(model_path).write_bytes(pickle.dumps((classes, encoder, models)))


def predict(table, model_path, output):
    classes, encoder, models = pickle.loads(Path(model_path).read_bytes())
    probabilities = posterior(models, encoder.transform(table))
    result = pd.DataFrame(probabilities, columns=[f"p_{label}" for label in classes])
    result.insert(0, "prediction", classes[probabilities.argmax(axis=1)])
    result.to_csv(output, index=False)


def evaluate(table):
    from sklearn.metrics import log_loss
    from sklearn.model_selection import StratifiedKFold

    y, classes = pd.factorize(table.pop(table.columns[-1]), sort=True)
    matrices, probabilities = Encoder().fit_transform(table), np.zeros((len(y), len(classes)))
    options = {CategoricalNB: {"min_categories": matrices[CategoricalNB].max(axis=0) + 1}}
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(y, y):
        models = {kind: kind(**options.get(kind, {})).fit(X[train], y[train]) for kind, X in matrices.items()}
        probabilities[test] = posterior(models, {kind: X[test] for kind, X in matrices.items()})
    print(np.mean(probabilities.argmax(axis=1) == y), log_loss(y, probabilities))


def update(table, model_path, output):
    classes, encoder, models = pickle.loads(Path(model_path).read_bytes())
    y = classes.get_indexer(table.pop(table.columns[-1]))
    matrices = encoder.transform(table)
    for kind, X in matrices.items():
        models[kind].partial_fit(X, y)
    print(np.sum(posterior(models, matrices).argmax(axis=1) != y))
    Path(output).write_bytes(pickle.dumps((classes, encoder, models)))


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (fit, predict, evaluate, update)}
    jobs[sys.argv[1]](read(sys.argv[2]), *sys.argv[3:])
