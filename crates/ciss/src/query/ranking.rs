//! Which groups ORDER BY and LIMIT keep, as far as the intervals decide it.

use arrow::array::{ArrayRef, Float64Array};
use arrow::compute::SortColumn;
use ciss_plan::{Interval, Verdict};
use ciss_sql::{Finish, Result};

use super::aims::Aims;
use super::judge::Standing;
use super::table::{by_keys, sorted};

/// Rules groups in or out by their place, and aims the next round at the rest.
pub(super) fn decide(
    finish: &Finish,
    slots: &[ArrayRef],
    knowns: &[Float64Array],
    standings: &mut [Standing],
    aims: &mut Aims<'_>,
) -> Result<()> {
    let positions = positions(finish, slots, knowns, standings)?;
    let ends = |end: fn(Interval) -> f64, least: Verdict| {
        let present = standings.iter().zip(&positions).filter(|(standing, _)| standing.is_row >= least);
        let mut ends: Vec<f64> = present.map(|(_, position)| end(position.0)).collect();
        ends.sort_by(f64::total_cmp);
        ends
    };
    let (certain_lasts, possible_firsts) =
        (ends(|range| range.high, Verdict::All), ends(|range| range.low, Verdict::Some));
    let phantom = standings.iter().position(|standing| standing.group.is_none() && standing.is_row != Verdict::None);
    let kept = finish.skip..finish.fetch.map_or(usize::MAX, |fetch| finish.skip.saturating_add(fetch));

    let likely =
        standings.iter().zip(&positions).filter(|(standing, _)| standing.is_seen && standing.is_row != Verdict::None);
    let mut guesses: Vec<f64> = likely.map(|(_, position)| position.1).collect();
    guesses.sort_by(f64::total_cmp);
    let between = |rank: usize| Some(guesses.get(rank.checked_sub(1)?)?.midpoint(*guesses.get(rank).or(Some(&0.0))?));
    let edges: Vec<f64> =
        [kept.start, kept.end].into_iter().filter_map(between).filter(|edge| edge.is_finite()).collect();

    for (standing, &(range, _)) in
        standings.iter_mut().zip(&positions).filter(|(standing, _)| standing.is_row != Verdict::None)
    {
        let best = certain_lasts.partition_point(|&last| last < range.low);
        // The phantom stands for any number of groups.
        let worst = match phantom {
            Some(phantom) if positions[phantom].0.low <= range.high => usize::MAX - 1,
            _ => possible_firsts.partition_point(|&first| first <= range.high).saturating_sub(1),
        };
        let placed = Verdict::of(best < kept.end && worst >= kept.start, best < kept.start || worst >= kept.end);
        standing.is_row = standing.is_row.min(placed);
    }
    if standings.iter().filter(|standing| standing.is_row == Verdict::All).count() >= kept.len() {
        standings
            .iter_mut()
            .filter(|standing| standing.is_row == Verdict::Some)
            .for_each(|standing| standing.is_row = Verdict::None);
    }

    let Some(((key, order), formula)) = finish.order.first().and_then(|first| Some((first, first.0.formula.as_ref()?)))
    else {
        return Ok(());
    };
    if standings.iter().any(|standing| standing.is_row == Verdict::Some) {
        for (standing, (range, _)) in
            standings.iter().zip(&positions).filter(|(standing, _)| standing.passes != Verdict::None)
        {
            for &edge in edges.iter().filter(|&&edge| range.contains(edge) && !standing.is_exact(key)) {
                aims.separate(standing, formula, &key.sums, if order.descending { -edge } else { edge });
            }
        }
    }
    Ok(())
}

/// For each group, the range of a number that rises along the order, and a guess at it.
fn positions(
    finish: &Finish,
    slots: &[ArrayRef],
    knowns: &[Float64Array],
    standings: &[Standing],
) -> Result<Vec<(Interval, f64)>> {
    let at = |position: f64| (Interval::point(position), position);
    let estimated_key = finish.order.first().and_then(|(key, order)| Some((key.formula.as_ref()?, order)));
    let Some((formula, order)) = estimated_key else {
        let places = standings.iter().filter(|standing| standing.group.is_some()).count();
        let column = |(key, order): &(ciss_sql::Output, _)| {
            Ok(SortColumn { values: key.evaluate(slots, places)?, options: Some(*order) })
        };
        let columns = finish.order.iter().map(column).chain(by_keys(finish, slots).map(Ok)).collect::<Result<_>>()?;
        let mut ranks = vec![0.0; places];
        for (rank, place) in sorted(columns, places, None)?.values().iter().enumerate() {
            ranks[*place as usize] = rank as f64;
        }
        return Ok(standings
            .iter()
            .map(|standing| standing.group.map_or((Interval::ALL, 0.0), |place| at(ranks[place])))
            .collect());
    };
    let (sign, null) =
        (if order.descending { -1.0 } else { 1.0 }, if order.nulls_first { f64::NEG_INFINITY } else { f64::INFINITY });
    let position = |standing: &Standing| {
        let range = formula.bounds(&standing.states, knowns, standing.group).times(sign);
        let guess = Some(sign * standing.guess(formula, knowns)).filter(|guess| !guess.is_nan()).unwrap_or(null);
        match formula.holds(&standing.states, knowns, standing.group) {
            Verdict::All => (range, guess),
            Verdict::Some => (range.hull(Interval::point(null)), guess),
            Verdict::None => at(null),
        }
    };
    Ok(standings.iter().map(position).collect())
}
