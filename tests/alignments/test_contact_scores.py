"""Contact scores against their definition, what they read, and what they refuse."""

import gzip
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app
from condgraph.data import as_dataset, sequences
from condgraph.runtime import memory
from condgraph.solvers import pseudolikelihood


def family(n_rows=60, length=6, letters="-ACGU", seed=0):
    """Random sequences whose last position mostly repeats the first."""
    rng = np.random.default_rng(seed)
    cells = rng.choice(list(letters), (n_rows, length))
    cells[:, -1] = np.where(rng.random(n_rows) < 0.8, cells[:, 0], cells[:, -1])
    return ["".join(row) for row in cells]


def weights_by_definition(rows, identity):
    def agree(a, b):
        return sum(x == y for x, y in zip(a, b, strict=True)) / len(a) >= identity

    return np.array([1 / sum(agree(a, b) for b in rows) for a in rows])


def norms_by_definition(rows, letters, ridge):
    """The objective written out, and minimised with numerical derivatives. The gap is first."""
    codes, q = np.array([[letters.index(x) for x in row] for row in rows]), len(letters)
    length, weights = codes.shape[1], weights_by_definition(rows, 0.8)
    pairs, ones = list(combinations(range(length), 2)), np.eye(q)[codes]
    centred = ones - np.average(ones, axis=0, weights=weights)

    def loss(x):
        fields, tables = x[: length * q].reshape(length, q), x[length * q :].reshape(-1, q, q)
        logits = np.tile(fields, (len(rows), 1, 1))
        for (j, k), table in zip(pairs, tables, strict=True):
            logits[:, j] += centred[:, k] @ table.T
            logits[:, k] += centred[:, j] @ table
        losses = (logsumexp(logits, axis=2) - (ones * logits).sum(axis=2)).sum(axis=1)
        return weights @ losses + ridge * (tables**2).sum() + 0.01 * (fields**2).sum()

    best = minimize(loss, np.zeros(length * q + len(pairs) * q * q), method="BFGS", tol=1e-4).x
    norms = np.zeros((length, length))
    for (j, k), table in zip(pairs, best[length * q :].reshape(-1, q, q), strict=True):
        norms[j, k] = norms[k, j] = np.linalg.norm(table[1:, 1:])
    return norms


@pytest.mark.parametrize(("ridge", "block_cells"), [(None, 2**24), (3.0, 100)])
def test_scores_are_those_of_the_definition(ridge, block_cells, monkeypatch):
    monkeypatch.setattr(pseudolikelihood, "_BLOCK_CELLS", block_cells)
    rows = family(50, 5, "-AB")
    norms = norms_by_definition(rows, "-AB", ridge or 0.8)
    means = norms.sum(axis=1) / 4
    scores = norms - np.outer(means, means) / (norms.sum() / 20)
    pairs = cg.contact_scores(rows, ridge=ridge)
    j, k = (pairs[end].str[3:].astype(int) - 1 for end in ("source", "target"))
    assert len(pairs) == 10
    assert pairs["score"].is_monotonic_decreasing
    np.testing.assert_array_equal(pairs["separation"], k - j)
    np.testing.assert_allclose(pairs["norm"], norms[j, k], atol=3e-3)
    np.testing.assert_allclose(pairs["score"], scores[j, k], atol=3e-3)


@pytest.mark.parametrize(("length", "identity"), [(5, 0.8), (10, 0.7), (10, 1), (300, 0.52)])
def test_weights_are_those_of_the_definition(length, identity, monkeypatch):
    monkeypatch.setattr(sequences, "_COMPARED_ROWS", 16)
    codes = np.random.default_rng(1).integers(2, size=(50, length))
    expected = weights_by_definition(codes.tolist(), identity)
    np.testing.assert_allclose(sequences.sequence_weights(codes, identity), expected)


def test_true_edges_come_first_despite_a_crowd_of_near_copies():
    truth = cg.simulate.potts("chain", 30, 600, levels=4, random_state=3)
    cells, rng = truth.data.to_numpy(), np.random.default_rng(3)
    copies = cells[rng.integers(6, size=3000)]
    copies[np.arange(3000), rng.integers(30, size=3000)] = cells[0, 0]
    pairs = cg.contact_scores(np.vstack([cells, copies]))
    assert pairs.attrs["effective_sequences"] == pytest.approx(600, rel=0.02)
    assert (pairs.head(29)["separation"] == 1).all()


def test_runs_of_gaps_rank_below_letters_that_vary_together():
    rows = family(400, 12, "ACDEFGHIKLMNPQRSTVWY")
    rows[::2] = [row[:4] + "--" + row[6:] for row in rows[::2]]
    pairs = cg.contact_scores(rows)
    assert pairs.loc[0, ["source", "target"]].tolist() == ["pos1", "pos12"]
    assert pairs.loc[1, "score"] < 0.2 * pairs.loc[0, "score"]


