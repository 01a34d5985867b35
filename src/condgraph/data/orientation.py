"""Tell whether a table has its variables in the rows, and turn it round."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted
from condgraph.data.cells import MissingValues, as_label, parse_column
from condgraph.data.dates import DATE
from condgraph.data.identifiers import (
    IDENTIFIER_NAME,
    ROW_NAMES,
    SUBJECT_NAME,
    SUMMARY,
    are_distinct_integers,
)
from condgraph.data.table import Cells, Table, default_names

FEATURE_NAME = re.compile(
    r"#? ?(gene|probe([ ._-]?set)?|transcript|feature|variable|otu|asv|taxon|taxa|clade|metabolite"
    r"|protein)s?([ ._-]?(id|name|symbol)s?)?|(hugo.)?symbol|id_ref|entrez.*|ensembl.*",
    re.IGNORECASE,
)
# Numbers that describe a gene or a taxon, as featureCounts, cBioPortal and MetaPhlAn add.
ANNOTATION = re.compile(
    rf"{FEATURE_NAME.pattern}|description|chr(om(osome)?)?|start|end|(gene.?)?length|.*tax.?id"
    r"|confidence|total|sum",
    re.IGNORECASE,
)
SAMPLE_NAME = re.compile(
    r"(sample|subject|patient|participant|respondent|person|obs)[ ._-]?\d+|(GSM|[SED]RR)\d{4,}"
    r"|(TCGA|GTEX)[-._].+|.+\.(bam|sam|cel)(\.gz)?"
    r"|[ACGT]{14,48}([-.]\d+)?",  # a barcode; a longer sequence names a taxon
    re.IGNORECASE,
)
# These may as well name items or conditions.
SAMPLE_LIKE = re.compile(
    r"(s|id|lib|rep|cell|run|ctrl|control|case|treat(ed)?|tumou?r|normal|wt|ko|mouse)[ ._-]?\d+",
    re.IGNORECASE,
)
SAMPLE_HEADING = re.compile(
    rf"{SUBJECT_NAME.pattern}|#?(sample|response|record|cell|barcode|run)[ ._-]?(id|name)?", re.I
)
ACCESSION = re.compile(
    r"(.+_)?(gene|probe|z?otu|asv|taxon)[ ._-]?\d+|ENS[A-Z]*[GT]\d{6,}.*|.+_at|ILMN_\d+|cg\d{8}"
    r"|[NX][MR]_\d{6,}.*|AT\dG\d{5}|(FBgn|CG)\d{4,}|[dk]__.+|[ACGT]{49,}",
    re.IGNORECASE,
)
# The large families of genes, of which any list of human or mouse symbols has several.
GENE_FAMILY = re.compile(
    r"(ABC[A-G]|ADAM|ATP|CCL|CCDC|CD[HK]?|COL|CXCL|CYP|EIF|FAM|FGF|GPR|IL|KRT|LINC|MAPK|MMP|MRP[LS]"
    r"|NDUF[ABS]|PSM[ABD]|RAB|RNF|RP[LS]|SLC|SOX|TMEM|TRIM|USP|WDR|ZFP|ZNF)\d[A-Z\d]{0,5}",
    re.IGNORECASE,
)
UNASSIGNED = re.compile(
    r"__[a-z_A-Z]+|N_(unmapped|multimapping|noFeature|ambiguous)"
)  # HTSeq, STAR
MIN_SIDE = 3
CORNER = 100  # this many rows and columns show how a table is laid out
MOST_NAMES = 2000


def oriented(table: Table) -> Table:
    """The table with a column per variable, if its names say which way round it is.

    Raises
    ------
    InputError
        If it seems to have its variables in the rows, but might not.
    """
    if (found := sign_of_transposing(table)) is None:
        return table
    sign, is_sure = found
    if not is_sure:
        raise InputError(
            f"The table seems to have its variables in the rows: {sign}. If so, give "
            "transpose=True (--transpose). If the columns are the variables, give transpose=False "
            "(--no-transpose)."
        )
    return transposed(table, sign)


def sign_of_transposing(table: Table) -> tuple[str, bool] | None:
    """Why the rows seem to be the variables, and whether that is beyond doubt."""
    if table.origin == "variables" or min(table.numbers.shape) < MIN_SIDE:
        return None
    if len(table.numbers) > MOST_NAMES:
        table = table.take(slice(None, None, len(table.numbers) // MOST_NAMES + 1))
    heading, labels, first = _row_names(table)
    columns = [
        j
        for j in range(first, len(table.names), len(table.names) // MOST_NAMES + 1)
        if not _has_words(table, j, 20) and not ANNOTATION.fullmatch(table.names[j])
    ]
    names = [table.names[j] for j in columns]
    are_observations = _mostly(SAMPLE_NAME, labels) or _mostly(DATE, labels)
    if len(names) < MIN_SIDE or are_observations or _mostly(ACCESSION, names):
        return None
    if not set(labels).isdisjoint(names):
        return None  # a matrix, with the same names on both sides
    has_names = 2 * len(set(labels)) > len(labels)  # and not the repeated labels of a long table
    if all(map(SAMPLE_NAME.fullmatch, names)):
        return f"its columns have names like {names[0]!r}", has_names
    if not has_names or (not heading and "".join(labels).isdigit()):  # as after filtering a frame
        return None
    corner = table.numbers[
        :: len(table.numbers) // CORNER + 1, columns[:: len(names) // CORNER + 1]
    ]
    sizes = np.log1p(abs(corner))
    families = {match[1].upper() for match in map(GENE_FAMILY.fullmatch, labels) if match}
    if FEATURE_NAME.fullmatch(heading):
        sign = f"its rows are named under {heading!r}"
    elif _mostly(ACCESSION, labels) or len(families) >= 4:
        sign = f"its rows have the names of genes or taxa, such as {labels[0][:40]!r}"
    elif SAMPLE_HEADING.fullmatch(heading) or _are_serial(labels):
        return None
    elif _mostly(SAMPLE_LIKE, names):
        return f"its rows have names, and its columns have names like {names[0]!r}", False
    elif rows_differ(sizes):
        return "its rows have names and differ in scale, and its columns hardly do", False
    else:
        return None
    # Genes may be observations too, but then their properties have scales of their own.
    return sign, _are_serial(names) or _share_between(sizes.T) < 0.25


def rows_differ(values: Floats) -> bool:
    """Whether the rows have levels of their own that dwarf what varies within them."""
    return _share_between(values) > 5 / 6


def _share_between(values: Floats) -> float:
    """The share of the variance that lies between the rows' means."""
    cells = np.ma.masked_invalid(values)
    with np.errstate(all="ignore"):
        return float(np.ma.filled(cells.mean(axis=1).var() / cells.var(), 0))


