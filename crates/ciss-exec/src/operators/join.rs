//! Joins on exact keys.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::datatypes::UInt32Type;
use arrow::row::{RowConverter, SortField};

use super::Evaluation;
use super::grouping::exact_keys;
use crate::frame::{Column, Frame, Standing, comparable};
use crate::value::{Decision, PART_BYTES};
use crate::{Join, Result, UnseenGroups};

impl Evaluation<'_> {
    pub(super) fn join(&mut self, sides: [Frame; 2], join: &Join) -> Result<Frame> {
        let partners = self.partners(&sides, join)?;
        let mut pairs = paired(&sides, &partners, join.unseen)?;
        let width = pairs.columns.len();
        pairs.columns.extend(partners.map(|rows| Column::exact(Arc::new(rows))));
        if let Some(condition) = &join.condition {
            pairs = self.filter(pairs, condition, join.unseen)?;
        }
        let partners = pairs.columns.split_off(width);
        let mut parts = Vec::new();
        for side in (0..2).filter(|&side| join.keeps_unpaired[side]) {
            parts.push(unpaired(&sides, side, &pairs, partners[side].exact.as_primitive::<UInt32Type>())?);
        }
        if parts.is_empty() {
            return Ok(pairs);
        }
        parts.insert(0, pairs);
        Frame::concat(&parts)
    }

    /// The row of each side in each pair whose keys are equal.
    fn partners(&mut self, sides: &[Frame; 2], join: &Join) -> Result<[UInt32Array; 2]> {
        // A phantom can be paired with every row, but not looked for or missed.
        let is_product = join.keys.is_empty() && join.keeps_unpaired == [false; 2];
        let keys_of = |side: usize| -> Result<Vec<ArrayRef>> {
            let columns: Vec<usize> = join.keys.iter().map(|pair| pair[side]).collect();
            Ok(if is_product {
                Vec::new()
            } else {
                exact_keys(&sides[side], &columns)?.iter().map(comparable).collect()
            })
        };
        let keys = [keys_of(0)?, keys_of(1)?];
        let converter = RowConverter::new(keys[0].iter().map(|key| SortField::new(key.data_type().clone())).collect())?;
        let converted = [converter.convert_columns(&keys[0])?, converter.convert_columns(&keys[1])?];
        let key_at = |side: usize, row: usize| {
            if keys[side].is_empty() {
                return Some(&[][..]);
            }
            let has_no_null = keys[side].iter().all(|key| key.is_valid(row) && !key.data_type().is_null());
            has_no_null.then(|| converted[side].row(row).data())
        };
        let mut rows_by_key: HashMap<&[u8], Vec<u32>> = HashMap::new();
        for row in 0..sides[1].rows {
            if let Some(key) = key_at(1, row) {
                rows_by_key.entry(key).or_default().push(row as u32);
            }
        }
        let matches = |row: usize| key_at(0, row).and_then(|key| rows_by_key.get(key)).map_or(&[][..], Vec::as_slice);
        let pairs: usize = (0..sides[0].rows).map(|row| matches(row).len()).sum();
        self.spend_on_pairs(sides, pairs)?;
        let left = (0..sides[0].rows).flat_map(|row| std::iter::repeat_n(row as u32, matches(row).len()));
        let right = (0..sides[0].rows).flat_map(matches).copied();
        Ok([left.collect(), right.collect()])
    }

    /// Pays for the row numbers, the cells and the open calls of so many pairs.
    fn spend_on_pairs(&mut self, sides: &[Frame; 2], pairs: usize) -> Result<()> {
        let pair_bytes = if sides.iter().all(Frame::is_certain) { 8 } else { super::ESTIMATE_BYTES };
        self.spend(pairs.saturating_mul(pair_bytes))?;
        for side in sides {
            self.spend_on(side, pairs)?;
        }
        let most_calls =
            |side: &Frame| (0..side.rows).map(|row| side.standing(row).exists.calls.len()).max().unwrap_or(0);
        self.spend(pairs.saturating_mul(PART_BYTES * sides.iter().map(most_calls).sum::<usize>()))
    }
}

/// The cells of these rows of each side, next to each other.
fn paired(sides: &[Frame; 2], rows: &[UInt32Array; 2], unseen: UnseenGroups) -> Result<Frame> {
    let (left, right) = (sides[0].take(&rows[0])?, sides[1].take(&rows[1])?);
    let mut both = Frame::new([&left.columns[..], &right.columns].concat(), left.rows);
    for (index, column) in both.columns.iter_mut().enumerate() {
        let other = if index < left.columns.len() { &right } else { &left };
        column.detach(|row| other.standing(row).exists.is_open());
    }

    if left.is_certain() && right.is_certain() {
        return Ok(both);
    }
    let standing = |row: usize| {
        let (left, right) = (left.standing(row), right.standing(row));
        if unseen == UnseenGroups::Spared && !right.exists.is_open() {
            return left.clone();
        }
        let is_plain = |side: &Standing| side.is_merely_unseen || !side.exists.is_open();
        Standing {
            exists: left.exists.clone().and(right.exists.clone()),
            // A pair is as small as an unseen group only if there is no other to show in it.
            is_merely_unseen: is_plain(left) && is_plain(right) && left.exists.is_open() && right.exists.is_open(),
            is_phantom: left.is_phantom || right.is_phantom,
        }
    };
    let is_scalar = sides[1].rows == 1 && sides[1].is_certain();
    both.with_standings(
        (0..left.rows).map(|row| if is_scalar { left.standing(row).clone() } else { standing(row) }).collect(),
    )
}

/// The rows of one side that are in no pair, with NULL for the other side.
fn unpaired(sides: &[Frame; 2], side: usize, pairs: &Frame, partners: &UInt32Array) -> Result<Frame> {
    let rows = sides[side].rows;
    let mut is_paired = vec![Decision::known(false); rows];
    for (pair, &row) in partners.values().iter().enumerate() {
        let known = &mut is_paired[row as usize];
        *known = std::mem::replace(known, Decision::known(false)).or(pairs.standing(pair).exists.clone());
    }
    let mut own_rows = [UInt32Array::new_null(rows), UInt32Array::new_null(rows)];
    own_rows[side] = (0..rows as u32).collect();
    let alone = |(row, is_paired): (usize, Decision)| match is_paired.verdict {
        ciss_plan::Verdict::None => sides[side].standing(row).clone(),
        _ => sides[side].standing(row).provided(is_paired.negate()),
    };
    paired(sides, &own_rows, UnseenGroups::Settled)?
        .with_standings(is_paired.into_iter().enumerate().map(alone).collect())
}
