"""The options that commands share: how to read a table, and how to fit it."""

import csv
import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from typer import Option

from condgraph.cli.terminal import running
from condgraph.core.errors import InputError, check_known

TABLE = "A table: CSV, TSV, Excel, Parquet, SPSS, Stata, .npy, .h5ad, .mtx, .biom or FASTA."
DATA, IMPERFECT = "Data", "Imperfect data"

Command: TypeAlias = Callable[..., None]
Jobs: TypeAlias = Annotated[
    int | None, Option(help="Cores to use; by default all, where that is quicker.")
]
Scheduler: TypeAlias = Annotated[str | None, Option(help="The address of a Dask scheduler.")]


def taking(name: str, group: Callable[..., Any]) -> Callable[[Command], Command]:
    """A decorator that gives a command the options of `group`, and its result as `name`."""
    shared = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        own = inspect.signature(command, eval_str=True).parameters

        @wraps(command, assigned=("__name__", "__doc__"))
        def extended(**given: Any) -> None:
            with running():
                value = group(**{option: given.pop(option) for option in shared})
            command(**given, **{name: value})

        parameters = [*(own[option] for option in own if option != name), *shared.values()]
        vars(extended)["__signature__"] = inspect.Signature(parameters)
        return extended

    return decorate


def _data(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel=DATA)


def _imperfect(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel=IMPERFECT)


