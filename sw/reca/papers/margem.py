"""The systems and tables of Margem and Yilmaz, "How Much Computation and Distributedness is Needed in Sequence
Learning Tasks?" (2016)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeVar

import numpy as np
from numpy.random import Generator

from reca import host
from reca.model import Model
from reca.papers import codes, tasks
from reca.papers.baselines import Baseline, Representation, covariance, stack
from reca.papers.experiment import Experiment, Row, Trial, right
from reca.papers.mappings import buffered
from reca.papers.readouts import Fit, least_squares
from reca.papers.system import Engine, System, mistakes
from reca.spec import Reservoir

TEST_CASES = 100
RECALL_STEPS = 10
# A fit to every step of a long memory task takes minutes and gigabytes. Above this size, waiting steps are sampled.
MOST_ROWS = 10_000
WAITING_CASES = 2
MOST_REFITS = 3
MOST_ADDED_ROWS = 1_000
NEAR_MISS = 0.3

T = TypeVar("T")

TASKS: dict[str, Callable[..., tasks.Examples]] = {
    "5-bit": lambda rng, cases, period: tasks.five_bit(period).take(np.arange(cases) % 32),
    "20-bit": tasks.twenty_bit,
    "20-bit binary": partial(tasks.twenty_bit, binary=True),
    "permutation": tasks.random_permutation,
    **{f"order {marks}": partial(tasks.temporal_order, marks=marks) for marks in (2, 3)},
    **{name: partial(tasks.arithmetic, operation=name) for name in tasks.OPERATIONS},
}


def regression(fitted: np.ndarray | None) -> Fit:
    """The paper has no intercept. A fit to sampled steps needs one, to say "wait" at steps unlike any that it saw."""
    return partial(least_squares, intercept=fitted is not None)


@dataclass(frozen=True)
class Setting:
    """A row of Table 1: the task, the method (a rule or a baseline), T, I, N_train, f and R_i.

    `expansion` is a second rule and its updates. With `all_steps`, the features are the last row of every step.
    `reading` names an option of the task's generator that is turned on.
    """

    task: str
    method: int | Literal["Covariance", "Stack"]
    period: int
    iterations: int
    train_cases: int
    ratio: float = 1
    cells_per_bit: int = 1
    expansion: tuple[int, int] | None = None
    all_steps: bool = False
    reading: Literal["", "binary", "anywhere"] = ""

    @property
    def label(self) -> str:
        method = f"rule {self.method}" if isinstance(self.method, int) else self.method
        expansion = " after {} ({})".format(*self.expansion) if self.expansion else ""
        reading = {"": "", "binary": " (a bit per mark)", "anywhere": " (marks anywhere)"}[self.reading]
        return f"{self.task}{reading}, {method}{expansion}, T={self.period}{', all steps' * self.all_steps}"

    def examples(self, rng: Generator) -> tuple[tasks.Examples, tasks.Examples]:
        """Training and test cases. The 5-bit task has only 32, which serve as both."""
        test_cases = 32 if self.task == "5-bit" else TEST_CASES
        options = {self.reading: True} if self.reading else {}
        both = TASKS[self.task](rng, self.train_cases + test_cases, self.period, **options)
        return both.take(range(self.train_cases)), both.take(range(self.train_cases, len(both.samples)))

    def code(self, channels: int) -> codes.Code:
        code = codes.expanded(range(channels), *self.expansion) if self.expansion else codes.threshold(range(channels))
        return codes.rotated(code, self.cells_per_bit)

    def buffer(self, steps: int) -> int:
        return round(self.ratio * self.iterations * steps)


def fit_sampled(
    train: tasks.Examples, rng: Generator, fit: Callable[[np.ndarray | None], T], outputs: Callable[[T], np.ndarray]
) -> T:
    """Fit a large memory task at every recall step, but at each waiting step in only a few random cases.

    While the `outputs` for the training cases have a mistake, the steps that are wrong or nearly so join the fit.
    """
    cases, steps, _ = train.targets.shape
    if steps == 1 or cases * steps <= MOST_ROWS:
        return fit(None)
    few = np.tile(np.arange(cases)[:, None] < WAITING_CASES, steps)
    fitted = np.ptp(train.targets, axis=0).any(axis=1) | rng.permuted(few, axis=0)
    for _ in range(MOST_REFITS):
        trained = fit(fitted)
        margins = ((outputs(trained) - 0.5) * (2.0 * train.targets - 1)).min(axis=2)
        margins[fitted] = np.inf
        if margins.min() > 0:
            return trained
        worst = np.argsort(margins, axis=None)[:MOST_ADDED_ROWS]
        fitted.flat[worst[margins.flat[worst] < NEAR_MISS]] = True
    return fit(fitted)


def reservoir_model(setting: Setting, train: tasks.Examples, rng: Generator) -> Model:
    assert isinstance(setting.method, int)
    cells = buffered(setting.code(train.samples.channels), setting.buffer(train.samples.lengths[0]))
    first_row = setting.iterations if setting.all_steps else 1
    reservoir = Reservoir(rule=setting.method, iterations=setting.iterations, first_row=first_row, insertion="xor")
    per_case = train.targets.shape[1] == 1

    def fit(fitted: np.ndarray | None) -> Model:
        last_step = int(per_case and not setting.all_steps)
        return System(train).add(
            cells, reservoir, fit=regression(fitted), snapshots=last_step, joined=per_case, fitted=fitted
        )

    def outputs(model: Model) -> np.ndarray:
        return host.run(model, train.samples).scores.reshape(train.targets.shape) * model.output.gain + 0.5

    return fit_sampled(train, rng, fit, outputs)


def baseline_mistakes(setting: Setting, train: tasks.Examples, test: tasks.Examples) -> np.ndarray:
    representation: Representation = stack
    if setting.method == "Covariance":
        buffer = setting.buffer(train.samples.lengths[0])
        representation = partial(covariance, iterations=setting.iterations, buffer=buffer)
        train, test = (replace(each, targets=each.targets[:, -RECALL_STEPS:]) for each in (train, test))
    code = setting.code(train.samples.channels)
    return Baseline.trained(representation, code, train, regression(None)).mistakes(test)


def trial(setting: Setting, rng: Generator, engine: Engine) -> Trial:
    train, test = setting.examples(rng)
    model = reservoir_model(setting, train, rng) if isinstance(setting.method, int) else None
    wrong = mistakes(model, test, engine) if model else baseline_mistakes(setting, train, test)
    return Trial([wrong.sum(), 100.0 * (not wrong.any())], model, right(wrong).mean())


def _operations_trial(setting: Setting, rng: Generator, engine: Engine) -> Trial:
    """Cell updates per sequence, in millions: L * I * T."""
    samples = replace(setting, train_cases=1).examples(rng)[0].samples
    width = len(buffered(setting.code(samples.channels), setting.buffer(samples.steps)))
    return Trial([round(width * setting.iterations * samples.steps / 1e6, 1)])


ORDER_3 = Setting("order 3", 90, 200, 16, 2000, all_steps=True, reading="binary")
XOR = Setting("xor", 150, 1000, 4, 500, 0.5, expansion=(40, 1), reading="anywhere")
RESERVOIRS = (
    Setting("5-bit", 90, 1000, 4, 32),
    Setting("20-bit", 90, 300, 20, 120, cells_per_bit=2),
    Setting("20-bit binary", 90, 200, 24, 250, cells_per_bit=8),
    Setting("permutation", 90, 1000, 2, 200),
    Setting("order 2", 150, 500, 8, 6000, reading="binary"),
    Setting("order 2", 150, 1000, 8, 8000, 0.5, expansion=(122, 1), reading="binary"),
    Setting("order 3", 90, 50, 24, 7000, reading="binary"),
    ORDER_3,
    Setting("addition", 150, 500, 20, 2500, 0.5, expansion=(40, 1)),
    Setting("multiplication", 150, 500, 12, 2000, 0.5, expansion=(110, 2)),
    XOR,
)
# What else the paper may have meant, and the rows that miss zero with twice the training cases.
OTHER_READINGS = (
    replace(XOR, reading=""),
    replace(RESERVOIRS[3], train_cases=400),
    replace(RESERVOIRS[9], reading="anywhere"),
    replace(RESERVOIRS[9], train_cases=4000),
    replace(RESERVOIRS[8], reading="anywhere"),
    replace(RESERVOIRS[8], train_cases=5000),
    replace(RESERVOIRS[4], reading=""),
    replace(RESERVOIRS[6], reading=""),
    replace(RESERVOIRS[1], train_cases=240),
)
# Each baseline with its published false bits.
BASELINES = {
    Setting("20-bit", "Covariance", 300, 19, 120, cells_per_bit=3): 0,
    Setting("20-bit", "Stack", 1000, 0, 5): 0,
    Setting("20-bit binary", "Covariance", 100, 19, 250, cells_per_bit=2): 0,
    Setting("20-bit binary", "Stack", 100, 0, 500): 47,
    Setting("permutation", "Covariance", 1000, 2, 200): 0,
    Setting("permutation", "Stack", 1000, 0, 1200): 0,
    Setting("order 2", "Covariance", 200, 8, 6000): 151,
    Setting("order 2", "Stack", 200, 0, 6000): 4,
    Setting("order 2", "Covariance", 50, 8, 1500, expansion=(122, 1)): 56,
    Setting("order 2", "Stack", 500, 0, 14000, expansion=(122, 1)): 0,
    Setting("addition", "Covariance", 50, 20, 3300, expansion=(110, 1)): 6,
    Setting("addition", "Stack", 1000, 0, 3500, expansion=(110, 2)): 0,
    Setting("multiplication", "Covariance", 50, 12, 2000, expansion=(110, 2)): 17,
    Setting("multiplication", "Stack", 1000, 0, 14000, expansion=(110, 2)): 0,
    Setting("xor", "Covariance", 50, 4, 3200, expansion=(110, 2)): 35,
    Setting("xor", "Stack", 50, 0, 3200, expansion=(110, 2)): 39,
}
OPERATIONS = {Setting("20-bit", 90, 200, 16, 120, cells_per_bit=2): 24.8, ORDER_3: 20.5, XOR: 16.0}
COLUMNS = "false bits", "% of trials with none"

EXPERIMENTS = (
    Experiment(
        "margem-1",
        "Margem and Yilmaz, Table 1: the reservoir rows",
        COLUMNS,
        tuple(Row(setting.label, partial(trial, setting), (0,), (0,)) for setting in RESERVOIRS),
        full=10,
        decimals=1,
    ),
    Experiment(
        "margem-1-readings",
        "Margem and Yilmaz, Table 1: other readings of the tasks, and twice the training cases",
        COLUMNS,
        tuple(
            Row(f"{each.label}, N={each.train_cases}", partial(trial, each), quick=int(index < 3))
            for index, each in enumerate(OTHER_READINGS)
        ),
        full=10,
        decimals=1,
    ),
    Experiment(
        "margem-1-baselines",
        "Margem and Yilmaz, Table 1: Covariance, Stack and their hybrids, on the host; Covariance at recall steps only",
        COLUMNS,
        tuple(Row(setting.label, partial(trial, setting), (false,)) for setting, false in BASELINES.items()),
        full=10,
        decimals=1,
    ),
    Experiment(
        "margem-2",
        "Margem and Yilmaz, Table 2: bit operations of the reservoir per sequence",
        ("millions",),
        tuple(Row(each.label, partial(_operations_trial, each), (count,), (0,)) for each, count in OPERATIONS.items()),
        full=1,
        decimals=1,
    ),
)
