"""The systems and tables of Molund's thesis, "Deep Reservoir Computing Using Cellular Automata" (2017)."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from reca import host
from reca.data import japanese_vowels
from reca.model import Model
from reca.papers import codes, tasks
from reca.papers.experiment import Experiment, Row, Trial, draw_seed, mean_and_spread, right
from reca.papers.mappings import permuted
from reca.papers.system import Engine, System, mistakes, reseeded
from reca.spec import Insertion, Reservoir

PUBLISHED = tomllib.loads(files("reca.papers").joinpath("molund.toml").read_text(encoding="utf-8"))
SNAPSHOTS = 4
PRELIMINARY_SIZES = (2, 4), (2, 8), (4, 4), (4, 8), (8, 8)


class Stage(NamedTuple):
    """One layer: the thesis's rule and (I, R)."""

    rule: int
    iterations: int
    copies: int


def memory_system(
    examples: tasks.Examples,
    stages: Sequence[Stage],
    rng: Generator,
    *,
    insertion: Insertion = "add",
    area: int | None = None,
    recompute: bool = False,
) -> System:
    """A stack for a task of bits. Each later layer reads the bits that the one below predicts."""
    system = System(examples, draw_seed(rng), free_running=insertion == "add", recompute=recompute)
    for depth, (rule, iterations, copies) in enumerate(stages):
        code = codes.threshold(range(system.inputs.channels), 0 if depth else 1)
        reservoir = Reservoir(rule=rule, iterations=iterations, insertion=insertion)
        system.add(permuted(code, copies, rng, area=area), reservoir)
    return system


def vowels_system(examples: tasks.Examples, stages: Sequence[Stage], rng: Generator) -> System:
    """A classifier with Input-to-All. Its first layer takes snapshots and its last joins them.

    A first step has no random bits, so its scores are fitted exactly, and a quartile falls among these ties. In the
    thesis, floating-point error splits them at random. Here the error of narrow weights does, once it is unbiased.
    """
    system = System(examples, draw_seed(rng), free_running=True, input_to_all=True, recompute=True)
    channels, outputs = examples.samples.channels, len(examples.classes)
    cuts = codes.quantiles(examples.samples, range(channels), 5)
    for depth, (rule, iterations, copies) in enumerate(stages):
        below = range(outputs if depth else 0)
        code = codes.gray(range(len(below), len(below) + channels), cuts)
        if depth:
            code += codes.gray(below, codes.quantiles(system.inputs, below, 4))
        last = depth == len(stages) - 1
        system.add(
            permuted(code, copies, rng),
            Reservoir(rule=rule, iterations=iterations, insertion="add"),
            snapshots=0 if depth else SNAPSHOTS,
            joined=last,
            weight_bits=16 if last else 8,
            unbiased=not last,
        )
    return system


def five_bit_trial(stages: Sequence[Stage], rng: Generator, engine: Engine, distractor: int = 200) -> Trial:
    """As in the thesis, the fitted vectors are scored: the same cases in the same order replay the same random bits."""
    examples = tasks.five_bit(distractor)
    models = memory_system(examples, stages, rng).models
    runs = [right(mistakes(model, examples, engine)).sum() for model in models]
    return Trial(runs, models[-1], runs[-1] / 32)


def _preliminary_trial(stage: Stage, rng: Generator, engine: Engine) -> Trial:
    examples = tasks.five_bit()
    models = memory_system(examples, [stage] * 2, rng, insertion="overwrite", area=40).models
    runs = [right(mistakes(model, examples, engine)) for model in models]
    return Trial([100.0 * each.all() for each in runs], models[-1], runs[-1].mean())


