import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import condgraph as cg
from condgraph.core.units import Units
from condgraph.fitting.groups import prepare_groups
from condgraph.methods.differences import debiased, excess_variance
from condgraph.solvers.bayesian import sharing
from condgraph.solvers.bayesian.gibbs import CorrelationNoise
from condgraph.solvers.bayesian.groups import GroupSampler

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")


def chain(size, weight=0.35, **changed):
    """A chain's precision, with changes such as e2_3=0."""
    upper = np.diag(np.full(size - 1, -weight), 1)
    for name, value in changed.items():
        upper[tuple(map(int, name[1:].split("_")))] = -value
    return np.eye(size) + upper + upper.T


def rows(precision, count, rng):
    return rng.multivariate_normal(np.zeros(len(precision)), np.linalg.inv(precision), count)


def differing(networks):
    found = networks.differences.query("probability > 0.5")
    return {tuple(sorted(pair)) for pair in zip(found.source, found.target, strict=True)}


def mistakes(network, precision):
    return int(np.triu((network.weights.toarray() != 0) != (precision != 0), 1).sum())


def test_one_pairs_update_is_the_enumerated_posterior():
    rng, count = np.random.default_rng(0), 3
    n_samples = np.array([30.0, 30, 30, 90])
    sampler = GroupSampler(np.tile(np.eye(4), (4, 1, 1)), n_samples, [CorrelationNoise()] * 4, rng)
    prior, scratch = sampler.prior, sampler._scratch
    prior.change[0], prior.response[:] = 0.3, rng.dirichlet([4, 2, 2], count)
    scratch.likelihood[:] = rng.random(scratch.likelihood.shape)
    scratch.own[:], scratch.odds[:], scratch.kind[:] = rng.random(count), rng.random(count + 1), 0

    start = np.r_[scratch.odds[-1] * prior.weight[-1].ravel(), 1] / (1 + scratch.odds[-1])
    step, none = 0.7 * np.eye(len(start)) + 0.3 * start, len(start) - 1
    follows, lacks, replaces = prior.response.T[:, :, np.newaxis]
    own, odds = scratch.own[:, np.newaxis], scratch.odds[:-1, np.newaxis]
    edges, null = scratch.likelihood[:, :none], scratch.likelihood[:, none:]
    on = np.c_[follows * edges + replaces * own, odds * own / (1 + odds)]
    either = on + np.c_[np.tile(lacks * null, none), null / (1 + odds)]
    total, present, changes, groups = 0.0, np.zeros(count), 0.0, np.arange(count)
    for path in itertools.product(range(len(start)), repeat=count):
        mass = start[path[0]] * step[path[:-1], path[1:]].prod() * either[groups, path].prod()
        total += mass
        present += mass * on[groups, path] / either[groups, path]
        for a, b in itertools.pairwise(path):
            changes += mass * (a != none) * 0.3 * start[b] / step[a, b]

    zeros = map(np.zeros_like, (prior.base, prior.weight, prior.response))
    counts, probability = sharing.SharingCounts(*zeros, np.zeros(2)), np.empty(count + 1)
    sharing._filter(prior, scratch)
    sharing._smooth(prior, scratch, probability, counts)
    assert probability[:-1] == pytest.approx(present / total)
    assert counts.changes[1] == pytest.approx(changes / total)
    drawn = np.zeros(count)
    for _ in range(3000):
        state = -1
        for g in groups[::-1]:
            state, now = sharing._draw(prior, scratch, int(g), state, rng.random())
            drawn[g] += now / 3000
    assert drawn == pytest.approx(present / total, abs=0.03)


def test_debiasing_removes_a_models_error_to_first_order():
    truth, model = chain(5, e0_3=0.05, e1_2=0.3), chain(5)
    pairs = np.triu_indices(5, 1)
    estimates, _ = debiased(model, np.linalg.inv(truth), 100, CorrelationNoise(), pairs)
    assert np.tanh(estimates) == pytest.approx(-truth[pairs], abs=0.008)


def test_a_shared_scale_raises_the_variance_by_its_kurtosis():
    rng, pairs = np.random.default_rng(0), np.triu_indices(3, 1)
    table, scale = rows(chain(3), 50_000, rng), rng.choice([1.0, 2.0], (50_000, 1))
    assert excess_variance(table, pairs) == pytest.approx(1, abs=0.05)
    assert excess_variance(table * scale, pairs) == pytest.approx(8.5 / 2.5**2, abs=0.07)


