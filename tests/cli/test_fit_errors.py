"""Every failure of `condgraph fit` is one line with a remedy, an exit code and no output file."""

import re
from pathlib import Path

import pytest
from oracles import HARD_INPUTS, chain_rows

import condgraph as cg
from condgraph.runtime import memory, progress


def assert_refused(result, message, exit_code=2):
    assert (result.exit_code, result.stdout) == (exit_code, "")
    (line,) = result.stderr.splitlines()
    assert re.match(f"Error: .*{message}", line)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1.5,2\n2.5,oops\n3.5,1\n0.5,7\n", "'b' holds 'oops' on line 3.*Fix the cell"),
        ("a,b\n1.5,2\n2.5,inf\n3.5,1\n0.5,7\n", "'b' holds inf on line 3.*Replace"),
        ("a,b\n1.5,2\n2.5,4\n", "2 samples, and at least 3 rows"),
        ("a,b,a\n1.5,2,3\n2.5,4,1\n3.5,1,2\n", "repeated: 'a'.*name of its own"),
        ("a,b\n1.5,2\n2.5,\n3.5,\n0.5,7\n,4.5\n", "'b' is seen.*only 2 of 5 rows.*--exclude"),
        ("a,b\x1b[2J\n1.5,2\n2.5,x\n3.5,1\n0.5,7\n", r"'b\\x1b\[2J' holds 'x'"),
        ("", "bad.csv"),
    ],
    ids=["text", "infinity", "two rows", "repeated name", "mostly gaps", "escape code", "empty"],
)
def test_a_bad_table(run_fit, text, message):
    Path("bad.csv").write_text(text)
    assert_refused(run_fit("bad.csv", "-o", "edges.csv"), message)
    assert not Path("edges.csv").exists()


def test_an_asymmetric_covariance(run_fit):
    Path("matrix.csv").write_text("a,b,c\n1,0.5,0\n0.2,1,0\n0,0,1\n")
    result = run_fit("matrix.csv", "--covariance", "--samples", 50)
    assert_refused(result, r"not symmetric: 'a' and 'b'.*\(S \+ S.T\) / 2")


def test_a_table_too_wide_for_memory(run_fit, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**8)
    lines = [[f"g{j}" for j in range(4000)], *chain_rows(4, 4000).round(3).astype(str)]
    Path("wide.csv").write_text("\n".join(map(",".join, lines)))
    assert_refused(
        run_fit("wide.csv", "--method", "stepwise", "--alpha", 0.9),
        "4,000 variables need.*Keep at most 1,581",
    )


def test_a_penalty_without_an_optimum_names_one_that_works(run_fit):
    arguments = HARD_INPUTS / "polychoric_indefinite.csv", "--covariance", "--samples", 80
    result = run_fit(*arguments, "--alpha", 0.005)
    assert_refused(result, "no optimum at alpha = 0.005")
    working = re.search(r"alpha = (\S+) works", result.stderr)[1]
    assert run_fit(*arguments, "--alpha", working).exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "'absent.csv'"),
        ("--top 3", "either a data file or --example"),
        ("survey.csv --example iris", "either a data file or --example"),
        ("--example titanic", "no example 'titanic'.*breast-cancer"),
        ("survey.csv --alpha -1", "alpha is -1"),
        ("survey.csv --alpha nan", "alpha is nan"),
        ("survey.csv --alpha 0.1 --select cv", "Give one of them"),
        ("survey.csv --select aic", "select is .aic.. Give one of .ebic"),
        ("survey.csv --set sweeps", "NAME=VALUE"),
        ("survey.csv --set sweps=5", "Did you mean .sweeps"),
        ("survey.csv --gamma -1", "gamma is -1"),
        ("survey.csv --select cv --gamma 1", "--gamma belongs to EBIC"),
        ("survey.csv --select cv --jobs 0", "--jobs is 0"),
        ("survey.csv --columns sleep,moood", "'moood'. Did you mean 'mood'"),
        ("survey.csv --exclude sleep\nmood", ""),
        ("survey.csv --covariance --samples 500", "drop --covariance"),
        ("survey.csv --samples 501", "the table has 500 rows"),
    ],
)
def test_bad_arguments(run_fit, arguments, message):
    assert_refused(run_fit(*arguments.split(" ")), message)


@pytest.mark.parametrize("arguments", ["--alpha small", "--top -1", "--unknown"])
def test_arguments_that_do_not_parse(run_fit, arguments):
    result = run_fit("survey.csv", *arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Usage" in result.stderr


@pytest.mark.parametrize(
    ("output", "message"),
    [("net.doc", r"\.csv, \.tsv"), ("absent/e.csv", "no folder"), ("survey.csv", "data file")],
)
def test_an_unusable_output_is_refused_before_any_work(run_fit, output, message):
    before, reports = Path("survey.csv").read_bytes(), []
    with progress.listening(lambda *report: reports.append(report)):
        assert_refused(run_fit("survey.csv", "-o", "good.json", "-o", output), message)
    assert not reports
    assert [path.name for path in Path().iterdir()] == ["survey.csv"]
    assert Path("survey.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("failure", "exit_code", "message"),
    [
        (cg.ConvergenceError("Nearly singular."), 1, "Error: Nearly singular."),
        (MemoryError(), 2, "Error: The table does not fit in memory."),
        (KeyboardInterrupt(), 130, "Interrupted."),
    ],
    ids=["no certificate", "out of memory", "interrupted"],
)
def test_a_failure_during_the_fit_leaves_an_old_output_alone(run_fit, failure, exit_code, message):
    def fail_while_solving(activity, share_done):
        if activity == "Solving":
            raise failure

    Path("edges.csv").write_text("old")
    with progress.listening(fail_while_solving):
        result = run_fit("survey.csv", "--alpha", 0.1, "-o", "edges.csv")
    assert (result.exit_code, result.stdout) == (exit_code, "")
    assert result.stderr.startswith(message)
    assert Path("edges.csv").read_text() == "old"
