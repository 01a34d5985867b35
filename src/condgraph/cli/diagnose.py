"""`condgraph diagnose`."""

from __future__ import annotations

from collections.abc import Iterator
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import condgraph as cg
from condgraph.cli.terminal import printable, running, tell
from condgraph.core.errors import InputError, check_known, one_of

_THEOREMS = ("graphical-lasso", "neighborhood", "ising", "frobenius", "inverse")
_ISING_ROWS = 50_000  # for an estimate, when the states are too many to list


def _theorem(text: str, *names: str, **limits: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="A theorem", **limits)


def _planning(text: str, *names: str, **limits: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Planning a study", **limits)


def diagnose(
    network: Annotated[
        Path, typer.Argument(help="A network saved as .json, or a precision matrix as a table.")
    ],
    theorem: Annotated[str | None, _theorem(f"One of {', '.join(_THEOREMS)}.")] = None,
    samples: Annotated[int | None, _theorem("The number of rows.", min=1)] = None,
    constant: Annotated[
        list[str] | None, _theorem("As c0=2 or delta=0.01. May be repeated.")
    ] = None,
    standardize: Annotated[
        bool, _theorem("Rescale to variances of 1 first.", "--standardize")
    ] = False,
    plan: Annotated[
        bool, _planning("Simulate to find how many rows are needed.", "--plan")
    ] = False,
    share: Annotated[float | None, _planning("The share of edges to find (0.9).")] = None,
    probability: Annotated[float | None, _planning("How sure that must be (0.8).")] = None,
    max_false: Annotated[float | None, _planning("The share that may be false (1).")] = None,
    min_weight: Annotated[float | None, _planning("Weaker edges need not be found (0).")] = None,
    trials: Annotated[int | None, _planning("Studies at the answer (100).", min=1)] = None,
    min_rows: Annotated[int | None, _planning("The least size to try (20).", min=2)] = None,
    max_rows: Annotated[int | None, _planning("The most (100,000).", min=2)] = None,
    max_count: Annotated[int | None, _planning("Where simulated counts end.", min=1)] = None,
    method: Annotated[str | None, _planning("As in fit.")] = None,
    select: Annotated[str | None, _planning("As in fit.")] = None,
    alpha: Annotated[float | None, _planning("As in fit.")] = None,
    jobs: Annotated[int, _planning("How many cores to use; -1 for all.")] = -1,
    seed: Annotated[int, Option(min=0, help="Seeds whatever is simulated.")] = 0,
) -> None:
    """Check the conditions for recovering a network, or plan how many rows that needs.

    Any option for planning implies --plan.
    """
    given: dict[str, Any] = {"share": share, "probability": probability, "max_false": max_false}
    given |= {"min_weight": min_weight, "n_trials": trials, "max_count": max_count}
    given |= {"min_rows": min_rows, "max_rows": max_rows}
    given |= {"method": method, "select": select, "alpha": alpha}
    goal = {name: value for name, value in given.items() if value is not None}
    with running():
        if not (theorem and samples) and (theorem or samples or constant or standardize):
            raise InputError("Give --theorem and --samples together, or no option of a theorem.")
        model, sections = _read(network), []
        if theorem:
            _note_hidden(model)
            about = _standardized(model) if standardize else model
            sections.append(repr(_guarantee(about, theorem, samples, constant or [], seed)))
        if plan or goal:
            found = cg.plan_sample_size(model, n_jobs=jobs, random_state=seed, **goal)
            sections += [found.curve.round(2).to_string(index=False), str(found)]
        sections = sections or list(_conditions(model, seed))
    typer.echo("\n\n".join(sections))


def _read(path: Path) -> cg.Network:
    import pandas as pd

    from condgraph.core.network import as_network
    from condgraph.data import as_matrix
    from condgraph.diagnostics.truths import as_gaussian

    if path.suffix.lower() == ".json":
        return as_network(cg.read_network(path))
    try:
        values, names = as_matrix(path)
    except InputError as error:
        if "is square" not in str(error):
            raise
        raise InputError(
            f"{str(path)!r} is not a square matrix. Save a network with: condgraph fit data.csv "
            "-o net.json"
        ) from None
    return as_gaussian(pd.DataFrame(values, columns=list(names))).network()


def _note_hidden(network: cg.Network) -> None:
    from condgraph.core.gaussian import n_hidden

    if n_hidden(network):
        tell("Note", "The theorem is about the observed variables alone, whose graph is dense.")


def _standardized(network: cg.Network) -> cg.Network:
    from condgraph.diagnostics.truths import as_gaussian

    return as_gaussian(network, standardize=True).network()


def _conditions(network: cg.Network, seed: int) -> Iterator[str]:
    from condgraph.core.gaussian import n_hidden

    checks, family = cg.diagnostics, network.report.family
    degree = abs(network.weights.sign()).sum(axis=1).max()
    yield (
        f"{len(network.names):,} variables, {network.n_edges:,} edges, "
        f"degree at most {degree:,.0f}, {printable(str(family))} family"
    )
    if family == "ising":
        found = checks.ising_incoherence(network, _ising_rows(network, seed))
        yield _incoherence("Logistic regressions, 0/1 coding", found)
    elif family != "gaussian":
        existence = checks.model_existence(network)
        verdict = "form" if existence.holds else "do not form"
        lines = [f"  {condition}" for condition in existence.conditions]
        yield "\n".join([f"The conditionals {verdict} a joint distribution.", *lines])
    elif n_hidden(network):
        yield (
            f"Hidden variables: {n_hidden(network)}\n"
            f"  Spikiness of the low-rank part: {checks.spikiness(network).value:.4g} (exact)"
        )
    else:
        yield from _gaussian_conditions(network)
    yield "For the rows that this network needs, add --plan."


def _gaussian_conditions(network: cg.Network) -> Iterator[str]:
    scales = {"standardised, as in fit": _standardized(network), "in the model's units": network}
    for units, model in scales.items():
        try:
            found = cg.diagnostics.incoherence(model)
            yield _incoherence(f"Graphical lasso, {units}", found)
        except InputError as error:  # past its limit; the nodewise version has none
            yield f"Graphical lasso, {units}\n  {error}"
        found = cg.diagnostics.neighborhood_incoherence(model)
        yield _incoherence(f"Neighbourhood lasso, {units}", found)
    yield "Incoherence is sufficient for a lasso to find the graph. Other methods do not need it."


def _incoherence(title: str, found: cg.diagnostics.Incoherence) -> str:
    lines = [str(found)]
    if found.worst_pair:
        lines.append(f"Worst non-edge: {printable(' -- '.join(found.worst_pair))}")
    if found.least_eigenvalue is not None:
        lines.append(f"Least Fisher eigenvalue: {found.least_eigenvalue:.4g} ({found.status})")
    return "\n  ".join([title, *lines])


def _ising_rows(network: cg.Network, seed: int) -> Any:
    """None if the exact values can be had."""
    from condgraph.diagnostics.irrepresentability import MOST_LISTED
    from condgraph.diagnostics.truths import components

    if max(map(len, components(network.weights))) <= MOST_LISTED:
        return None
    return cg.simulate.sample(network, _ISING_ROWS, random_state=seed)


def _guarantee(
    network: cg.Network, theorem: str, samples: int | None, constants: list[str], seed: int
) -> cg.diagnostics.Guarantee:
    theorem = one_of(_THEOREMS, theorem.replace("neighbour", "neighbor"), "--theorem")
    function = getattr(cg.diagnostics, f"{theorem.replace('-', '_')}_guarantee")
    try:
        given: dict[str, Any] = {n: float(v) for n, v in (text.split("=") for text in constants)}
    except ValueError:
        raise InputError("Give --constant as NAME=NUMBER, such as c0=2 or delta=0.01.") from None
    parameters = signature(function).parameters
    check_known(given, [n for n in parameters if n == "delta" or n[1:].isdigit()], "constant")
    if "delta" not in given and parameters["delta"].default is parameters["delta"].empty:
        raise InputError(f"The {theorem} theorem needs a delta. Add, say, --constant delta=0.1.")
    if theorem == "ising" == network.report.family:
        given["data"] = _ising_rows(network, seed)
    return function(network, samples, **given)
