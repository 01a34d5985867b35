"""Matrices that may be sparse, and whose names lie beside them: AnnData, BIOM and Matrix Market."""

import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import sparse

from condgraph.core.errors import InputError, check_known
from condgraph.data.table import Table, default_names, from_array
from condgraph.runtime.memory import require_bytes

COPIES = 4  # of the dense table, while it is read and corrected


@dataclass(frozen=True, eq=False)
class Assay:
    """A matrix with a row per sample, and a frame with a row for each of its rows and columns.

    `is_oriented` if its format says which are the variables, so that it needs no transposing.
    """

    matrix: Any
    samples: pd.DataFrame = field(default_factory=pd.DataFrame)
    features: pd.DataFrame = field(default_factory=pd.DataFrame)
    is_oriented: bool = False

    def transposed(self) -> "Assay":
        return self if self.is_oriented else Assay(self.matrix.T, self.features, self.samples)

    def table(
        self, columns: Collection[str] = (), exclude: Collection[str] = (), also: Iterable[str] = ()
    ) -> Table:
        """The chosen columns, and any that are `also` needed. Only they are made dense."""
        n_rows, width = self.matrix.shape
        names = tuple(map(str, self.features.index)) or default_names(width)
        check_known(columns, names, "column")
        wanted = set(columns or set(names).difference(exclude)).union(also)
        kept = [j for j, name in enumerate(names) if name in wanted]
        require_bytes(
            COPIES * 8 * n_rows * len(kept),
            f"A dense table of {n_rows:,} rows and {len(kept):,} columns",
            "Choose fewer with columns (--columns), such as those that vary most.",
        )
        is_sparse = sparse.issparse(self.matrix)
        part = (
            sparse.csr_array(self.matrix)[:, kept].toarray() if is_sparse else self.matrix[:, kept]
        )
        return replace(
            from_array(part),
            names=tuple([names[j] for j in kept]),
            index=self.samples.index if len(self.samples) else None,
            omitted=tuple([name for name in names if name not in wanted]),
        )


def as_assay(data: Any) -> Assay | None:
    """A SciPy sparse matrix, an AnnData or a BIOM table, known without importing a library."""
    if sparse.issparse(data):
        if getattr(data, "ndim", 2) != 2:
            raise InputError("The sparse array is not 2-D. Give it a column per variable.")
        return Assay(data)
    if hasattr(type(data), "obs_names") and hasattr(type(data), "var_names"):
        data = data.to_memory() if data.isbacked else data
        if data.X is None:
            raise InputError("the AnnData has no X. Set X to the layer that is to be fitted.")
        return Assay(data.X, data.obs, data.var)
    if hasattr(type(data), "matrix_data"):
        samples = pd.DataFrame(list(data.metadata() or ()) or None, index=data.ids())
        features = pd.DataFrame(index=data.ids("observation"))
        return Assay(data.matrix_data.T, samples, features, is_oriented=True)
    return None


def read_h5ad(path: Path) -> Assay | None:
    with warnings.catch_warnings(action="ignore"):  # of old formats and repeated names
        import anndata

        return as_assay(anndata.read_h5ad(path))


def read_biom(path: Path) -> Assay | None:
    import biom

    return as_assay(biom.load_table(str(path)))


def read_matrix_market(path: Path) -> Assay:
    """With 10x's files of features and barcodes beside it, the genes are in the rows."""
    from scipy.io import mmread

    matrix = mmread(path, spmatrix=False)
    features = _beside(path, ("features", "genes"), matrix.shape[0])
    barcodes = _beside(path, ("barcodes",), matrix.shape[1])
    if features is None and barcodes is None:
        return Assay(matrix)
    names = None
    if features is not None:
        names = features[min(1, features.shape[1] - 1)]  # an identifier, and then the symbol
        names = names.mask(names.duplicated(keep=False), names + " " + features[0])
    samples = pd.DataFrame(index=None if barcodes is None else barcodes[0].rename(None))
    return Assay(matrix.T, samples, pd.DataFrame(index=names), is_oriented=True)


def _beside(path: Path, stems: tuple[str, ...], n_lines: int) -> pd.DataFrame | None:
    """The file that has one of these stems where the matrix's name has "matrix"."""
    prefix = path.name.removesuffix(".gz")[: -len(".mtx")].removesuffix("matrix")
    for name in (f"{prefix}{stem}.tsv{end}" for stem in stems for end in ("", ".gz")):
        if (other := path.with_name(name)).exists():
            lines = pd.read_csv(other, sep="\t", header=None, dtype=str, na_filter=False)
            if len(lines) != n_lines:
                raise InputError(
                    f"{name!r} has {len(lines):,} lines where the matrix needs {n_lines:,}. Give a "
                    "matrix with a row per feature and a column per barcode, and no header lines."
                )
            return lines
    return None
