"""Recognise the columns that are not measurements: row names, identifiers and bookkeeping."""

import re
from collections import Counter

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError
from condgraph.data.cells import MAX_LEVELS, QUANTITY, Parsed, distinct_cells
from condgraph.data.table import Table

ROW_NAMES = re.compile(r"|Unnamed: 0(\.\d+)?|rownames|row\.names")
UNIT_NAME = re.compile(
    r"(?i:(.*[ ._-])?id|id[ ._-].*|(subject|participant|respondent|patient)(id)?)|.*[a-z]I[Dd]"
)
SUBJECT_NAME = re.compile(
    r"(subj(ect)?|participant|respondent|(?P<noun>person|patient|individual|user|animal|mouse|rat))"
    r"([ ._-]?(?P<suffix>id|no|nr|num|number|code|name|label))?|sub|[psu]?id|ppn?|ppid|usubjid"
    r"|(sub|connection|child|student|pupil|worker|pat|pt|pp)[ ._-]?id"
    r"|id[ ._-]?(subject|person|participant)",
    re.IGNORECASE,
)
IDENTIFIER_NAME = re.compile(
    rf"{UNIT_NAME.pattern}|(?i:index|row|no\.?|nr\.?|#|(case|sample|user)(id)?)"
)
# From the coarsest unit to the finest.
UNITS = (
    "year",
    "quarter|month",
    "wave|week|session|visit|period",
    "day|night",
    "block|run|hour",
    "beep|prompt|ping|signal|trial|scan|volume|vol|frame|tr|occasion|time[ ._-]?point|round|time|t",
    "row|index|obs|observation|order|seq|counter",
)
COUNTER_NAME = re.compile(
    rf"(?:(?:study|diary|esm|ema)[ ._-]?)?(?:{'|'.join(f'({unit})' for unit in UNITS)})"
    r"(?:[ ._-]?(?:no|nr|n|num|number|id|idx|index|counter|var|(?:of|in)[ ._-]?(?:day|study)))?",
    re.IGNORECASE,
)
# Names that only one program's export has, and the columns that it adds to the data.
PLATFORMS = {
    r"ResponseId|DistributionChannel": (  # Qualtrics
        r"(Start|End|Recorded)Date|Status|IPAddress|Progress|Duration \(in seconds\)|Finished"
        r"|ResponseId|Recipient(LastName|FirstName|Email)|ExternalReference"
        r"|Location(Latitude|Longitude)|DistributionChannel|UserLanguage"
        r"|Q_(Recaptcha|RelevantID|BallotBox|Duplicate).*|.+_(TEXT|DO(_.+)?)"
        r"|.+_(First Click|Last Click|Page Submit|Click Count)"
    ),
    r"record_id|redcap_.+": r"redcap_.+|.+_(complete|timestamp)",
    r"Complete\?": r"Complete\?|Event Name|Survey (Identifier|Timestamp)|Repeat Inst\w+",  # REDCap
    r"numOtus|numASVs": r"label|numOtus|numASVs",  # mothur
    r"timeStampSent": (  # m-Path
        r"legacyCode|code|alias|initials|accountCode|.+BeepId|questionList(Name|Label)"
        r"|fromProtocolName|originalTimeStampSent|timeZoneOffset|deltaUTC"
    ),
    r"Issued Time": r"Device ID|Duration \(minutes\)|Location",  # Ethica
}
REMARK_NAME = re.compile(r"(.*[ ._-])?(comments?|remarks?|feedback|notes)", re.IGNORECASE)
TICKED_NUMBERS = re.compile(r"\d\d?(,\d\d?){2,}")
SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
# In a shorter table, 1, 2, 3, ... may well be a variable.
MIN_COUNTER_ROWS = 20
# With fewer values, party_id or the like is a variable.
MIN_UNITS = 12
MIN_SUBJECTS = 5


def holds_text_identifiers(name: str, parsed: Parsed) -> bool:
    """Whether the column is text that never repeats."""
    words = parsed.words
    if len(set(words)) < len(words):
        return False
    if IDENTIFIER_NAME.fullmatch(name):
        return True
    return len(words) > max(2, parsed.n_numbers) and not all(map(QUANTITY.fullmatch, words))


