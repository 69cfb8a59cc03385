//! Rows that share keys.

use std::ops::Range;

use arrow::array::{ArrayRef, UInt32Array, new_null_array};
use arrow::compute::{concat, partition, take};

use super::{Evaluation, NO_INTERVAL, UNLISTED_GROUPS, needs_exact};
use crate::frame::{Column, Frame, Standing, ascending, comparable};
use crate::value::Decision;
use crate::{Grouping, Regroup, Result};

/// The groups of some rows, set after set, and within a set in the order of their keys.
pub(super) struct Groups {
    /// The rows, once for each set.
    pub rows: Vec<u32>,
    /// The part of `rows` that each group has.
    pub members: Vec<Range<usize>>,
    /// Whether each is a grand total, which exists even without rows.
    pub is_total: Vec<bool>,
    pub keys: Vec<Column>,
    pub labels: Vec<Column>,
}

/// The stretches of equal keys, with the rows in this order.
pub(super) fn stretches(keys: &[ArrayRef], order: &UInt32Array) -> Result<Vec<Range<usize>>> {
    let keys = keys.iter().filter(|key| !key.data_type().is_null());
    let sorted = keys.map(|key| take(&comparable(key), order, None)).collect::<Result<Vec<_>, _>>()?;
    if sorted.is_empty() {
        return Ok(Vec::from_iter((!order.is_empty()).then_some(0..order.len())));
    }
    Ok(partition(&sorted)?.ranges())
}

impl Evaluation<'_> {
    pub(super) fn groups(&mut self, frame: &Frame, keys: &[ArrayRef], grouping: &Grouping) -> Result<Groups> {
        self.spend_on(frame, frame.rows.saturating_mul(grouping.sets.len()))?;
        let mut rows = Vec::new();
        let mut members = Vec::new();
        let mut is_total = Vec::new();
        let mut sets = Vec::new();
        let mut values: Vec<Vec<ArrayRef>> = vec![Vec::new(); keys.len()];
        for (set, has_key) in grouping.sets.iter().enumerate() {
            let used: Vec<ArrayRef> =
                keys.iter().zip(has_key).filter(|(_, has)| **has).map(|(key, _)| key.clone()).collect();
            let order = frame.order_by(used.iter().cloned().map(ascending).collect(), None)?;
            let found = if used.is_empty() { Vec::from_iter(Some(0..frame.rows)) } else { stretches(&used, &order)? };
            let firsts: UInt32Array = found.iter().map(|stretch| order.values().get(stretch.start).copied()).collect();
            for ((key, &has), values) in keys.iter().zip(has_key).zip(&mut values) {
                values.push(if has { take(key, &firsts, None)? } else { new_null_array(key.data_type(), found.len()) });
            }
            members.extend(found.iter().map(|stretch| rows.len() + stretch.start..rows.len() + stretch.end));
            is_total.resize(members.len(), used.is_empty());
            sets.resize(members.len(), set as u32);
            rows.extend(order.values());
        }
        let joined =
            |parts: &Vec<ArrayRef>| Ok(Column::exact(concat(&parts.iter().map(|part| &**part).collect::<Vec<_>>())?));
        let sets = UInt32Array::from(sets);
        let labels = grouping.labels.iter().map(|label| Ok(Column::exact(take(label, &sets, None)?)));
        Ok(Groups {
            rows,
            members,
            is_total,
            keys: values.iter().map(joined).collect::<Result<_>>()?,
            labels: labels.collect::<Result<_>>()?,
        })
    }

    pub(super) fn regroup(&mut self, frame: &Frame, regroup: &Regroup) -> Result<Frame> {
        let keys = exact_keys(frame, &regroup.keys)?;
        let groups = self.groups(frame, &keys, &regroup.grouping)?;
        let reduce = |reduction| self.reduce(frame, reduction, &groups.rows, &groups.members);
        let reductions = regroup.reductions.iter().map(reduce).collect::<Result<_>>()?;
        groups.into_frame(frame, reductions)
    }
}

/// The values of columns that rows are matched by.
pub(super) fn exact_keys(frame: &Frame, columns: &[usize]) -> Result<Vec<ArrayRef>> {
    if frame.has_phantom() {
        return needs_exact(UNLISTED_GROUPS);
    }
    let exact = |&column: &usize| match &frame.columns[column] {
        column if column.is_exact() => Ok(column.exact.clone()),
        _ => needs_exact(NO_INTERVAL),
    };
    columns.iter().map(exact).collect()
}

impl Groups {
    pub fn rows_of(&self, group: usize) -> &[u32] {
        &self.rows[self.members[group].clone()]
    }

    /// A row for each group, which exists if any of its members in `input` does.
    pub fn into_frame(self, input: &Frame, aggregates: Vec<Column>) -> Result<Frame> {
        let standing = |group: usize| {
            let members = || self.rows_of(group).iter().map(|&row| input.standing(row as usize));
            Standing {
                exists: members()
                    .map(|member| member.exists.clone())
                    .fold(Decision::known(self.is_total[group]), Decision::or),
                is_merely_unseen: members().all(|member| member.is_merely_unseen),
                is_phantom: false,
            }
        };
        let rows = self.members.len();
        let standings = (!input.is_certain()).then(|| (0..rows).map(standing).collect());
        let frame = Frame::new([self.keys, aggregates, self.labels].concat(), rows);
        match standings {
            Some(standings) => frame.with_standings(standings),
            None => Ok(frame),
        }
    }
}
