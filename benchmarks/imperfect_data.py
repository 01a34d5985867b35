"""What each correction gains, for docs/calibration.md. The arguments are the seeds."""

import sys
from functools import partial

import numpy as np
import pandas as pd
from harness import HERE, judge, print_header, print_row
from matplotlib.figure import Figure
from scipy import special, stats

import condgraph as cg

recovery = judge("recovery")

FIGURES = HERE.parent / "docs" / "figures"
SIZES = 250 * 4 ** np.arange(5)
REPEATS = 5
NOISE = 0.25  # of each variable's variance


def unchanged(rows, rng):
    return rows


def noisy(rows, rng):
    return rows + rng.normal(scale=NOISE**0.5, size=rows.shape)


def gaps_at_random(rows, rng):
    return np.where(rng.random(rows.shape) < 0.2, np.nan, rows)


def gaps_by_values(rows, rng):
    """Every other column loses 40% of its cells, mostly where the one before it is high."""
    rows = rows.copy()
    chance = 0.8 * special.expit(3 * rows[:, ::2])
    rows[:, 1::2][rng.random(chance.shape) < chance] = np.nan
    return rows


def distorted(rows, rng):
    shapes = [np.exp, lambda x: x**3, lambda x: stats.t.ppf(special.ndtr(x), 2), special.ndtr]
    return np.column_stack([shapes[j % 4](column) for j, column in enumerate(rows.T)])


def items(rows, rng):
    """Five levels. Most answers are low on one item, and high on the next."""
    sign = (-1) ** np.arange(rows.shape[1])
    return sign * np.digitize(sign * rows, [0, 0.6, 1.1, 1.6]) + 4.0 * (sign < 0)


def batches(rows, rng):
    """Four batches, each with a shift of its own in each column."""
    batch = np.arange(len(rows)) % 4
    shifted = rows + rng.normal(size=(4, rows.shape[1]))[batch]
    return pd.DataFrame(shifted).assign(batch=pd.Categorical(batch))


def shares(rows, rng):
    return special.softmax(rows, axis=1)


def given(**options):
    return partial(cg.learn_network, **options)


def complete_rows(rows):
    """None where too few rows are left to fit."""
    rows = rows[~np.isnan(rows).any(axis=1)]
    return cg.learn_network(rows) if len(rows) >= 10 else None


def mean_filled(rows, **options):
    return cg.learn_network(np.where(np.isnan(rows), np.nanmean(rows, axis=0), rows), **options)


GAPS = {
    "Default (EM)": given(),
    "Pairwise": given(missing="pairwise"),
    "Mean filling": mean_filled,
    "Dropping rows": complete_rows,
}
RECOVERY = {
    "Clean": (unchanged, {"Default": given()}),
    "Gaps at random": (gaps_at_random, GAPS),
    "Gaps by values": (gaps_by_values, GAPS),
    "Noise": (noisy, {"`noise=`": given(noise=NOISE), "Ignored": given()}),
    "Distorted": (distorted, {"Default": given(), "Pearson": given(correlation="pearson")}),
    "Ordinal": (items, {"Default": given(), "Pearson": given(correlation="pearson")}),
    "Batches": (
        batches,
        {"`covariates=`": given(covariates="batch"), "Ignored": given(exclude=["batch"])},
    ),
    "Shares": (shares, {"`compositional=True`": given(compositional=True), "Ignored": given()}),
}
PANELS = {
    "Noise": (
        noisy,
        {
            "corrected": given(noise=NOISE),
            "corrected, nodewise": given(noise=NOISE, method="neighborhood"),
            "ignored": given(),
        },
    ),
    "Gaps by values": (
        gaps_by_values,
        {"EM": given(), "pairwise": given(missing="pairwise"), "mean filling": mean_filled},
    ),
    "Distorted": (
        distorted,
        {
            "normal scores": given(correlation="normal-scores"),
            "Kendall": given(correlation="kendall"),
            "Pearson": given(),
        },
    ),
    "Ordinal": (items, {"polychoric": given(correlation="polychoric"), "Pearson": given()}),
}


def unit_variances(rows, precision):
    return rows / np.sqrt(np.linalg.inv(precision).diagonal())


