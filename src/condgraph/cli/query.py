"""`condgraph query`."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from condgraph.cli.options import split
from condgraph.cli.terminal import printable, running, tell
from condgraph.core.errors import InputError, check_known

if TYPE_CHECKING:
    from condgraph.core.network import Network


class Question(NamedTuple):
    function: str  # in condgraph.graph
    help: str
    n_sets: int = 0
    options: tuple[str, ...] = ()
    has_many_answers: bool = True


_GIVEN, _LIMIT, _SIZE = ("given",), ("limit",), ("max_size", "limit")
_QUESTIONS = {
    "blanket": Question("markov_blanket", "the neighbours of A", 1, (), False),
    "separates": Question("separates", "does every path meet --given?", 2, _GIVEN, False),
    "independent": Question(
        "is_independent", "does the model make them independent, with --given?", 2, _GIVEN, False
    ),
    "path": Question("shortest_path", "a shortest path that avoids --given", 2, _GIVEN, False),
    "paths": Question("paths", "all such paths", 2, ("given", "max_length", "limit")),
    "separator": Question("minimal_separator", "a smallest separator", 2, (), False),
    "separators": Question("minimal_separators", "all minimal separators", 2, _LIMIT),
    "components": Question("components", "the pieces left without --given", 0, _GIVEN),
    "is-cutset": Question("is_cutset", "does deleting A leave several pieces?", 1, (), False),
    "cutsets": Question("cutsets", "all sets that do", 0, _SIZE),
    "cut-vertices": Question("cut_vertices", "the variables that split a piece", 0, (), False),
    "is-clique": Question("is_clique", "are all of A adjacent?", 1, (), False),
    "cliques": Question("cliques", "all sets that are", 0, _SIZE),
    "maximal-cliques": Question("maximal_cliques", "those that cannot grow", 0, _LIMIT),
    "pairwise": Question("pairwise_statements", "the pairwise Markov statements"),
    "local": Question("local_statements", "the local ones"),
    "global": Question("global_statements", "the global ones"),
}


def _usage(name: str) -> str:
    return " ".join([name, *"AB"[: _QUESTIONS[name].n_sets]])


def query(
    network: Annotated[Path, typer.Argument(help="A network that fit saved as .json.")],
    question: Annotated[str, typer.Argument(help="One of the questions above.")],
    sets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[A] [B]", help="Each a name, or several as X,Y,Z."),
    ] = None,
    given: Annotated[list[str] | None, typer.Option(help="Condition on these, as X,Y,Z.")] = None,
    max_size: Annotated[
        int | None, typer.Option(min=1, help="The most variables in a clique or cutset.")
    ] = None,
    max_length: Annotated[int | None, typer.Option(min=1, help="The most edges in a path.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Replace a limit on exponential work.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many answers to list.")] = 1000,
    as_json: Annotated[bool, typer.Option("--json", help="Print each answer as JSON.")] = False,
) -> None:
    with running():
        check_known([question], list(_QUESTIONS), "question")
        from condgraph.core.gaussian import n_hidden
        from condgraph.core.network import as_network
        from condgraph.export import read_network

        saved = as_network(read_network(network))
        fixed = _names(given or [], saved)
        chosen = {"given": fixed, "max_size": max_size, "max_length": max_length, "limit": limit}
        answers = _ask(saved, question, sets or [], {k: v for k, v in chosen.items() if v})
        shown = 0
        for answer in islice(answers, min(top, 2**62)):
            typer.echo(json.dumps(answer, default=_parts) if as_json else _as_text(answer))
            shown += 1
        if not shown:
            tell("Note", "There are none.")
        elif any(True for _ in answers):
            tell("Note", f"These are the first {top:,}. Raise --top for more.")
    if n_hidden(saved) and question != "independent":
        tell("Note", "This network has hidden variables. Its graph takes them as given too.")


query.__doc__ = "Ask what a saved network says about conditional independence.\n\n\b\n" + "\n".join(
    f"{_usage(name):<17}{question.help}" for name, question in _QUESTIONS.items()
)


def _ask(network: "Network", name: str, sets: list[str], options: dict[str, Any]) -> Iterator[Any]:
    from condgraph import graph

    question = _QUESTIONS[name]
    if len(sets) != question.n_sets:
        raise InputError(f"Ask it as: {_usage(name)}. Join the names in one set with commas.")
    if unused := sorted(options.keys() - question.options):
        raise InputError(f"{name} does not use --{unused[0].replace('_', '-')}. Leave it out.")
    answer = getattr(graph, question.function)(
        network, *(_names([text], network) for text in sets), **options
    )
    return iter(answer if question.has_many_answers else [answer])


def _names(texts: Iterable[str], network: "Network") -> list[str]:
    """A variable's exact name needs no quotes, even with a comma in it."""
    groups = [[text] if text in network.names else split([text]) or [text] for text in texts]
    return [name for group in groups for name in group]


def _as_text(answer: Any) -> str:
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    if answer is None or answer == []:
        return "(none)" if answer is None else "(empty set)"
    if isinstance(answer, list):
        return printable(", ".join(map(_as_argument, answer)))
    a, b, given = map(_as_text, _parts(answer).values())
    return f"{a} _||_ {b} | {given}" if answer.given else f"{a} _||_ {b}"


def _as_argument(name: str) -> str:
    """Quoted as in CSV where needed, so that an answer can be pasted into the next question."""
    is_plain = name == name.strip() and not {*',"|'} & {*name}
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def _parts(statement: Any) -> dict[str, list[str]]:
    return {part: sorted(getattr(statement, part)) for part in ("a", "b", "given")}
