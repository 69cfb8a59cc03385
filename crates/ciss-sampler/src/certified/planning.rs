//! From what is asked of each total to the layers and bets of the next round.

use ciss_plan::rate;

use super::budget::{Claim, MINOR_CLAIM};
use super::bundle::Books;
use super::combination::Combination;
use super::linear::{Fraction, Linear};
use super::wager::{Demand, Outlook, Wager, difficulty};
use super::{Layers, Sampler, bets, rates};

/// A denominator is asked to come within this share of itself. It mostly does far better, on the ratio's rows.
const COARSE: f64 = 0.25;
/// On the rows and the share of α that it gets, it comes out about this much wider than its difficulty says.
const DENOMINATOR_HANDICAP: f64 = 1.5;
/// Under a time limit a round aims this much below the present width, at least.
const ONWARD: f64 = 0.7;

/// An exact quantile needs only the counts of most strata, so it is cheaper than sampling past this share of its rows.
const QUANTILE_GIVE_UP_SHARE: f64 = 0.25;
/// Fewer rows than this cost too little to end the sampling of other totals for.
const LEAST_DEAR_ROWS: f64 = 1e6;

/// What the next round should do for one series.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Aim {
    /// Nothing: it is narrow enough.
    Done,
    /// Bring it to this half-width.
    HalfWidth(f64),
    /// Read much more, without knowing how narrow it must get.
    More,
}

/// What the next round should do.
#[derive(Debug, Clone, Default)]
pub struct Aims {
    /// For each series.
    pub series: Vec<Aim>,
    /// For each quantile.
    pub quantiles: Vec<Aim>,
    /// Fractions, each with the half-width to bring it to.
    pub fractions: Vec<(Fraction, f64)>,
    /// Whether any round may be the last, so that each aims only at what it can reach.
    pub is_hurried: bool,
}

