"""A methods paragraph for a paper, from what the network records of its own making."""

import platform
from importlib.metadata import version

from condgraph import __version__
from condgraph.core.meaning import MODELS, is_categorical, weight_name
from condgraph.core.network import Network
from condgraph.core.wording import number_of
from condgraph.export import facts
from condgraph.export.facts import Info

_METHODS = {
    "stepwise": "a stepwise search",
    "tests of partial correlations": "to test partial correlations",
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
    if "n_rows" not in info:
        source = f"the covariance matrix of {effective} observations"
        return f"We estimated {model} of {variables} from {source}."
    source = f"{info['n_rows']:,} observations"
    if round(info["n_samples"]) != info["n_rows"]:
        source += f" (effective sample size {effective})"
    return f"We estimated {model} of {variables} ({facts.kinds(info)}) from {source}."


def _method(info: Info) -> str:
    if "n_samples" not in info:
        return ""
    method: str = info["method"]
    method = f"the {method}" if method.endswith("lasso") else _METHODS.get(method, method)
    if "rule" in info:
        method += f" with the {info['rule'].upper()} rule"
    if info.get("correlation") not in (None, "auto"):
        name = _CORRELATIONS.get(info["correlation"], info["correlation"])
        method += f", applied to {name} correlations"
    if info.get("standardize") is False:
        method += ", without standardising the variables"
    return f"The method was {method}."


def _tuning(info: Info) -> str:
    if "expected_false_edges" in info:
        return f"We kept {facts.tuning(info)}."
    if not (setting := facts.tuning(info)):
        return ""
    selection = info.get("selection", {})
    if selection.get("selector") == "StARS":
        subsamples = f"{selection['n_subsamples']} subsamples of {selection['subsample_rows']:,}"
        setting += f" ({subsamples} rows, instability at most {selection['threshold']:g})"
    weighted = " It was weighted pair by pair." if info.get("weighted_penalty") else ""
    return f"The {facts.tuning_name(info)} was {setting}.{weighted}"


def _result(network: Network) -> str:
    info, n_nodes = network.info, len(network.names)
    pairs = n_nodes * (n_nodes - 1) // 2
    text = f"The network has {number_of(network.n_edges, 'edge')} among {number_of(pairs, 'pair')}"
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
        f"{account.get('units', 'rows')}, which gave each edge an interval and its inclusion: the "
        "share of resamples that contain it. These describe stability, and are not tests."
    )


def _tests(account: Info | None) -> str:
    if not account:
        return ""
    kept = f" Edges are the pairs with q at most {account['fdr']:g}." if "fdr" in account else ""
    return (
        f"Each pair's partial correlation was tested ({account['test']} test), and q-values adjust "
        f"the p-values for the false discovery rate.{kept}"
    )


def _software(info: Info) -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "Numba"))
    seed = f", with random seed {info['random_state']}" if "random_state" in info else ""
    return (
        f"We used condgraph {__version__} (Python {platform.python_version()}, {libraries}){seed}."
    )
