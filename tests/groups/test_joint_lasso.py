"""The joint graphical lasso against CVXPY, and as an estimator."""

import pickle
import tracemalloc

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import ignore_advice
from scipy import linalg
from scipy.stats import multivariate_normal
from sklearn.model_selection import GridSearchCV, StratifiedKFold

import condgraph as cg
from condgraph.core.units import Units
from condgraph.fitting.joint import prepare_joint
from condgraph.solvers.joint.penalty import Penalty, measure_excess, prox, prox_workspace

pytestmark = ignore_advice
each_penalty = pytest.mark.parametrize("penalty", ["group", "fused"])


def chains(sizes, size=6, seed=0, strength=0.5):
    """Rows of one chain, in each group's own units."""
    rng = np.random.default_rng(seed)
    root = linalg.cholesky(linalg.toeplitz(strength ** np.arange(size)))
    return [rng.normal(size=(n, size)) @ root * rng.uniform(0.5, 2, size) + n for n in sizes]


def long(tables, labels):
    frames = [pd.DataFrame(rows).add_prefix("v") for rows in tables]
    return pd.concat(frames, ignore_index=True).assign(site=np.repeat(labels, [*map(len, tables)]))


def paid(entries, alpha, joint_alpha, penalty):
    """The penalty of a CVXPY expression with a row for each group."""
    joint = cp.sum(cp.norm(entries, 2, axis=0))
    if penalty == "fused":
        joint = cp.sum(cp.abs(cp.diff(entries))) if entries.shape[0] > 1 else 0
    return alpha * cp.sum(cp.abs(entries)) + joint_alpha * joint


def objective(precisions, matrices, sizes, *penalties):
    upper = np.triu_indices(len(matrices[0]), 1)
    terms = zip(np.divide(sizes, np.mean(sizes)), matrices, precisions, strict=True)
    fit = sum(weight * (cp.trace(s @ k) - cp.log_det(k)) for weight, s, k in terms)
    return fit + 2 * paid(cp.vstack([k[upper] for k in precisions]), *penalties)


def assert_is_optimal(matrices, sizes, alpha, joint_alpha, penalty):
    model = cg.JointGraphicalLasso(alpha, joint_alpha, penalty=penalty, standardize=False, tol=1e-9)
    found = model.fit_covariances(matrices, sizes).precisions_
    problem = matrices, sizes, alpha, joint_alpha, penalty
    unknowns = [cp.Variable(matrix.shape, symmetric=True) for matrix in matrices]
    least = cp.Problem(cp.Minimize(objective(unknowns, *problem))).solve(cp.CLARABEL)
    assert objective([*map(cp.Constant, found)], *problem).value == pytest.approx(least, abs=2e-6)
    assert_allclose(found, [k.value for k in unknowns], atol=2e-3 * np.abs(found).max())
    assert model.dual_gap_ <= 1e-9
    rough = model.set_params(tol=0.03).fit_covariances(matrices, sizes)
    excess = objective([*map(cp.Constant, rough.precisions_)], *problem).value - least
    assert excess <= rough.dual_gap_ * len(found[0]) + 2e-6


@each_penalty
@pytest.mark.parametrize(
    ("sizes", "alpha", "joint_alpha"),
    [
        ((30, 30, 30), 0.1, 0.1),
        ((10, 200, 40, 25), 0.05, 0.2),
        ((4, 5, 4), 0.05, 0.03),  # each is singular
        ((4, 5, 4), 0.0, 0.1),
        ((20, 50), 0.1, 0.0),
        ((20, 50), 0.0, 0.0),
        ((20,), 0.1, 0.05),
        ((30, 30), 0.7, 5.0),
    ],
)
def test_the_optimum_is_cvxpys(sizes, alpha, joint_alpha, penalty):
    matrices = [np.cov(rows.T, bias=True) for rows in chains(sizes)]
    assert_is_optimal(matrices, sizes, alpha, joint_alpha, penalty)


@each_penalty
def test_an_indefinite_matrix_has_an_optimum_or_an_error_with_a_penalty_that_works(penalty):
    odd = np.array([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]])
    with pytest.raises(cg.NoOptimumError, match="no optimum at alpha") as caught:
        cg.JointGraphicalLasso(0.1, 0.1, penalty=penalty).fit_covariances([odd, np.eye(3)], 50)
    for alpha in caught.value.working_alpha, 0.33:
        assert_is_optimal([odd, np.eye(3)], (50, 50), alpha, 0.1, penalty)


@pytest.mark.parametrize(("joint_alpha", "penalty"), [(0, "group"), (0.2, "fused")])
def test_too_few_rows_have_no_optimum_without_alpha(joint_alpha, penalty):
    model = cg.JointGraphicalLasso(0, joint_alpha, penalty=penalty)
    with pytest.raises(cg.NoOptimumError, match="fewer rows than columns") as caught:
        model.fit(chains((3, 3)))
    model.set_params(alpha=caught.value.working_alpha).fit(chains((3, 3)))


