"""Names as pictures show them: short, on few lines, and still distinct."""

import textwrap
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix

from condgraph.core.meaning import higher_levels
from condgraph.core.network import Network
from condgraph.core.wording import in_quotes, printable

_LINE = 22  # narrow letters
_CONTEXT = 6  # letters kept before the place where two names part


def shortened(names: Iterable[object], longest: int = 44) -> list[str]:
    """Printable names. Long ones lose their middle, unless that is what tells them apart.

    >>> shortened(["a" * 30 + word + "z" * 30 for word in (" mother ", " father ")], 30)
    ['aaaaaaaaaa…mother zzzzz…zzzzzz', 'aaaaaaaaaa…father zzzzz…zzzzzz']
    """
    texts, tail = [printable(str(name)) for name in names], longest // 3
    alike = defaultdict(list)
    for text in dict.fromkeys(texts):
        cut = f"{text[: longest - tail - 1]}…{text[-tail:]}"
        alike[text if len(text) <= longest else cut].append(text)
    short = {}
    for cut, group in alike.items():
        if len(group) == 1:
            short[group[0]] = cut
            continue
        stem = commonprefix(group)  # noqa: RUF071, since these are no paths
        start = max(stem.rfind(" ") + 1, len(stem) - _CONTEXT, 1)
        rests = shortened((text[start:] for text in group), max(longest - tail - 1, 3 * _CONTEXT))
        short |= {text: f"{stem[:tail]}…{rest}" for text, rest in zip(group, rests, strict=True)}
    uses = Counter(short.values())
    return [short[text] if uses[short[text]] == 1 else text for text in texts]


def wrapped(names: Iterable[object]) -> list[str]:
    """Each name on as few, even lines as it needs."""
    return [_wrap(text) for text in shortened(names, 80)]


def _wrap(text: str) -> str:
    width = len(text) + sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    if width <= _LINE:
        return text
    n_lines = min(width // _LINE + 1, 3 * width // len(text))
    return "\n".join(textwrap.wrap(text, len(text) // n_lines + (5 if " " in text else 1)))


def with_levels(network: Network) -> tuple[dict[str, str], str]:
    """Each variable's label, and a note: between them they name the level that a sign is about."""
    levels, labels = higher_levels(network), {name: name for name in network.names}
    if len(levels) > 1 and len(shared := set(levels.values())) == 1:
        return labels, f"At a variable with two named levels, signs refer to {in_quotes(*shared)}."
    return labels | {name: f"{name} = {level}" for name, level in levels.items()}, ""
