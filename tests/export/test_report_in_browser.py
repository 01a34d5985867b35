"""The report, used as a reader would use it, in headless Chromium with no network."""

import shutil

import pandas as pd
import pytest
from drawn import AWKWARD_NAMES, clusters, network_of, ring
from playwright.sync_api import sync_playwright

import condgraph as cg

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")
SURVEY = ring(["sleep", "mood", "appetite", "energy"], advice=["Collect more rows."])


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM).new_context(offline=True)


@pytest.fixture
def open_report(browser, tmp_path):
    """Any script error, dialog or request for another file fails the test."""
    page, path, faults = browser.new_page(), tmp_path / "report.html", []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def show(network, **options):
        cg.write_network(network, path, **options)
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert not faults


def column(page, table, number):
    return page.locator(f"#{table} td:nth-child({number})").all_text_contents()


def drawn(page, selector):
    """Cytoscape applies a change of style only when it draws the next frame."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate("s => graph.cy.$(s).map(e => e.data('label') ?? e.id())", selector)


def test_a_click_on_a_node_shows_its_neighbours(open_report):
    page = open_report(SURVEY)
    position = page.evaluate("graph.cy.$('#n0').renderedPosition()")
    page.locator("#graph").click(position=position)
    assert page.inner_text("#panel h3") == "sleep"
    assert page.locator("#panel li").all_text_contents() == ["mood+0.500", "energy\u22120.125"]
    assert drawn(page, "node.faded") == ["appetite"]
    page.locator("#graph").click(position={"x": 3, "y": 3})
    assert drawn(page, ".faded") == []


def test_search_finds_variables(open_report):
    page = open_report(SURVEY)
    page.fill("#search", "P")
    assert drawn(page, ".picked") == ["sleep", "appetite"]
    page.fill("#search", "nothing")
    assert page.inner_text("#panel h3") == "0 variables match"
    page.fill("#search", "moo")
    assert page.inner_text("#panel h3") == "mood"


def test_the_slider_hides_weak_edges(open_report):
    page = open_report(SURVEY)
    page.fill("#threshold", "600")
    assert drawn(page, "edge:visible") == ["e1", "e0"]
    assert page.inner_text("#shown") == "0.300 (2 edges drawn)"
    page.click("#reset")
    assert len(drawn(page, "edge:visible")) == 4


def test_tables_sort_and_filter_all_their_rows(open_report):
    network = clusters(30, 10)
    page = open_report(network)
    weights = network.edges()["weight"].sort_values()
    page.dblclick("#edges th:has-text('Partial correlation')")
    page.click("#edges button:text('Next')")
    assert column(page, "edges", 3) == [f"{weight:+.3f}" for weight in weights[20:40]]
    page.click("#nodes th:has-text('Variable')")
    page.fill("#nodes input", "2")
    assert column(page, "nodes", 1) == ["v2", "v12", *(f"v{j}" for j in range(20, 30))]


def test_uncertainty_and_advice_are_shown(open_report):
    edges = SURVEY.edges().assign(inclusion=[1, 0.75, None, 0.5], low=-0.5, high=0.625)
    nodes = pd.DataFrame({"predictability": [0.25]}, ["mood"])
    network = SURVEY.with_statistics(edges, nodes).with_info(bootstrap={"n_resamples": 1000})
    page = open_report(network, groups={"body": ["sleep", "appetite"]})
    assert column(page, "edges", 5) == ["1.000", "0.750", "", "0.500"]
    assert column(page, "nodes", 2) == ["body", "", "body", ""]
    assert drawn(page, "node[explained = 25]") == ["mood"]
    text = page.inner_text("body")
    assert "Collect more rows." in text
    assert "1,000 bootstrap resamples" in text
    assert "p-value" not in text


def test_names_stay_text(open_report):
    markup = AWKWARD_NAMES[2]
    network = ring(AWKWARD_NAMES, advice=[markup], method=markup, reason=markup)
    page = open_report(network, groups=AWKWARD_NAMES, title=AWKWARD_NAMES[1])
    page.fill("#search", "<img")
    assert page.inner_text("#panel h3") == markup
    assert column(page, "nodes", 1) == column(page, "nodes", 2) == list(AWKWARD_NAMES)
    assert page.title() == AWKWARD_NAMES[1]
    assert page.locator("img").count() == 0


def test_a_large_network_is_drawn_in_part_and_searched_whole(open_report):
    network = clusters(6000, 100, "gene{}.")
    page = open_report(network)
    shown = drawn(page, "node")
    assert f"and {len(shown)} of 6,000 variables" in page.inner_text("#partial")
    assert set(network.edges().iloc[0, :2]) <= set(shown)
    assert page.locator("*").count() < 2000
    hidden = next(name for name in network.names if name not in shown)
    page.fill("#search", hidden)
    assert set(drawn(page, "node")) == {hidden, *network.to_networkx()[hidden]}
    page.click("#reset")
    assert drawn(page, "node") == shown


@pytest.mark.parametrize(("size", "n_drawn"), [(1, 1), (700, 0)])
def test_a_network_without_edges(open_report, size, n_drawn):
    page = open_report(network_of([f"v{j}" for j in range(size)], []))
    assert len(drawn(page, "node")) == n_drawn
    page.fill("#search", "v0")
    assert "0 neighbours" in page.inner_text("#panel")


def test_the_picture_can_be_saved_and_the_methods_copied(open_report):
    page = open_report(SURVEY)
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.path().read_bytes().startswith(b"\x89PNG")
    page.click("#copy")
    assert page.evaluate("getSelection().toString()") == page.inner_text("#methods")
