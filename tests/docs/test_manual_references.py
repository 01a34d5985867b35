"""The two references name everything that is public, and nothing that is gone."""

import importlib
import inspect
import re

import pytest
import typer.main
from manual import sections_of

import condgraph as cg
from condgraph.cli import app

COMMANDS = typer.main.get_command(app).commands
SUBMODULES = [name for name in cg.__all__ if inspect.ismodule(getattr(cg, name))]


def first_cells(text):
    return " ".join(re.findall(r"^\| (.*?) \|", text, re.MULTILINE))


def options_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", first_cells(text)))


def options_of(command):
    names = (name for param in command.params for name in (*param.opts, *param.secondary_opts))
    return {name for name in names if name.startswith("-")}


@pytest.mark.parametrize("suffix", ["", *(f".{name}" for name in [*SUBMODULES, "data"])])
def test_the_api_reference_has_every_public_name(suffix):
    public = set(importlib.import_module(f"condgraph{suffix}").__all__)
    rows = first_cells(sections_of("docs/api.md")[f"`condgraph{suffix}`"])
    assert set(re.findall(r"`(\w+)[^`]*`", rows)) == public - set(() if suffix else SUBMODULES)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_command_line_reference_has_every_option(name):
    sections = sections_of("docs/command-line.md")
    own = sections[f"`{name}`"]
    shared = [text for title, text in sections.items() if f"[{title.lower()}]" in own]
    listed = options_in("\n".join([own, *shared]))
    assert listed == options_of(COMMANDS[name])
