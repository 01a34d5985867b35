# Arguments: file of rows, p, output file. Prints the time of cor_auto.
source("timing.R")
suppressMessages(library(qgraph))
args <- commandArgs(trailingOnly = TRUE)
rows <- as.data.frame(read_matrix(args[1], as.integer(args[2])))
invisible(loadNamespace("lavaan"))
time <- seconds(function() {
  correlation <<- suppressMessages(suppressWarnings(cor_auto(rows, verbose = FALSE)))
})
writeBin(as.vector(correlation), args[3])
cat(time, "\n")