def compare_recovery(seeds):
    """Mean Matthews correlation, by shape. A table that cannot be fitted scores 0."""
    problems = [problem for seed in seeds for problem in recovery.problems(seed)]
    print_header("Data", "Treatment", *(f"{n:,} x {p}" for n, p in recovery.SHAPES), "Mean")
    for case, (spoil, fits) in RECOVERY.items():
        rng = np.random.default_rng(seeds)
        tables = [spoil(unit_variances(rows, truth), rng) for _, rows, truth in problems]
        for name, fit in fits.items():
            scores = [
                0 if network is None else recovery.matthews(network.weights.toarray(), truth)
                for network, (_, _, truth) in zip(map(fit, tables), problems, strict=True)
            ]
            means = np.reshape(scores, (-1, len(recovery.SHAPES))).mean(axis=0)
            print_row(case, name, *(f"{mean:.2f}" for mean in means), f"{means.mean():.3f}")


def chain_error(spoil, fit, n_rows, seed):
    """The Frobenius error in the partial correlations of a chain of 20, at a root-n penalty."""
    rng, position = np.random.default_rng([seed, n_rows]), np.arange(20)
    precision = np.linalg.inv(0.6 ** np.abs(position - position[:, None]))
    root = np.sqrt(precision.diagonal())
    rows = spoil(recovery.sample(precision, n_rows, rng), rng)
    weights = fit(rows, alpha=np.sqrt(np.log(20) / n_rows)).weights.toarray()
    return np.linalg.norm(weights - np.eye(20) + precision / np.outer(root, root))


def compare_rates(seed):
    figure = Figure(figsize=(9.6, 2.8), layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharey=True)
    print_header("Data", "Estimator", *(f"n = {n:,}" for n in SIZES), "Slope")
    for axes, (case, (spoil, fits)) in zip(panels, PANELS.items(), strict=True):
        axes.loglog(SIZES, 6 / np.sqrt(SIZES), ":", color="grey")
        styles = [*["o-C0", "s-C1"][: len(fits) - 1], "^-k"]  # the naive estimator is the last
        for (name, fit), style in zip(fits.items(), styles, strict=True):
            error = partial(chain_error, spoil, fit)
            errors = [np.mean([error(n, seed + r) for r in range(REPEATS)]) for n in SIZES]
            slope = np.log(errors[-1] / errors[2]) / np.log(SIZES[-1] / SIZES[2])
            print_row(case, name, *(f"{value:.3f}" for value in errors), f"{slope:.2f}")
            axes.loglog(SIZES, errors, style, markersize=4, label=name)
        axes.set(title=case, xlabel="Rows", ylim=(0.01, 3))
        axes.legend(frameon=False, fontsize=8, loc="lower left")
    panels[0].set_ylabel("Error")
    figure.savefig(FIGURES / "imperfect-rates.png", dpi=90)


def draw_example(seed):
    """What ignoring noise does to one graph, however many rows there are."""
    rng, position = np.random.default_rng(seed), np.arange(12)
    precision = np.linalg.inv(0.8 ** np.abs(position - position[:, None]))
    rows = noisy(recovery.sample(precision, 20_000, rng), rng)
    figure = Figure(figsize=(6.4, 2.9), layout="constrained")
    fits = {"Noise ignored": given(), "Corrected": given(noise=NOISE)}
    panels = figure.subplots(1, 2)
    for axes, (name, fit) in zip(panels, fits.items(), strict=True):
        network = fit(rows)
        weights = np.ma.masked_equal(network.weights.toarray(), 0)
        image = axes.imshow(weights, cmap="coolwarm", vmin=-0.6, vmax=0.6)
        axes.set(title=f"{name}: {network.n_edges} edges", xticks=[], yticks=[])
    figure.colorbar(image, ax=panels, label="Partial correlation")
    figure.savefig(FIGURES / "imperfect-noise.png", dpi=90)


if __name__ == "__main__":
    seeds = [int(seed) for seed in sys.argv[1:]] or [101, 102]
    FIGURES.mkdir(exist_ok=True)
    draw_example(seeds[0])
    compare_rates(seeds[0])
    compare_recovery(seeds)
