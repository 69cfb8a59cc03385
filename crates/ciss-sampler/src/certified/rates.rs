//! How far each stratum is read in the next round.

use ciss_plan::{Interval, rate};

use super::Pace;
use super::bets::forecast;
use super::facts::Progress;

use super::wager::{Demand, Need, Outlook};

/// A round is planned to earn this multiple of what is owed, since falling short costs another round.
const MARGIN: f64 = 1.03;
/// The closed form aims to leave c = a·d/q at this.
const PLANNED_STRAIN: f64 = 0.8;
/// The closed form's rates are first rounded down to the grid; [`top_up`] then adds what is missing.
const ROUNDING_DOWN: f64 = 0.72;

/// The pilot leaves out a stratum whose hard bounds are narrower than this share of the widest of the same series.
const NEGLIGIBLE: f64 = 1e-4;
/// And it reads at least this share of its full number of rows in any other.
const LEAST_PILOT: f64 = 0.125;

/// Sets each stratum's `next` level for the first round, by how much it could matter to any total.
pub(super) fn pilot<'a>(strata: &mut [Progress], totals: impl Iterator<Item = &'a [Outlook]>, pace: &Pace) {
    let mut shares = vec![0f64; strata.len()];
    for outlooks in totals {
        let widths = outlooks.iter().map(|outlook| outlook.unread.width());
        let widest = widths.clone().filter(|width| width.is_finite()).fold(f64::MIN_POSITIVE, f64::max);
        shares.iter_mut().zip(widths).for_each(|(share, width)| *share = share.max(width / widest));
    }
    for (progress, share) in strata.iter_mut().zip(shares).filter(|(_, share)| *share >= NEGLIGIBLE) {
        let rows = pace.first_rows * (2.0 * share.sqrt()).clamp(LEAST_PILOT, 1.0);
        progress.next = if share.is_finite() { progress.level_for(rows / progress.rows) } else { 0 };
    }
}

/// Sets each stratum's `next` level, and says whether the limit on growth held them back.
pub(super) fn choose(strata: &mut [Progress], demands: &[Demand], growing: &[&[Outlook]], pace: &Pace) -> bool {
    let mut chances = vec![0.0; strata.len()];
    demands.iter().for_each(|demand| neyman(demand, strata, &mut chances));

    let read: f64 = strata.iter().map(|progress| progress.rows * rate(progress.level)).sum();
    let allowed = (pace.growth - 1.0) * read.max(pace.first_rows * 32.0);
    let wanted: f64 =
        strata.iter().zip(&chances).map(|(progress, chance)| progress.unread_rows() * chance.min(1.0)).sum();
    let capped = wanted > allowed;
    if capped {
        shrink(&mut chances, strata, allowed);
    }
    for (progress, &chance) in strata.iter_mut().zip(&chances) {
        progress.next = if chance > 0.0 { progress.level_for(ROUNDING_DOWN * chance) } else { progress.level };
    }

    let unbounded = demands.iter().flat_map(|demand| &demand.strata).filter(|need| need.reach[0].is_infinite());
    unbounded.for_each(|need| strata[need.stratum].next = 0);
    for outlooks in growing {
        for (progress, outlook) in
            strata.iter_mut().zip(*outlooks).filter(|(_, outlook)| outlook.unread != Interval::ZERO)
        {
            let wanted = (pace.first_rows / progress.rows).max((pace.growth - 1.0) * rate(progress.level));
            progress.next = progress.next.min(if outlook.unread.is_finite() { progress.level_for(wanted) } else { 0 });
        }
    }
    if !capped {
        demands.iter().for_each(|demand| top_up(demand, strata));
    }
    capped
}

