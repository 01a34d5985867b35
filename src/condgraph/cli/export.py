"""`condgraph export`."""


def export() -> None:
    raise NotImplementedError
