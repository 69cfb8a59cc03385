//! Posteriors, variances and confidence intervals for CISS.

pub mod abc;
pub mod models;