def _with_gain(successes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two success rates and how much higher the second is, in percent of the first, with standard errors."""
    means, spreads = mean_and_spread(np.column_stack([successes, np.diff(successes)]))
    scale = np.array([1, 1, 100 / means[0] if means[0] else np.nan if means[1] else 0])
    return means * scale, spreads * scale / np.sqrt(len(successes))


def _feed_forward_trial(stage: Stage, rng: Generator, engine: Engine) -> Trial:
    """The whole sequence enters at once, and one row of outputs holds the five recalled steps."""
    whole = tasks.five_bit()
    examples = tasks.Examples(whole.samples, whole.targets[:, -5:].reshape(32, 1, -1))
    cells = permuted(codes.flattened(codes.threshold(range(4)), whole.targets.shape[1]), stage.copies, rng)
    reservoir = Reservoir(rule=stage.rule, iterations=stage.iterations, first_row=0, rings=stage.copies)
    model = System(examples).add(cells, reservoir, snapshots=1, joined=True)
    runs = right(mistakes(model, examples, engine)).sum()
    return Trial([runs], model, runs / 32)


def _correction_trial(stages: Sequence[Stage], rng: Generator, engine: Engine) -> Trial:
    examples = tasks.five_bit()
    models = memory_system(examples, stages, rng).models
    return Trial([(~mistakes(model, examples, engine)[25, -5:].any(axis=1)).sum() for model in models], models[-1])


def _stacked(train: tasks.Examples, stages: Sequence[Stage], rng: Generator) -> list[Model]:
    return memory_system(train, stages, rng, recompute=True).models


def _scripted(train: tasks.Examples, stages: Sequence[Stage], rng: Generator) -> list[Model]:
    """What the thesis's script for the 20-bit task does, unlike its text: no stack, but a model per layer.

    Each is fitted to the predictions of the one before, and then run on the task's own input.
    """
    models = memory_system(train, stages[:1], rng).models
    for stage in stages[1:]:
        bits = models[-1].predictions(host.run(reseeded(models[-1], 1), train.samples))
        # The thesis's targets have a seventh bit, which is always 0.
        predicted = tasks.as_samples(np.pad(bits.reshape(train.targets.shape), ((0, 0), (0, 0), (0, 1))))
        models += memory_system(replace(train, samples=predicted), [stage], rng).models
    return models


def _twenty_bit_trial(
    build: Callable[..., list[Model]], stages: Sequence[Stage], rng: Generator, engine: Engine
) -> Trial:
    examples = tasks.twenty_bit(rng, 600)
    models = build(examples.take(range(500)), stages, rng)
    wrong = [mistakes(reseeded(model), examples.take(range(500, 600)), engine) for model in models]
    return Trial([each.any(axis=2).sum() for each in wrong], models[-1], right(wrong[-1]).mean())


def _vowels_trial(stages: Sequence[Stage], rng: Generator, engine: Engine) -> Trial:
    train, test = tasks.vowels()
    models = vowels_system(train, stages, rng).models
    rates = [100 - 100 * mistakes(reseeded(model), test, engine).mean() for model in models]
    return Trial(rates, models[-1], rates[-1] / 100)


def _depth_trial(stages: Sequence[Stage], rng: Generator, engine: Engine) -> Trial:
    """A separate system for each depth."""
    trials = [_vowels_trial(stages[: depth + 1], rng, engine) for depth in range(len(stages))]
    return trials[-1]._replace(figures=[trial.figures[-1] for trial in trials])


def _percentiles_trial(channel: int, rng: Generator, engine: Engine) -> Trial:
    readings = np.concatenate([case[channel] for case in japanese_vowels()[0].cases])
    return Trial(np.percentile(readings, [20, 40, 60, 80]).round(7).tolist())


def _table(
    number: str,
    task: tuple[Callable[..., Trial], str, str],
    sizes: list[tuple[int, int]],
    *,
    later_rule: int | None = None,
    column: str = "layer {}",
    quick_rows: int | None = None,
) -> Experiment:
    trial, name, measure = task
    rows = []
    for index, (rule, entry) in enumerate(PUBLISHED[number].items()):
        stages = [Stage((depth and later_rule) or int(rule), *size) for depth, size in enumerate(sizes)]
        published = tuple(entry["means"]), tuple(entry["spreads"]), entry.get("seconds")
        rows.append(Row(f"rule {rule}", partial(trial, stages), *published, int(index < (quick_rows or index + 1))))
    source = number.replace("fig-", "Figure ") if number.startswith("fig") else f"Table {number}"
    layers = ", ".join(f"({iterations},{copies})" for iterations, copies in sizes)
    later = f", rule {later_rule} after layer 1" if later_rule else ""
    return Experiment(
        f"molund-{number}",
        f"Molund, {source}: {name}, {measure}; (I,R) = {layers}{later}",
        tuple(column.format(depth + 1) for depth in range(len(sizes))),
        tuple(rows),
        plot=measure if number.startswith("fig") else "",
    )


_FIVE_BIT = five_bit_trial, "5-bit task", "runs right of 32"
_TWENTY_BIT = partial(_twenty_bit_trial, _scripted), "20-bit task as its script runs it", "wrong steps"
_VOWELS = _vowels_trial, "Japanese Vowels", "% recognised"
CORRECTING_STACK = [Stage(62, 30, 30), Stage(62, 30, 35), Stage(62, 30, 35)]

EXPERIMENTS = (
    Experiment(
        "molund-4.1",
        "Molund, Table 4.1: 5-bit task with diffusion and overwriting, % of trials with all 32 runs right",
        ("layer 1", "layer 2", "relative gain"),
        tuple(
            Row(f"rule {rule}, ({i},{r})", partial(_preliminary_trial, Stage(int(rule), i, r)), (None, None, gain))
            for rule, entry in PUBLISHED["4.1"].items()
            for (i, r), gain in zip(PRELIMINARY_SIZES, entry["means"], strict=True)
        ),
        decimals=1,
        summarise=_with_gain,
    ),
    _table("4.2", _FIVE_BIT, [(32, 40)]),
    _table("4.3", _FIVE_BIT, [(30, 30)] + [(30, 35)] * 3),
    _table("fig-4.2", _FIVE_BIT, [(30, 30)] + [(30, 20)] * 2),
    _table("fig-4.3", _FIVE_BIT, [(30, 30)] * 5),
    _table("fig-4.4", _FIVE_BIT, [(30, 30)] * 5, later_rule=62),
    _table("4.4", _TWENTY_BIT, [(16, 20)] * 3),
    Experiment(
        "molund-4.4-stacked",
        "Molund, Table 4.4: 20-bit task with the layers stacked as its text says, wrong steps; 3 x (16,20)",
        ("layer 1", "layer 2", "layer 3"),
        tuple(
            Row(f"rule {rule}", partial(_twenty_bit_trial, _stacked, [Stage(rule, 16, 20)] * 3)) for rule in (2, 60, 90)
        ),
    ),
    _table("4.5", _TWENTY_BIT, [(1, 0)] * 3),
    _table("4.6", _TWENTY_BIT, [(16, 100)] * 3, quick_rows=1),
    Experiment(
        "molund-4.7",
        "Molund, Table 4.7: the sizes that it quotes from Yilmaz for the 5-bit task, which name no rule",
        ("runs right of 32",),
        tuple(
            Row(f"rule {rule}, {name}", trial, (32,))
            for rule in (110, 150)
            for name, trial in (
                ("feed-forward, (16,32)", partial(_feed_forward_trial, Stage(rule, 16, 32))),
                ("distractor 50, (32,16)", partial(five_bit_trial, [Stage(rule, 32, 16)], distractor=50)),
            )
        ),
    ),
    _table("4.8", _VOWELS, [(20, 20)] * 3),
    _table("fig-4.8", _VOWELS, [(20, 30)] * 3),
    _table("fig-4.9", (_depth_trial, *_VOWELS[1:]), [(20, 50)] * 4, column="{} deep"),
    Experiment(
        "molund-5.1",
        "Molund, Table 5.1: recalled steps right of 5 in sequence 26; the thesis shows one chosen trial",
        ("layer 1", "layer 2", "layer 3"),
        (Row("rule 62", partial(_correction_trial, CORRECTING_STACK), (1, 3, 5)),),
    ),
    Experiment(
        "molund-b.1",
        "Molund, Table B.1: percentiles of the Japanese Vowels training set",
        ("20 %", "40 %", "60 %", "80 %"),
        tuple(
            Row(f"dimension {number}", partial(_percentiles_trial, int(number) - 1), tuple(entry["means"]), (0,) * 4)
            for number, entry in PUBLISHED["b.1"].items()
        ),
        full=1,
        decimals=7,
    ),
)
