# Arguments: correlation file, p, alpha, threshold, output file. Prints the time of one fit.
source("timing.R")
library(glassoFast)
args <- commandArgs(trailingOnly = TRUE)
p <- as.integer(args[2])
S <- read_matrix(args[1], p)
penalty <- matrix(as.numeric(args[3]), p, p)
diag(penalty) <- 0
time <- seconds(function() fit <<- glassoFast(S, penalty, thr = as.numeric(args[4])), budget = 0.5)
writeBin(as.vector(fit$wi), args[5])
cat(time, "\n")
