"""The methods paragraph, built from the recipe so that no option can be left out of it.

Each sentence takes the options that it states out of `unsaid`. The last ones list what remains, so
an option with no wording here still appears, by its name and value.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np

from condgraph.core.errors import InputError, listed
from condgraph.core.meaning import MODELS, is_categorical, weight_name
from condgraph.core.network import Network
from condgraph.core.network_set import NetworkSet, as_network_or_set, members_of
from condgraph.core.recipe import NOT_KEPT, PER_ROW_KEYWORDS, OfTable, names_columns
from condgraph.core.report import Report
from condgraph.core.wording import in_quotes, number_of, printable
from condgraph.export import comparison_description, phrases, set_description
from condgraph.export.facts import (
    GIVEN,
    coded_as_one,
    false_edges,
    kind_counts,
    treatment_of,
    tuning_name,
    tuning_value,
    with_cs,
)
from condgraph.inference.comparison import Comparison

Options = dict[str, Any]
Result = Network | NetworkSet
_MOST_NAMES = 12
_ADJUSTED = "The variables were adjusted for"
_BARE_VERB = re.compile(r"(?:^|(?<=\. ))(Read|Left|Used)(?= )")  # as notes begin
_GAPS = re.compile(
    r"([\d,]+ cells? \([\d.]+%\)) (?:is|are) missing.*?(No row was dropped.*?\.(?= |$)|$)"
)


def methods_paragraph(network: object) -> str:
    """Describe a fit for a paper: the data, every option and correction, the result, the versions.

    Parameters
    ----------
    network : Network, NetworkSet or fitted estimator

    Returns
    -------
    str

    Raises
    ------
    InputError
        If the network's `info` was changed so that it no longer describes a fit.

    Examples
    --------
    >>> import numpy as np, condgraph as cg
    >>> walk = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> methods_paragraph(cg.learn_network(walk, alpha=0.1)).split(". ")[0]
    'We estimated a Gaussian graphical model of 3 continuous variables from 500 observations'
    """
    if isinstance(network, Comparison):
        return comparison_description.paragraph(network, methods_paragraph)
    network = as_network_or_set(network)
    try:
        return printable(" ".join(filter(None, _sentences(network))))
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"The network's info does not describe a fit as condgraph records it ({error!r}). "
            "Fit the network again, or write a picture."
        ) from error


def _sentences(network: Result) -> Iterator[str]:
    report, unsaid = network.report, network.recipe.keywords() if network.recipe else {}
    unsaid.pop("n_jobs", None)  # no result depends on it
    if report.n_samples is None:
        yield f"There are {number_of(len(network.names), 'variable')}."
    else:
        yield _data(network, report.n_samples, unsaid)
        if isinstance(network, NetworkSet):
            yield from set_description.design(network, unsaid)
        yield from _worded(phrases.READING, report, unsaid)
        yield from _treatment(network, unsaid)
        yield _method(network, unsaid)
        yield from _worded(phrases.FITTING, report, unsaid)
    yield _tuning(report, unsaid)
    if isinstance(network, NetworkSet):
        yield from set_description.outcome(network)
    else:
        yield _result(network, unsaid)
    yield from _inference(network, unsaid)
    seed = unsaid.pop("random_state", report.random_state)
    if unsaid:
        yield f"Further settings were {'; '.join(_named(report, unsaid))}."
    yield f"We used {report.software}{'' if seed is None else f', with random seed {seed}'}."


def _worded(wordings: phrases.Wordings, report: Report, unsaid: Options) -> Iterator[str]:
    """The words for each of these options that was given, if its value has any."""
    for name, wording in wordings.items():
        if name not in unsaid:
            continue
        if isinstance(wording, str):
            yield wording.format(_value(name, unsaid.pop(name), report))
        elif isinstance(unsaid[name], str | bool) and unsaid[name] in wording:
            yield wording[unsaid.pop(name)]


def _named(report: Report, unsaid: Options) -> list[str]:
    return [f"{name} = {_value(name, value, report)}" for name, value in unsaid.items()]


def _value(name: str, value: Any, report: Report) -> str:
    """An option's value in words. Those of single rows are data, and are not told."""
    is_per_row = name in PER_ROW_KEYWORDS and not names_columns(value, report.n_rows or 0)
    if is_per_row or value is NOT_KEPT or isinstance(value, OfTable):
        return "values given separately"
    return _plain(value)


def _plain(value: Any) -> str:
    if isinstance(value, Mapping):
        entries = [f"{_plain(key)}: {_plain(entry)}" for key, entry in value.items()]
        return listed(entries, _MOST_NAMES)
    if len(shape := getattr(value, "shape", ())) > 1:
        return f"a table of {' by '.join(f'{side:,}' for side in shape)} values"
    if shape or isinstance(value, list | tuple | range):
        return listed(list(map(_plain, value)), _MOST_NAMES) or "none"
    if isinstance(value, float | np.floating):
        return f"{value:.10g}"
    return in_quotes(value) if isinstance(value, str) else str(value)


