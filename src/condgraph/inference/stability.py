from condgraph.inference.bootstrap import Stability as Stability  # forwarding


def stability(old, network, dataset, centralities, n_resamples, dropped):  # type: ignore  # forwarding
    from condgraph.inference.bootstrap import stability

    kw = {"n_resamples": n_resamples, "dropped": dropped, "centralities": centralities}
    kw |= {"n_jobs": old.n_jobs, "random_state": old.random_state}
    return stability(old.procedure, dataset(old.dataset), network, **kw)
