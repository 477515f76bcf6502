"""The two trainable pieces of the incremental network, and the rule that trains either.

Arrays hold one column per row of data, which makes sums over classes and units fast. A piece
returns a change to the frozen outputs, and starts from weights that change nothing.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import minimize

from ..bags import FloatArray

Backward: TypeAlias = Callable[[FloatArray], FloatArray]
Piece: TypeAlias = Callable[[FloatArray, FloatArray], tuple[FloatArray, Backward]]
"""(weights, inputs) → the change to the outputs, and the map from its gradient to the weights'."""

SLOPE = 2.0  # Of a new hidden unit, per standard deviation of its feature.


class Batch(NamedTuple):
    """Rows as a piece sees them."""

    inputs: FloatArray
    outputs: FloatArray
    targets: FloatArray


def with_bias(*inputs: FloatArray) -> FloatArray:
    """Stack inputs under a row of ones."""
    return np.vstack([np.ones(inputs[0].shape[-1]), *inputs])


def subnetwork(
    n_hidden: int, weights: FloatArray, inputs: FloatArray
) -> tuple[FloatArray, Backward]:
    """One layer of tanh units, beside direct links from the inputs to the outputs."""
    split = n_hidden * len(inputs)
    hidden = np.tanh(weights[:split].reshape(n_hidden, -1) @ inputs)
    units = np.concatenate([hidden, inputs])
    outgoing = weights[split:].reshape(-1, len(units))

    def backward(errors: FloatArray) -> FloatArray:
        at_hidden = (outgoing[:, :n_hidden].T @ errors) * (1 - hidden * hidden)
        return np.concatenate([(at_hidden @ inputs.T).ravel(), (errors @ units.T).ravel()])

    return outgoing @ units, backward


def start_subnetwork(
    feature: FloatArray, n_hidden: int, n_classes: int, rng: np.random.Generator
) -> FloatArray:
    """Weights whose hidden units switch at scattered quantiles of the feature."""
    switches = np.quantile(feature, (np.arange(n_hidden) + rng.random(n_hidden)) / n_hidden)
    incoming = SLOPE * np.column_stack([-switches, np.ones(n_hidden)])
    return np.concatenate([incoming.ravel(), np.zeros(n_classes * (n_hidden + 2))])


def output_layer(weights: FloatArray, inputs: FloatArray) -> tuple[FloatArray, Backward]:
    """A linear map from the inputs to the outputs."""
    return weights.reshape(-1, len(inputs)) @ inputs, lambda errors: (errors @ inputs.T).ravel()


def _cross_entropy(change: FloatArray, batch: Batch) -> tuple[float, FloatArray]:
    outputs = batch.outputs + change
    outputs -= outputs.max(axis=0)
    errors = np.exp(outputs)
    totals = errors.sum(axis=0)
    errors /= totals
    errors -= batch.targets
    return np.log(totals).sum() - (outputs * batch.targets).sum(), errors


def objective(
    weights: FloatArray, piece: Piece, batch: Batch, start: FloatArray, alpha: float
) -> tuple[float, FloatArray]:
    """(Σ cross-entropy + α ‖weights − start‖² / 2) / rows, and its gradient."""
    change, backward = piece(weights, batch.inputs)
    loss, errors = _cross_entropy(change, batch)
    moved, n_rows = weights - start, change.shape[1]
    return (loss + alpha / 2 * moved @ moved) / n_rows, (backward(errors) + alpha * moved) / n_rows


def train(
    piece: Piece,
    start: FloatArray,
    training: Batch,
    validation: Batch,
    *,
    alpha: float,
    max_iter: int,
    patience: int,
) -> tuple[FloatArray, int]:
    """L-BFGS with early stopping: the weights best on the validation rows, and the steps taken."""
    tried: list[FloatArray] = []
    losses: list[float] = []

    def watch(weights: FloatArray) -> None:
        tried.append(weights.copy())
        losses.append(_cross_entropy(piece(weights, validation.inputs)[0], validation)[0])
        if len(losses) - losses.index(min(losses)) > patience:
            raise StopIteration

    validating = validation.targets.size > 0
    watch(start)
    result = minimize(
        objective,
        start,
        args=(piece, training, start, alpha),
        jac=True,
        method="L-BFGS-B",
        callback=watch if validating else None,
        options={"maxiter": max_iter},
    )
    return tried[int(np.argmin(losses))] if validating else result.x, result.nit