def _mostly(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
    names = names[:: len(names) // CORNER + 1]
    return 2 * sum(pattern.fullmatch(name) is not None for name in names) > len(names)


def _are_serial(names: Sequence[str]) -> bool:
    """Whether they are a few stems with numbers, as P01 and ctrl_3 are."""
    return 3 * len({re.sub(r"\d+", "", name) for name in names}) <= len(names)


def transposed(table: Table, reason: str = "") -> Table:
    """Rows become columns under their row names, without the columns that describe them."""
    _, names, first = _row_names(table)
    names = names or default_names(len(table.numbers))
    parsed = {j: parse_column(table, j, MissingValues()) for j in table.unparsed if j >= first}
    about = {j for j in parsed if parsed[j].words and not parsed[j].n_numbers}
    about.update(j for j in range(first, len(table.names)) if ANNOTATION.fullmatch(table.names[j]))
    notes = list(table.notes)
    if reason:
        notes.append(
            f"Read the table with its variables in the rows: {reason}. If the columns are the "
            "variables, give transpose=False (--no-transpose)."
        )
    if len(about) == len(table.names) - first:  # where every column is text, the text is the data
        about.clear()
    elif about:
        described = quoted(table.names[j] for j in sorted(about))
        notes.append(f"Left out {described}: descriptions of the variables are not samples.")
    samples = [j for j in range(first, len(table.names)) if j not in about]
    numbers = table.numbers[:, samples].T if about or parsed else table.numbers[:, first:].T
    texts = {row: parsed[j] for row, j in enumerate(samples) if j in parsed}
    unparsed: dict[int, Cells] = {}
    for row, cells in texts.items():
        numbers[row] = cells.numbers
    for row, cells in texts.items():
        for column, word in zip(cells.word_rows.tolist(), cells.words, strict=True):
            if column not in unparsed:
                unparsed[column] = numbers[:, column].astype(object)
            unparsed[column][row] = word
    if unassigned := [x for x in names if UNASSIGNED.fullmatch(x) or SUMMARY.fullmatch(x)]:
        notes.append(
            f"Left out {quoted(unassigned)}: totals and unassigned reads are not variables."
        )
    turned = Table(
        names,
        numbers,
        unparsed,
        origin=table.origin,
        former_columns=tuple([table.names[j] for j in samples]),
        decimal_comma=table.decimal_comma,
    )
    return replace(turned.without(unassigned), notes=tuple(notes))


def _row_names(table: Table) -> tuple[str, tuple[str, ...], int]:
    """The heading of the rows' names, those names if any, and how many columns go with them."""
    index = table.index
    if index is not None and not pd.api.types.is_integer_dtype(index):
        return str(index.name or ""), tuple(map(as_label, index)), 0
    if table.origin != "variables" and table.names:
        # R writes its row numbers before a column of names.
        is_numbered = ROW_NAMES.fullmatch(table.names[0]) and not _has_words(table, 0)
        column = int(bool(is_numbered) and _has_words(table, 1))
        if _has_words(table, column) or _starts_with_codes(table):
            cells = enumerate(table.cells(column))
            names = [f"x{i}" if pd.isna(cell) else as_label(cell).strip() for i, cell in cells]
            return table.names[column], tuple(names), column + 1
    if index is not None and not isinstance(index, pd.RangeIndex):
        return str(index.name or ""), tuple(map(str, index)), 0
    return "", (), 0


def _has_words(table: Table, column: int, n_rows: int = MOST_NAMES) -> bool:
    if column not in table.unparsed:
        return False
    cells = table.unparsed[column][:n_rows]
    texts = np.array([cell for cell in cells if isinstance(cell, str)], dtype=object)
    return bool(parse_column(replace(table, unparsed={0: texts}), 0, MissingValues()).words)


def _starts_with_codes(table: Table) -> bool:
    """Whether the first column names the rows by number, as with Entrez gene identifiers."""
    name = table.names[0]
    return bool(ROW_NAMES.fullmatch(name)) or (
        bool(IDENTIFIER_NAME.fullmatch(name) or FEATURE_NAME.fullmatch(name))
        and are_distinct_integers(table.numbers[:, 0])
    )
