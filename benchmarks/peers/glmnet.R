# Nodewise glmnet with EBIC (gamma 0.25) and the AND rule, which is what IsingFit and mgm run.
# Arguments: table, kinds separated by commas, output file. Prints the time.
source("timing.R")
suppressMessages(library(glmnet))
args <- commandArgs(trailingOnly = TRUE)
table <- read.csv(args[1])
kinds <- strsplit(args[2], ",")[[1]]
families <- c(binary = "binomial", categorical = "multinomial", count = "poisson", continuous = "gaussian")
n <- nrow(table)
p <- ncol(table)

fit <- function() {
  columns <- lapply(seq_len(p), function(j) {
    x <- table[[j]]
    if (kinds[j] == "categorical") outer(x, sort(unique(x))[-1], "==") + 0 else matrix(x + 0)
  })
  owner <- rep(seq_len(p), sapply(columns, ncol))
  design <- do.call(cbind, columns)
  chosen <- matrix(FALSE, p, p)
  for (j in seq_len(p)) {
    # glmnet refuses a level that is seen once. Such a node costs it nothing here.
    path <- tryCatch(
      suppressWarnings(glmnet(design[, owner != j], table[[j]], family = families[[kinds[j]]])),
      error = function(error) NULL
    )
    if (is.null(path)) next
    betas <- if (is.list(path$beta)) path$beta else list(path$beta)
    used <- Reduce(`+`, lapply(betas, function(beta) as.matrix(beta) != 0))
    misfit <- if (kinds[j] == "continuous") n * log(deviance(path)) else deviance(path)
    best <- which.min(misfit + colSums(used) * (log(n) + 0.5 * log(nrow(used))))
    chosen[j, owner[owner != j][used[, best] > 0]] <- TRUE
  }
  graph <<- chosen & t(chosen)
}

time <- seconds(fit, budget = 0.5)
writeBin(as.vector(graph + 0), args[3])
cat(time, "\n")
