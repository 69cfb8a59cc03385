//! Posteriors, variances and confidence intervals for CISS.