@each_penalty
def test_the_proximal_step_and_its_test_for_zero_are_cvxpys(penalty):
    rng, count, n_groups = np.random.default_rng(0), 60, 7
    linear = rng.normal(size=(count, n_groups)) * rng.uniform(0.1, 2, (count, 1))
    curvature = np.exp(rng.normal(size=linear.shape))
    x = cp.Variable(linear.shape)
    loss = cp.sum(cp.multiply(curvature / 2, x**2) - cp.multiply(linear, x))
    cp.Problem(cp.Minimize(loss + paid(x.T, 0.3, 0.6, penalty))).solve(cp.CLARABEL)
    own, found = Penalty(0.3, 0.6, penalty == "fused"), np.zeros(linear.shape)
    for arrays in zip(linear, curvature, found, strict=True):
        prox(own, *arrays, prox_workspace(n_groups))
    assert_allclose(found, x.value, atol=1e-3)
    measure_excess(own, linear.T.copy(), count, excess := np.empty((3, count)))
    assert ((excess[0] > 0) == found.any(axis=1)).all()


@each_penalty
def test_components_are_solved_as_they_would_be_alone(penalty):
    blocks = [
        [np.corrcoef(rows.T) for rows in chains((150, 90), size, size)] for size in (2, 30, 90)
    ]
    order = np.random.default_rng(0).permutation(125)
    model = cg.JointGraphicalLasso(0.01, 0.01, penalty=penalty, tol=1e-10)
    parts = [model.fit_covariances(own, (150, 90)).precisions_ for own in blocks]

    def joined(blocks):
        whole = (linalg.block_diag(*own, np.eye(3)) for own in zip(*blocks, strict=True))
        return [matrix[np.ix_(order, order)] for matrix in whole]

    found = model.fit_covariances(joined(blocks), (150, 90)).precisions_
    assert_allclose(found, joined(parts), atol=1e-3)


@each_penalty
@pytest.mark.parametrize("unit", [1e-20, 1e12])
def test_units_only_rescale_the_problem(penalty, unit):
    matrices = np.array([np.cov(rows.T) for rows in chains((30, 30, 30))])
    plain, scaled = (
        cg.JointGraphicalLasso(0.1 * own, 0.1 * own, penalty=penalty, standardize=False)
        .fit_covariances(matrices * own, 30)
        .precisions_
        for own in (1, unit)
    )
    assert_allclose(scaled * unit, plain, atol=1e-3)


