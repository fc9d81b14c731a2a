"""How much a term tells about the class."""

import numpy as np

from tallybayes.arrays import Floats, Ints


def telling_items(
    items: Ints, labels: Ints, counts: Floats, prior: Floats, classes: Ints
) -> tuple[Ints, Ints, Floats, Floats]:
    """Of the pairs within `classes`: the item, the class's position there, their joint probability, and
    the log of how much likelier the item makes the class."""
    positions = np.full(max(labels.max(initial=0), classes.max()) + 1, -1)
    positions[classes] = np.arange(len(classes))
    kept = positions[labels] >= 0
    items, labels, counts = items[kept], positions[labels[kept]], counts[kept]
    joint = prior[labels] * counts / np.bincount(labels, counts)[labels]
    return items, labels, joint, np.log(joint / prior[labels] / np.bincount(items, joint)[items])


def information_at(prior: Floats, chances: Floats, logs: Floats) -> Floats:
    """Each outcome's part in a term's information. Classes are last: `chances` of the outcome in each,
    and the `logs` that the model adds for it."""
    logs = np.maximum(logs - logs.max(axis=-1, keepdims=True), -700)
    gains = logs - np.log(np.exp(logs) @ prior)[..., None]
    return np.asarray((chances * gains) @ prior)
