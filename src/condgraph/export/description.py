"""A fit in words: labelled facts for the terminal and the report, and a methods paragraph."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

from condgraph.core.errors import quoted
from condgraph.core.meaning import MODELS, is_categorical, weight_name
from condgraph.core.network import Network
from condgraph.core.report import Report, Selection
from condgraph.core.wording import number_of, printable

_GIVEN: Selection = {"selector": "given"}
_METHODS = {
    "bayesian": (
        "approximate Bayesian model averaging, in which a Gibbs sampler over graphs, with a prior "
        "learned from the data, gives each edge a probability"
    ),
    "glasso": "the graphical lasso (L1-penalised maximum likelihood)",
    "neighborhood": "the neighbourhood lasso (regressing each variable on the rest)",
    "stepwise": "a stepwise search that adds and removes edges",
    "latent": (
        "the latent graphical lasso (penalised likelihood with a sparse and a low-rank part)"
    ),
    "latent-thresholding": "thresholding the precision matrix into a sparse and a low-rank part",
    "tests": "testing partial correlations",
}
_RULES = {"and": "both its regressions", "or": "either of its regressions"}
_SELECTORS = {
    "cross-validation": "{folds}-fold cross-validation",
    "StARS": (
        "the stability approach to regularisation selection (StARS; {n_subsamples} subsamples of "
        "{subsample_rows:,} rows, instability at most {threshold:g})"
    ),
    "RIC": "the rotation information criterion (RIC)",
    "agreement with an unshrunk fit": "its graph's agreement with that of an unpenalised search",
    "EBIC": "the extended Bayesian information criterion (EBIC, gamma = {gamma:g})",
}
_TESTS = {
    "exact": "given all other variables",
    "debiased": "given the variables that sparse regressions chose for either end",
}
_CORRELATIONS = {"pearson": "Pearson", "spearman": "Spearman", "kendall": "Kendall"}


def facts(network: Network) -> dict[str, str]:
    """The lines that apply, by label. A network that was not fitted here has few."""
    report = network.report
    rule = f", {report.rule.upper()} rule" if report.rule else ""
    if fdr := (report.pvalues or {}).get("fdr"):
        rule = f", at a false discovery rate of {fdr}"
    columns: dict[str, list[str]] = {}
    for name, kind in report.kinds.items() if report.family == "mixed" else ():
        columns.setdefault(f" {kind}", []).append(name)
    n_nodes, n_edges = len(network.names), network.n_edges
    density = n_edges / max(math.comb(n_nodes, 2), 1)
    isolated = int((network.weights.count_nonzero(axis=1) == 0).sum())
    cs = ", ".join(f"{printable(name)} {value:.2f}" for name, value in report.cs.items())
    lines = {
        "Data": _data_fact(report, number_of(n_nodes, "variable")),
        **{kind: quoted(names, 8) for kind, names in columns.items()},
        "Treatment": "\n".join(map(printable, report.treatment)),
        "Method": report.method + rule,
        _tuning_name(report).capitalize(): _tuning_fact(report),
        "Hidden": "" if report.rank is None else number_of(report.rank, "variable"),
        "Certificate": _certificate(report),
        "Network": f"{number_of(n_edges, 'edge')} ({density:.1%} of pairs), {isolated:,} isolated",
        "Stability": cs and f"CS coefficients (0.25 is the least to trust): {cs}",
    }
    return {label: line for label, line in lines.items() if line}


def _data_fact(report: Report, variables: str) -> str:
    if report.n_rows is not None:
        model = MODELS[report.family][0]
        return f"{report.n_rows:,} rows, {variables} ({_kinds(report)}), modelled as {model}"
    if report.n_samples is None:
        return variables
    if report.treatment:
        return f"covariance of {variables}, effective sample size {report.n_samples:,.0f}"
    return f"covariance of {variables} from {report.n_samples:,.0f} rows"


def _tuning_fact(report: Report) -> str:
    if report.expected_false_edges is not None:
        doubt = _false_edges(report.expected_false_edges)
        return f"edges more than {report.threshold:.0%} probable; {doubt}"
    if not report.alpha and report.selection is None:
        return ""
    selection, value = _GIVEN if report.selection is None else report.selection, _setting(report)
    if selection.get("node_alphas"):
        value = f"one per variable (median {value})"
    how = "as given" if selection["selector"] == "given" else f"chosen by {selection['selector']}"
    if (gamma := selection.get("gamma")) is not None:
        how += f" (gamma {gamma:g}) on {'refits' if selection.get('refit') else 'penalised fits'}"
    elif selection["selector"] == "cross-validation":
        how = f"chosen by {selection['folds']}-fold cross-validation, which is tuned for prediction"
    return f"{value}, {how}"


def _certificate(report: Report) -> str:
    if (gap := report.certificate.get("duality_gap")) is not None:
        subject = ", for the maximum likelihood weights" * report.refitted
        subject = subject or ", for the weights" * (report.expected_false_edges is not None)
        return f"duality gap {gap:.1e} per variable{subject}"
    residual = report.certificate.get("kkt_residual")
    return "" if residual is None else f"KKT residual {residual:.1e}"


def _kinds(report: Report) -> str:
    """How many columns there are of each kind."""
    return ", ".join(f"{count:,} {kind}" for kind, count in Counter(report.kinds.values()).items())


def _tuning_name(report: Report) -> str:
    return "penalty" if report.threshold is None and report.forward is None else "threshold"


def _setting(report: Report) -> str:
    """The value of the penalty or threshold, or of a pair of them."""
    if report.forward is not None:
        return f"forward {report.forward:.4g}, backward {report.backward:.4g}"
    rank = f", with {report.rank_penalty:.4g} on the rank" if report.rank_penalty else ""
    return f"{report.alpha:.4g}{rank}"


def _false_edges(n_edges: float) -> str:
    """The expected number of false edges is rough, so it has a decimal only when it is small."""
    return f"about {n_edges:,.{int(n_edges < 10)}f} of them are expected to be false"


def methods_paragraph(network: Network) -> str:
    """The data, the method and its settings, the result, any inference, and the versions."""
    report = network.report
    seed = "" if report.random_state is None else f", with random seed {report.random_state}"
    sentences = [
        _data_sentence(report, len(network.names)),
        *report.corrections.values(),
        *(
            line
            for line in report.treatment
            if not line.startswith((*report.corrections.values(),))
        ),
        _method_sentence(network),
        _tuning_sentence(report),
        _result_sentence(network),
        report.bootstrap and _bootstrap_sentence(report.bootstrap),
        report.pvalues and _test_sentence(report.pvalues),
        f"We used {report.software}{seed}.",
    ]
    return " ".join(map(str, filter(None, sentences)))


def _data_sentence(report: Report, n_variables: int) -> str:
    variables = number_of(n_variables, "variable")
    if report.n_samples is None:
        return f"There are {variables}."
    model = (
        f"{'an' if report.family == 'ising' else 'a'} {MODELS[report.family][0]} graphical model"
    )
    effective = f" (effective sample size {report.n_samples:,.0f})"
    if len(kinds := set(report.kinds.values())) == 1:
        variables = number_of(n_variables, f"{min(kinds)} variable")
    elif kinds:
        variables += f" ({_kinds(report)})"
    if report.n_rows is not None:
        source = f"{report.n_rows:,} observations" + effective * (
            round(report.n_samples) != report.n_rows
        )
    elif report.treatment:
        source = f"a covariance matrix{effective}"
    else:
        source = f"the covariance matrix of {report.n_samples:,.0f} observations"
    return f"We estimated {model} of {variables} from {source}."


def _method_sentence(network: Network) -> str:
    report, method = network.report, network.recipe and network.recipe.method
    if report.n_samples is None:
        return ""
    text = f"We found the graph by {_METHODS.get(method or '', report.method)}"
    if report.correlation and report.correlation != "auto":
        name = _CORRELATIONS.get(report.correlation, report.correlation)
        text += f", applied to {name} correlations"
    if not report.standardize:
        text += ", without standardising the variables"
    if rule := report.rule:
        text += f". An edge had to be selected by {_RULES[rule]} (the {rule.upper()} rule)"
    if report.max_count:
        text += f". Counts were modelled as Poisson, truncated at {report.max_count:,}"
    return f"{text}."


def _tuning_sentence(report: Report) -> str:
    selection = _GIVEN if report.selection is None else report.selection
    selector = selection["selector"]
    if report.expected_false_edges is not None:
        chosen = ", a threshold chosen by the expected Matthews correlation with the true graph"
        return (
            f"We kept edges with a probability above {report.threshold:.2g}"
            f"{chosen * (selector != 'given')}; {_false_edges(report.expected_false_edges)}."
        )
    if not report.alpha and report.selection is None:
        return ""
    subject = f"The {_tuning_name(report)} ({_setting(report)})"
    if selection.get("node_alphas"):
        subject = f"Each regression's penalty (median {report.alpha:.3g})"
    name = _SELECTORS[selector].format_map(selection) if selector in _SELECTORS else selector
    how = "set by hand" if selector == "given" else f"chosen by {name}"
    if selection.get("gamma") is not None:
        how += " of the unpenalised refits" if selection.get("refit") else " of the penalised fits"
    return f"{subject} was {how}{', and weighted pair by pair' * report.weighted_penalty}."


def _result_sentence(network: Network) -> str:
    report, pairs = network.report, math.comb(len(network.names), 2)
    text = f"The network has {network.n_edges:,} of {number_of(pairs, 'possible edge')}"
    if report.rank is not None:
        text += f", given {number_of(report.rank, 'hidden variable')}"
    if (weight := weight_name(network)) == MODELS[report.family][1]:  # else they could be anything
        text += f". Edge weights are {weight}s"
        text += ", fitted on that graph without shrinkage" * report.refitted
        if "shrinkage" in network.node_parameters:
            text += ", shrunk by a ridge that grows with the doubt about each variable's edges"
        text += "; those at a categorical variable have no sign" * any(is_categorical(network))
    return f"{text}."


def _bootstrap_sentence(account: Mapping[str, Any]) -> str:
    draws = "bootstrap resamples" if account.get("replace", True) else "random halves"
    return (
        f"The estimation was repeated on {account['n_resamples']:,} {draws} of the "
        f"{account.get('units', 'rows')}, which gave each edge a 95% percentile interval and the "
        "share of resamples that contain it. These describe stability, and are not tests."
    )


def _test_sentence(account: Mapping[str, Any]) -> str:
    kept = f" Edges are the pairs with q at most {fdr:g}." if (fdr := account.get("fdr")) else ""
    errors = ", with jackknife standard errors" * (account.get("standard_errors") == "jackknife")
    return (
        f"We tested each pair's partial correlation {_TESTS[account['test']]}{errors}, and "
        f"adjusted the p-values to q-values by the Benjamini-Hochberg procedure.{kept}"
    )
