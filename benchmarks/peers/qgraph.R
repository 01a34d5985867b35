# Arguments: correlation file, p, n, output file, seconds to repeat for. Prints the time of EBICglasso.
source("timing.R")
suppressMessages(library(qgraph))
args <- commandArgs(trailingOnly = TRUE)
S <- read_matrix(args[1], as.integer(args[2]))
time <- seconds(function() {
  network <<- suppressMessages(suppressWarnings(EBICglasso(S, as.integer(args[3]))))
}, budget = as.numeric(args[5]))
writeBin(as.vector(network), args[4])
cat(time, "\n")