def test_every_form_of_an_alignment_gives_the_same_scores(tmp_path):
    rows = family(200)
    frame = pd.DataFrame(map(list, rows), columns=[f"pos{j}" for j in range(1, 7)])
    fasta = "".join(f">name\r\n{row[:4]}\r\n{row[4:].lower()}\r\n\r\n" for row in rows)
    (tmp_path / "a.FASTA").write_text(fasta)
    (tmp_path / "a.fa.gz").write_bytes(gzip.compress(fasta.encode()))
    (tmp_path / "a.a3m").write_text("".join(f">\n{x[:2]}{'g' * (x < 'C')}{x[2:]}\n" for x in rows))
    frame.to_csv(tmp_path / "numbered.csv")
    frame.replace("-", "").rename(index="seq{}".format).to_csv(tmp_path / "named.csv")
    forms = [*tmp_path.iterdir(), frame, frame.astype("category"), frame.replace("-", None)]
    forms += [as_dataset(frame, categories=True), pd.Series(rows), np.array(rows), rows[::-1]]
    forms += [[x.replace("-", ".") for x in rows], [x.replace("-", "N", x < "-C") for x in rows]]
    expected = cg.contact_scores(rows)
    for form in forms:
        pd.testing.assert_frame_equal(cg.contact_scores(form), expected, atol=1e-4)
    np.testing.assert_allclose(cg.contact_scores(frame.to_numpy())["score"], expected["score"])


def test_conserved_and_empty_positions_keep_their_places():
    pairs = cg.contact_scores([f"-{row[:3]}A{row[3:]}" for row in family(200)], min_separation=2)
    assert pairs.loc[0, ["source", "target", "separation"]].tolist() == ["pos2", "pos8", 6]
    assert len(pairs) == 21
    assert pairs.query("source in ['pos1', 'pos5']")["norm"].max() < 0.01


def test_a_shallow_alignment_gets_a_warning():
    with pytest.warns(cg.AdviceWarning, match="40 sequences count as 4, .* unreliable"):
        cg.contact_scores(family(4, 30) * 10)


@pytest.mark.parametrize(
    ("alignment", "options", "message"),
    [
        ([], {}, "number 0 and 0"),
        (["ACGU", "ACGA"], {}, "number 2 and 4"),
        (["ACGU", "ACG", "ACGU"], {}, "Sequence 2 has length 3, .* Align them"),
        (["ACGU"] * 5, {}, "All the sequences are the same"),
        (None, {}, "Expected a path"),
        ("absent.fasta", {}, "Cannot read"),
        (np.random.default_rng(0).normal(size=(9, 4)), {}, "a letter or a whole number"),
        (np.arange(40).reshape(10, 4), {}, "40 different values"),
        (pd.DataFrame({"sequence": family()}), {}, "a list of whole sequences"),
        ([["A", "C", "G"], ["AA", "C", "G"], ["C", "A", "G"]], {}, "'x0' holds 'AA'"),
        (pd.DataFrame(map(list, family()), columns=list("ACGUAC")), {}, "'A' is repeated"),
        (family(), {"min_separation": 6}, "No two of the 6 positions"),
        (family(), {"min_separation": 0}, "whole number of at least 1"),
        (family(), {"identity": 80}, "such as 0.8"),
        (family(), {"identity": np.nan}, "such as 0.8"),
        (family(), {"ridge": 0}, "at least 0.001"),
        (family(3) * 40_000, {}, "the limit is 100,000"),
        (family(3, 5000) * 200, {}, "the limit is 400"),
    ],
)
def test_refusals(alignment, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.contact_scores(alignment, **options)


def test_too_little_memory_and_too_few_steps_are_errors(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**8)
    with pytest.raises(cg.InputError, match="1,000 positions need about"):
        cg.contact_scores(family(10, 1000))
    monkeypatch.setattr(pseudolikelihood, "_MOST_STEPS", 1)
    with pytest.raises(cg.ConvergenceError):
        cg.contact_scores(family())


def test_the_command(tmp_path):
    path, output, rows = tmp_path / "a.fasta", tmp_path / "pairs.csv", family()
    path.write_text("".join(f">\n{row}\n" for row in rows))
    options = ["--min-separation", "2", "--identity", "0.6", "--ridge", "2", "--top", "1"]
    result = CliRunner().invoke(app, ["contacts", str(path), "-o", str(output), *options])
    assert result.stdout.endswith("pos1 -- pos6\n")
    expected = cg.contact_scores(rows, min_separation=2, identity=0.6, ridge=2)
    pd.testing.assert_frame_equal(pd.read_csv(output), expected)
    path.write_text("\n".join(rows))
    result = CliRunner().invoke(app, ["contacts", str(path)])
    assert (result.exit_code, result.stdout) == (2, "")
    assert "it is not FASTA" in result.stderr
