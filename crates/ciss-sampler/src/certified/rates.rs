//! How far each stratum is read in the next round.

use ciss_plan::{Interval, rate};

use super::Pace;
use super::bets::{MAX_STRAIN, forecast};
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
        for (share, width) in shares.iter_mut().zip(widths) {
            *share = share.max(width / widest);
        }
    }
    for (progress, share) in strata.iter_mut().zip(shares).filter(|(_, share)| *share >= NEGLIGIBLE) {
        let rows = pace.first_rows * (2.0 * share.sqrt()).clamp(LEAST_PILOT, 1.0);
        progress.next = if share.is_finite() { progress.level_for(rows / progress.rows) } else { 0 };
    }
}

/// Sets each stratum's `next` level, and says whether the limit on growth held them back.
pub(super) fn choose(strata: &mut [Progress], demands: &[Demand], growing: &[&[Outlook]], pace: &Pace) -> bool {
    let mut chances = vec![0.0; strata.len()];
    for demand in demands {
        neyman(demand, strata, &mut chances);
    }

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
    for need in unbounded {
        strata[need.stratum].next = 0;
    }
    for outlooks in growing {
        grow(outlooks, strata, pace);
    }
    if !capped {
        for demand in demands {
            top_up(demand, strata);
        }
    }
    capped
}

/// Reads on as fast as the pace allows, in each stratum that can still add to a total.
fn grow(outlooks: &[Outlook], strata: &mut [Progress], pace: &Pace) {
    for (progress, outlook) in strata.iter_mut().zip(outlooks) {
        if outlook.unread == Interval::ZERO {
            continue;
        }
        let wanted = (pace.first_rows / progress.rows).max((pace.growth - 1.0) * rate(progress.level));
        let level = if outlook.unread.is_finite() { progress.level_for(wanted) } else { 0 };
        progress.next = progress.next.min(level);
    }
}

/// One stratum in Neyman's allocation.
#[derive(Clone, Copy)]
struct Allocation {
    /// The predicted Σy² over its unread rows.
    squares: f64,
    /// The root mean square of y.
    spread: f64,
    /// The least chance that the bet and the grid allow.
    least: f64,
}

/// Raises `chances` to those at which one more row would cut the variance equally in every stratum.
///
/// The chances may exceed 1, which keeps their proportions when they are scaled down.
fn neyman(demand: &Demand, strata: &[Progress], chances: &mut [f64]) {
    let debt = MARGIN * demand.debts[0].max(demand.debts[1]);
    let target_variance = demand.half_width * demand.half_width / (2.1 * debt);
    let bet = 1.9 * debt / demand.half_width;
    let allocation = |need: &Need| {
        let progress = &strata[need.stratum];
        let for_bet = bet * need.reach[0].max(need.reach[1]) / PLANNED_STRAIN;
        let one_layer = progress.chance_at(progress.level - 1);
        Allocation {
            squares: need.squares,
            spread: (need.squares / progress.unread_rows()).sqrt(),
            least: for_bet.max(one_layer).min(1e12),
        }
    };
    let allocations: Vec<Allocation> = demand.strata.iter().map(allocation).collect();

    // Each stratum's chance is `scale` times its spread, unless that is below its least or above 1.
    let (mut all_squares, mut all_costs) = (0.0, 0.0);
    for &Allocation { squares, spread, .. } in &allocations {
        if spread > 0.0 {
            all_squares += squares;
            all_costs += squares / spread;
        }
    }
    let mut scale = if all_costs > 0.0 { all_costs / (target_variance + all_squares) } else { 0.0 };
    for _ in 0..4 {
        let mut room = target_variance;
        let mut costs = 0.0;
        for &Allocation { squares, spread, least } in &allocations {
            if least < scale * spread && scale * spread < 1.0 {
                room += squares;
                costs += squares / spread;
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
    for (need, Allocation { spread, least, .. }) in demand.strata.iter().zip(allocations) {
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
    for chance in chances {
        *chance *= scale;
    }
}

/// The variance that one more layer of a stratum would remove.
#[derive(Clone, Copy)]
struct LayerGain {
    stratum: usize,
    in_all: f64,
    per_row: f64,
}

impl LayerGain {
    fn of(need: &Need, strata: &[Progress]) -> Self {
        let progress = &strata[need.stratum];
        let now = progress.chance();
        let then = progress.chance_at(progress.next.saturating_sub(1));
        Self {
            stratum: need.stratum,
            in_all: need.squares * (1.0 / now - 1.0 / then),
            per_row: if now < 1.0 { need.squares / (now * then * progress.unread_rows()) } else { 0.0 },
        }
    }
}

/// Adds the layers that help most, until both ends expect to earn what they owe.
fn top_up(demand: &Demand, strata: &mut [Progress]) {
    for side in [0, 1] {
        let owed = MARGIN * demand.debts[side];
        for _ in 0..2 * strata.len() {
            let expected = forecast(demand, strata, side);
            if expected.earnings >= owed {
                break;
            }
            let wanted_bet = 1.75 * owed / demand.half_width;
            if expected.limit < wanted_bet && expected.bet >= 0.75 * expected.limit {
                // The limit on the bet is what falls short, so the strata that set it go first.
                for need in &demand.strata {
                    let progress = &mut strata[need.stratum];
                    let chance = progress.chance();
                    let is_strained = wanted_bet * need.reach[side] > MAX_STRAIN * chance;
                    if chance < 1.0 && (need.stratum == expected.binding || is_strained) {
                        progress.next -= 1;
                    }
                }
                continue;
            }
            let mut gains: Vec<LayerGain> = demand.strata.iter().map(|need| LayerGain::of(need, strata)).collect();
            gains.sort_unstable_by(|a, b| b.per_row.total_cmp(&a.per_row));
            let mut excess = expected.variance * (1.0 - expected.earnings / owed).clamp(0.01, 0.25);
            for gain in gains.into_iter().take_while(|gain| gain.per_row > 0.0) {
                strata[gain.stratum].next -= 1;
                excess -= gain.in_all;
                if excess <= 0.0 {
                    break;
                }
            }
        }
    }
}