impl Aims {
    /// Whether nothing is asked.
    pub fn is_empty(&self) -> bool {
        self.fractions.is_empty() && self.series.iter().chain(&self.quantiles).all(|&aim| aim == Aim::Done)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Total {
    Series(usize),
    Combination(usize),
    Quantile(usize),
}

/// One total's aim, in the units of what it bets on.
#[derive(Debug, Clone, Copy)]
struct Order {
    total: Total,
    half_width: f64,
    weight: f64,
}

/// What a round is to do for the totals that are not done.
struct Agenda {
    /// One for each total that has a half-width to reach.
    orders: Vec<Order>,
    /// The totals that only need many more rows, some perhaps twice.
    growing: Vec<Total>,
}

impl Sampler {
    /// The first round, which bets nothing, or `None` if everything should be read.
    pub fn plan_pilot(&mut self) -> Option<Vec<Layers>> {
        let of_series = self.series.iter().map(|series| &series.outlooks[..]);
        let outlooks = of_series.chain(self.quantiles.iter().map(|quantile| &quantile.outlooks[..]));
        rates::pilot(&mut self.strata, outlooks, &self.pace);
        self.layers()
    }

    /// The next round, or `None` if everything should now be read.
    pub fn plan(&mut self, aims: &Aims) -> Option<Vec<Layers>> {
        if self.has_missed() {
            return None;
        }
        let Agenda { mut orders, growing } = self.agenda(aims);
        if aims.is_hurried {
            for order in &mut orders {
                order.half_width = self.within_reach(order);
            }
        }
        self.fund(&orders, &growing);

        let demand = |order: &Order| {
            (self.wager(order.total).demand(self.outlooks_of(order.total), order.half_width), order.total)
        };
        let mut demands: Vec<(Demand, Total)> = orders.iter().map(demand).collect();
        // The order of series comes from dictionary codes, which a merge numbers by the sample. It must decide nothing.
        demands.sort_by(|a, b| a.0.hardest_first(&b.0));
        let (demands, totals): (Vec<Demand>, Vec<Total>) = demands.into_iter().unzip();
        let growing: Vec<&[Outlook]> = growing.iter().map(|&total| self.outlooks_of(total)).collect();
        let mut strata = self.strata.clone();
        let is_capped = rates::choose(&mut strata, &demands, &growing, &self.pace);
        self.strata = strata;

        let layers = self.layers()?;
        let strata = self.strata.len();
        for (demand, total) in demands.iter().zip(totals) {
            if let Total::Quantile(quantile) = total {
                // Its bets serve this round alone, so they are those of the narrowest interval.
                let bets = bets::choose(demand, &self.strata, 1.0);
                self.quantiles[quantile].stake(bets, demand, !is_capped && !aims.is_hurried);
                continue;
            }
            let bets = bets::choose(demand, &self.strata, if is_capped { self.pace.interim_stake } else { 0.0 });
            self.wager_mut(total).stake(bets, demand, strata);
        }
        Some(layers)
    }

    /// Turns aims into orders, and makes the fractions and quantiles among them ready for the round.
    fn agenda(&mut self, aims: &Aims) -> Agenda {
        let mut orders = Vec::new();
        let mut growing = Vec::new();
        for (series, &aim) in aims.series.iter().enumerate() {
            let total = Total::Series(series);
            match aim {
                Aim::Done => {}
                Aim::HalfWidth(half_width) => orders.push(Order { total, half_width, weight: 1.0 }),
                Aim::More => growing.push(total),
            }
        }
        for (fraction, half_width) in &aims.fractions {
            let is_ordered = self.order_fraction(fraction, *half_width, &mut orders);
            if !is_ordered {
                growing.extend(fraction.series().map(Total::Series));
            }
        }
        for (quantile, &aim) in aims.quantiles.iter().enumerate() {
            let total = Total::Quantile(quantile);
            let needed = match aim {
                Aim::Done => continue,
                Aim::HalfWidth(half_width) => self.quantiles[quantile].prepare(half_width),
                Aim::More => None,
            };
            match needed {
                Some(half_width) => orders.push(Order { total, half_width, weight: 1.0 }),
                None => growing.push(total),
            }
        }
        Agenda { orders: merged(orders), growing }
    }

    /// The layers that the strata's next levels add, unless there are none or too many.
    fn layers(&mut self) -> Option<Vec<Layers>> {
        let is_open = |stratum: usize| {
            let mut quantiles = self.quantiles.iter().filter(|quantile| !quantile.is_retired);
            self.sums.iter().any(|sum| !sum.facts[stratum].is_zero())
                || quantiles.any(|quantile| quantile.parts[stratum].is_open(quantile.interval))
        };
        let strata = || self.strata.iter().enumerate();
        let open_rows: f64 = strata().filter(|(stratum, _)| is_open(*stratum)).map(|(_, progress)| progress.rows).sum();
        let planned_rows: f64 = self.strata.iter().map(|progress| progress.rows * rate(progress.next)).sum();
        let moving = strata().filter(|(_, progress)| progress.is_moving());
        let layers: Vec<Layers> =
            moving.map(|(stratum, progress)| Layers { stratum, levels: progress.next..progress.level }).collect();
        if layers.is_empty() || planned_rows > self.pace.give_up_share * open_rows || self.are_quantiles_dear() {
            for progress in &mut self.strata {
                progress.next = progress.level;
            }
            return None;
        }
        Some(layers)
    }

    /// Whether the next levels take so much of the quantiles' own rows that exact ones would cost less.
    fn are_quantiles_dear(&self) -> bool {
        let (mut planned, mut all) = (0.0, 0.0);
        for quantile in self.quantiles.iter().filter(|quantile| !quantile.is_retired && quantile.wager.alpha > 0.0) {
            let parts = quantile.parts.iter().zip(&self.strata);
            for (part, progress) in parts.filter(|(part, _)| part.is_open(quantile.interval)) {
                planned += part.facts.count.high * rate(progress.next);
                all += part.facts.count.high;
            }
        }
        all > LEAST_DEAR_ROWS && planned > QUANTILE_GIVE_UP_SHARE * all
    }

    /// Adds the orders that bring a fraction to `half_width`, unless there is no estimate yet to go by.
    fn order_fraction(&mut self, fraction: &Fraction, half_width: f64, orders: &mut Vec<Order>) -> bool {
        let Some(denominator) = &fraction.denominator else {
            orders.push(Order { total: Total::Combination(self.follow(fraction)), half_width, weight: 1.0 });
            return true;
        };
        let size = denominator.at(|series| self.series[series].estimate).abs();
        let ratio = fraction.at(|series| self.series[series].estimate);
        if !ratio.is_finite() || !size.is_normal() {
            return false;
        }
        let below = self.order_denominator(denominator, COARSE * size);
        let place = self.follow(fraction);
        // Part of the room goes to the denominator's relative error, times the distance from the pivot to a bound.
        let own_difficulty = difficulty(&self.combinations[place].outlooks, &self.strata);
        let below_difficulty =
            difficulty(self.outlooks_of(below.total), &self.strata) * COARSE * size / below.half_width;
        let likely_error = DENOMINATOR_HANDICAP * half_width * below_difficulty / own_difficulty;
        let known_error = self.interval_of_sum(denominator).width() / (2.0 * size);
        let drift = (own_difficulty / (size * self.rows_read().sqrt())).min(3.0 * half_width);
        let lost = likely_error.min(known_error).min(COARSE) * (half_width + drift);
        let half_width = size * (half_width * half_width / (half_width + lost));
        orders.push(below);
        orders.push(Order { total: Total::Combination(place), half_width, weight: 1.0 });
        true
    }

    fn order_denominator(&mut self, denominator: &Linear, half_width: f64) -> Order {
        let (total, half_width) = match *denominator.terms() {
            [(series, weight)] => (Total::Series(series), half_width / weight.abs()),
            _ => (Total::Combination(self.follow(&Fraction::whole(denominator.clone()))), half_width),
        };
        Order { total, half_width, weight: MINOR_CLAIM }
    }

    /// The place of a fraction's combination, made ready for the next round.
    fn follow(&mut self, fraction: &Fraction) -> usize {
        let place = match self.combination_places.get(fraction) {
            Some(&place) => place,
            None => {
                let place = self.combinations.len();
                self.combination_places.insert(fraction.clone(), place);
                self.combinations.push(Combination::new(fraction.clone()));
                place
            }
        };
        self.combinations[place].look_ahead(Books { series: &self.series, sums: &self.sums }, &self.strata);
        place
    }

    /// The expected number, and at least one.
    fn rows_read(&self) -> f64 {
        self.strata.iter().map(|progress| progress.rows * rate(progress.level)).sum::<f64>().max(1.0)
    }

    /// The aim of an order, or the nearest that a round of a few times the rows so far can reach.
    fn within_reach(&self, order: &Order) -> f64 {
        let reach = 3.0 * difficulty(self.outlooks_of(order.total), &self.strata) / (3.0 * self.rows_read()).sqrt();
        let wager = self.wager(order.total);
        let present = match order.total {
            Total::Series(series) => self.series[series].interval,
            Total::Combination(_) | Total::Quantile(_) => wager.sequence.interval(wager.alpha),
        };
        let aim = order.half_width.max(reach).min(ONWARD * present.width() / 2.0);
        if aim > 0.0 { aim } else { order.half_width }
    }

    /// Gives its chance to miss to each total that is about to bet for the first time.
    fn fund(&mut self, orders: &[Order], growing: &[Total]) {
        let new: Vec<&Order> = orders.iter().filter(|order| self.wager(order.total).alpha == 0.0).collect();
        let claim = |order: &&Order| {
            let hardness = (difficulty(self.outlooks_of(order.total), &self.strata) / order.half_width).powi(2);
            Claim { hardness, weight: order.weight }
        };
        let claims: Vec<Claim> = new.iter().map(claim).collect();
        let waiting = growing.iter().filter(|&&total| self.wager(total).alpha == 0.0).count();
        for (order, share) in new.into_iter().zip(self.budget.share_out(&claims, waiting)) {
            let copies = match order.total {
                Total::Series(series) => self.series[series].copies,
                Total::Quantile(_) => 1.0,
                Total::Combination(place) => {
                    // One that is made of a phantom's series stands for as many groups as that does.
                    let members = self.combinations[place].fraction.series();
                    members.map(|series| self.series[series].copies).fold(1.0, f64::max)
                }
            };
            self.wager_mut(order.total).alpha = (share / copies).max(f64::MIN_POSITIVE);
        }
    }

    fn outlooks_of(&self, total: Total) -> &[Outlook] {
        match total {
            Total::Series(series) => &self.series[series].outlooks,
            Total::Quantile(quantile) => &self.quantiles[quantile].outlooks,
            Total::Combination(place) => &self.combinations[place].outlooks,
        }
    }

    fn wager(&self, total: Total) -> &Wager {
        match total {
            Total::Series(series) => &self.series[series].wager,
            Total::Quantile(quantile) => &self.quantiles[quantile].wager,
            Total::Combination(place) => &self.combinations[place].wager,
        }
    }

    fn wager_mut(&mut self, total: Total) -> &mut Wager {
        match total {
            Total::Series(series) => &mut self.series[series].wager,
            Total::Quantile(quantile) => &mut self.quantiles[quantile].wager,
            Total::Combination(place) => &mut self.combinations[place].wager,
        }
    }
}

/// One order for each total, with the narrowest aim and the greatest weight that any gave it.
fn merged(mut orders: Vec<Order>) -> Vec<Order> {
    orders.sort_by(|a, b| a.total.cmp(&b.total).then(a.half_width.total_cmp(&b.half_width)));
    orders.dedup_by(|later, earlier| {
        let is_repeated = later.total == earlier.total;
        if is_repeated {
            earlier.weight = earlier.weight.max(later.weight);
        }
        is_repeated
    });
    orders
}
