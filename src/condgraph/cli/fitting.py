"""The options that say how to fit, which every command that fits shares."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import condgraph as cg
from condgraph.cli import options
from condgraph.cli.declaring import taking
from condgraph.core.errors import InputError

if TYPE_CHECKING:
    from condgraph.selection import Selector


class Select(StrEnum):
    EBIC = "ebic"
    QGRAPH = "qgraph"
    ISINGFIT = "isingfit"
    CV = "cv"
    STARS = "stars"
    RIC = "ric"


def _imperfect(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Imperfect data")


def _method(help: str) -> Any:
    return Option(help=help, case_sensitive=False, rich_help_panel=options.METHOD)


def _keywords(
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    missing_values: options.MissingValues = None,
    transpose: options.Transpose = False,
    kind: options.Kinds = None,
    weights: options.Weights = None,
    exposure: options.Exposure = None,
    samples: Annotated[
        float | None,
        Option(
            help="The rows behind a covariance, or a time series' effective size.",
            rich_help_panel=options.DATA,
        ),
    ] = None,
    correlation: Annotated[
        str | None,
        _imperfect(
            "pearson, spearman, kendall, normal-scores, polychoric, or auto, which decides column "
            "by column. auto is the Bayesian method's default; that of the others is pearson."
        ),
    ] = None,
    missing: Annotated[str | None, _imperfect("How to treat gaps: em or pairwise.")] = None,
    noise: Annotated[
        list[str] | None,
        _imperfect("Noise variance: a number, COLUMN=NUMBER,... or a file with a row or a matrix."),
    ] = None,
    reliability: Annotated[
        list[str] | None, _imperfect("The share of variance that is not noise, in the same forms.")
    ] = None,
    covariates: Annotated[list[str] | None, _imperfect("Adjust for these, as A,B,C.")] = None,
    compositional: Annotated[
        bool, _imperfect("Give counts the centred log-ratio.", "--compositional")
    ] = False,
    project: Annotated[
        bool, _imperfect("Repair a matrix that is not positive definite.", "--project")
    ] = False,
    family: Annotated[
        str | None,
        _method("gaussian, ising, potts, poisson or mixed. By default the columns decide."),
    ] = None,
    method: Annotated[
        str | None,
        _method(
            "bayesian (the default), glasso (the default with --alpha or --select), neighborhood, "
            "stepwise, or for hidden variables latent or latent-thresholding."
        ),
    ] = None,
    alpha: Annotated[float | None, _method("The penalty, or the method's threshold.")] = None,
    select: Annotated[
        Select | None,
        _method("How to choose it. ebic scores refits; qgraph and isingfit match those."),
    ] = None,
    gamma: Annotated[
        float | None, _method("EBIC's preference for sparse graphs. With --select ebic, 0.5.")
    ] = None,
    rule: Annotated[str | None, _method("For neighborhood: and (the default), or or.")] = None,
    radius: Annotated[float | None, _method("For neighborhood: a bound on the l1 norm.")] = None,
    max_eigenvalue: Annotated[
        float | None, _method("For glasso: a bound on the precision.")
    ] = None,
    backward: Annotated[float | None, _method("For stepwise: the backward threshold.")] = None,
    rank_penalty: Annotated[float | None, _method("For latent: the penalty on the trace.")] = None,
    counts: Annotated[str | None, _method("Poisson model: free, nonpositive or truncated.")] = None,
    max_count: Annotated[int | None, _method("Where truncated counts end.")] = None,
) -> dict[str, Any]:
    """These options as keywords of `learn_network`. Those that were not given are left out."""
    keywords = dict(locals()) | options.reading(columns, exclude, missing_values)
    keywords |= {
        "kinds": options.as_kinds(keywords.pop("kind")),
        "n_samples": keywords.pop("samples"),
    }
    keywords |= {"select": _selector(select, keywords.pop("gamma"))}
    keywords |= {"noise": _per_column(noise), "reliability": _per_column(reliability)}
    keywords |= {"covariates": options.split(covariates)}
    if family is None and select is Select.QGRAPH:
        keywords["family"] = "gaussian"
    return {
        key: value for key, value in keywords.items() if value is not None and value is not False
    }


with_fitting_options = taking("fitting", _keywords)


def _selector(select: Select | None, gamma: float | None) -> "Selector | str | None":
    if gamma is None:
        return select.value if select else None
    if select not in (None, Select.EBIC, Select.QGRAPH, Select.ISINGFIT):
        raise InputError("--gamma belongs to EBIC. Drop it, or use --select ebic.")
    return cg.EBIC(gamma, refit=select in (None, Select.EBIC))


def _per_column(given: list[str] | None) -> Any:
    """Numbers in the columns' order, numbers by name, or a file's one row or square matrix."""
    if not (items := options.split(given)):
        return None
    if given and len(given) == 1 and Path(given[0]).is_file():
        return _from_file(Path(given[0]))
    pairs = [item.rpartition("=") for item in items]
    try:
        numbers = [float(number) for _, _, number in pairs]
    except ValueError:
        raise InputError(
            f"{','.join(items)!r} is not a number, a list of COLUMN=NUMBER, or the name of a file."
        ) from None
    if not (names := [name for name, equals, _ in pairs if equals]):
        return numbers[0] if len(numbers) == 1 else numbers
    if len(set(names)) < len(numbers):
        raise InputError(
            f"In {','.join(items)!r}, give a name for every number or for none, and name each "
            "column once."
        )
    return dict(zip(names, numbers, strict=True))


def _from_file(path: Path) -> Any:
    import pandas as pd

    from condgraph.data import as_dataset, as_matrix, as_table

    if len(as_table(path).numbers) == 1:
        row = as_dataset(path, min_rows=1)
        return pd.Series(row.values[0], row.names)
    values, names = as_matrix(path)
    return pd.DataFrame(values, names, names)
