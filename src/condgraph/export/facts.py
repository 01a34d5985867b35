"""A fit as labelled facts, for the terminal and the report."""

import math
import re
from collections import Counter

from condgraph.core.errors import listed, quoted
from condgraph.core.meaning import LEVEL, MODELS, UNSIGNED, higher_levels, is_categorical
from condgraph.core.network import Network
from condgraph.core.network_set import NetworkSet
from condgraph.core.report import Report, Selection
from condgraph.core.wording import in_groups, in_quotes, number_of, printable
from condgraph.inference.comparison import Comparison

GIVEN: Selection = {"selector": "given"}
_MOST_LISTED = 6  # members


def facts(network: Network | NetworkSet) -> dict[str, str]:
    """The lines that apply, by label. A network that was not fitted here has few."""
    report = network.report
    rule = f", {report.rule.upper()} rule" if report.rule else ""
    if fdr := (report.pvalues or {}).get("fdr"):
        rule = f", at a false discovery rate of {fdr}"
    columns: dict[str, list[str]] = {}
    for name, kind in report.kinds.items() if report.family == "mixed" else ():
        columns.setdefault(f" {kind}", []).append(name)
    cs = "\n".join(
        printable(", ".join(f"{name} {value:.2f}" for name, value in own.cs.items()) + where)
        for where, own in with_cs(network).items()
    )
    levels = coded_as_one(network, 8)
    signs = levels and f"They refer to {levels}.", UNSIGNED * any(is_categorical(network))
    lines = {
        "Data": _data_fact(report, number_of(len(network.names), "variable")),
        **{kind: quoted(names, 8) for kind, names in columns.items()},
        "Treatment": "\n".join(map(printable, treatment_of(network))),
        "Method": report.method + rule,
        tuning_name(report).capitalize(): _tuning_fact(report),
        "Hidden": "" if report.rank is None else number_of(report.rank, "variable"),
        "Certificate": _certificate(report),
        **({"Network": _size(network)} if isinstance(network, Network) else _of_set(network)),
        "Signs": "\n".join(filter(None, signs)),
        "Stability": cs and f"CS coefficients (0.25 is the least to trust): {cs}",
    }
    return {label: line for label, line in lines.items() if line}


def comparison_facts(result: Comparison) -> list[tuple[str, str]]:
    """The same for a comparison, where each group has a line of one label."""
    info, first = result.info, next(iter(result.networks.values()))
    structure, strength = result.tests.to_numpy()
    groups = [
        f"{printable(name)}: {info['n_rows'][name]:,} rows, {network.n_edges:,} edges, "
        f"strength {info['strength'][name]:.3f}"
        for name, network in result.networks.items()
    ]
    lines = {
        "Method": f"{first.report.method}, {first.report.family} family",
        "Test": f"{info['n_permutations']:,} permutations" + ", within subjects" * info["paired"],
        "Structure": f"p = {structure[1]:.3g}; the largest difference in an edge is "
        f"{structure[0]:.3f}",
        "Strength": f"p = {strength[1]:.3g}; the difference in total is {strength[0]:.3f}",
        "Edges": f"{(result.edges()['pvalue'] <= LEVEL).sum():,} differ at {LEVEL:g}, "
        "corrected for all pairs",
    }
    return [*(("Group", line) for line in groups), *lines.items()]


def with_cs(result: Network | NetworkSet) -> dict[str, Report]:
    """The reports that have CS coefficients, by the words that say which member's they are."""
    if isinstance(result, Network):
        return {"": result.report} if result.report.cs else {}
    return {f" in {in_quotes(name)}": one.report for name, one in result.items() if one.report.cs}


def treatment_of(result: Network | NetworkSet) -> list[str]:
    """What was done to the data. Of steps that each group took, one group stands for the rest."""
    lines = list(result.report.treatment)
    if isinstance(result, Network) or any(network.directed for network in result.values()):
        return lines
    steps: dict[str, dict[str, str]] = {}
    for name, network in result.items():
        for line in network.report.treatment:
            steps.setdefault(" ".join(re.findall("[A-Za-z]+", line)[:3]), {}).setdefault(name, line)
    for own in steps.values():
        line = next(iter(own.values()))
        is_shared = [*own.values()] == [line] * len(result)
        lines.append(line if is_shared else in_groups(list(own), line))
    return lines


def n_possible(network: Network) -> int:
    """The most edges that it could have."""
    size = len(network.names)
    return size**2 if network.directed else math.comb(size, 2)


