//! What a round can be aimed at.

use std::collections::HashMap;
use std::sync::Arc;

use ciss_plan::Interval;
use ciss_sampler::certified::{Fraction, Linear, Sampler};

use crate::grid::{near_both_ends, with_slack};

/// A number that the sampler of one table can bet on.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub table: usize,
    pub form: Form,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Series(usize),
    Fraction(Arc<Fraction>),
    Quantile(usize),
}

/// One target's part in a number.
#[derive(Debug, Clone)]
pub(crate) struct Lever {
    pub target: Target,
    /// How much the number moves with the target.
    pub slope: f64,
}

impl Lever {
    /// One lever for each target. Widths add up in interval arithmetic, and so do the sizes of slopes.
    pub fn merged(levers: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut places = HashMap::new();
        let mut merged: Vec<Self> = Vec::new();
        for Self { target, slope } in levers {
            let place = *places.entry(target.clone()).or_insert(merged.len());
            if place == merged.len() {
                merged.push(Self { target, slope: 0.0 });
            }
            merged[place].slope += slope.abs();
        }
        merged
    }
}

/// The sampler of each table, as it stands.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Samples<'a> {
    pub samplers: &'a [Sampler],
    /// The relative tolerance, or zero.
    pub share: f64,
}

impl Samples<'_> {
    /// A guess, moved to within the relative tolerance of both its bounds if it can be. What is made of it then needs
    /// no moving.
    pub fn centred(self, guess: f64, bounds: Interval) -> f64 {
        let allowed = self.share * bounds.nearest(0.0).abs();
        let near_both = near_both_ends(bounds, with_slack(bounds, allowed));
        if near_both.width() >= 0.0 && !guess.is_nan() { near_both.nearest(guess) } else { guess }
    }
}

impl Target {
    /// Its numerator and denominator.
    pub fn fraction(&self) -> Fraction {
        match &self.form {
            Form::Series(series) => Fraction::whole(Linear::new(0.0, vec![(*series, 1.0)])),
            Form::Fraction(fraction) => (**fraction).clone(),
            Form::Quantile(_) => Fraction::whole(Linear::default()),
        }
    }

    /// How many series it has.
    pub fn terms(&self) -> usize {
        match &self.form {
            Form::Series(_) | Form::Quantile(_) => 1,
            Form::Fraction(fraction) => {
                fraction.numerator.terms().len() + self.denominator().map_or(0, |below| below.terms().len())
            }
        }
    }

    pub fn denominator(&self) -> Option<&Linear> {
        match &self.form {
            Form::Series(_) | Form::Quantile(_) => None,
            Form::Fraction(fraction) => fraction.denominator.as_ref(),
        }
    }

    pub fn estimate(&self, samples: Samples<'_>) -> f64 {
        let sampler = &samples.samplers[self.table];
        match &self.form {
            Form::Series(series) => sampler.estimate(*series),
            Form::Quantile(quantile) => sampler.quantile_estimate(*quantile),
            Form::Fraction(fraction) => fraction.at(|series| sampler.estimate(series)),
        }
    }

    /// Its own interval, which is everything if it has not been bet on.
    pub fn interval(&self, samples: Samples<'_>) -> Interval {
        let sampler = &samples.samplers[self.table];
        match &self.form {
            Form::Series(series) => sampler.interval(*series),
            Form::Quantile(quantile) => sampler.quantile_interval(*quantile),
            Form::Fraction(fraction) => sampler.interval_of(fraction).unwrap_or(Interval::ALL),
        }
    }

    /// Each series, with how much the target moves with it.
    pub fn slopes(&self, samples: Samples<'_>) -> Linear {
        let Fraction { numerator, denominator } = self.fraction();
        let Some(denominator) = denominator else { return numerator };
        let size = denominator.at(|series| samples.samplers[self.table].estimate(series));
        Linear::default().plus(size.recip(), &numerator.plus(-self.estimate(samples), &denominator))
    }
}
