"""Slow twins of the fast routines, written straight from the definitions."""

import numpy as np

# Distances


# Features


def class_moments(bags, labels, weights=None):
    """Each class's mean, scatter matrix and number of bags. A table's row is a bag of one."""
    bags = [np.atleast_2d(bag).astype(float) for bag in bags]
    weights = [np.ones(len(bag)) for bag in bags] if weights is None else weights
    means, scatters, counts = [], [], []
    for label in np.unique(labels):
        members = np.flatnonzero(np.asarray(labels) == label)
        rows = np.vstack([bags[i] for i in members])
        shares = np.concatenate([weights[i] / weights[i].sum() for i in members])
        means.append(np.average(rows, axis=0, weights=shares))
        scatters.append((rows - means[-1]).T @ np.diag(shares) @ (rows - means[-1]))
        counts.append(len(members))
    return np.array(means), np.array(scatters), np.array(counts)


def feature_criterion(moments, columns, method):
    means, scatters, counts = moments
    means, scatters = means[:, columns], scatters[:, columns][:, :, columns]
    variances = np.array([np.diag(s) / max(n - 1, 1) for s, n in zip(scatters, counts, strict=True)])
    if method == "fisher":
        return ((means[0] - means[1]) ** 2 / variances.sum()).item()
    if method == "sd":
        return means.std(ddof=1) / np.sqrt(variances).sum()
    if method == "ad":
        return np.sqrt(means.var(axis=0, ddof=1).sum()) / np.sqrt(variances.sum(axis=1)).sum()
    gaps = means - np.average(means, axis=0, weights=counts)
    between = gaps.T @ np.diag(counts) @ gaps / counts.sum()
    within = scatters.sum(axis=0) / counts.sum()
    ridge = 1e-6 * np.diag(np.diag(within + between))
    return np.trace(np.linalg.solve(within + ridge, between))


def feature_order(bags, labels, method, weights=None):
    """The columns, best first, and the criterion at each."""
    moments = class_moments(bags, labels, weights)
    left, order, values = list(range(moments[0].shape[1])), [], []
    while left:
        prefix = order if method in ("ad", "conditional") else []
        tried = [feature_criterion(moments, [*prefix, column], method) for column in left]
        order.append(left.pop(np.argmax(tried)))
        values.append(max(tried))
    return order, values