def test_a_fit_holds_at_most_five_matrices_for_each_group():
    tables = chains([100] * 8, 200)
    model = cg.JointGraphicalLasso(0.15, 0.15).fit(chains((20, 20)))
    matrices = [np.corrcoef(rows.T) for rows in tables]
    tracemalloc.start()
    model.fit_covariances(matrices, 100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 8 * 8 * 200**2  # and the matrices themselves


def test_rows_in_any_form_give_the_fit_of_their_correlations():
    tables, model = chains((40, 70, 55)), cg.JointGraphicalLasso(0.1, 0.1, tol=1e-10)
    wanted = model.fit_covariances([np.cov(x.T, bias=True) for x in tables], (40, 70, 55))
    wanted, table = wanted.precisions_, long(tables, list("abc")).sample(frac=1, random_state=0)
    for data in (tables,), (table.drop(columns="site").to_numpy(), table["site"].to_numpy()):
        assert_allclose(model.fit(*data).precisions_, wanted, atol=1e-5)
    assert_allclose(model.fit(table, "site").precisions_, wanted, atol=1e-5)
    densities = [
        multivariate_normal(rows.mean(axis=0), covariance).logpdf(rows)
        for rows, covariance in zip(tables, model.covariances_, strict=True)
    ]
    assert model.score(table) == pytest.approx(np.concatenate(densities).mean())
    assert model.score({"b": tables[1][:1]}) == pytest.approx(densities[1][0])
    with pytest.raises(cg.InputError, match="no group named 'd'"):
        model.score({"d": tables[0]})


def test_matrices_are_matched_by_name_and_errors_name_the_group():
    north, south = (pd.DataFrame(x, columns=list("abcdef")).corr() for x in chains((40, 60)))
    model = cg.JointGraphicalLasso(0.1, 0.1)
    wanted = model.fit_covariances([north, south], [40, 60]).precisions_
    model.fit_covariances({"n": north, "s": south.iloc[::-1, ::-1]}, {"s": 60, "n": 40})
    assert_allclose(model.precisions_, wanted)
    with pytest.raises(cg.InputError, match="'n' and 's' differ in their variables: 'f'"):
        model.fit_covariances({"n": north, "s": south.iloc[:5, :5]}, 40)
    with pytest.raises(cg.InputError, match="n_samples has 3 entries"):
        model.fit_covariances([north, south], [40, 60, 5])
    with pytest.raises(cg.InputError, match="penalty is 'ridge'"):
        model.set_params(penalty="ridge").fit_covariances([north, south], 40)


def test_fused_groups_are_in_their_own_order_and_never_in_the_alphabets():
    tables, model = chains((40, 50, 60)), cg.JointGraphicalLasso(0.05, 0.05, penalty="fused")
    wanted, words = model.fit(tables).precisions_, ["early", "middle", "late"]
    for labels in (
        [2, 10, 11],
        pd.to_datetime(["2020-09-01", "2020-10-01", "2021-01-01"]),
        ["9/28/2020", "10/28/2020", "1/28/2021"],
    ):
        assert_allclose(model.fit(long(tables, labels)[::-1], "site").precisions_, wanted)
    table = long(tables, words)
    with pytest.raises(cg.InputError, match="have no order"):
        model.fit(table, "site")
    table["site"] = pd.Categorical(table["site"], words, ordered=True)
    assert_allclose(model.fit(table, "site").precisions_, wanted)


@each_penalty
@pytest.mark.parametrize("given", [{}, {"alpha": 0.1}, {"joint_alpha": 0.2}])
def test_selection_finds_a_shared_chain(penalty, given):
    def share_wrong(model):
        found = model.fit(chains([50] * 6, 12)).precisions_ != 0
        return (found != (np.abs(np.subtract.outer(range(12), range(12))) <= 1)).mean()

    model = cg.JointGraphicalLasso(**given, penalty=penalty)
    if "alpha" in given and penalty == "fused":  # no fusion removes the edges that alpha lets in
        others = (cg.JointGraphicalLasso(0.1, x, penalty=penalty) for x in (0.1, 0.2, 0.5, 2))
        assert share_wrong(model) <= min(map(share_wrong, others)) < 0.1
    else:
        assert share_wrong(model) < 0.03
    assert all(getattr(model, f"{name}_") == value for name, value in given.items())
    again = cg.JointGraphicalLasso(model.alpha_, model.joint_alpha_, penalty=penalty)
    assert_allclose(again.fit(chains([50] * 6, 12)).precisions_, model.precisions_, atol=5e-3)


def test_selection_crosses_nearly_complete_graphs_in_few_fits():
    rng = np.random.default_rng(0)
    mixing = np.geomspace(1, 0.05, 30)[:, np.newaxis] * linalg.qr(rng.normal(size=(30, 30)))[0]
    model = cg.JointGraphicalLasso().fit([rng.normal(size=(2000, 30)) @ mixing for _ in range(3)])
    assert (model.precisions_ != 0).mean() > 0.9
    assert sum(edges > 1100 for edges in model.networks_.report.selection["n_edges"]) < 40


@each_penalty
def test_selection_leaves_noise_empty(penalty):
    model = cg.JointGraphicalLasso(penalty=penalty).fit(chains([40] * 5, 20, strength=0))
    assert model.networks_.edges().empty


def test_gaps_and_a_column_that_one_group_lacks():
    tables = chains((80, 80, 80))
    tables[0][:, 2], tables[1][::7, 4] = np.nan, np.nan
    with pytest.warns(cg.AdviceWarning, match="In group '1': Constant"):
        networks = cg.JointGraphicalLasso().fit(tables).networks_
    assert networks["1"].weights[[2]].nnz == 0 < networks["2"].weights[[2]].nnz


def test_the_recipe_repeats_the_fit_and_its_plan_fits_resamples():
    table = long(chains((60, 60)), ["a", "b"])
    networks = cg.JointGraphicalLasso(penalty="fused", gamma=0.25).fit(table, "site").networks_
    assert networks.recipe.method == "joint-glasso"
    dataset, plan = prepare_joint(table, networks.recipe)
    plan = pickle.loads(pickle.dumps(plan))
    pd.testing.assert_frame_equal(plan(dataset).edges(), networks.edges())
    resampled = plan(Units.of(dataset).resample(np.random.default_rng(0)))
    assert (list(resampled), resampled.recipe) == (["a", "b"], networks.recipe)


def test_refitted_weights_are_each_groups_maximum_likelihood():
    tables = chains((60, 60))
    networks = cg.JointGraphicalLasso(0.1, 0.2, refit_weights=True).fit(tables).networks_
    wanted = cg.refit_network(tables[1], networks["2"]).weights.toarray()
    assert_allclose(networks["2"].weights.toarray(), wanted, atol=1e-3)


def test_scikit_learn_can_tune_it():
    table = long(chains((60, 60)), ["a", "b"])
    search = GridSearchCV(
        cg.JointGraphicalLasso(joint_alpha=0.05), {"alpha": [0.05, 0.9]}, cv=StratifiedKFold(2)
    )
    assert search.fit(table.drop(columns="site"), table["site"]).best_params_ == {"alpha": 0.05}
