"""`condgraph query`."""


def query() -> None:
    raise NotImplementedError
