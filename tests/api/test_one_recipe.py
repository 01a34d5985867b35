"""Every entry point describes a fit in the same way, and a network can repeat its own."""

import inspect
import pickle
import threading
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import condgraph as cg
from condgraph.cli import app
from condgraph.fitting import registry
from condgraph.methods.gaussian import Fit, GaussianMethod
from condgraph.methods.spec import Spec
from condgraph.solvers.linalg.sparse import Sparse

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
WALK = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 5)).cumsum(1), columns=list("abcde"))
ANSWERS = (WALK > 0).astype(int)
ESTIMATORS = [
    cg.BayesianGGM,
    cg.GraphicalLasso,
    cg.NeighborhoodSelection,
    cg.StepwiseGGM,
    cg.LatentGraphicalLasso,
    cg.LatentThresholding,
]


def by_command(table, folder, **keywords):
    table.to_csv(folder / "data.csv", index=False)
    settings = [f"--set={name}={value}" for name, value in keywords.items()]
    files = [str(folder / "data.csv"), "-o", str(folder / "net.json")]
    result = CliRunner().invoke(app, ["fit", *files, *settings])
    if result.exit_code == 2:
        raise cg.InputError(result.stderr.removeprefix("Error: ").strip())
    return cg.read_network(folder / "net.json")


def assert_same(first, second):
    assert first.recipe == second.recipe
    assert_allclose(first.weights.toarray(), second.weights.toarray(), atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "table"),
    [
        (cg.BayesianGGM(0.6, sweeps=20, correlation="spearman", random_state=2), WALK),
        (cg.GraphicalLasso(0.3, standardize=False, penalize_diagonal=True, tol=1e-9), WALK),
        (cg.GraphicalLasso(select="qgraph", refit_weights=True), ANSWERS),
        (cg.NeighborhoodSelection(rule="or", refit_weights=False, reliability=0.95), WALK),
        (cg.NeighborhoodSelection(family="potts", coding="reference", select="cv"), ANSWERS),
        (cg.StepwiseGGM(0.2, 0.1, max_degree=1, covariates="a"), WALK),
        (cg.LatentGraphicalLasso(0.1, 0.2, refit_weights=True), WALK),
        (cg.LatentThresholding(0.3, standardize=False), WALK),
    ],
)
def test_the_entry_points_agree_and_the_network_repeats_its_fit(estimator, table, tmp_path):
    network, keywords = estimator.fit(table).network_, estimator.recipe.keywords()
    assert_same(cg.learn_network(table, **keywords), network)
    assert_same(saved := by_command(table, tmp_path, **keywords), network)
    assert_same(cg.learn_network(table, recipe=saved), network)
    assert_same(cg.learn_network(table, recipe=pickle.loads(pickle.dumps(network))), network)
    resampled = [cg.bootstrap_edges(given, table, 3).edges() for given in (saved, estimator)]
    pd.testing.assert_frame_equal(*resampled, atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (cg.NeighborhoodSelection(counts="bogus"), "no use for counts in the gaussian family"),
        (cg.NeighborhoodSelection(family="ising", counts="bogus"), "counts is 'bogus'"),
        (cg.NeighborhoodSelection(family="ising", radius=1), "no use for radius"),
        (cg.NeighborhoodSelection(family="ising", noise=0.1), "use the gaussian family"),
        (cg.NeighborhoodSelection(standardize=False), "no use for standardize"),
        (cg.GraphicalLasso(0.1, select="cv"), "Both a penalty and"),
        (cg.GraphicalLasso(tol=-1), "tol is -1"),
        (cg.StepwiseGGM(0.1, 0.2), "above forward"),
    ],
)
def test_the_entry_points_refuse_the_same_things_in_the_same_words(estimator, message, tmp_path):
    keywords, errors = estimator.recipe.keywords(), set()
    for fit in (
        lambda: estimator.fit(ANSWERS),
        lambda: cg.learn_network(ANSWERS, **keywords),
        lambda: by_command(ANSWERS, tmp_path, **keywords),
    ):
        with pytest.raises(cg.InputError, match=message) as caught:
            fit()
        errors.add(str(caught.value))
    assert len(errors) == 1


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_an_estimator_has_its_methods_defaults_and_no_keyword_of_its_own(kind):
    specs = registry.specs_named(kind().recipe.method)
    defaults = {field.name: field.default for spec in specs for field in fields(spec)}
    defaults |= {"correlation": specs[0].default_correlation, "family": "gaussian"}
    keywords = inspect.signature(cg.learn_network).parameters
    for name, value in kind().get_params().items():
        name = "alpha" if name in ("threshold", "forward") else name
        assert value == defaults.get(name, keywords[name].default)


@pytest.mark.parametrize("options", [{"select": "QGRAPH"}, {"select": "qgraph", "gamma": 0.25}])
def test_qgraphs_mode_is_gaussian_on_binary_columns(options):
    recipe = cg.learn_network(ANSWERS, **options).recipe
    assert recipe.family == "gaussian"
    assert recipe.select == cg.EBIC(options.get("gamma", 0.5), refit=False)


def test_predictability_is_that_of_the_adjusted_variables(tmp_path):
    rng = np.random.default_rng(1)
    age, own = rng.normal(size=2000), rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 2000)
    table = pd.DataFrame(own + 4 * age[:, np.newaxis], columns=["x", "y"]).assign(age=age)
    for network in (
        cg.learn_network(table, covariates="age"),
        cg.learn_network(table[["x", "y"]], covariates=age),
        cg.significant_network(table, covariates="age"),
        cg.refit_network(table, [("x", "y")], covariates="age"),
        by_command(table, tmp_path, covariates="age"),
    ):
        assert_allclose(cg.node_table(network, table)["predictability"], 0.6**2, atol=0.04)