@pytest.mark.parametrize("sizes", [(150, 150), (400, 10), (15,) * 20])
def test_groups_of_one_model_get_its_graph_and_do_not_differ(sizes):
    rng, truth = np.random.default_rng(1), chain(12)
    networks = cg.learn_groups([rows(truth, size, rng) for size in sizes])
    assert max(mistakes(network, truth) for network in networks.values()) <= 1
    assert not differing(networks)


def test_an_edge_differs_by_its_presence_its_strength_or_its_sign():
    rng = np.random.default_rng(2)
    truths = {"a": chain(10), "b": chain(10, e0_1=0, e4_5=0.15, e7_8=-0.35)}
    networks = cg.learn_groups({name: rows(truth, 1500, rng) for name, truth in truths.items()})
    assert differing(networks) == {("x0", "x1"), ("x4", "x5"), ("x7", "x8")}
    for name, truth in truths.items():
        assert networks[name].weights.toarray() == pytest.approx(np.eye(10) - truth, abs=0.07)
        assert networks[name].edges().probability.between(0.2, 1).all()
        assert networks[name].model is not None


def test_one_odd_group_keeps_its_own_graph():
    rng, order = np.random.default_rng(3), np.r_[0:12:2, 1:12:2]
    truths = [chain(12)] * 4 + [chain(12)[np.ix_(order, order)]] + [chain(12)] * 4
    networks = cg.learn_groups([rows(truth, 200, rng) for truth in truths])
    assert max(map(mistakes, networks.values(), truths)) <= 1


def test_windows_borrow_from_their_neighbours():
    rng, order = np.random.default_rng(4), np.r_[0:20:2, 1:20:2]
    truths = [chain(20)] * 6 + [chain(20)[np.ix_(order, order)]] * 6
    table = np.vstack([rows(truth, 40, rng) for truth in truths])
    wrong = []
    for labels in (np.arange(12), np.r_[0:12:2, 1:12:2]):
        networks = cg.learn_groups(table, groups=labels.repeat(40))
        wrong.append(sum(map(mistakes, (networks[label] for label in labels), truths)))
    assert wrong[0] < wrong[1] / 2


def test_noise_stays_as_empty_as_in_separate_fits():
    tables = np.random.default_rng(5).normal(size=(10, 4, 60, 15))
    alone = sum(cg.learn_network(table).n_edges for noise in tables for table in noise)
    assert sum(len(cg.learn_groups(noise).edges()) for noise in tables) <= alone


def test_a_variable_that_is_constant_in_a_group_has_no_edge_there_and_does_not_differ():
    rng = np.random.default_rng(6)
    tables = [rows(chain(5), 200, rng) for _ in range(3)]
    tables[0][:, 0] = 1
    networks = cg.learn_groups(tables)
    assert [network.weights[0, 1] != 0 for network in networks.values()] == [False, True, True]
    assert not differing(networks)


def test_the_recipe_repeats_the_fit_and_its_procedure_fits_a_resample():
    rng = np.random.default_rng(7)
    table = pd.DataFrame(rows(chain(5), 200, rng)).add_prefix("v").assign(site=["n", "s"] * 100)
    networks = cg.learn_groups(table, groups="site", sweeps=10)
    assert networks.recipe.method == "groups"
    assert cg.learn_groups(table, recipe=networks).edges().equals(networks.edges())
    dataset, fit = prepare_groups(table, networks.recipe)
    assert list(pickle.loads(pickle.dumps(fit))(Units.of(dataset).resample(rng))) == ["n", "s"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ["a"] * 30}, "only the group 'a'"),
        ({"groups": [0, 1] * 15, "alpha": 0.1}, "no use for 'alpha'"),
        ({"groups": [0, 1] * 15, "method": "glasso"}, "method"),
        ({}, "Give a table for each group"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.learn_groups(np.random.default_rng(8).normal(size=(30, 3)), **options)


def test_labels_are_ordered_by_their_numbers():
    table = np.random.default_rng(9).normal(size=(60, 3))
    assert list(cg.learn_groups(table, groups=["w10", "w2", "w1"] * 20)) == ["w1", "w2", "w10"]
