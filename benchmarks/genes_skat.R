# SKAT-O on a folder written by genes.py. Prints each gene's p-value, and CPU seconds to stderr.
suppressMessages(library(SKAT))
folder <- commandArgs(trailingOnly = TRUE)[1]
people <- read.delim(file.path(folder, "people.tsv"))
calls <- read.delim(file.path(folder, "calls.tsv"))
started <- proc.time()
null <- SKAT_Null_Model(status ~ ., data = people, out_type = "D", Adjustment = FALSE)
for (own in split(calls, calls$gene)) {
  variant <- factor(own$variant)
  genotypes <- matrix(0, nrow(people), nlevels(variant))
  genotypes[cbind(own$person + 1, as.integer(variant))] <- own$copies
  weights <- own$weight[match(levels(variant), own$variant)]
  test <- suppressWarnings(SKAT(genotypes, null, method = "SKATO", weights = weights))
  cat(own$gene[1], test$p.value, "\n")
}
message(sum((proc.time() - started)[1:2]))
