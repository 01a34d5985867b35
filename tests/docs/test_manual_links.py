"""Links and pictures lead somewhere, and the README leads to every page."""

import re

from manual import PAGES, ROOT, each_page, prose_of


def links_of(page):
    """Each relative link's file, and its anchor if it has one."""
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / (path or page.name)).resolve(), anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_resolve(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_lists_every_page():
    readme = ROOT / "README.md"
    listed = {target for target, _ in links_of(readme)} | {readme.resolve()}
    assert [page.name for page in PAGES if page.resolve() not in listed] == []
