"""`condgraph diagnose`."""


def diagnose() -> None:
    raise NotImplementedError
