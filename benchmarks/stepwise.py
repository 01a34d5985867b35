"""One forward-backward search on the stock returns, beside one glassoFast fit."""

from graphical_lasso import glassofast_seconds
from harness import correlation, duration, print_header, print_row, seconds, table

import condgraph as cg

if __name__ == "__main__":
    rows, model = table("stocks"), cg.StepwiseGGM(forward=0.15, backward=0.075)
    ours, theirs = seconds(lambda: model.fit(rows)), glassofast_seconds(correlation("stocks"), 0.1)
    print_header("Edges", "Stepwise, with its refit", "glassoFast at 0.1")
    print_row(f"{model.network_.n_edges:,}", duration(ours), duration(theirs))
