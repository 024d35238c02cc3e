# Asks bnlearn and R/qtl about the two simulated tables here. Run `Rscript answers.R` in this folder.
library(bnlearn)
save_table <- function(table, file) write.csv(table, file, row.names = FALSE, quote = FALSE)

data <- read.csv("network.csv", stringsAsFactors = TRUE)
dag <- model2network(paste0(
  "[D1M1][D1M2|D1M1][D2M1][age][liver|D1M2][fat|liver:D2M1]",
  "[weight|fat:age][leptin|fat][insulin|age]"
))
save_table(arcs(dag), "edges.csv")
save_table(arcs(cpdag(dag)), "class.csv")

markers <- c("D1M1", "D1M2", "D2M1")
traits <- setdiff(names(data), markers)
# traitnet's BGe prior is on standardised columns.
scaled <- data
scaled[traits] <- lapply(data[traits], function(x) (x - mean(x)) / sqrt(mean((x - mean(x))^2)))
scores <- function(type, nodes) {
  found <- score(subgraph(dag, nodes), scaled[nodes], type = type, by.node = TRUE)
  data.frame(score = type, node = names(found), value = found)
}
save_table(rbind(
  scores("bic", markers), scores("bde", markers), scores("k2", markers), scores("bge", traits)
), "scores.csv")

# Each coefficient and SD of a trait, for each state of its marker; each probability of a marker.
fitted <- bn.fit(dag, data)
save_table(do.call(rbind, lapply(traits, function(node) {
  terms <- rbind(as.matrix(coef(fitted[[node]])), sd = fitted[[node]]$sd)
  data.frame(node, state = c(col(terms)) - 1, term = rownames(terms), value = c(terms))
})), "parameters.csv")
save_table(as.data.frame(coef(fitted$D1M2)), "probabilities.csv")

# Marker regression, which leaves out whoever lacks the trait, the call or the covariate.
cross <- qtl::read.cross("csv", file = "cross.csv")
lods <- expand.grid(trait = c("liver", "fat", "weight"), covariate = c("none", "age"))
save_table(do.call(rbind, Map(function(trait, covariate) {
  age <- if (covariate == "age") cross$pheno$age
  found <- qtl::scanone(cross, pheno.col = trait, addcovar = age, method = "mr")
  data.frame(trait, covariate, marker = rownames(found), lod = found$lod)
}, as.character(lods$trait), as.character(lods$covariate))), "lods.csv")

writeLines(paste(c("bnlearn", "qtl"), c(packageVersion("bnlearn"), packageVersion("qtl"))), "versions.txt")
