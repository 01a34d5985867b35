"""Reading groups of rows, and fitting a Gaussian network to each.

What decides the meaning of a column, such as its changes in place of its levels, is judged on all
the rows, so that the networks can be compared. What concerns single rows is judged in each group.
"""

import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from condgraph.core.dataset import Dataset, Kind
from condgraph.core.errors import InputError, in_group, one_of, quoted
from condgraph.core.network import Network
from condgraph.core.network_set import NetworkSet
from condgraph.core.recipe import NOT_KEPT, Recipe
from condgraph.core.report import Report
from condgraph.core.wording import in_groups, number_of
from condgraph.covariance.weights import n_cases, without_weightless_rows
from condgraph.data.cells import MissingValues, as_list, code_levels
from condgraph.data.rows import ROW_OPTIONS, column_names, row_codes
from condgraph.data.sources import named_variables, read_table
from condgraph.data.stacking import are_tables
from condgraph.data.table import Table
from condgraph.fitting.corrections import corrections_of, tidied, with_corrections
from condgraph.fitting.plan import Plan, prepare_rows
from condgraph.fitting.pooling import by_name, stacked_table, without_corrections
from condgraph.methods.bayesian import BayesianSpec
from condgraph.methods.groups import fit_groups
from condgraph.methods.sample import Sample, independence_of
from condgraph.runtime import progress
from condgraph.runtime.parallel import blas_threads_for
from condgraph.runtime.versions import SOFTWARE
from condgraph.tidying.columns import read_measurements
from condgraph.tidying.design import constant_within
from condgraph.tidying.rows import tidy_alike, tidy_rows
from condgraph.tidying.screening import series_of

_FEWEST_ROWS = 3
_ACROSS_GROUPS = frozenset({"repeats", "depth", "trends", "subjects"})


def prepare_groups(data: Any, recipe: Recipe) -> tuple[Dataset, Callable[[Dataset], NetworkSet]]:
    """Read groups, and return their rows with the joint fit of those rows or of a resample."""
    one_of(["groups", "bayesian"], recipe.method or "groups", "method")
    if unused := sorted({*recipe.method_keywords()} - {"method", "sweeps", "tol", "refit_weights"}):
        raise InputError(
            f"The joint fit of groups has no use for {quoted(unused)}. Drop it, or use "
            "JointGraphicalLasso for a penalised fit."
        )
    dataset, plan = read_groups(data, recipe.changed(method="bayesian"))
    if len(dataset.group_names) < 2:
        raise InputError(
            f"There is only the group {dataset.group_names[0]!r}. Give two or more, or fit it with "
            "learn_network (without --group)."
        )
    return dataset, GroupPlan(plan, _checksum(dataset))


@dataclass(frozen=True, eq=False)
class GroupPlan:
    """A recipe for groups with nothing left open. Call it on the rows, or on a resample."""

    plan: Plan
    checksum: int  # of the user's own rows, which alone get checks and advice

    def __call__(self, dataset: Dataset) -> NetworkSet:
        with blas_threads_for(len(dataset.names)):
            samples = samples_of(dataset, self.plan, _checksum(dataset) != self.checksum)
            fit = fit_groups(_in_order(samples), cast(BayesianSpec, self.plan.spec))
        first = next(iter(fit.networks.values()))
        report = Report(
            method=first.report.method,
            family="gaussian",
            n_rows=len(dataset.values),
            n_samples=sum(sample.n_samples for sample in samples.values()),
            kinds=dict(zip(dataset.names, dataset.kinds, strict=True)),
            correlation=first.report.correlation,
            random_state=first.report.random_state,
            change_rate=fit.change,
            software=SOFTWARE,
            advice=[*dataset.notes, *_advice(fit.networks)],
        )
        recipe = self.plan.recipe.changed(method="groups")
        networks = NetworkSet(fit.networks, report, recipe=recipe, differences=fit.differences)
        return with_corrections(networks, dataset)


def _in_order(samples: dict[str, Sample]) -> dict[str, Sample]:
    """Labels that were merely sorted as text are put in the order of their numbers: w2, w10."""
    if list(samples) != sorted(samples) or not all(name[:1].isalpha() for name in samples):
        return samples
    padded = {name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in samples}
    return {name: samples[name] for name in sorted(samples, key=padded.__getitem__)}


def _checksum(dataset: Dataset) -> int:
    return zlib.crc32(dataset.values.tobytes())


