"""The report, used as a reader would use it, in headless Chromium with no network."""

import shutil

import numpy as np
import pandas as pd
import pypdfium2
import pytest
from drawn import AWKWARD_NAMES, clusters, diary, network_of, ring, sites
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import imread
from playwright.sync_api import sync_playwright

import condgraph as cg
from condgraph.core.meaning import SIGN_COLORS

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")
SURVEY = ring(["sleep", "mood", "appetite", "energy"], advice=["Collect more rows."])


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM).new_context(
            offline=True, has_touch=True
        )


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
    assert set(edges := drawn(page, "edge")) == {f"e{k}" for k in range(len(edges))}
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


def test_the_methods_can_be_copied(open_report):
    page = open_report(SURVEY)
    page.click("#copy")
    assert page.evaluate("getSelection().toString()") == page.inner_text("#methods")


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path()


def rows_with(pixels, color):
    """The rows of an image in which this colour occurs."""
    return np.flatnonzero((abs(pixels[..., :3] - to_rgb(color)).max(axis=2) < 0.06).any(axis=1))


def has_both_in_key_and_picture(pixels, color):
    return np.diff(rows_with(pixels, color)).max() > 1


def test_the_saved_picture_has_a_margin_a_key_and_a_caption(open_report):
    page = open_report(SURVEY, groups={"body": ["sleep"]})
    page.fill("#threshold", "600")
    page.evaluate("""() => {
        const pen = CanvasRenderingContext2D.prototype, write = pen.fillText;
        window.words = [];
        pen.fillText = function (...all) { words.push(all[0]); write.apply(this, all) };
    }""")
    pixels = imread(saved(page, "#save"), "png")[::3, ::3]
    words = " ".join(page.evaluate("words"))
    for text in ("sleep", "Partial correlation", "+0.5", "\u22120.3", "body"):
        assert text in words
    assert "Showing 2 of 4 edges: those weaker than 0.375 are hidden." in words
    assert all((np.roll(pixels, 20, axis).take(range(40), axis) == 1).all() for axis in (0, 1))
    for color in (SIGN_COLORS["positive"], "#77aadd"):
        assert has_both_in_key_and_picture(pixels, color)


def test_the_printed_report_is_whole(open_report):
    network = clusters(24, 12)
    edges = network.edges().assign(probability=1, inclusion=1, low=-1, high=0.777)
    nodes = cg.node_table(network).assign(predictability=0.888)
    page = open_report(network.with_statistics(edges, nodes), groups={"first": ["v0"]})
    sheets = pypdfium2.PdfDocument(page.pdf(format="A4"))
    text = " ".join(sheet.get_textpage().get_text_bounded() for sheet in sheets)
    assert (text.count("0.777"), text.count("0.888")) == (network.n_edges, 24)  # the last columns
    assert text.count("Source") > 1  # on each page
    assert "Strongest variables" not in text
    pixels = np.array(sheets[0].render(scale=1.5).to_pil()) / 255
    assert has_both_in_key_and_picture(pixels, "#77aadd")
    assert len(column(page, "edges", 1)) == 20


def test_rows_that_are_not_printed_are_counted(open_report):
    network = clusters(200, 50)
    page = open_report(network, max_edges=10)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert f"1 to 500 of {network.n_edges}. The rest are not printed" in page.inner_text("#edges")


def test_a_dragged_layout_outlives_a_pick_and_can_be_exported(open_report):
    page = open_report(clusters(700, 50), max_edges=20)
    page.evaluate("void graph.cy.nodes()[0].position({x: 9000, y: -4500})")
    moved, shown = drawn(page, "node")[0], drawn(page, "node")
    page.fill("#search", "v699")
    page.click("#reset")
    assert page.evaluate("graph.cy.nodes()[0].position()") == {"x": 9000, "y": -4500}
    layout = saved(page, "#save-layout")
    assert pd.read_json(layout)[moved].tolist() == [100, 50]
    ax = cg.plot_network(clusters(700, 50), Figure(), layout=layout, labels=False)
    assert f"{len(shown)} of 700 variables" in ax.texts[-1].get_text()


def test_a_picked_variable_has_all_the_edges_of_its_panel(open_report):
    page = open_report(ring("abcd"), max_edges=1)
    page.fill("#search", "c")
    assert len(drawn(page, "edge.near")) == page.locator("#panel li").count() == 2
    page.click("#reset")
    assert drawn(page, "edge") == ["e0"]


def test_search_makes_a_variable_legible_and_the_filter_prefers_a_whole_name(open_report):
    network = clusters(100, 20)
    page = open_report(network, max_edges=50)
    page.fill("#search", "v1")
    page.press("#search", "Enter")
    assert page.evaluate("graph.cy.zoom() * graph.cy.$('#n1').numericStyle('font-size')") >= 10
    page.fill("#edges input", "V1")
    assert len(column(page, "edges", 1)) == network.to_networkx().degree["v1"]