def _take(unsaid: Options, *names: str) -> None:
    for name in names:
        unsaid.pop(name, None)


def _data(network: Result, n_samples: float, unsaid: Options) -> str:
    report, size = network.report, len(network.names)
    variables = number_of(size, "variable")
    if len(kinds := set(report.kinds.values())) == 1:
        variables = number_of(size, f"{min(kinds)} variable")
    elif kinds:
        variables += f" ({kind_counts(report)})"
    given = unsaid.pop("n_samples", None)
    is_less = round(n_samples) != round(given or report.n_rows or n_samples)
    effective = f" (effective sample size {n_samples:,.0f})" * is_less
    if report.n_rows is not None:
        declared = f", which we declared to be worth {given:,.0f} independent ones" if given else ""
        source = f"{report.n_rows:,} observations{declared}{effective}"
    elif report.treatment:
        source = f"a covariance matrix (effective sample size {n_samples:,.0f})"
        source += f", which came from {given:,.0f} observations" if given else ""
    else:
        source = f"the covariance matrix of {n_samples:,.0f} observations"
    _take(unsaid, "family", "covariance")
    return f"We estimated {set_description.model(network, unsaid)} of {variables} from {source}."


def _treatment(network: Result, unsaid: Options) -> Iterator[str]:
    """What was done to the table, mostly in the words of the steps that did it."""
    report = network.report
    corrections = tuple(report.corrections.values())
    steps = [line for line in treatment_of(network) if not line.startswith(corrections)]
    if (off := unsaid.pop("face_value", False)) is True:
        yield "The table was taken at face value, with no automatic corrections."
    elif off:
        yield f"These automatic corrections were turned off: {_plain(off)}."
    prices = [note for note in report.advice if note.startswith("Used each ")]
    for text in (*prices, *corrections):
        yield _BARE_VERB.sub(lambda verb: f"We {verb[0].lower()}", text)
    if "covariates" in unsaid:
        names = _value("covariates", unsaid.pop("covariates"), report)
        is_told = any(line.startswith(_ADJUSTED) for line in steps)
        yield "" if is_told else f"{_ADJUSTED} {names}."
    for gaps in filter(None, map(_GAPS.match, report.advice)):
        is_told = any(line in gaps.string for line in steps)
        yield f"Of the table, {gaps[1]} were missing."
        yield "" if is_told else gaps[2]
    yield from steps
    yield "Binary variables were coded 0 and 1." * (report.family == "ising")
    if levels := coded_as_one(network, _MOST_NAMES):
        yield f"The level that counts as 1, and that signs refer to, is {levels}."


def _method(network: Result, unsaid: Options) -> str:
    report, method = network.report, unsaid.pop("method", "")
    if method == "given":
        _take(unsaid, "graph")
        text = "The graph was given, and we fitted its weights by maximum likelihood"
    else:
        graphs = "graph" if isinstance(network, Network) else "graphs"
        text = f"We found the {graphs} by {phrases.METHODS.get(method, report.method)}"
    correlation = unsaid.pop("correlation", report.correlation)
    if correlation and correlation != "auto":  # whose choices the treatment has told
        text += f", applied to {phrases.CORRELATIONS.get(correlation, correlation)} correlations"
    if method == "bayesian" and report.family != "gaussian":
        kinds = set(report.kinds.values())
        text += f", in which {phrases.SAMPLER} gives each edge a probability."
        text += "".join(f" {words}" for of, words in phrases.AVERAGING.items() if kinds & {*of})
    elif method == "bayesian":
        text += f", in which {phrases.SAMPLER} gives each edge a probability."
    if rule := report.rule:
        _take(unsaid, "rule")
        text += f". An edge had to be selected by {phrases.RULES[rule]} (the {rule.upper()} rule)"
    if report.max_count:
        _take(unsaid, "counts", "max_count")
        text += f". Counts were modelled as Poisson, truncated at {report.max_count:,}"
    return f"{text.removesuffix('.')}."


