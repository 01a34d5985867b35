"""Name the columns under a header of several lines."""

from collections.abc import Sequence

CLOSES = ("Adj Close", "Close")
QUOTES = {*CLOSES, "Open", "High", "Low", "Volume", "Dividends", "Stock Splits", "Capital Gains"}


def stacked_names(levels: Sequence[Sequence[str]]) -> list[str] | None:
    """A name for each column from the fewest lines that tell them apart, or None if none do.

    An empty cell continues the one before it, as where cells were merged.
    """
    width = len(levels[0])
    while width and not any(level[width - 1] for level in levels):
        width -= 1
    filled = [_continued(level[:width]) for level in levels[:-1]]
    joined = [" ".join(filter(None, parts)) for parts in zip(*filled, levels[-1], strict=False)]
    for names in (*(level[:width] for level in levels), joined):
        if all(names[1:]) and len(set(names)) == width:
            return [*names, *levels[0][width:]]
    return None


def _continued(cells: Sequence[str]) -> list[str]:
    last = ""
    return [last := cell or last for cell in cells]


def closing_prices(levels: Sequence[Sequence[str]]) -> tuple[dict[int, str], str] | None:
    """The ticker of each column of closes, and a note, if the header crosses quotes and tickers."""
    for quotes, tickers in (levels, levels[::-1]) if len(levels) == 2 else ():
        close = next((name for name in CLOSES if name in quotes), None)
        if close and len(set(tickers)) > 1 and len(QUOTES.intersection(quotes)) > 1:
            others = ", ".join(sorted(QUOTES.intersection(quotes) - {close}))
            note = f"Used each ticker's {close}, and left out its {others}."
            return {j: tickers[j] for j, quote in enumerate(quotes) if quote == close}, note
    return None
