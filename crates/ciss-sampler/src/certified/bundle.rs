//! A weighted sum of series in one stratum.
//!
//! Series of one *family* share a control, and no row adds to two of them. So their Σt, Σt² and Σtx add up, and they
//! make a *bundle*: a term like any other, with a slope of its own. The residuals of several bundles are added row by row.

use ciss_estimator::certified::{Finding, Sample};
use ciss_estimator::hit_rate::{ControlSums, Posterior, TermSums};
use ciss_plan::Interval;

use super::facts::{SumState, TermFacts};
use super::linear::Linear;
use super::series::{Part, Series};
use super::wager::Outlook;

/// Kernels that square in single precision err by less than this share.
const SQUARES_ERROR: f64 = 2e-5;
/// A correlation seen so far is trusted this far, so that no variance is predicted to vanish.
const TRUST: f64 = 0.98;

#[derive(Debug, Clone, Copy)]
struct Member {
    series: usize,
    weight: f64,
    /// The weight of the series that counts the same rows, if the whole has one.
    count_weight: f64,
}

/// The series of a weighted sum, by family.
#[derive(Debug, Clone, Default)]
pub(super) struct Bundles {
    families: Vec<Vec<Member>>,
    /// Whether they are a sum and then the count of its rows, group for group, as in an average.
    is_average: bool,
}

/// What bundles are read from.
#[derive(Clone, Copy)]
pub(super) struct Books<'a> {
    pub series: &'a [Series],
    pub sums: &'a [SumState],
}

/// One bundle in one stratum where it has unread rows.
struct Bundle<'a> {
    members: &'a [Member],
    /// Any member's sum, for the control that all share.
    state: &'a SumState,
    outlook: Outlook,
}

impl Bundles {
    pub fn new(linear: &Linear, books: Books<'_>) -> Self {
        let links = |series: usize| books.sums[books.series[series].sum].links;
        let mut members: Vec<Member> =
            linear.terms().iter().map(|&(series, weight)| Member { series, weight, count_weight: 0.0 }).collect();
        members.sort_by_key(|member| (links(member.series).count_offset.is_none(), links(member.series).family));
        let same_family = |a: &Member, b: &Member| links(a.series).family == links(b.series).family;
        let mut families: Vec<Vec<Member>> = members.chunk_by(same_family).map(<[Member]>::to_vec).collect();

        let mut is_average = false;
        if let [totals, counts] = &mut families[..] {
            let counter = |total: &Member| total.series.checked_add_signed(links(total.series).count_offset?);
            let is_one_sum =
                totals.iter().all(|total| books.series[total.series].sum == books.series[totals[0].series].sum);
            is_average = is_one_sum && totals.iter().map(counter).eq(counts.iter().map(|count| Some(count.series)));
            for (total, count) in totals.iter_mut().zip(counts) {
                total.count_weight = count.weight;
            }
        }
        Self { families, is_average }
    }

    fn open<'a>(&'a self, stratum: usize, books: Books<'a>) -> impl Iterator<Item = Bundle<'a>> {
        self.families.iter().filter_map(move |members| Bundle::open(members, stratum, books))
    }

    /// What is believed and known of the unread rows. It has no one slope.
    pub fn outlook(&self, stratum: usize, books: Books<'_>) -> Outlook {
        let bundles: Vec<Bundle<'_>> = self.open(stratum, books).collect();
        let deviations = bundles.iter().map(|bundle| bundle.outlook.posterior.unread_squares.sqrt());
        let mut unread_squares = deviations.clone().sum::<f64>().powi(2);
        if self.is_average
            && let [total, count] = &bundles[..]
        {
            let [own, other] = [total, count].map(|bundle| bundle.sample(stratum, books, Rows::Read));
            let correlation =
                total.cross(&own, &other, stratum, books, Rows::Read) / (squares(&own) * squares(&other)).sqrt();
            if correlation.is_finite() {
                unread_squares -= 2.0 * (1.0 - TRUST * correlation.clamp(-1.0, 1.0)) * deviations.product::<f64>();
            }
        }
        let add = |part: fn(&Outlook) -> Interval| {
            bundles.iter().fold(Interval::ZERO, |all, bundle| all + part(&bundle.outlook))
        };
        Outlook {
            posterior: Posterior { slope: 0.0, unread_squares },
            unread: add(|outlook| outlook.unread),
            residuals: add(|outlook| outlook.residuals),
        }
    }

