"""Names and numbers as people read them."""

import re

# Spaces of any width, and the joiners with which Persian, Indic scripts and emoji are spelled.
_HARMLESS = re.compile("[\u00a0\u1680\u2000-\u200a\u200c\u200d\u202f\u205f\u3000]")


def printable(text: str) -> str:
    """Text that cannot move the cursor, recolour the terminal or break a line."""
    return "".join(
        letter if letter.isprintable() or _HARMLESS.match(letter) else repr(letter)[1:-1]
        for letter in text
    )


def in_quotes(text: str) -> str:
    """Printable text, between the marks that `repr` would choose."""
    mark = repr(text)[0]
    return mark + printable(text) + mark


def number_of(number: int, noun: str) -> str:
    """A number with its noun, such as "1 edge" or "1,200 edges"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def in_groups(names: list[str], sentence: str) -> str:
    """A sentence about the first of these groups, which stands for the like in the others."""
    others = f" (and similarly in {number_of(len(names) - 1, 'other')})" * (len(names) > 1)
    return f"In group {in_quotes(names[0])}{others}, {sentence[:1].lower()}{sentence[1:]}"


def with_and(phrases: list[str]) -> str:
    """The phrases as in a sentence: a, b and c."""
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
