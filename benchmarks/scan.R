# Time R/qtl2's scan1 on one thread. Prints CPU seconds, then the highest LOD.
#
#     Rscript benchmarks/scan.R FOLDER

library(qtl2)

folder <- commandArgs(trailingOnly = TRUE)[1]
matrix_in <- function(name) {
  t(read.delim(file.path(folder, name), row.names = 1, check.names = FALSE))
}
calls <- matrix_in("genotypes.tsv.gz")
traits <- matrix_in("expression.tsv.gz")
map <- read.delim(file.path(folder, "marker_positions.tsv"))

# With probabilities of 0 and 1, Haley-Knott regression is marker regression.
probabilities <- lapply(split(map$marker, map$chr), function(markers) {
  own <- calls[, markers, drop = FALSE]
  names <- list(rownames(own), markers, c("AA", "BB"))
  aperm(array(as.numeric(c(own == 1, own == 2)), c(dim(own), 2), names), c(1, 3, 2))
})
attr(probabilities, "crosstype") <- "riself"
attr(probabilities, "is_x_chr") <- sapply(probabilities, function(one) FALSE)
attr(probabilities, "alleles") <- c("A", "B")
attr(probabilities, "alleleprobs") <- FALSE
class(probabilities) <- c("calc_genoprob", "list")

seconds <- system.time(lods <- scan1(probabilities, traits, cores = 1))
cat(seconds[["user.self"]] + seconds[["sys.self"]], max(unclass(lods)), "\n")
