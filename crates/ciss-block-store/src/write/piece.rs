//! Sorts and packs the cells of one piece.

use std::ops::Range;

use ciss_plan::{ColumnType, KeyRange, NULL_KEY};
use fearless_simd::{Level, dispatch};

use super::cell::Cell;
use super::order::sorted_rows;
use super::value_totals::KeyTotals;
use crate::packing::pack;
use crate::segment::format::{ALIGNMENT, BlockEntry};
use crate::{BLOCK_ROWS, LANES, Layout, Moments, VECTORS};

/// A piece, ready to be written.
pub(super) struct Piece {
    pub stratum: u32,
    pub rows: usize,
    /// Each level's rows, with the sums of each measure.
    pub slices: Vec<(u8, Range<usize>, Vec<Moments>)>,
    pub columns: Vec<PieceColumn>,
}

pub(super) struct PieceColumn {
    pub chunk: Vec<u8>,
    pub keyed: bool,
    pub range: KeyRange,
    pub totals: Option<KeyTotals>,
}

/// The least and greatest of some keys, and whether any is NULL.
#[inline(always)]
pub(crate) fn range_of(keys: &[i64]) -> KeyRange {
    // Taking one off sends NULL from the bottom to the top, so one branch-free pass finds everything.
    let (mut lowest, mut below_min, mut max) = (i64::MAX, i64::MAX, NULL_KEY);
    for &key in keys {
        (lowest, below_min, max) = (lowest.min(key), below_min.min(key.wrapping_sub(1)), max.max(key));
    }
    KeyRange { min: below_min.saturating_add(1), max, nulls: lowest == NULL_KEY }
}

/// Encodes cells of one stratum, given from the deepest level up.
pub(super) fn encode(layout: &Layout, stratum: u32, cells: Vec<(u8, Cell)>) -> Piece {
    dispatch!(Level::new(), _simd => encode_with_vectors(layout, stratum, &cells))
}

#[inline(always)]
fn encode_with_vectors(layout: &Layout, stratum: u32, cells: &[(u8, Cell)]) -> Piece {
    let is_float = |column: usize| layout.columns[column].kind == ColumnType::Float;
    let (mut orders, mut slices, mut rows) = (Vec::new(), Vec::new(), 0);
    for (level, cell) in cells {
        let mut order = sorted_rows(cell, &layout.clustering);
        // Layers run in alternate directions, so that a block which spans two still has a narrow range.
        if level % 2 == 1 {
            order.reverse();
        }
        orders.push(order);
        let mut moments = Vec::new();
        for &column in &layout.measures {
            moments.push(Moments::of(&cell.columns[column].keys, is_float(column)));
        }
        slices.push((*level, rows..rows + cell.rows(), moments));
        rows += cell.rows();
    }

    let (mut columns, mut keys) = (Vec::new(), Vec::with_capacity(rows));
    for column in 0..layout.columns.len() {
        keys.clear();
        let mut plain: Vec<&[u8]> = Vec::new();
        for ((_, cell), order) in cells.iter().zip(&orders) {
            let source = &cell.columns[column];
            keys.extend(order.iter().map(|&row| source.keys[row as usize]));
            if let Some(values) = &source.plain {
                plain.extend(order.iter().map(|&row| values.get(row as usize)));
            }
        }
        let measure = layout.measure_of(column).map(|_| is_float(column));
        let (chunk, mut range) = encode_chunk(&keys, &plain, measure);
        let keyed = plain.is_empty();
        if !keyed {
            (range.min, range.max) = (NULL_KEY + 1, i64::MAX);
        }
        columns.push(PieceColumn { chunk, keyed, range, totals: KeyTotals::of(layout, cells, column, range) });
    }
    Piece { stratum, rows, slices, columns }
}

/// One column's blocks, behind their statistics. `measure` says whether it is one, and if so whether a float.
#[inline(always)]
fn encode_chunk(keys: &[i64], plain: &[&[u8]], measure: Option<bool>) -> (Vec<u8>, KeyRange) {
    let blocks = keys.len().div_ceil(BLOCK_ROWS);
    let mut chunk = vec![0; blocks * (size_of::<BlockEntry>() + measure.map_or(0, |_| size_of::<Moments>()))];
    let (mut entries, mut moments, mut all) = (Vec::with_capacity(blocks), Vec::new(), KeyRange::EMPTY);
    for (block, keys) in keys.chunks(BLOCK_ROWS).enumerate() {
        chunk.resize(chunk.len().next_multiple_of(ALIGNMENT), 0);
        let range = range_of(keys);
        let mut entry = BlockEntry { min: range.min, max: range.max, offset: chunk.len() as u32, nulls: 0, plain: 0 };
        if range.nulls {
            let mut validity = [0u16; VECTORS];
            for (bits, keys) in validity.iter_mut().zip(keys.chunks(LANES)) {
                *bits = keys.iter().enumerate().fold(0, |bits, (lane, &key)| bits | u16::from(key != NULL_KEY) << lane);
            }
            entry.nulls = keys.len() as u16 - validity.iter().map(|bits| bits.count_ones() as u16).sum::<u16>();
            chunk.extend_from_slice(bytemuck::bytes_of(&validity));
        }
        if plain.is_empty() {
            pack_keys(keys, range.min, entry.width(), &mut chunk);
        } else {
            let values = &plain[block * BLOCK_ROWS..][..keys.len()];
            let mut bytes: Vec<u8> = values.iter().flat_map(|value| (value.len() as u32).to_le_bytes()).collect();
            values.iter().for_each(|value| bytes.extend_from_slice(value));
            let stored = lz4_flex::block::compress(&bytes);
            (entry.min, entry.max, entry.plain) = (bytes.len() as i64, stored.len() as i64, 1);
            chunk.extend_from_slice(&stored);
        }
        if let Some(float) = measure {
            moments.push(Moments::of(keys, float));
        }
        entries.push(entry);
        all = all.union(range);
    }
    let statistics = [bytemuck::cast_slice::<_, u8>(&entries), bytemuck::cast_slice(&moments)].concat();
    chunk[..statistics.len()].copy_from_slice(&statistics);
    (chunk, all)
}

#[inline(always)]
fn pack_keys(keys: &[i64], least: i64, width: u32, out: &mut Vec<u8>) {
    let mut offsets = [0u32; BLOCK_ROWS];
    for shift in (0..width).step_by(32) {
        for (offset, &key) in offsets.iter_mut().zip(keys) {
            *offset = (key.max(least).wrapping_sub(least) as u64 >> shift) as u32;
        }
        pack(&offsets, keys.len(), (width - shift).min(32), out);
    }
}
