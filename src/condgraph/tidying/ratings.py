"""Put the answers of a rating scale in order, by their English words or by their numbers."""

import re
from collections.abc import Collection, Sequence

# Each ladder's rungs, from the lowest. A scale uses some of the rungs of one ladder, each once.
_DEGREES = (
    "not at all|not|none|no|very slightly or not at all",
    "very slightly|not (?:very|so|too)|very little|hardly|barely|minimal(?:ly)?",
    "slight(?:ly)?|a little(?: bit)?|a bit|mild(?:ly)?",
    "somewhat|some|partly|partially",
    "moderate(?:ly)?|a moderate amount|fairly|rather",
    "quite(?: a bit| a lot)?|mostly|much|",  # or the bare word, as in "agree"
    "very(?: much)?|strongly|a lot|severe(?:ly)?|highly",
    "extreme(?:ly)?|completely|totally|entirely|definitely|a great deal|very (?:strongly|severe)",
)
_LADDERS = (
    _DEGREES,
    (
        "never|not at all|none of the time",
        "almost never|hardly ever|very rarely",
        "rarely|seldom|a little of the time",
        "occasionally|once in a while",
        "sometimes|some of the time|several days",
        "about half (?:of )?the time|a good (?:bit|part) of the time|fairly often",
        "often|frequently|more than half (?:of )?the (?:days|time)",
        "very often|very frequently|usually|most of the time",
        "(?:almost|nearly) (?:always|every day)",
        "always|all (?:of )?the time|every day",
    ),
    (
        *("terrible|very (?:poor|bad)", "poor|bad", "fair|average"),
        *("good", "very good", "excellent"),
    ),
    ("none", "very low", "low", "medium|moderate|average", "high", "very high"),
)
_MIDDLE = re.compile(r"neither .+ n?or .+|neutral|undecided")
_OPPOSITE = re.compile(r"(?:dis|un|in|im)(.+)")
_NUMBERED = re.compile(r"(-?\d\d?)(?:[\s.):=(-]+(\D+?)\)?)?|(\D+?)[\s:=(]+(-?\d\d?)\)?")
FEWEST_LEVELS = 3


def rating_order(answers: Collection[str]) -> tuple[str, ...] | None:
    """The answers from the lowest to the highest, if they are evidently those of one scale.

    Examples
    --------
    >>> rating_order(["Agree", "Disagree", "Strongly agree"])
    ('Disagree', 'Agree', 'Strongly agree')
    >>> rating_order(["north", "south", "west"])
    """
    texts = [" ".join(answer.casefold().split()).removesuffix(".") for answer in answers]
    found: list[Sequence[int | None]] = []
    if len(numbered := [m for m in map(_NUMBERED.fullmatch, texts) if m]) == len(texts):
        texts = [match[2] or match[3] or "" for match in numbered]
        # Bare numbers between named ends. Numbered names alone may be those of any categories.
        if texts.count("") >= 2:
            found.append([int(match[1] or match[4]) for match in numbered])
    if all(texts):
        found += [[_rung(ladder, text) for text in texts] for ladder in _LADDERS]
        found.append(_signed_degrees(texts))
    for places in found:
        by_place = {p: x for p, x in zip(places, answers, strict=False) if p is not None}
        if len(by_place) == len(answers) >= FEWEST_LEVELS:
            return tuple(by_place[place] for place in sorted(by_place))
    return None


def _rung(ladder: Sequence[str], text: str) -> int | None:
    return next((i for i, rung in enumerate(ladder) if re.fullmatch(rung, text)), None)


def _signed_degrees(texts: list[str]) -> list[int]:
    """The degrees of one word, such as "likely", below zero for its opposite; or else nothing."""
    parts = {text: _degree_and_word(text) for text in texts if not _MIDDLE.fullmatch(text)}
    words = sorted({word for _, word in parts.values()} - {""}, key=len)
    opposite = _OPPOSITE.fullmatch(words[1]) if len(words) == 2 else None
    has_middle = len(parts) < len(texts)
    if len(words) != 1 and not (opposite and opposite[1] == words[0]):
        return []
    if has_middle and any(degree < 2 for degree, _ in parts.values()):
        return []  # "not very likely" is below the middle
    sign = -1 if re.match("dis(agree|satisf)|unlikely", words[0]) else 1
    signs = {"": sign, words[0]: sign} | dict.fromkeys(words[1:], -1)
    return [parts[text][0] * signs[parts[text][1]] if text in parts else 0 for text in texts]


def _degree_and_word(text: str) -> tuple[int, str]:
    """As in "strongly agree" or "agree a little". The longest phrase of degree counts."""
    words = text.split()
    for size in range(len(words), 0, -1):
        for phrase, rest in ((words[:size], words[size:]), (words[-size:], words[:-size])):
            if (degree := _rung(_DEGREES, " ".join(phrase))) is not None:
                return degree, " ".join(rest)
    return _rung(_DEGREES, "") or 0, text
