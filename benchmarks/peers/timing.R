# The median time of a call, measured inside R. Calls of over a second run once.
seconds <- function(call, budget = 2) {
  times <- c()
  while (length(times) == 0 || (sum(times) < budget && times[1] < 1 && length(times) < 200)) {
    start <- Sys.time()
    call()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  median(times)
}

read_matrix <- function(path, columns) {
  matrix(readBin(path, "double", file.size(path) / 8), ncol = columns, byrow = TRUE)
}