    /// What the current round found, with the slopes that the earlier ones give.
    pub fn finding(&self, stratum: usize, books: Books<'_>) -> Finding {
        let bundles: Vec<Bundle<'_>> = self.open(stratum, books).collect();
        let samples: Vec<Sample> = bundles.iter().map(|bundle| bundle.sample(stratum, books, Rows::Fresh)).collect();
        let findings = samples.iter().map(|sample| Finding { squares: squares(sample), ..sample.finding() });
        let mut finding = findings.fold(Finding::default(), Finding::beside);
        if self.is_average
            && let [total, count] = &samples[..]
        {
            let cross = bundles[0].cross(total, count, stratum, books, Rows::Fresh);
            finding.squares = finding.squares.min(squares(total) + squares(count) + 2.0 * cross);
        }
        finding
    }
}

/// Σy², raised by more than single precision can have taken off.
fn squares(sample: &Sample) -> f64 {
    sample.finding().squares + SQUARES_ERROR * (sample.terms.squares + sample.slope.powi(2) * sample.control.squares)
}

/// The rows of earlier rounds, or of the current one.
#[derive(Clone, Copy)]
enum Rows {
    Read,
    Fresh,
}

impl Rows {
    fn terms(self, part: &Part) -> TermSums {
        match self {
            Self::Read => part.read,
            Self::Fresh => part.fresh,
        }
    }

    fn control(self, state: &SumState, stratum: usize) -> ControlSums {
        match self {
            Self::Read => state.read[stratum],
            Self::Fresh => state.fresh[stratum],
        }
    }
}

fn terms_of(members: &[Member], stratum: usize, books: Books<'_>, rows: Rows) -> TermSums {
    let mut terms = TermSums::default();
    for member in members {
        terms += rows.terms(&books.series[member.series].parts[stratum]).times(member.weight);
    }
    terms
}

impl<'a> Bundle<'a> {
    fn open(members: &'a [Member], stratum: usize, books: Books<'a>) -> Option<Self> {
        let mut state = None;
        let mut values = Interval::ZERO;
        let mut ratios = Interval::ZERO;
        let mut unread = Interval::ZERO;
        for member in members {
            let series = &books.series[member.series];
            if series.outlooks[stratum] == Outlook::SETTLED {
                continue;
            }
            let sum = &books.sums[series.sum];
            state = Some(sum);
            let facts = &sum.facts[stratum];
            values = values.hull(facts.values.times(member.weight));
            ratios = ratios.hull(facts.ratios.times(member.weight));
            unread = unread + series.outlooks[stratum].unread.times(member.weight);
        }
        let state = state?;
        let facts = TermFacts { values, ratios, ..state.facts[stratum] };
        let terms = terms_of(members, stratum, books, Rows::Read);
        let mut posterior = Posterior::new(terms, state.read[stratum], facts.totals, facts.largest_ratio());
        if values.low >= 0.0 || values.high <= 0.0 {
            posterior.unread_squares = posterior.unread_squares.min(unread.magnitude() * values.magnitude());
        }
        Some(Self {
            members,
            state,
            outlook: Outlook { posterior, unread, residuals: facts.residuals(posterior.slope) },
        })
    }

    fn sample(&self, stratum: usize, books: Books<'_>, rows: Rows) -> Sample {
        Sample {
            slope: self.outlook.posterior.slope,
            unread_control: self.state.unread(stratum).total,
            control: rows.control(self.state, stratum),
            terms: terms_of(self.members, stratum, books, rows),
        }
    }

    /// Σ of this bundle's residual times that of the bundle that counts its rows.
    fn cross(&self, total: &Sample, count: &Sample, stratum: usize, books: Books<'_>, rows: Rows) -> f64 {
        let mut products = 0.0;
        let mut counted_control = 0.0;
        for member in self.members {
            let series = &books.series[member.series];
            let found = rows.terms(&series.parts[stratum]).total;
            products += member.weight * member.count_weight * found;
            counted_control += member.count_weight * found;
        }
        // The control is the term itself, or else 1.
        let counted_control = if self.state.links.has_control { counted_control } else { count.terms.total };
        total.cross_with_count(count, products, counted_control)
    }
}
