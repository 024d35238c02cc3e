# Rscript make.R FOLDER: R/qtl2's probabilities for each cross FOLDER/DESIGN/cross.json, as DESIGN.rds.
# The crosses are those of `breed(FOLDER / design, design)` in tests/breeding.py.
library(qtl2)
for (folder in list.dirs(commandArgs(trailingOnly = TRUE)[1], recursive = FALSE)) {
  found <- calc_genoprob(read_cross2(file.path(folder, "cross.json")), error_prob = 0.002)
  if (basename(folder) %in% c("hs", "genail8")) found <- genoprob_to_alleleprob(found)
  found[] <- lapply(found, round, 5)
  saveRDS(found, paste0(basename(folder), ".rds"))
}