def _tuning(report: Report, unsaid: Options) -> str:
    selection = GIVEN if report.selection is None else report.selection
    selector, is_given = selection["selector"], selection["selector"] == "given"
    if report.expected_false_edges is not None:
        _take(unsaid, "alpha")
        how = phrases.THRESHOLDS[report.threshold == 0.5] * (not is_given)
        return (
            f"We kept edges with a probability above {report.threshold:.3g}{how}; "
            f"{false_edges(report.expected_false_edges)}."
        )
    if not report.alpha and report.selection is None:
        return ""
    subject = f"The {tuning_name(report)} ({tuning_value(report)})"
    if selection.get("node_alphas"):
        subject = f"Each regression's penalty (median {report.alpha:.3g})"
    if np.ndim(alpha := unsaid.pop("alpha", None)) or alpha is NOT_KEPT:
        subject = "The penalty of each pair"
    if report.forward is not None:
        _take(unsaid, "backward")
    if report.rank_penalty:
        _take(unsaid, "rank_penalty")
    _take(unsaid, *(name for name in ("lag_alpha", "joint_alpha") if name in vars(report)))
    if is_given:
        return f"{subject} was set by hand."
    select = unsaid.pop("select", None)
    own = asdict(select) if is_dataclass(select) and not isinstance(select, type) else {}
    wording = phrases.SELECTORS.get(selector, "")
    how = wording.format_map(selection) or selector
    if selection.get("gamma") is not None:
        _take(unsaid, "gamma")
        how += " of the unpenalised refits" if selection.get("refit") else " of the penalised fits"
    if "splitter" in selection:  # which has its own order and seed
        how, own = f"{how}, split by {selection['splitter']}", {}
    _take(own, "n_jobs", "refit", *re.findall(r"{(\w+)", wording))
    own = {name: value for name, value in own.items() if value is not None}
    how = ", ".join([how, *_worded(phrases.SELECTOR_OPTIONS, report, own), *_named(report, own)])
    return f"{subject} was chosen by {how}."


def _result(network: Network, unsaid: Options) -> str:
    if network.directed:
        return f"The network has {set_description.lagged_effects(network)}; {phrases.LAGGED}."
    report, pairs = network.report, math.comb(len(network.names), 2)
    text = f"The network has {network.n_edges:,} of {number_of(pairs, 'possible edge')}"
    if report.rank is not None:
        text += f", given {number_of(report.rank, 'hidden variable')}"
    if (weight := weight_name(network)) == MODELS[report.family][1]:  # else they could be anything
        text += f". Edge weights are {weight}s{_how_weighted(network, unsaid)}"
        text += "; those at a categorical variable have no sign" * any(is_categorical(network))
    return f"{text}."


def _how_weighted(network: Network, unsaid: Options) -> str:
    report, method = network.report, network.recipe and network.recipe.method
    asked = unsaid.pop("refit_weights", False)
    ridge = report.certificate.get("ridge")
    inflated = f"with the variances inflated by {100 * ridge:g}% so that it exists" if ridge else ""
    if "shrinkage" in network.node_parameters:
        text = ", shrunk by a ridge that grows with the doubt about each variable's edges"
        return text + (inflated and f", in a fit {inflated}")
    if report.refitted and report.family != "gaussian":
        text = ", each the mean of two regressions refitted on that graph with a slight penalty"
        separated = ", which sets the size of an edge where a combination of levels never occurs"
        return text + separated * bool(report.levels)
    if report.refitted:
        return f", from a fit on that graph {inflated or 'without shrinkage'}"
    if asked or method == "bayesian":
        return ", from each variable's regression on its neighbours"
    is_lasso = method in ("glasso", "neighborhood", "latent")
    return ", shrunk by the penalty" * (is_lasso and bool(report.alpha))


def _inference(network: Result, unsaid: Options) -> Iterator[str]:
    report = network.report
    if account := report.bootstrap:
        draws = "bootstrap resamples" if account.get("replace", True) else "random halves"
        yield (
            f"The estimation was repeated on {account['n_resamples']:,} {draws} of "
            f"{_units(account)}, which gave each edge a 95% interval and the share of resamples "
            "that contain it. These describe stability, and are not tests."
        )
    if dropped := with_cs(network):
        draws = "ever smaller subsamples"
        if account := next(iter(dropped.values())).case_dropping:
            draws = f"{account['n_resamples']:,} {draws} of {_units(account)}"
        values = "; ".join(
            ", ".join(f"{x:.2f} for {name.replace('_', ' ')}" for name, x in own.cs.items()) + where
            for where, own in dropped.items()
        )
        yield f"In case dropping, on {draws}, the correlation stability coefficient was {values}."
    if account := report.pvalues:
        errors = ", with jackknife standard errors" * (
            account.get("standard_errors") == "jackknife"
        )
        yield (
            f"We tested each pair's partial correlation {phrases.TESTS[account['test']]}{errors}, "
            "and adjusted the p-values to q-values by the Benjamini-Hochberg procedure."
        )
        if fdr := account.get("fdr"):
            _take(unsaid, "alpha", "test")
            yield f"Edges are the pairs with q at most {fdr:g}."
    if any("predictability" in member.node_statistics for member in members_of([network])):
        folds = f"{report.predictability_folds}-fold " * bool(report.predictability_folds)
        yield (
            "Each variable's predictability is its R-squared or, if it is discrete, its accuracy "
            f"above chance, on held-out rows in a {folds}cross-validation of the whole estimation."
        )


def _units(account: Mapping[str, Any]) -> str:
    count = f"{account['n_units']:,} " if "n_units" in account else ""
    seed = f" (seed {account['random_state']})" if "random_state" in account else ""
    return f"the {count}{account.get('units', 'rows')}{seed}"
