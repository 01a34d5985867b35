"""Each page's Python blocks and condgraph commands run in order, in an empty folder."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from manual import FENCE, PAGES, text_of
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app

COMMAND = re.compile(r"(?:^|&& )(?:\.venv/bin/)?condgraph (.*)$", re.MULTILINE)
# The last value of an option counts, so these shorten what a command would repeat many times.
FEWER_REPEATS = {"compare": ["--permutations", "19"], "--plan": ["--trials", "5"]}


def make_table(path):
    rows = cg.simulate.gaussian("chain", 5, 200, random_state=len(path)).data
    rows.assign(country=np.arange(200) % 2).to_csv(path, index=False)


def make_diary(path):
    rows = cg.simulate.gaussian("chain", 4, 240).data
    steps = np.arange(240)
    rows.assign(person=steps // 40, day=steps // 5 % 8, beep=steps % 5).to_csv(path, index=False)


def make_reads(path):
    reads = np.exp(4 + cg.simulate.gaussian("chain", 12, 100).data).round().astype(int)
    reads.rename(index="S{}".format).T.to_csv(path, sep="\t", index_label="#OTU ID")


def make_sample_sheet(path):
    Path(path).write_text("sample,batch\n" + "".join(f"S{i},{'AB'[i % 2]}\n" for i in range(100)))


def make_prices(path):
    np.exp(0.01 * cg.simulate.gaussian("chain", 5, 200).data.cumsum()).to_csv(path, index=False)


def make_network(path):
    cg.write_network(cg.simulate.gaussian("chain", 5, 10).network, path)


def make_precision(path):
    np.savetxt(path, cg.simulate.gaussian("chain", 5, 10).precision, delimiter=",")


# Files that stand for the reader's own, where a page does not make them.
STAND_INS = {
    **dict.fromkeys(["survey.csv", "before.csv", "after.csv", "a.csv", "b.csv"], make_table),
    "otus.tsv": make_reads,
    "samples.csv": make_sample_sheet,
    "prices.csv": make_prices,
    **dict.fromkeys(["net.json", "men.json", "women.json"], make_network),
    "diary.csv": make_diary,
    "precision.csv": make_precision,
    "items.csv": lambda path: Path(path).write_text("name,scale\nx0,a\nx1,a\nx2,b\n"),
}


def run_command(line):
    words = shlex.split(re.sub(r"--scheduler[ =]\S+", "", line), comments=True)  # no cluster here
    for word in words:
        if word in STAND_INS and not Path(word).exists():
            STAND_INS[word](word)
    shorter = [extra for word in words for extra in FEWER_REPEATS.get(word, [])]
    result = CliRunner().invoke(app, words + shorter, catch_exceptions=False)
    assert result.exit_code == 0, f"condgraph {line}\n{result.output}"


def has_code(page):
    blocks = FENCE.findall(text_of(page))
    return any(language == "python" or COMMAND.search(code) for language, code in blocks)


@pytest.fixture
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.usefixtures("_empty_folder")
@pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
@pytest.mark.parametrize("page", list(filter(has_code, PAGES)), ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page):
    text, namespace = text_of(page), {}
    for block in FENCE.finditer(text):
        if block["language"] == "python":
            padding = "\n" * text.count("\n", 0, block.start("code"))  # for a traceback's lines
            exec(compile(padding + block["code"], page, "exec"), namespace)
        elif block["language"] == "sh":
            for line in COMMAND.findall(block["code"].replace("\\\n", " ")):
                run_command(line)
