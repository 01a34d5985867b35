"""`condgraph compare`."""


def compare() -> None:
    raise NotImplementedError