def _advice(networks: Mapping[str, Network]) -> list[str]:
    """The groups' advice. What differs only in its numbers and names is given once."""
    alike: dict[str, list[tuple[str, str]]] = {}
    for name, network in networks.items():
        for text in network.report.advice:
            alike.setdefault(re.sub(r"'[^']*'|[\d\W]", "", text), []).append((name, text))
    return [in_groups([name for name, _ in own], own[0][1]) for own in alike.values()]


def read_groups(data: Any, recipe: Recipe) -> tuple[Dataset, Plan]:
    """Read one table with `recipe.groups`, or a list or mapping of tables, and resolve the recipe.

    Returns
    -------
    dataset : Dataset
        The tidied rows, group after group, with `groups`, `group_names` and `group_effects`.
    plan : Plan
        Its recipe repeats the reading, on data of the same form.

    Raises
    ------
    InputError
        If there are no groups, their columns differ, or one has too few rows.
    """
    if recipe.family not in (None, "gaussian") or recipe.covariance:
        raise InputError(
            "Networks of groups are Gaussian, and are fitted to tables of rows. Drop family and "
            "covariance (--family, --covariance)."
        )
    progress.report("Reading")
    given = recipe = recipe.changed(family="gaussian")
    if are_tables(data):
        if not len(data) or recipe.groups is not None:
            raise InputError("Give a table for each group, or one table and its groups (--group).")
        table, recipe, notes = stacked_table(by_name((data,)), recipe)
    else:
        table, notes = read_table(data, recipe.reading), []
        recipe = recipe.changed(transpose=None, metadata=None)
    recipe, more = _without_design_columns(table, recipe)
    dataset, plan = prepare_rows(table, recipe, _tidied_by_group, "left out")
    # What was found in these data is found again in others.
    own = {"columns", "exclude", "transpose", "metadata"}
    own |= {name for name in ROW_OPTIONS if getattr(recipe, name) is not getattr(given, name)}
    plan = replace(plan, recipe=plan.recipe.changed(**{name: getattr(given, name) for name in own}))
    return replace(dataset, notes=(*dataset.notes, *notes, *more)), plan


def samples_of(dataset: Dataset, plan: Plan, is_resample: bool = False) -> dict[str, Sample]:
    """Each group's evidence, about its own means and with its own effective number of rows.

    `dataset` is that of `read_groups`, or a resample of it. The samples' datasets have no groups.
    """
    samples = {}
    for name, part in split_groups(dataset).items():
        with in_group(name):
            independence = 1 / part.design_effect.typical
            samples[name] = Sample.of_part(
                part, plan.recipe.treatment, independence, strict=not is_resample
            )
    return samples


def split_groups(dataset: Dataset) -> dict[str, Dataset]:
    """Each group's rows as a table of their own, without what was said of the whole table."""
    bare = replace(dataset, groups=None, group_names=(), group_effects=(), notes=())
    effects = dataset.group_effects or [dataset.design_effect] * len(dataset.group_names)
    return {
        name: replace(bare.take(np.flatnonzero(dataset.groups == group)), design_effect=effect)
        for group, (name, effect) in enumerate(zip(dataset.group_names, effects, strict=True))
    }


def _without_design_columns(table: Table, recipe: Recipe) -> tuple[Recipe, list[str]]:
    """The recipe without the columns that describe a group or count its rows, and notes on that."""
    if table.dataset is not None and table.dataset.groups is not None and recipe.groups is None:
        return recipe, []
    if recipe.groups is None or recipe.groups is NOT_KEPT:
        raise InputError("Give a table for each group, or one table and its groups (--group).")
    reading = recipe.reading_values()
    corrections, notes = corrections_of(recipe), []
    missing = MissingValues.including(recipe.missing_values)
    groups = row_codes(table, "groups", reading["groups"], missing)[0]
    if "subjects" in corrections and recipe.columns is None:
        named = named_variables(reading).union(map(str, as_list(recipe.exclude)))
        named |= {n for o in ROW_OPTIONS for n in column_names(table, o, reading.get(o)) or ()}
        values = table.numbers.copy()
        for j in table.unparsed:
            values[:, j] = code_levels(table, j, missing).codes
        fixed = [table.names[j] for j in constant_within(values, groups)]
        if fixed := [name for name in fixed if name not in named]:
            reading["exclude"] = [*as_list(recipe.exclude), *fixed]
            recipe = recipe.changed(exclude=reading["exclude"])
            notes.append(f"Left out {quoted(fixed)}, which never varied within a group.")
    if "counters" in corrections and recipe.subjects is None and recipe.time is None:
        found = read_measurements(table, {"subjects", "counters"}, categories=True, **reading)[1]
        if not found:  # each group may be a series, with a clock that starts again
            reading["subjects"] = reading["groups"]
            time = read_measurements(table, {"counters"}, categories=True, **reading)[1].get("time")
            if time is not None:
                recipe = recipe.changed(time=time)
                notes.append(f"Took the rows' order from {quoted(as_list(time))}.")
    return recipe, notes