def _method(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Method")


@dataclass(frozen=True)
class Reading:
    """The options that say how to read a table. Each is named as in `learn_network`."""

    columns: Annotated[list[str] | None, _data("Use only these, as A,B,C.")] = None
    exclude: Annotated[list[str] | None, _data("Leave these out, as A,B,C.")] = None
    missing_values: Annotated[list[str] | None, _data("Codes for a gap, as -99,refused.")] = None
    transpose: Annotated[
        bool | None, _data("The variables are in the rows. By default the names decide.")
    ] = None
    metadata: Annotated[
        Path | None, _data("A sample sheet, joined by identifier. Options can name its columns.")
    ] = None
    kinds: Annotated[
        list[str] | None,
        _data(
            "COLUMN=KIND, or one KIND for all: continuous, ordinal, binary, categorical or count. "
            "May be repeated.",
            "--kind",
        ),
    ] = None
    weights: Annotated[str | None, _data("The column that weighs the rows.")] = None
    exposure: Annotated[str | None, _data("For counts: the column of library sizes, or total.")] = (
        None
    )
    subjects: Annotated[
        str | None, _data("The column that marks one subject's rows.", "--subject")
    ] = None
    time: Annotated[str | None, _data("The column that puts the rows in order.")] = None

    def keywords(self) -> dict[str, Any]:
        """The options that were given, as keywords of `learn_network`."""
        given = {
            name: value
            for name, value in vars(self).items()
            if value is not getattr(type(self), name)
        }
        return {name: _PARSERS[name](v) if name in _PARSERS else v for name, v in given.items()}


@dataclass(frozen=True)
class Fitting(Reading):
    """The options that say how to fit a table."""

    n_samples: Annotated[
        float | None,
        _data("The rows behind a covariance, or a table's effective size.", "--samples"),
    ] = None
    face_value: Annotated[
        list[str] | None,
        _data("Corrections to turn off, as outliers,trends; or all, or none."),
    ] = None
    correlation: Annotated[
        str | None,
        _imperfect(
            "pearson, spearman, kendall, normal-scores, polychoric, or auto, which decides column "
            "by column. auto is the Bayesian method's default; that of the others is pearson."
        ),
    ] = None
    missing: Annotated[str | None, _imperfect("How to treat gaps: em or pairwise.")] = None
    noise: Annotated[
        list[str] | None,
        _imperfect("Noise variance: a number, COLUMN=NUMBER,... or a file with a row or a matrix."),
    ] = None
    reliability: Annotated[
        list[str] | None, _imperfect("The share of variance that is not noise, in the same forms.")
    ] = None
    covariates: Annotated[list[str] | None, _imperfect("Adjust for these, as A,B,C.")] = None
    compositional: Annotated[
        bool, _imperfect("Give counts the centred log-ratio.", "--compositional")
    ] = False
    project: Annotated[
        bool, _imperfect("Repair a matrix that is not positive definite.", "--project")
    ] = False
    family: Annotated[
        str | None,
        _method("gaussian, ising, potts, poisson or mixed. By default the columns decide."),
    ] = None
    method: Annotated[
        str | None,
        _method(
            "bayesian (the default), glasso (the default with --alpha or --select), neighborhood, "
            "stepwise, or for hidden variables latent or latent-thresholding. With --group: "
            "joint-glasso."
        ),
    ] = None
    alpha: Annotated[float | None, _method("The penalty, or the method's threshold.")] = None
    select: Annotated[
        str | None,
        _method("How to choose it: ebic, cv, stars or ric; or qgraph or isingfit, to match those."),
    ] = None
    gamma: Annotated[
        float | None, _method("EBIC's preference for sparse graphs. With --select ebic, 0.5.")
    ] = None
    rule: Annotated[str | None, _method("For neighborhood: and (the default), or or.")] = None
    radius: Annotated[float | None, _method("For neighborhood: a bound on the l1 norm.")] = None
    max_eigenvalue: Annotated[float | None, _method("For glasso: a bound on the precision.")] = None
    backward: Annotated[float | None, _method("For stepwise: the backward threshold.")] = None
    rank_penalty: Annotated[float | None, _method("For latent: the penalty on the trace.")] = None
    counts: Annotated[str | None, _method("Poisson model: free, nonpositive or truncated.")] = None
    max_count: Annotated[int | None, _method("Where truncated counts end.")] = None
    standardize: Annotated[
        bool | None, _method("Penalise on the scale of correlations, which is the default.")
    ] = None
    refit_weights: Annotated[bool | None, _method("Fit the weights again, unshrunk.")] = None
    tol: Annotated[float | None, _method("The certificate's tolerance: 1e-6.")] = None
    others: Annotated[
        list[str] | None,
        _method("Any other keyword of learn_network, as sweeps=500. May be repeated.", "--set"),
    ] = None

    def keywords(self) -> dict[str, Any]:
        keywords = super().keywords()
        return keywords.pop("others", {}) | keywords

    def files(self) -> list[Path]:
        """The files that these options read, which no result may overwrite."""
        return [*filter(None, [self.metadata, _file_in(self.noise), _file_in(self.reliability)])]


def split(options: list[str] | None) -> list[str] | None:
    """Values from repeated options, each a CSV line: quotes protect a name with a comma."""
    if not options:
        return None
    try:
        return [value for line in csv.reader(options, skipinitialspace=True) for value in line]
    except csv.Error:
        raise InputError("Put a name that has a line break in double quotes.") from None


def _as_kinds(options: list[str]) -> dict[str, str] | str:
    if len(options) == 1 and "=" not in options[0]:
        return options[0]
    pairs = [option.rpartition("=") for option in options]
    if not all(equals for _, equals, _ in pairs):
        raise InputError("Give --kind as COLUMN=KIND for each column, or as one KIND for all.")
    return {column: kind for column, _, kind in pairs}


def _as_keywords(settings: list[str]) -> dict[str, Any]:
    """Each value is JSON, such as 0.5 or true, or else text."""
    from condgraph.fitting.registry import all_keywords
    from condgraph.fitting.sets import KEYWORDS

    keywords = {}
    for name, equals, text in (setting.partition("=") for setting in settings):
        if not equals:
            raise InputError(f"Give --set as NAME=VALUE, such as sweeps=500, not as {name!r}.")
        value = {"true": True, "false": False}.get(text.lower(), text)
        with suppress(ValueError):
            value = json.loads(text)
        keywords[name.replace("-", "_")] = value
    check_known(keywords, dict.fromkeys([*all_keywords(), *KEYWORDS]), "option")
    return keywords


def _as_face_value(options: list[str]) -> bool | list[str]:
    names = [name.lower() for name in split(options) or ()]
    return "all" in names if names in (["all"], ["none"]) else names


def _file_in(given: list[str] | None) -> Path | None:
    return Path(given[0]) if given and len(given) == 1 and Path(given[0]).is_file() else None


def _per_column(given: list[str] | None) -> Any:
    """Numbers in the columns' order, numbers by name, or a file's one row or square matrix."""
    if not (items := split(given)):
        return None
    if path := _file_in(given):
        return _from_file(path)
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
        row = as_dataset(path, kinds="continuous", min_rows=1)
        return pd.Series(row.values[0], row.names)
    values, names = as_matrix(path)
    return pd.DataFrame(values, names, names)


_PARSERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(["columns", "exclude", "missing_values", "covariates"], split),
    **dict.fromkeys(["noise", "reliability"], _per_column),
    "kinds": _as_kinds,
    "face_value": _as_face_value,
    "others": _as_keywords,
}
