"""`python -m condgraph` is the `condgraph` command."""

from condgraph.cli import main

if __name__ == "__main__":
    main()
