"""Names and numbers as people read them."""


def printable(text: str) -> str:
    """Text that cannot move the cursor, recolour the terminal or break a line."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def number_of(number: int, noun: str) -> str:
    """A number with its noun, such as "1 edge" or "1,200 edges"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
