"""Long work reports how far it is, to a listener and nowhere else."""

import pytest
from oracles import chain_rows

import condgraph as cg
from condgraph.runtime import progress

ROWS = chain_rows(200, 10)


@pytest.mark.parametrize(
    ("options", "rows", "activity"),
    [
        ({"alpha": 0.03}, chain_rows(100, 500), "Solving"),  # a small one takes a single step
        ({"select": "ebic"}, ROWS, "Choosing the penalty"),
        ({"select": cg.CrossValidation(n_jobs=2)}, ROWS, "Cross-validating"),
    ],
)
def test_each_kind_of_fit_reports_shares_of_its_work(options, rows, activity):
    reports = []
    with progress.listening(lambda *report: reports.append(report)):
        cg.GraphicalLasso(**options).fit(rows)
    assert reports.pop(0) == ("Reading", None)
    assert len(reports) > 1
    assert reports[0][0].startswith(activity)
    assert all(0 <= share <= 1 for _, share in reports)


def test_a_step_silences_its_parts():
    reports = []
    with progress.listening(lambda *report: reports.append(report)):
        with progress.step("whole", 0.5):
            progress.report("part")
        progress.report("next")
    progress.report("unheard")
    assert reports == [("whole", 0.5), ("next", None)]


def test_the_library_prints_nothing(capfd):
    cg.learn_network(ROWS)
    assert capfd.readouterr() == ("", "")