def test_names_with_other_spaces_are_shown_and_found(open_report):
    page = open_report(ring(["睡眠\u3000時間", "a\u00a0b", "c\u200cd"]))
    for query, name in {"睡眠 時": "睡眠\u3000時間", "a b": "a\u00a0b", "cd": "c\u200cd"}.items():
        page.fill("#search", query)
        assert page.text_content("#panel h3") == name


def test_levels_are_named_in_the_picture_and_the_tables(open_report):
    page = open_report(ring(["status", "age", "pulse"], levels={"status": ["ill", "well"]}))
    assert drawn(page, "#n0") == column(page, "edges", 1)[:1] == ["status = well"]


def test_the_key_tells_26_groups_apart(open_report):
    network = clusters(26, 13)
    page = open_report(network, groups=network.names)
    swatches = page.locator("#legend div:last-child canvas")
    assert len(set(swatches.evaluate_all("all => all.map(one => one.toDataURL())"))) == 26


def test_focus_stays_in_the_panel(open_report):
    page = open_report(SURVEY)
    page.locator("#panel button").first.press("Enter")
    page.keyboard.press("Tab")
    assert page.locator("#panel button:focus").count() == 1


def test_on_a_phone_the_picture_refits_and_a_finger_scrolls(open_report):
    page = open_report(clusters(30, 10))
    page.set_viewport_size({"width": 380, "height": 700})
    page.wait_for_function("graph.cy.nodes().renderedBoundingBox().x2 <= 340")
    box, session = page.locator("#graph").bounding_box(), page.context.new_cdp_session(page)
    for kind, rise in [("Start", 0), *(("Move", step) for step in range(20, 200, 20))]:
        point = {"x": 190, "y": box["y"] + box["height"] / 2 - rise}
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": [point]})
    session.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
    page.wait_for_function("scrollY > 50", timeout=5000)


def test_the_switch_keeps_the_layout_the_scale_and_the_picked_variable(open_report):
    page = open_report(diary())
    places = "graph.cy.nodes().map(node => node.renderedPosition())"
    width = "graph.cy.$('edge[size = 0.2]').data('width')"
    assert len(drawn(page, ".arrow")) == 5
    assert len(drawn(page, ":loop")) == 2
    page.fill("#search", "sleep")
    rows = ["itselfsleep+0.400", "tomood+0.200", "frommood\u22120.100"]
    assert page.locator("#panel li").all_text_contents() == rows
    before = page.evaluate(places), page.evaluate(width)
    page.get_by_label("contemporaneous").check()
    assert drawn(page, ".arrow") == []
    assert (page.evaluate(places), page.evaluate(width)) == before
    assert page.locator("#panel li").all_text_contents() == ["energy+0.200"]
    assert page.locator("#edges td:nth-child(3):visible").all_text_contents() == ["+0.200"]
    assert [column(page, "variation", k) for k in (3, 4)] == [
        ["0.200", "\u22120.100"],
        ["0.125", "0.050"],
    ]


def test_the_edges_that_differ_can_be_shown_alone(open_report):
    page = open_report(sites(AWKWARD_NAMES[1:3]))
    assert page.locator("#members label").all_text_contents() == list(AWKWARD_NAMES[1:3])
    assert page.locator("#differences tbody tr").all_text_contents()[0] == "cb0.875\u22120.5000.000"
    page.check("#differing")
    assert drawn(page, "edge:visible") == ["e0"]
    assert "probably differ" in page.inner_text("#caption")
    page.locator("#members input").last.check()
    assert drawn(page, "edge:visible") == []
    page.click("#reset")
    assert drawn(page, "edge:visible") == ["e0"]


def test_a_set_is_printed_whole_and_its_member_on_show_is_saved(open_report):
    page = open_report(diary())
    page.get_by_label("contemporaneous").check()
    text = "".join(p.get_textpage().get_text_range() for p in pypdfium2.PdfDocument(page.pdf()))
    assert page.locator("#printed b").all_text_contents() == ["temporal", "contemporaneous"]
    assert "Lagged effect" in text
    assert "Out strength" in text
    assert drawn(page, "edge") == ["e0"]
    with page.expect_download() as saved:
        page.click("#save")
    assert imread(saved.value.path(), "png")[..., :3].min() < 0.5


def test_a_large_set_places_the_variables_of_any_members_strongest_edges(open_report):
    page = open_report(
        cg.NetworkSet({str(k): clusters(700, 20, seed=k) for k in range(2)}), max_edges=50
    )
    before = drawn(page, "node")
    page.locator("#members input").last.check()
    assert drawn(page, "node") == before
    assert page.inner_text("#caption").startswith("Showing 50 of")
