# BRG, gathering, the coherence indices and GR-LOL, in plain base R: slow, and close to the paper
# (Mougeot, Picard and Tribouley, "Grouping strategies and thresholding for high dimensional linear
# models"). As there, k is the number of columns and p the number of groups.
#
# A grouping is a list of vectors of column indices; a column's place in its vector is its rank.
# order() is stable, so every tie goes to whatever came first.

# Centre the columns and scale them to unit norm. A constant column becomes zero.
standardize <- function(X) {
  means <- colMeans(X)
  centred <- sweep(X, 2, means)
  norms <- sqrt(colSums(centred^2))
  norms[apply(X, 2, function(x) all(x == x[1]))] <- Inf
  list(X = sweep(centred, 2, norms, "/"), means = means, norms = norms)
}

abs_correlations <- function(X) {
  Gamma <- abs(crossprod(standardize(X)$X))
  diag(Gamma) <- 0
  Gamma
}

# The R of section 3.
target_correlations <- function(X, y) drop(crossprod(standardize(X)$X, y - mean(y)))

sort_columns <- function(columns, X, y, by) {
  R <- target_correlations(X, y)[columns]
  columns[order(-switch(by, abs = abs(R), signed = R))]
}

# Cut a vector into p consecutive pieces; the first pieces take the remainder.
cut_into <- function(columns, p) {
  sizes <- length(columns) %/% p + (seq_len(p) <= length(columns) %% p)
  unname(split(columns, factor(rep(seq_len(p), sizes), levels = seq_len(p))))
}

# Sections 5.4.1 and 5.4.2: the number of groups, and one delegate for each.
find_delegates <- function(X) {
  k <- ncol(X)
  m <- apply(abs_correlations(X), 1, max)
  ranked <- order(-m)
  for (p in seq_len(k - 1)) {
    if (m[ranked[p + 1]] <= max(m) * p / k && p * log(p) >= k) return(sort(ranked[1:p]))
  }
  seq_len(k)
}

# Section 5.4.3: BGa and BGc.
brg <- function(X, y, by, delegates = find_delegates(X)) {
  others <- sort_columns(setdiff(seq_len(ncol(X)), delegates), X, y, by)
  Map(c, sort_columns(delegates, X, y, by), cut_into(others, length(delegates)))
}

# Section 5.2: GGa and GGc.
gather <- function(X, y, by, p = length(find_delegates(X))) {
  cut_into(sort_columns(seq_len(ncol(X)), X, y, by), p)
}

# Definitions (4), (5), (6) and (9).
coherence <- function(X, groups) {
  Gamma <- abs_correlations(X)
  rank <- integer(ncol(X))
  for (group in groups) rank[group] <- seq_along(group)
  same_rank <- outer(rank, rank, "==")
  gamma_bt <- max(0, Gamma[!same_rank])
  gamma_bg <- max(Gamma[same_rank])
  t_star <- max(lengths(groups))
  list(
    gamma = max(Gamma), gamma_bt = gamma_bt, gamma_bg = gamma_bg,
    tau = t_star * gamma_bt + gamma_bg, r = t_star * gamma_bt^2 + gamma_bg^2,
    max_size = t_star, mean_size = mean(lengths(groups))
  )
}

# Least squares on some columns. One that depends on earlier ones gets 0, as do those left out.
least_squares <- function(X, y, columns) {
  beta <- numeric(ncol(X))
  if (length(columns) > 0) beta[columns] <- qr.coef(qr(X[, columns, drop = FALSE]), y)
  replace(beta, is.na(beta), 0)
}

# Not in the paper: whether an F test at 1% finds signal outside some columns.
leaves_out_signal <- function(X, y, columns) {
  added <- ncol(X) - length(columns)
  left <- nrow(X) - 1 - ncol(X)
  if (added == 0 || left < 1) return(FALSE)
  rss <- function(columns) sum((y - X %*% least_squares(X, y, columns))^2)
  full <- rss(seq_len(ncol(X)))
  pf((rss(columns) - full) / added / (full / left), added, left) > 0.99
}

# Sections 3 and 6.1.2. Row j + 1 of `coefs` is the model that keeps j groups.
grlol_path <- function(X, y, groups, refit) {
  scaled <- standardize(X)
  centred <- y - mean(y)
  R <- target_correlations(X, y)
  by_rho <- order(-sapply(groups, function(group) sum(R[group]^2)))
  leaders <- by_rho[cumsum(lengths(groups)[by_rho]) <= nrow(X) %/% 2]
  if (leaves_out_signal(scaled$X, centred, unlist(groups[leaders]))) leaders <- by_rho

  beta <- least_squares(scaled$X, centred, unlist(groups[leaders]))
  ranking <- leaders[order(-vapply(groups[leaders], function(group) sqrt(sum(beta[group]^2)), 0))]

  coefs <- matrix(0, length(ranking) + 1, ncol(X))
  for (j in seq_along(ranking)) {
    kept <- unlist(groups[ranking[1:j]])
    model <- if (refit) least_squares(scaled$X, centred, kept) else beta
    coefs[j + 1, kept] <- model[kept] / scaled$norms[kept]
  }
  intercepts <- mean(y) - drop(coefs %*% scaled$means)
  list(groups = groups, leaders = leaders, ranking = ranking, coefs = coefs, intercepts = intercepts)
}

# The function that groups the columns from some of the rows. Delegates do not depend on y, so
# they are found once, on all rows.
grouping_rule <- function(X, groups) {
  if (is.list(groups)) return(function(X, y) groups)
  delegates <- find_delegates(X)
  switch(groups,
    BGa = function(X, y) brg(X, y, "abs", delegates),
    BGc = function(X, y) brg(X, y, "signed", delegates),
    GGa = function(X, y) gather(X, y, "abs", length(delegates)),
    GGc = function(X, y) gather(X, y, "signed", length(delegates)),
    stop("unknown strategy ", groups)
  )
}

# Cross-validate the number of groups kept. `groups` is a grouping or the name of a strategy.
grlol <- function(X, y, groups, folds, refit) {
  make_groups <- grouping_rule(X, groups)
  fit_rows <- function(rows) {
    X <- X[rows, , drop = FALSE]
    grlol_path(X, y[rows], make_groups(X, y[rows]), refit)
  }
  fit <- fit_rows(seq_along(y))
  squared_errors <- matrix(NA, length(y), nrow(fit$coefs))
  for (fold in unique(folds)) {
    held_out <- folds == fold
    trained <- fit_rows(!held_out)
    for (j in seq_len(nrow(fit$coefs))) {
      model <- min(j, nrow(trained$coefs))
      predicted <- trained$intercepts[model] + X[held_out, , drop = FALSE] %*% trained$coefs[model, ]
      squared_errors[held_out, j] <- (y[held_out] - predicted)^2
    }
  }
  fit$errors <- colMeans(squared_errors)
  fit$best <- which.min(fit$errors)
  fit
}