def test_covariates_that_came_inside_a_dataset_are_not_forgotten():
    dataset = cg.data.as_dataset(WALK, covariates=["a"])
    network = cg.learn_network(dataset)
    assert_same(cg.learn_network(dataset, recipe=network), network)
    with pytest.raises(cg.InputError, match="Give covariates= again"):
        cg.node_table(network, WALK)


def test_a_recipe_is_safe_from_later_changes_to_its_arguments():
    columns, noise = ["a", "b", "c"], np.full(3, 0.1)
    recipe = cg.learn_network(WALK, columns=columns, noise=noise).recipe
    columns.pop(), noise.fill(9)
    assert (recipe.columns, recipe.noise.tolist()) == (("a", "b", "c"), [0.1] * 3)
    with pytest.raises(AttributeError):
        recipe.alpha = 1


def test_keywords_beside_a_recipe_replace_what_they_contradict():
    network = cg.learn_network(WALK, method="neighborhood", rule="or", covariates="a")
    fixed = cg.learn_network(WALK, recipe=network, alpha=0.2).recipe
    assert (fixed.select, fixed.options, fixed.covariates) == (None, {"rule": "or"}, "a")
    other = cg.learn_network(WALK, recipe=network, method="bayesian")
    assert_same(other, cg.learn_network(WALK, covariates="a", correlation="pearson"))
    assert_same(cg.learn_network(WALK, recipe=network, method="Neighbourhood"), network)
    assert_same(cg.learn_network(WALK, recipe=network, family="Gaussian"), network)


def test_an_option_beside_a_network_changes_only_itself_in_the_folds():
    network = cg.learn_network(WALK, alpha=0.8)
    pd.testing.assert_frame_equal(
        cg.node_table(network, WALK, tol=1e-8), cg.node_table(network, WALK), atol=1e-3
    )


def test_an_array_of_covariates_is_not_applied_to_other_rows():
    network = cg.learn_network(WALK.to_numpy()[:, 1:], covariates=WALK["a"].to_numpy())
    with pytest.raises(cg.InputError, match=r"another order\. Give covariates= again"):
        cg.node_table(network, WALK.to_numpy()[::-1, 1:])


def test_compared_and_simulated_networks_have_a_predictability():
    compared = cg.compare_networks(WALK[:200], WALK[200:], n_permutations=2).networks["1"]
    assert cg.node_table(compared, WALK[:200])["predictability"].min() > 0.3
    truth = cg.simulate.gaussian("chain", 4, 300)
    assert cg.node_table(truth.network, truth.data)["predictability"].min() > 0


def test_a_switch_is_true_or_false_wherever_it_is_given(tmp_path):
    assert by_command(np.exp(WALK), tmp_path, compositional="true").recipe.compositional
    for switch in ("transpose", "penalize_diagonal"):
        with pytest.raises(cg.InputError, match=f"{switch} is 'no'. Give True or False"):
            by_command(WALK, tmp_path, alpha=0.1, **{switch: "no"})


def test_each_network_on_a_path_has_the_recipe_for_its_own_penalty():
    weights = 1 + np.add.outer(range(5), range(5)) / 8
    for network in cg.GraphicalLasso(weights).path(WALK, [0.3, 0.1]):
        again = cg.learn_network(WALK, recipe=network)
        assert_allclose(again.weights.toarray(), network.weights.toarray(), atol=1e-3)


@pytest.mark.parametrize("options", [{"correlation": "kendall"}, {"select": "cv"}, {}])
def test_one_job_starts_no_thread(options, monkeypatch):
    rng = np.random.default_rng(0)
    rows = np.where(rng.random((3000, 60)) < 0.02, np.nan, rng.normal(size=(3000, 60)))
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("A thread was started."))
    assert cg.learn_network(rows, n_jobs=1, **options).recipe.n_jobs is None


def test_a_new_method_needs_only_a_spec_and_an_entry(monkeypatch, tmp_path):
    class CorrelationMethod(GaussianMethod):
        name = "thresholded correlations"

        def fit(self, alpha, precise=False):
            kept = np.abs(self.covariance.correlation()) ** self.spec.power > alpha
            graph = Sparse.from_dense(kept + np.eye(len(kept)))
            return self.model(Fit(alpha=alpha, precision=graph))

    @dataclass(frozen=True, eq=False, kw_only=True)
    class CorrelationSpec(Spec):
        name = "correlation"

        power: float = 1.0
        select: object = None

        def method(self, data, searching=False):
            return CorrelationMethod(data, self)

    monkeypatch.setattr(registry, "SPECS", [*registry.SPECS, CorrelationSpec])
    network = by_command(WALK, tmp_path, method="correlation", alpha=0.7, power=2)
    assert network.n_edges == (np.triu(WALK.corr(), 1) ** 2 > 0.7).sum() > 0
    assert cg.learn_network(WALK, method="correlation", select="cv").n_edges >= 4
    assert cg.bootstrap_edges(network, WALK, 5).network.n_edges == network.n_edges


def test_no_result_overwrites_the_file_of_noise(tmp_path):
    WALK.to_csv(data := tmp_path / "data.csv", index=False)
    (noise := tmp_path / "noise.csv").write_text(text := "a,b\n0.1,0.2\n")
    for command in (["fit", data], ["compare", data, data]):
        result = CliRunner().invoke(app, list(map(str, [*command, "--noise", noise, "-o", noise])))
        assert (result.exit_code, noise.read_text()) == (2, text)
