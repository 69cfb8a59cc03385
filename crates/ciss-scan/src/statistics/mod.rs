//! A leaf's aggregates that are not sums.
//!
//! An exact one is a fact of the whole table, like a stored total, so the executor may plan rounds by it. The rows that
//! were read to find it are not, and stay here.

mod distinct;
mod extremes;
mod quantiles;
mod sampled;
mod window;

use std::sync::Arc;

use arrow::array::ArrayRef;
use ciss_exec::{Distribution, Statistics, ValuesRead};
use ciss_plan::{Effort, End, NULL_KEY, Statistic, StatisticKind};
use ciss_sampler::certified::Layers;

use self::extremes::Extremes;
use crate::population::Population;
use crate::{Passes, Result, Scan, ScanError};

/// A key for each group that has rows, in the order of the groups.
type GroupKeys = Vec<(u32, i64)>;

/// The statistics of a scan.
#[derive(Debug)]
pub struct LeafStatistics {
    scan: Arc<Scan>,
    passes: Passes,
    /// For each statistic, once it is known.
    results: Vec<Option<GroupKeys>>,
    /// The quantiles that are left to sampling, and the rows of each.
    open: Vec<Distribution>,
    open_rows: Vec<Arc<Population>>,
}

impl LeafStatistics {
    /// Works them out, but with `sampling` not those quantiles that can be estimated.
    pub fn new(scan: Arc<Scan>, sampling: bool, passes: Passes) -> Result<Self> {
        let all = &scan.request().statistics;
        let mut own = Self {
            scan: scan.clone(),
            passes,
            results: vec![None; all.len()],
            open: Vec::new(),
            open_rows: Vec::new(),
        };
        let sampling = sampling && scan.lookup.is_none();
        for alike in partition(0..all.len(), |&a, &b| all[a].condition == all[b].condition) {
            let is_quantile = |index: &usize| matches!(all[*index].kind, StatisticKind::Quantile(_));
            let (quantiles, others): (Vec<usize>, Vec<usize>) = alike.iter().copied().partition(is_quantile);
            let rows = Arc::new(Population::new(&scan, all[alike[0]].condition.clone(), !quantiles.is_empty())?);
            let mut extremes = Extremes::new(&rows);
            for index in others {
                let Statistic { operand, kind, .. } = &all[index];
                own.results[index] = Some(match kind {
                    StatisticKind::Extreme(end) => extremes.keys(operand, *end, &mut own.passes)?,
                    StatisticKind::AtExtreme(end, other) => extremes.keys_at(operand, *end, other, &mut own.passes)?,
                    _ => distinct::counts(&rows, operand, &mut own.passes)?,
                });
            }
            for shared in partition(quantiles, |&a, &b| all[a].operand == all[b].operand) {
                let distribution = if sampling { sampled::distribution(&rows, all, &shared) } else { None };
                match distribution {
                    Some(distribution) => {
                        own.open.push(distribution);
                        own.open_rows.push(rows.clone());
                    }
                    None => own.find_quantiles(&rows, &shared)?,
                }
            }
        }
        Ok(own)
    }

    /// Works out quantiles of one operand.
    fn find_quantiles(&mut self, rows: &Population, indexes: &[usize]) -> Result<()> {
        let all = &self.scan.request().statistics;
        let wanted: Vec<_> = indexes.iter().filter_map(|&index| all[index].quantile()).collect();
        let found = quantiles::find(rows, &all[indexes[0]].operand, &wanted, &mut self.passes)?;
        for (&index, keys) in indexes.iter().zip(found) {
            self.results[index] = Some(keys);
        }
        Ok(())
    }
}

/// The items in classes of those that are alike.
fn partition<T>(items: impl IntoIterator<Item = T>, are_alike: impl Fn(&T, &T) -> bool) -> Vec<Vec<T>> {
    let mut classes: Vec<Vec<T>> = Vec::new();
    for item in items {
        match classes.iter_mut().find(|class| are_alike(&class[0], &item)) {
            Some(class) => class.push(item),
            None => classes.push(vec![item]),
        }
    }
    classes
}

impl Statistics for LeafStatistics {
    fn open(&self) -> &[Distribution] {
        &self.open
    }

    fn read_layers(
        &mut self,
        distribution: usize,
        layers: &[Layers],
        wants_values: &[bool],
        is_pilot: bool,
    ) -> ciss_exec::Result<ValuesRead> {
        let operand = &self.scan.request().statistics[self.open[distribution].quantiles[0].0].operand;
        let mut passes = self.passes.clone();
        passes.interrupt = passes.interrupt.for_round(is_pilot);
        let read = sampled::read(&self.open_rows[distribution], operand, layers, wants_values, &mut passes)?;
        self.passes.effort = passes.effort;
        Ok(read)
    }

    fn finish(&mut self) -> ciss_exec::Result<()> {
        for place in 0..self.open.len() {
            let indexes: Vec<usize> = self.open[place].quantiles.iter().map(|quantile| quantile.0).collect();
            self.find_quantiles(&self.open_rows[place].clone(), &indexes)?;
        }
        Ok(())
    }

    fn groups(&self) -> Box<dyn Iterator<Item = u32> + '_> {
        Box::new(self.results.iter().flatten().flatten().map(|(group, _)| *group))
    }

    fn values(&self, statistic: usize, rows: &[&[u32]]) -> ciss_exec::Result<ArrayRef> {
        let Statistic { operand, kind, .. } = &self.scan.request().statistics[statistic];
        let found = self.results[statistic].as_deref().unwrap_or_default();
        // Groups mostly come in order.
        let mut next = 0;
        let mut key_of = |group: &u32| {
            let is_next = found.get(next).is_some_and(|entry| entry.0 == *group);
            let place = if is_next { next } else { found.binary_search_by_key(group, |entry| entry.0).ok()? };
            next = place + 1;
            Some(found[place].1)
        };
        let end = if let StatisticKind::Extreme(end) = kind { *end } else { End::Greatest };
        let keys = rows.iter().map(|groups| groups.iter().filter_map(&mut key_of).max_by_key(|&key| end.score(key)));
        let values = match kind {
            StatisticKind::DistinctCount => {
                Ok(ciss_plan::ColumnType::Integer.array(keys.map(|key| key.unwrap_or(0)).collect()))
            }
            StatisticKind::AtExtreme(_, other) => other.values(keys.map(|key| key.unwrap_or(NULL_KEY)).collect()),
            _ => operand.values(keys.map(|key| key.unwrap_or(NULL_KEY)).collect()),
        };
        Ok(values.map_err(ScanError::from)?)
    }

    fn effort(&self) -> Effort {
        self.passes.effort
    }
}
