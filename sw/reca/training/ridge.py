"""Ridge regression with a free intercept, which picks its own penalty.

It minimises `sum(importance * (targets - features @ weights - intercept) ** 2) + alpha * sum(weights ** 2)`.
Rows come in blocks. Up to as many rows as features are solved in the dual. More are summed into `Moments`, so memory
does not grow with their number. Products are taken in the features' own precision, and exactly for uint8 bits.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from reca import host
from reca.training.blas import threads_for

PROBE_ROWS = 384
"""A problem with more rows than this is judged on its first ones, so give rows in a random order."""

# Penalties are multiples of a row's mean squared length: the first, times powers of the step.
FIRST_PENALTY = 0.1
PENALTY_STEP = 4.0
PENALTY_STEPS = 6
WORTHWHILE = 0.995

LARGE = 1_536
"""A system of more equations than this is solved once, with the penalty that suits the probe alone."""


class Block(NamedTuple):
    """(rows, features), (rows, outputs), and how much each row counts."""

    features: np.ndarray
    targets: np.ndarray
    importance: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, targets: np.ndarray) -> "Block":
        return cls(features, targets, np.ones(len(features)))

    @classmethod
    def joined(cls, blocks: list["Block"]) -> "Block":
        return blocks[0] if len(blocks) == 1 else cls(*map(np.concatenate, zip(*blocks, strict=True)))

    def take(self, rows: slice | np.ndarray) -> "Block":
        return Block(self.features[rows], self.targets[rows], self.importance[rows])

    def loss(self, guesses: np.ndarray) -> float:
        """The mean squared error."""
        return float(np.average(((guesses - self.targets) ** 2).mean(axis=1), weights=self.importance))


@dataclass(frozen=True, eq=False)
class Solution:
    """`held_out` predicts each row of `probe` by a fit that did not see that row."""

    weights: np.ndarray
    intercept: np.ndarray
    alpha: float
    probe: Block
    held_out: np.ndarray


@dataclass(eq=False)
class Moments:
    """Sums over rows, of 1, features, targets, `features.T @ features` and `features.T @ targets`."""

    count: float
    features: np.ndarray
    targets: np.ndarray
    gram: np.ndarray
    cross: np.ndarray

    @classmethod
    def of(cls, block: Block) -> "Moments":
        features, targets, importance = block
        plain = (importance == 1).all()
        if features.dtype == np.uint8 and plain:
            columns = host.transpose(host.pack(features), features.shape[1])
            gram = host.gram(columns).astype(float)
            return cls(
                len(targets), gram.diagonal().copy(), targets.sum(axis=0), gram, host.weighted_sums(columns, targets)
            )
        roots = np.sqrt(importance)[:, None]
        scaled = features if plain else features * roots.astype(np.result_type(features.dtype, 1.0))
        products = (np.hstack([roots, targets * roots]).T.astype(scaled.dtype) @ scaled).T.astype(float)
        return cls(importance.sum(), products[:, 0], importance @ targets, scaled.T @ scaled, products[:, 1:])

    def add(self, block: Block) -> None:
        for name, value in vars(Moments.of(block)).items():
            vars(self)[name] += value

    def solve(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the intercept for a given penalty."""
        return self._solve(alpha)[:2]

    def _solve(self, alpha: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        means = self.features / self.count
        precision = np.result_type(self.gram, np.float32)
        centred = np.outer(means.astype(precision), -self.features.astype(precision))
        centred += self.gram
        factor = _factor(centred, alpha)
        weights = _divide(factor, self.cross - np.outer(means, self.targets))
        return weights, self.targets / self.count - means @ weights, factor

    @property
    def unit(self) -> float:
        return _unit((np.trace(self.gram) - self.features @ self.features / self.count) / self.count)


class Kernel:
    """The dual problem of a block, given the products of its centred rows with each other."""

    def __init__(self, products: np.ndarray, targets: np.ndarray, importance: np.ndarray) -> None:
        self.targets, self.shares, self.roots = targets, importance / importance.sum(), np.sqrt(importance)[:, None]
        self.unit = _unit(self.shares @ products.diagonal())
        # Centring leaves one direction empty; filling it keeps the inverse well scaled.
        matrix = products + products.dtype.type(self.unit / importance.sum())
        if (importance != 1).any():
            matrix *= (self.roots * self.roots.T).astype(matrix.dtype)
        # Reversed, the probe comes last, and the corner of the factor alone gives its part of the inverse.
        self.matrix, self._scratch = matrix[::-1, ::-1], np.empty_like(matrix)

    def solve(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """The weight of each centred row in the solution, and leave-one-out predictions of the probe."""
        self._scratch[:] = self.matrix
        factor = _factor(self._scratch, alpha)
        duals = _divide(factor, ((self.targets - self.shares @ self.targets) * self.roots)[::-1])[::-1]
        corner = linalg.get_lapack_funcs("trtri", [factor])(factor[-PROBE_ROWS:, -PROBE_ROWS:], lower=True)[0]
        slack = np.einsum("ij,ij->j", corner, corner)[::-1] - self.shares[:PROBE_ROWS] / (self.unit + alpha)
        errors = (duals / self.roots)[:PROBE_ROWS] / np.maximum(slack, 1e-6 / (self.unit + alpha))[:, None]
        return duals * self.roots, self.targets[:PROBE_ROWS] - errors


def fit(blocks: Iterable[Block]) -> Solution:
    """Fit with the penalty that has the least leave-one-out error on the probe."""
    rest = iter(blocks)
    gathered: list[Block] = []
    for block in rest:
        gathered.append(block)
        if sum(len(each.targets) for each in gathered) > max(block.features.shape[1], PROBE_ROWS):
            break
    else:
        return fit_dual(Block.joined(gathered))
    probe = Block.joined([each.take(slice(PROBE_ROWS)) for each in gathered]).take(slice(PROBE_ROWS))
    moments = _sum(gathered, rest)
    centred = (probe.features - moments.features / moments.count).T

    def attempt(alpha: float) -> Solution:
        weights, intercept, factor = moments._solve(alpha)
        reach = linalg.solve_triangular(factor, centred.astype(factor.dtype), lower=True, check_finite=False)
        leverage = probe.importance * (np.einsum("ij,ij->j", reach, reach) + 1 / moments.count)
        errors = (probe.targets - _times(probe, weights) - intercept) / np.maximum(1 - leverage, 1e-6)[:, None]
        return Solution(weights, intercept, alpha, probe, probe.targets - errors)

    with threads_for(len(moments.gram)):
        return _best(attempt, moments.unit) if len(moments.gram) <= LARGE else attempt(_probe_penalty(probe))


def fit_validated(validation: Block, blocks: Iterable[Block]) -> Solution:
    """Choose the penalty on `validation`, then fit to all rows. For rows that resemble their neighbours."""
    rest = iter(blocks)
    moments = _sum([next(rest)], rest)

    def attempt(alpha: float) -> Solution:
        weights, intercept = moments.solve(alpha)
        return Solution(weights, intercept, alpha, validation, _times(validation, weights) + intercept)

    with threads_for(len(moments.gram)):
        best = _best(attempt, moments.unit)
        moments.add(validation)
        return Solution(*moments.solve(best.alpha), best.alpha, validation, best.held_out)


def fit_dual(block: Block, products: np.ndarray | None = None, *, tuned: bool = True) -> Solution:
    """For one block. If its rows are centred already, the caller may give their `products` with each other.

    Unless it is `tuned`, the penalty is the first.
    """
    shares = block.importance / block.importance.sum()
    precision = np.result_type(block.features, np.float32)
    means = shares.astype(precision) @ block.features
    centred = block.features - means if products is None else block.features
    kernel = Kernel(centred @ centred.T if products is None else products, block.targets, block.importance)
    probe, offset = block.take(slice(PROBE_ROWS)), shares @ block.targets

    def attempt(alpha: float) -> Solution:
        duals, held_out = kernel.solve(alpha)
        return Solution(duals, offset, alpha, probe, held_out)

    with threads_for(len(centred)):
        if not tuned:
            best = attempt(FIRST_PENALTY * kernel.unit)
        else:
            best = _best(attempt, kernel.unit) if len(centred) <= LARGE else attempt(_probe_penalty(probe))
        weights = (best.weights.T.astype(precision) @ centred).T.astype(float)
    return Solution(weights, offset - means @ weights, best.alpha, probe, best.held_out)


def _probe_penalty(probe: Block) -> float:
    """A few rows bear a penalty too small for as many rows as features, where the error peaks."""
    return max(fit_dual(probe).alpha, FIRST_PENALTY * _unit(probe.features.var(axis=0).sum()))


def _best(attempt: Callable[[float], Solution], unit: float) -> Solution:
    """Walk from the first penalty, upward or else downward, while the held-out error falls."""
    best = first = None
    for step in PENALTY_STEP, 1 / PENALTY_STEP:
        for power in range(best is not None, PENALTY_STEPS + 1):
            try:
                tried = attempt(FIRST_PENALTY * unit * step**power)
            except linalg.LinAlgError:  # the penalty is below the rounding error of the sums
                if best is None:
                    continue
                break
            if best is None:
                best = first = tried
            elif tried.probe.loss(tried.held_out) < WORTHWHILE * best.probe.loss(best.held_out):
                best = tried
            else:
                break
        if best is not first:
            break
    assert best is not None
    return best


def _sum(gathered: list[Block], rest: Iterable[Block]) -> Moments:
    moments = Moments.of(gathered.pop())
    while gathered:
        moments.add(gathered.pop())
    for block in rest:
        moments.add(block)
    return moments


def _unit(squared_length: float) -> float:
    return float(squared_length) if squared_length > 1e-9 else 1.0


def _times(block: Block, weights: np.ndarray) -> np.ndarray:
    return block.features @ weights.astype(np.result_type(block.features, np.float32))


def _factor(matrix: np.ndarray, alpha: float) -> np.ndarray:
    """The lower Cholesky factor of `matrix` with the penalty on its diagonal, in its place."""
    matrix[np.diag_indices_from(matrix)] += alpha
    return linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)


def _divide(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    return linalg.cho_solve((factor, True), right.astype(factor.dtype), check_finite=False).astype(float)
