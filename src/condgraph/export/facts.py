"""What was fitted, how, and with what proof, as labelled lines for the terminal and the report."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from condgraph.core.errors import quoted
from condgraph.core.meaning import MODELS
from condgraph.core.network import Network
from condgraph.core.wording import number_of, printable

Info = Mapping[str, Any]


def facts(network: Network) -> dict[str, str]:
    """The lines that apply, by label. A network that was not fitted here has few."""
    info = network.info
    rule = f", {info['rule'].upper()} rule" if "rule" in info else ""
    if fdr := info.get("pvalues", {}).get("fdr"):
        rule = f", at a false discovery rate of {fdr}"
    lines = {
        "Data": _data(info, len(network.names)),
        **_guesses(info),
        "Treatment": "\n".join(map(printable, info.get("treatment", ()))),
        "Method": info.get("method", "") + rule,
        tuning_name(info).capitalize(): tuning(info),
        "Hidden": number_of(info["rank"], "variable") if "rank" in info else "",
        "Certificate": certificate(info),
        "Network": size(network),
        "Stability": _stability(info),
    }
    return {label: line for label, line in lines.items() if line}


def size(network: Network) -> str:
    n_nodes = len(network.names)
    isolated = int((network.weights.count_nonzero(axis=1) == 0).sum())
    density = network.n_edges / max(n_nodes * (n_nodes - 1) / 2, 1)
    return f"{number_of(network.n_edges, 'edge')} ({density:.1%} of pairs), {isolated:,} isolated"


def kinds(info: Info) -> str:
    """How many columns there are of each kind."""
    counts = Counter(info.get("kinds", {}).values())
    return ", ".join(f"{count:,} {kind}" for kind, count in counts.items())


def tuning_name(info: Info) -> str:
    return "threshold" if "threshold" in info or "forward" in info else "penalty"


def tuning(info: Info) -> str:
    """The penalty or threshold, and how it was chosen."""
    if "expected_false_edges" in info:
        return (
            f"edges more than {info['threshold']:.0%} probable; about "
            f"{expected_false(info)} of them are expected to be false"
        )
    if not info.get("alpha") and "selection" not in info:
        return ""
    selection = info.get("selection", {"selector": "given"})
    value = (
        f"one per variable (median {setting(info)})"
        if "node_alphas" in selection
        else setting(info)
    )
    return f"{value}, {_how_chosen(selection)}"


def setting(info: Info) -> str:
    """The value of the penalty or threshold, or of a pair of them."""
    if "forward" in info:
        return f"forward {info['forward']:.4g}, backward {info['backward']:.4g}"
    rank = f", with {info['rank_penalty']:.4g} on the rank" if info.get("rank_penalty") else ""
    return f"{info['alpha']:.4g}{rank}"


def expected_false(info: Info) -> str:
    """A rough number, so with a decimal only when it is small."""
    number = info["expected_false_edges"]
    return f"{number:,.{int(number < 10)}f}"


def certificate(info: Info) -> str:
    proof = info.get("certificate") or {}
    if "duality_gap" in proof:
        subject = ", for the maximum likelihood weights" if info.get("refitted") else ""
        return f"duality gap {proof['duality_gap']:.1e} per variable{subject}"
    return f"KKT residual {proof['kkt_residual']:.1e}" if "kkt_residual" in proof else ""


def _data(info: Info, n_variables: int) -> str:
    variables = number_of(n_variables, "variable")
    if "n_rows" in info:
        model = MODELS[info["family"]][0]
        return f"{info['n_rows']:,} rows, {variables} ({kinds(info)}), modelled as {model}"
    if "n_samples" in info and info.get("treatment"):
        return f"covariance of {variables}, effective sample size {info['n_samples']:,.0f}"
    if "n_samples" in info:
        return f"covariance of {variables} from {info['n_samples']:,.0f} rows"
    return variables


def _stability(info: Info) -> str:
    found = ", ".join(f"{printable(name)} {cs:.2f}" for name, cs in info.get("cs", {}).items())
    return found and f"CS coefficients (0.25 is the least to trust): {found}"


def _guesses(info: Info) -> dict[str, str]:
    """In a mixed model, the columns of each kind."""
    columns: dict[str, list[str]] = {}
    for name, kind in info.get("kinds", {}).items() if info.get("family") == "mixed" else ():
        columns.setdefault(f" {kind}", []).append(name)
    return {kind: quoted(names, 8) for kind, names in columns.items()}


def _how_chosen(selection: Info) -> str:
    if selection["selector"] == "EBIC":
        scored = "refits" if selection.get("refit") else "penalised fits"
        return f"chosen by EBIC (gamma {selection['gamma']:g}) on {scored}"
    if selection["selector"] == "cross-validation":
        return (
            f"chosen by {selection['folds']}-fold cross-validation, which is tuned for prediction"
        )
    return "as given" if selection["selector"] == "given" else f"chosen by {selection['selector']}"