def _size(network: Network) -> str:
    share = f"{network.n_edges / max(n_possible(network), 1):.1%}"
    if network.directed:
        own = int((network.weights.diagonal() != 0).sum())
        effects = number_of(network.n_edges, "lagged effect")
        return f"{effects} ({share} of those possible), {own:,} of a variable on itself"
    isolated = int((network.weights.count_nonzero(axis=1) == 0).sum())
    return f"{number_of(network.n_edges, 'edge')} ({share} of pairs), {isolated:,} isolated"


def _of_set(networks: NetworkSet) -> dict[str, str]:
    sizes = [f"{printable(name)}: {_size(network)}" for name, network in networks.items()]
    if len(networks) > _MOST_LISTED:
        counts = [network.n_edges for network in networks.values()]
        sizes = [f"{len(networks):,}, with {min(counts):,} to {number_of(max(counts), 'edge')}"]
    lines = {"Networks": "\n".join(sizes)}
    if networks.differences is not None:
        count = number_of(len(networks.differing()), "pair")
        lines["Differences"] = (
            f"{count} with a probability above 50% of differing between the groups"
        )
    subjects = [f"{len(networks.subjects):,}, each with their own networks"] * bool(
        networks.subjects
    )
    if networks.variation is not None and len(spread := networks.variation["sd"]):
        subjects.append(f"lagged effects vary among them with an SD of up to {spread.max():.2f}")
    return lines | {"Subjects": "; ".join(subjects)}


def _data_fact(report: Report, variables: str) -> str:
    if report.n_rows is not None:
        model = MODELS[report.family][0]
        kinds = f" ({kind_counts(report)})" * bool(report.kinds)
        return f"{report.n_rows:,} rows, {variables}{kinds}, modelled as {model}"
    if report.n_samples is None:
        return variables
    if report.treatment:
        return f"covariance of {variables}, effective sample size {report.n_samples:,.0f}"
    return f"covariance of {variables} from {report.n_samples:,.0f} rows"


def _tuning_fact(report: Report) -> str:
    if report.expected_false_edges is not None:
        doubt = false_edges(report.expected_false_edges)
        return f"edges more than {report.threshold:.0%} probable; {doubt}"
    if not report.alpha and report.selection is None:
        return ""
    selection, value = GIVEN if report.selection is None else report.selection, tuning_value(report)
    if selection.get("node_alphas"):
        value = f"one per variable (median {value})"
    how = "as given" if selection["selector"] == "given" else f"chosen by {selection['selector']}"
    if (gamma := selection.get("gamma")) is not None:
        how += f" (gamma {gamma:g}) on {'refits' if selection.get('refit') else 'penalised fits'}"
    elif selection["selector"] == "cross-validation":
        how = f"chosen by {selection['folds']}-fold cross-validation, which is tuned for prediction"
    return f"{value}, {how}"


def _certificate(report: Report) -> str:
    parts = []
    if (residual := report.certificate.get("kkt_residual")) is not None:
        parts.append(f"KKT residual {residual:.1e}")
    if (gap := report.certificate.get("duality_gap")) is not None:
        subject = ", for the maximum likelihood weights" * report.refitted
        subject = subject or ", for the weights" * (report.expected_false_edges is not None)
        parts.append(f"duality gap {gap:.1e} per variable{subject}")
    return "; ".join(parts)


def kind_counts(report: Report) -> str:
    """How many columns there are of each kind."""
    return ", ".join(f"{count:,} {kind}" for kind, count in Counter(report.kinds.values()).items())


def tuning_name(report: Report) -> str:
    return "penalty" if report.threshold is None and report.forward is None else "threshold"


def tuning_value(report: Report) -> str:
    """The value of the penalty or threshold, or of a pair of them."""
    if report.forward is not None:
        return f"forward {report.forward:.4g}, backward {report.backward:.4g}"
    others = {
        "the rank": report.rank_penalty or None,
        "the lagged effects": report.lag_alpha,
        "the groups jointly": report.joint_alpha,
    }
    more = "".join(f", with {x:.4g} on {what}" for what, x in others.items() if x is not None)
    return f"{report.alpha:.4g}{more}"


def false_edges(n_edges: float) -> str:
    """The expected number of false edges is rough, so it has a decimal only when it is small."""
    number = "under 0.1" if n_edges < 0.05 else f"about {n_edges:,.{int(n_edges < 10)}f}"
    return f"{number} of them are expected to be false"


def coded_as_one(network: Network | NetworkSet, limit: int) -> str:
    """The levels that signs refer to, such as "'yes' in 'smoker', 'ill' in 'status'"."""
    names: dict[str, list[str]] = {}
    for name, level in higher_levels(network).items():
        names.setdefault(level, []).append(name)
    return listed([f"{in_quotes(k)} in {quoted(v, limit)}" for k, v in names.items()], limit)
