//! Sorts and packs the cells of one piece.

use std::ops::Range;
use std::sync::Arc;

use ciss_plan::{ColumnType, KeyRange, NULL_KEY};
use fearless_simd::{Level, dispatch};

use super::cell::Cell;
use super::indexing::block_hashes;
use super::order::sorted_rows;
use super::record::RecordLayout;
use crate::packing::{pack, range_of};
use crate::segment::format::{ALIGNMENT, BlockEntry};
use crate::value_totals::{KeyTotals, Measure};
use crate::{BLOCK_ROWS, LANES, Layout, Moments, VECTORS};

/// A piece, ready to be written.
pub(super) struct Piece {
    pub stratum: u32,
    pub rows: usize,
    pub slices: Vec<Slice>,
    pub columns: Vec<PieceColumn>,
}

/// The rows of a piece that share a level.
pub(super) struct Slice {
    pub level: u8,
    pub rows: Range<usize>,
    /// The sums of each measure.
    pub moments: Vec<Moments>,
}

impl Piece {
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(|column| column.chunk.len() + column.hashes.as_ref().map_or(0, |_| 4 * self.rows)).sum()
    }
}

pub(super) struct PieceColumn {
    pub chunk: Vec<u8>,
    pub keyed: bool,
    pub range: KeyRange,
    pub totals: Option<KeyTotals>,
    /// The hashes in each block, if the column has an index.
    pub hashes: Option<Vec<Vec<u32>>>,
}

/// The cells of one stratum that are to be a piece.
pub(super) struct PieceRows {
    pub stratum: u32,
    /// From the deepest level up.
    pub cells: Vec<(u8, Cell)>,
    pub records: Arc<RecordLayout>,
    /// Totals are wanted for the columns whose keys span no more than this.
    pub totalled_span: u64,
}

pub(super) fn encode(layout: &Layout, rows: &PieceRows) -> Piece {
    dispatch!(Level::new(), _simd => encode_with_vectors(layout, rows))
}

#[inline(always)]
fn encode_with_vectors(layout: &Layout, PieceRows { stratum, cells, records, totalled_span }: &PieceRows) -> Piece {
    let is_float = |column: usize| layout.columns[column].kind == ColumnType::Float;
    let rows = cells.iter().map(|(_, cell)| cell.rows()).sum();
    let mut orders = Vec::new();
    let mut sorted: Vec<Vec<u64>> = (0..records.words).map(|_| Vec::with_capacity(rows)).collect();
    for (level, cell) in cells {
        let mut order = sorted_rows(cell, records, &layout.clustering);
        // Layers run in alternate directions, so that a block which spans two still has a narrow range.
        if level % 2 == 1 {
            order.reverse();
        }
        for (sorted, words) in sorted.iter_mut().zip(&cell.records) {
            sorted.extend(order.iter().map(|&row| words[row as usize]));
        }
        orders.push(order);
    }

    let mut measure_keys = vec![Vec::new(); layout.measures.len()];
    for (&column, keys) in layout.measures.iter().zip(&mut measure_keys) {
        records.get(column, &sorted, 0, keys);
    }
    let measures = layout.measures.iter().zip(&measure_keys);
    let measures: Vec<_> = measures.map(|(&column, keys)| Measure { keys, is_float: is_float(column) }).collect();

    let mut slices = Vec::new();
    let mut start = 0;
    for (level, cell) in cells {
        let slice = start..start + cell.rows();
        let mut moments = Vec::new();
        for measure in &measures {
            moments.push(Moments::of(&measure.keys[slice.clone()], measure.is_float));
        }
        start = slice.end;
        slices.push(Slice { level: *level, rows: slice, moments });
    }

    let mut columns = Vec::new();
    let mut keys = Vec::with_capacity(rows);
    for column in 0..layout.columns.len() {
        records.get(column, &sorted, 0, &mut keys);
        let mut plain: Vec<&[u8]> = Vec::new();
        for ((_, cell), order) in cells.iter().zip(&orders) {
            if let Some(values) = cell.plain.get(&column) {
                plain.extend(order.iter().map(|&row| values.get(row as usize)));
            }
        }
        let measure = layout.measure_of(column).map(|_| is_float(column));
        let (chunk, mut range) = encode_chunk(&keys, &plain, measure);
        let keyed = plain.is_empty();
        if !keyed {
            (range.min, range.max) = (NULL_KEY + 1, i64::MAX);
        }
        let totals = if range.span() <= *totalled_span { Some(KeyTotals::of(&keys, range, &measures)) } else { None };
        let hashes = layout.indexes.contains(&column).then(|| block_hashes(&keys, &plain));
        columns.push(PieceColumn { chunk, keyed, range, totals, hashes });
    }
    Piece { stratum: *stratum, rows, slices, columns }
}

/// One column's blocks, behind their statistics. `measure` says whether it is one, and if so whether a float.
#[inline(always)]
fn encode_chunk(keys: &[i64], plain: &[&[u8]], measure: Option<bool>) -> (Vec<u8>, KeyRange) {
    let blocks = keys.len().div_ceil(BLOCK_ROWS);
    let mut chunk = vec![0; blocks * (size_of::<BlockEntry>() + measure.map_or(0, |_| size_of::<Moments>()))];
    let mut entries = Vec::with_capacity(blocks);
    let mut moments = Vec::new();
    let mut all = KeyRange::EMPTY;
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
            entry.min = bytes.len() as i64;
            entry.max = stored.len() as i64;
            entry.plain = 1;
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
