//! What the rows read from a stratum suggest about the rest. It steers the certified method, and never enters its proof.

use std::ops::AddAssign;

/// Sums over some rows of the control x, the known quantity that a row's term t is compared with.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ControlSums {
    /// How many rows.
    pub rows: f64,
    /// Σx.
    pub total: f64,
    /// Σx over the negative values alone.
    pub negative: f64,
    /// Σx².
    pub squares: f64,
}

impl ControlSums {
    /// The sums for x = 1.
    pub fn ones(rows: f64) -> Self {
        Self { rows, total: rows, negative: 0.0, squares: rows }
    }

    /// The sums over the rows that `read` leaves.
    #[inline]
    #[must_use]
    pub fn without(self, read: Self) -> Self {
        Self {
            rows: self.rows - read.rows,
            total: self.total - read.total,
            negative: self.negative - read.negative,
            squares: (self.squares - read.squares).max(0.0),
        }
    }
}

impl AddAssign for ControlSums {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.rows += other.rows;
        self.total += other.total;
        self.negative += other.negative;
        self.squares += other.squares;
    }
}

/// Sums over some rows of the term t, which is zero for a row that fails the filter.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TermSums {
    /// Σt.
    pub total: f64,
    /// Σt².
    pub squares: f64,
    /// Σtx.
    pub cross: f64,
}

impl TermSums {
    /// The sums of `factor` × t.
    #[inline]
    #[must_use]
    pub fn times(self, factor: f64) -> Self {
        Self { total: factor * self.total, squares: factor * factor * self.squares, cross: factor * self.cross }
    }

    /// Σ(t − βx)², given Σx² over the same rows. It errs upward by more than rounding can take away.
    #[inline]
    pub fn residual_squares(&self, slope: f64, control_squares: f64) -> f64 {
        let outer = self.squares + slope * slope * control_squares;
        (outer - 2.0 * slope * self.cross).max(0.0) + 1e-11 * outer
    }
}

impl AddAssign for TermSums {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.squares += other.squares;
        self.cross += other.cross;
    }
}

/// The posterior of one stratum.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Posterior {
    /// β, the least-squares slope of t on x. For a plain sum it is the hit rate, weighted by x².
    pub slope: f64,
    /// The predicted Σ(t − βx)² over the unread rows.
    pub unread_squares: f64,
}

impl Posterior {
    /// The posterior after reading the rows that gave `terms` and `read`, out of those that give `all`.
    ///
    /// A run of hits or of misses must not predict zero variance. So, as in the replacing Beta, the prior is one
    /// contrary row, whose t is `largest_ratio` times a typical x, and its weight is the share of rows still unread.
    #[inline]
    pub fn new(terms: TermSums, read: ControlSums, all: ControlSums, largest_ratio: f64) -> Self {
        let slope = if read.squares > 0.0 { terms.cross / read.squares } else { 0.0 };
        let slope = if slope.is_finite() { slope } else { 0.0 };
        let unread = all.without(read);
        let prior = unread.rows / all.rows * (all.squares / all.rows);
        let misfit = terms.residual_squares(slope, read.squares) + prior * largest_ratio * largest_ratio;
        let weight = read.squares + prior;
        Self { slope, unread_squares: if weight > 0.0 { unread.squares * misfit / weight } else { 0.0 } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_give_the_binomial_variance_and_a_run_of_hits_leaves_doubt() {
        let after = |hits: f64, read: f64| {
            let terms = TermSums { total: hits, squares: hits, cross: hits };
            Posterior::new(terms, ControlSums::ones(read), ControlSums::ones(1e6), 1.0)
        };
        assert_eq!(after(2500.0, 1e4).slope, 0.25);
        assert!((after(2500.0, 1e4).unread_squares / (0.99e6 * 0.25 * 0.75) - 1.0).abs() < 1e-3);
        assert!((after(100.0, 100.0).unread_squares / (1e6 / 101.0) - 1.0).abs() < 1e-3);
        assert_eq!(after(1e6, 1e6).unread_squares, 0.0);
    }
}
