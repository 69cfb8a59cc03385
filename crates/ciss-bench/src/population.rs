//! The true variances of a query's terms, and the sample sizes that follow from them.

/// The count, sum and sum of squares of some terms.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Moments {
    pub count: f64,
    pub sum: f64,
    pub squares: f64,
}

impl Moments {
    #[inline]
    pub fn add(&mut self, term: f64) {
        self.merge(Self { count: 1.0, sum: term, squares: term * term });
    }

    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
    }

    /// With the divisor n − 1.
    pub fn variance(&self) -> f64 {
        ((self.squares - self.sum * self.sum / self.count) / (self.count - 1.0).max(1.0)).max(0.0)
    }
}

/// What every row adds to a query, summed by the sign and the power of two of the row's measure.
#[derive(Debug, Clone)]
pub(crate) struct Population(Vec<Moments>);

impl Population {
    pub fn new() -> Self {
        Self(vec![Moments::default(); 1 << 12])
    }

    #[inline]
    pub fn add(&mut self, measure: f64, term: f64) {
        // A float's first twelve bits are its sign and exponent.
        self.0[(measure.to_bits() >> 52) as usize].add(term);
    }

    pub fn whole(&self) -> Moments {
        let mut whole = Moments::default();
        for &stratum in &self.0 {
            whole.merge(stratum);
        }
        whole
    }

    /// The rows with which a uniform sample estimates the total to this standard error.
    pub fn uniform_rows(&self, error: f64) -> f64 {
        least_rows(&[self.whole()], error)
    }

    /// The same for the best stratified sample.
    pub fn oracle_rows(&self, error: f64) -> f64 {
        least_rows(&self.0, error)
    }
}

/// Neyman's allocation without replacement: each stratum's rate is in proportion to its standard deviation, up to 1.
fn least_rows(strata: &[Moments], error: f64) -> f64 {
    let mut strata: Vec<_> = strata.iter().map(|stratum| (stratum.count, stratum.variance().sqrt())).collect();
    strata.retain(|&(_, deviation)| deviation > 0.0);
    strata.sort_by(|a, b| a.1.total_cmp(&b.1));
    let mut read_whole = 0.0;
    while let Some(&(rows, greatest)) = strata.last() {
        let total = |power| strata.iter().map(|(rows, deviation)| rows * deviation.powi(power)).sum::<f64>();
        let rate_per_deviation = total(1) / (error * error + total(2));
        if rate_per_deviation * greatest < 1.0 {
            return read_whole + rate_per_deviation * total(1);
        }
        read_whole += rows;
        strata.pop();
    }
    read_whole
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stratum(count: f64, deviation: f64) -> Moments {
        Moments { count, sum: 0.0, squares: deviation * deviation * (count - 1.0) }
    }

    #[test]
    fn the_allocation_is_the_least_that_a_search_finds() {
        let strata = [stratum(2_000.0, 1.0), stratum(300.0, 8.0), stratum(20.0, 500.0)];
        let variance = |at: usize, rows: u32| {
            strata[at].count * strata[at].variance() * (strata[at].count / f64::from(rows) - 1.0)
        };
        for error in [150.0, 400.0, 2_000.0] {
            let plans = (1..=300).flat_map(|second| (1..=20).map(move |third| (second, third)));
            let searched = plans.filter_map(|(second, third)| {
                let left = error * error - variance(1, second) - variance(2, third);
                (1..=2_000).find(|&first| left > 0.0 && variance(0, first) <= left).map(|first| first + second + third)
            });
            let (searched, found) = (f64::from(searched.min().unwrap()), least_rows(&strata, error));
            assert!(found <= searched && searched < found + 2.0, "{found} against {searched}");
        }
    }

    #[test]
    fn strata_part_signs_and_powers_of_two() {
        let mut population = Population::new();
        [-3.0, -3.0, 3.0, 3.0, 4.0, 4.0].into_iter().for_each(|value| population.add(value, value));
        assert_eq!((population.oracle_rows(1e-9), population.uniform_rows(0.0)), (0.0, 6.0));
    }
}