def holds_free_text(name: str, parsed: Parsed) -> bool:
    """Whether the column is remarks, or the boxes ticked in a question that allows several."""
    counts = Counter(parsed.words)
    if any(map(TICKED_NUMBERS.fullmatch, counts)):
        return True
    # Feedback that always recurs is an experiment's condition.
    is_condition = "feedback" in name.lower() and min(counts.values(), default=0) > 1
    if counts and REMARK_NAME.fullmatch(name) and not is_condition:
        return True
    if len(counts) <= MAX_LEVELS or parsed.n_numbers > len(parsed.words):
        return False
    if 2 * sum(QUANTITY.fullmatch(word) is not None for word in counts) > len(counts):
        return False
    boxes = {box.strip() for word in counts for box in re.split(r"[,;&|]", word)}
    n_single = sum(count == 1 for count in counts.values())
    is_choices = 2 * len(boxes) < len(counts) and not boxes.isdisjoint(counts)
    # Few people fill in an optional box, and many of them write "no" or "none".
    is_optional = 4 * len(parsed.words) < len(parsed.numbers) and 2 * n_single > len(counts)
    return is_choices or is_optional or 2 * n_single > len(parsed.words)


def check_no_summary_row(table: Table) -> None:
    """Refuse a file that ends in totals, which would pass for one extreme observation."""
    if table.lines is not None and 0 in table.unparsed and len(cells := table.unparsed[0]):
        label = str(cells[-1]).strip()
        if SUMMARY.fullmatch(label) and cells[-1] not in cells[:-1].tolist():
            raise InputError(
                f"The last row, {table.place(len(cells) - 1)}, is labelled {label!r}, so it looks "
                "like a summary. Delete it, or change its label if it is an observation."
            )


def row_name_columns(table: Table) -> list[int]:
    """The leading columns in which R and pandas write row names."""
    found: list[int] = []
    while len(found) < len(table.names) and ROW_NAMES.fullmatch(table.names[len(found)]):
        found.append(len(found))
    return found


def bookkeeping_columns(names: tuple[str, ...]) -> list[int]:
    """The columns in which a program such as Qualtrics or REDCap describes each row."""
    found: list[int] = []
    for sign, added in PLATFORMS.items():
        if any(map(re.compile(sign).fullmatch, names)):
            found += [j for j, name in enumerate(names) if re.fullmatch(added, name)]
    return found


def holds_repeated_identifiers(table: Table, column: int) -> bool:
    """Whether the column says whose row it is, and some have several."""
    if not UNIT_NAME.fullmatch(table.names[column]):
        return False
    positions, distinct = distinct_cells(table.cells(column))
    is_whole = column in table.unparsed or are_distinct_integers(distinct)
    return is_whole and MIN_UNITS <= len(distinct) < int(np.sum(positions >= 0))


def subject_codes(table: Table, column: int) -> Integers | None:
    """Each row's level, or -1, if the column holds labels or whole numbers that mostly recur."""
    codes, distinct = distinct_cells(table.cells(column))
    is_whole = column in table.unparsed or (distinct == np.rint(distinct)).all()
    # A few people who answered twice do not make a table of repeated measurements.
    return codes if is_whole and 2 <= len(distinct) <= np.sum(codes >= 0) * 2 / 3 else None


def holds_named_subjects(table: Table, column: int) -> bool:
    """Whether the column is named like subjects, and they have several rows each."""
    match = SUBJECT_NAME.fullmatch(table.names[column])
    if not match or (codes := subject_codes(table, column)) is None:
        return False
    # With a few values, "patient" is a diagnosis and "person" the size of a household.
    return not match["noun"] or bool(match["suffix"]) or codes.max() >= MIN_SUBJECTS - 1


def numeric_identifier_columns(names: tuple[str, ...], values: Floats) -> list[int]:
    """Row counters, and distinct integers under a name such as id."""
    found = [
        column
        for column, name in enumerate(names)
        if IDENTIFIER_NAME.fullmatch(name) and are_distinct_integers(values[:, column])
    ]
    if len(values) >= MIN_COUNTER_ROWS:
        for column in np.flatnonzero(values[-1] == values[0] + (len(values) - 1)).tolist():
            start = values[0, column]
            if start in (0, 1) and (values[:, column] == start + np.arange(len(values))).all():
                found.append(column)
    return sorted(set(found))


def are_distinct_integers(values: Floats) -> bool:
    seen = values[~np.isnan(values)]
    return bool((seen == np.rint(seen)).all()) and len(np.unique(seen)) == len(seen) > 2
