"""A methods paragraph for a paper, from what the network records of its own making."""

from condgraph.core.meaning import MODELS, is_categorical, weight_name
from condgraph.core.network import Network
from condgraph.core.wording import number_of
from condgraph.export import facts
from condgraph.export.facts import Info

_METHODS = {
    "Bayesian model averaging": (
        "approximate Bayesian model averaging, in which a Gibbs sampler over graphs, with a prior "
        "learned from the data, gives each edge a probability"
    ),
    "graphical lasso": "the graphical lasso (L1-penalised maximum likelihood)",
    "neighbourhood lasso": "the neighbourhood lasso (regressing each variable on the rest)",
    "stepwise": "a stepwise search that adds and removes edges",
    "latent graphical lasso": (
        "the latent graphical lasso (penalised likelihood with a sparse and a low-rank part)"
    ),
    "latent thresholding": "thresholding the precision matrix into a sparse and a low-rank part",
    "tests of partial correlations": "testing partial correlations",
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


def methods_paragraph(network: Network) -> str:
    """The data, the method and its settings, the result, any inference, and the versions."""
    info = network.info
    sentences = [
        _model(info, len(network.names)),
        *info.get("treatment", ()),
        _method(info),
        _tuning(info),
        _result(network),
        _bootstrap(info.get("bootstrap")),
        _tests(info.get("pvalues")),
        _software(info),
    ]
    return " ".join(filter(None, sentences))


def _model(info: Info, n_variables: int) -> str:
    variables = number_of(n_variables, "variable")
    if "n_samples" not in info:
        return f"There are {variables}."
    name = MODELS[info["family"]][0]
    model = f"{'an' if name == 'Ising' else 'a'} {name} graphical model"
    effective = f"{info['n_samples']:,.0f}"
    if len(kinds := set(info.get("kinds", {}).values())) == 1:
        variables = number_of(n_variables, f"{min(kinds)} variable")
    elif kinds:
        variables += f" ({facts.kinds(info)})"
    if "n_rows" not in info:
        source = f"the covariance matrix of {effective} observations"
        if info.get("treatment"):
            source = f"a covariance matrix (effective sample size {effective})"
        return f"We estimated {model} of {variables} from {source}."
    source = f"{info['n_rows']:,} observations"
    if round(info["n_samples"]) != info["n_rows"]:
        source += f" (effective sample size {effective})"
    return f"We estimated {model} of {variables} from {source}."


def _method(info: Info) -> str:
    if "n_samples" not in info:
        return ""
    text = f"We found the graph by {_METHODS.get(info['method'], info['method'])}"
    if info.get("correlation") not in (None, "auto"):
        name = _CORRELATIONS.get(info["correlation"], info["correlation"])
        text += f", applied to {name} correlations"
    if info.get("standardize") is False:
        text += ", without standardising the variables"
    if "rule" in info:
        rule = info["rule"]
        text += f". An edge had to be selected by {_RULES[rule]} (the {rule.upper()} rule)"
    if info.get("max_count"):
        text += f". Counts were modelled as Poisson, truncated at {info['max_count']:,}"
    return f"{text}."


def _tuning(info: Info) -> str:
    selection = info.get("selection", {"selector": "given"})
    if "expected_false_edges" in info:
        chosen = ", a threshold chosen by the expected Matthews correlation with the true graph"
        return (
            f"We kept edges with a probability above {info['threshold']:.2g}"
            f"{chosen * (selection['selector'] != 'given')}; about {facts.expected_false(info)} "
            "of them are expected to be false."
        )
    if not info.get("alpha") and "selection" not in info:
        return ""
    subject = f"The {facts.tuning_name(info)} ({facts.setting(info)})"
    if "node_alphas" in selection:
        subject = f"Each regression's penalty (median {info['alpha']:.3g})"
    how = "set by hand"
    if (selector := selection["selector"]) != "given":
        how = "chosen by " + (
            _SELECTORS[selector].format_map(selection) if selector in _SELECTORS else selector
        )
    if selector == "EBIC":
        how += " of the unpenalised refits" if selection.get("refit") else " of the penalised fits"
    return (
        f"{subject} was {how}{', and weighted pair by pair' * bool(info.get('weighted_penalty'))}."
    )


def _result(network: Network) -> str:
    info, n_nodes = network.info, len(network.names)
    pairs = n_nodes * (n_nodes - 1) // 2
    text = f"The network has {network.n_edges:,} of {number_of(pairs, 'possible edge')}"
    if "rank" in info:
        text += f", given {number_of(info['rank'], 'hidden variable')}"
    text += "."
    if info.get("family") in MODELS:
        text += f" Edge weights are {weight_name(network)}s"
        text += ", fitted on that graph without shrinkage" * bool(info.get("refitted"))
        text += "; those at a categorical variable have no sign" * any(is_categorical(network))
        text += "."
    return text


def _bootstrap(account: Info | None) -> str:
    if not account:
        return ""
    draws = "bootstrap resamples" if account.get("replace", True) else "random halves"
    return (
        f"The estimation was repeated on {account['n_resamples']:,} {draws} of the "
        f"{account.get('units', 'rows')}, which gave each edge a 95% percentile interval and the "
        "share of resamples that contain it. These describe stability, and are not tests."
    )


def _tests(account: Info | None) -> str:
    if not account:
        return ""
    kept = f" Edges are the pairs with q at most {account['fdr']:g}." if "fdr" in account else ""
    errors = ", with jackknife standard errors" * (account.get("standard_errors") == "jackknife")
    return (
        f"We tested each pair's partial correlation {_TESTS[account['test']]}{errors}, and "
        f"adjusted the p-values to q-values by the Benjamini-Hochberg procedure.{kept}"
    )


def _software(info: Info) -> str:
    seed = f", with random seed {info['random_state']}" if "random_state" in info else ""
    return f"We used {info.get('software', 'condgraph')}{seed}."