/// Raises `chances` to those at which one more row would cut the variance equally in every stratum.
///
/// The chances may exceed 1, which keeps their proportions when they are scaled down.
fn neyman(demand: &Demand, strata: &[Progress], chances: &mut [f64]) {
    let debt = MARGIN * demand.debts[0].max(demand.debts[1]);
    let target_variance = demand.half_width * demand.half_width / (2.1 * debt);
    let bet = 1.9 * debt / demand.half_width;
    let terms = demand.strata.iter().map(|need| {
        let progress = &strata[need.stratum];
        let least =
            (bet * need.reach[0].max(need.reach[1]) / PLANNED_STRAIN).max(progress.chance_at(progress.level - 1));
        (need.squares, (need.squares / progress.unread_rows()).sqrt(), least.min(1e12))
    });
    let terms: Vec<(f64, f64, f64)> = terms.collect();

    // Each stratum's chance is `scale` times its spread, unless that is below its least or above 1.
    let (all_squares, all_costs) = terms
        .iter()
        .filter(|term| term.1 > 0.0)
        .fold((0.0, 0.0), |sums, &(squares, spread, _)| (sums.0 + squares, sums.1 + squares / spread));
    let mut scale = if all_costs > 0.0 { all_costs / (target_variance + all_squares) } else { 0.0 };
    for _ in 0..4 {
        let (mut room, mut costs) = (target_variance, 0.0);
        for &(squares, spread, least) in &terms {
            if least < scale * spread && scale * spread < 1.0 {
                (room, costs) = (room + squares, costs + squares / spread);
            } else {
                room -= (1.0 / least.max(scale * spread).min(1.0) - 1.0) * squares;
            }
        }
        scale = match (room > 0.0, costs > 0.0) {
            (true, true) => costs / room,
            (true, false) => break,
            (false, _) => 2.0 * scale,
        };
    }
    for (need, (_, spread, least)) in demand.strata.iter().zip(terms) {
        chances[need.stratum] = chances[need.stratum].max(least.max(scale * spread).min(1e12));
    }
}

/// Scales the chances down by one factor until they read about `allowed` rows.
fn shrink(chances: &mut [f64], strata: &[Progress], allowed: f64) {
    let rows_at = |scale: f64| -> f64 {
        strata.iter().zip(&*chances).map(|(progress, chance)| progress.unread_rows() * (scale * chance).min(1.0)).sum()
    };
    let uncut: f64 = strata.iter().zip(&*chances).map(|(progress, chance)| progress.unread_rows() * chance).sum();
    let mut scale = allowed / uncut;
    for _ in 0..6 {
        scale = (scale * allowed / rows_at(scale)).min(1.0);
    }
    chances.iter_mut().for_each(|chance| *chance *= scale);
}

/// Adds the layers that help most, until both ends expect to earn what they owe.
fn top_up(demand: &Demand, strata: &mut [Progress]) {
    // The variance that a stratum's next layer would remove, in all and for each of its rows.
    let gain = |progress: &Progress, squares: f64| {
        let (now, then) = (progress.chance(), progress.chance_at(progress.next.saturating_sub(1)));
        (
            squares * (1.0 / now - 1.0 / then),
            if now < 1.0 { squares / (now * then * progress.unread_rows()) } else { 0.0 },
        )
    };
    for side in [0, 1] {
        let owed = MARGIN * demand.debts[side];
        for _ in 0..2 * strata.len() {
            let expected = forecast(demand, strata, side);
            if expected.earnings >= owed {
                break;
            }
            let wanted_bet = 1.75 * owed / demand.half_width;
            if expected.limit < wanted_bet && expected.bet >= 0.75 * expected.limit {
                let strained = |need: &&Need| {
                    let chance = strata[need.stratum].chance();
                    chance < 1.0 && (need.stratum == expected.binding || wanted_bet * need.reach[side] > 0.85 * chance)
                };
                let strained: Vec<usize> = demand.strata.iter().filter(strained).map(|need| need.stratum).collect();
                strained.into_iter().for_each(|stratum| strata[stratum].next -= 1);
                continue;
            }
            let mut gains: Vec<_> =
                demand.strata.iter().map(|need| (need.stratum, gain(&strata[need.stratum], need.squares))).collect();
            gains.sort_unstable_by(|a, b| b.1.1.total_cmp(&a.1.1));
            let mut excess = expected.variance * (1.0 - expected.earnings / owed).clamp(0.01, 0.25);
            for (stratum, (removed, _)) in gains.into_iter().take_while(|(_, gain)| gain.1 > 0.0) {
                strata[stratum].next -= 1;
                excess -= removed;
                if excess <= 0.0 {
                    break;
                }
            }
        }
    }
}