def _tidied_by_group(dataset: Dataset, recipe: Recipe) -> Dataset:
    """`tidied`, with each group's drift, outliers and design effect judged on its own rows."""
    corrections, may_change = (
        corrections_of(recipe),
        not (recipe.compositional or recipe.corrects_noise),
    )
    share = independence_of(n_cases(len(dataset.values), dataset.weights), recipe.n_samples)
    dataset = _checked(without_weightless_rows(dataset.with_positions()))
    if dataset.subjects is not None and series_of(dataset).max() < len(dataset.group_names):
        dataset = replace(dataset, subjects=None)  # a subject per group: its rows are what is drawn
    dataset = _checked(tidy_rows(dataset, corrections & _ACROSS_GROUPS, may_change, True))
    within = without_corrections(recipe, _ACROSS_GROUPS)
    parts: dict[str, Dataset] = {}
    for name, part in split_groups(replace(dataset, corrections={}, discounted={})).items():
        progress.report("Checking the groups' rows", len(parts) / len(dataset.group_names))
        if "subjects" in dataset.corrections:  # the design effect allows for their means
            part = part.corrected("subjects", "")
        elif "trends" in corrections and may_change:
            part = tidy_alike(part, {"trends"}, {}, {}, is_gaussian=True)
        if recipe.n_samples is not None:
            cases = n_cases(len(part.values), part.weights)
            within = within.changed(n_samples=min(max(share * cases, 2), cases))
        with in_group(name):
            parts[name] = tidied(part, within)
    return _joined(dataset, parts)


def _checked(dataset: Dataset) -> Dataset:
    sizes = np.bincount(np.asarray(dataset.groups), minlength=len(dataset.group_names))
    if len(small := np.flatnonzero(sizes < _FEWEST_ROWS)):
        others = [dataset.group_names[group] for group in small[1:]]
        raise InputError(
            f"Group {dataset.group_names[small[0]]!r} has "
            f"{number_of(int(sizes[small[0]]), 'usable row')}, and a network needs at least "
            f"{_FEWEST_ROWS}.{f' Too small also: {quoted(others)}.' if others else ''} Merge small "
            "groups with others, or leave their rows out."
        )
    return dataset


def _joined(whole: Dataset, parts: dict[str, Dataset]) -> Dataset:
    """The groups' tidied rows as one table again, with a record of what was done to each."""
    tables = list(parts.values())
    sizes = [len(part.values) for part in tables]
    if any(part.time is not None for part in tables):  # some were found to be series
        tables = [
            replace(part, time=np.arange(float(size))) if part.time is None else part
            for part, size in zip(tables, sizes, strict=True)
        ]
    fields: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in tables])
        for name, value in vars(tables[0]).items()
        if isinstance(value, np.ndarray)
    }
    kinds: list[Kind] = [
        next((kind for kind in own if kind != first), first)
        for first, *own in zip(whole.kinds, *(part.kinds for part in tables), strict=True)
    ]
    discounted = dict(whole.discounted)
    for name in dict.fromkeys(name for part in tables for name in part.discounted):
        rows = [row for part in (whole, *tables) for row in part.discounted.get(name, ())]
        discounted[name] = tuple(sorted(rows))
    joined = replace(
        whole,
        **fields,
        groups=np.repeat(np.arange(len(tables)), sizes),
        group_effects=tuple(part.design_effect for part in tables),
        kinds=tuple(kinds),
        labels={n: x for n, x in whole.labels.items() if all(n in part.labels for part in tables)},
        notes=tuple(dict.fromkeys(note for part in (whole, *tables) for note in part.notes)),
        block_length=max(part.block_length or 0 for part in tables) or None,
        discounted=discounted,
    )
    for correction in dict.fromkeys(name for part in tables for name in part.corrections):
        if made := [name for name, part in parts.items() if part.corrections.get(correction)]:
            sentence = parts[made[0]].corrections[correction]
            joined = joined.corrected(correction, in_groups(made, sentence))
    return joined
