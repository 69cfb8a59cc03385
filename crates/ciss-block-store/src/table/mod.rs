//! One snapshot of a table.

mod chunks;
mod derived_totals;
mod looking_up;
mod rows;
mod shared_totals;
mod unused_words;
mod verify;

use std::ops::Range;
use std::sync::OnceLock;

use arrow::array::Array;
use arrow::datatypes::SchemaRef;
use ciss_plan::{ColumnType, KeyRange, KeySet, LEVELS, NULL_KEY};

pub use self::chunks::Chunks;
use self::derived_totals::DerivedTotals;
pub use self::looking_up::Sought;
pub use self::rows::Rows;
pub(crate) use self::shared_totals::{Leaving, remaining_totals};
pub use self::unused_words::UnusedWords;
use crate::folder::Folder;
use crate::manifest::HEADER_BYTES;
use crate::moments::add_each;
use crate::strata::STRATA;
use crate::value_totals::totalled_span;
use crate::{Layout, Manifest, Moments, Result, Run, Segment, Stamp, Stratification, TableDictionary, ValueTotals};

/// A table as of one commit, with all its files open.
///
/// What it says of strata and columns describes all their rows, and so does not depend on the sample. Only
/// [`Table::layers`] and the blocks do.
#[derive(Debug)]
pub struct Table {
    folder: Folder,
    header: Vec<u8>,
    manifest: Manifest,
    schema: SchemaRef,
    segments: Vec<Segment>,
    strata: Vec<Stratum>,
    /// The place in `strata` of each stratum number.
    places: Vec<usize>,
    columns: Vec<OnceLock<ColumnSummary>>,
}

/// The rows whose measures are about the same size.
#[derive(Debug, Clone, Default)]
pub struct Stratum {
    /// How many rows.
    pub rows: u64,
    /// How many blocks.
    pub blocks: u64,
    /// The sums of each measure.
    pub moments: Vec<Moments>,
    parts: Vec<Part>,
}

/// The rows of a stratum that one segment has.
#[derive(Debug, Clone, Copy)]
struct Part {
    segment: usize,
    /// The stratum's place in the segment.
    place: usize,
    deepest_level: usize,
}

/// What is known of one column over the whole table.
#[derive(Debug)]
pub struct ColumnSummary {
    /// Whether every value has a key. If not, only NULLs can be told from the ranges, and a measure has no sums.
    pub keyed: bool,
    /// The keys in the table.
    pub range: KeyRange,
    /// The keys in each stratum.
    pub strata: Vec<KeyRange>,
    /// The values of a text column.
    pub dictionary: Option<TableDictionary>,
    has_value_totals: bool,
    derived: OnceLock<DerivedTotals>,
}

impl ColumnSummary {
    /// Whether [`Table::value_totals`] serves this column. It follows from the whole table, not from its segments.
    pub fn has_value_totals(&self) -> bool {
        self.has_value_totals
    }
}

impl Table {
    pub(crate) fn open(folder: &Folder, manifest: Manifest, encoded: &[u8]) -> Result<Self> {
        let layout = &manifest.layout;
        let segments = Segment::open_all(folder, &manifest.segments, layout)?;

        let entries = segments.iter().flat_map(|segment| &segment.strata);
        let mut numbers: Vec<u32> = entries.filter(|entry| entry.rows > 0).map(|entry| entry.stratum).collect();
        numbers.sort_unstable_by_key(|&number| Stratification::position(number));
        numbers.dedup();
        let mut places = vec![0; STRATA];
        for (place, &number) in numbers.iter().enumerate() {
            places[number as usize] = place;
        }

        let empty = Stratum { moments: vec![Moments::default(); layout.measures.len()], ..Stratum::default() };
        let mut strata = vec![empty; numbers.len()];
        for (index, segment) in segments.iter().enumerate() {
            for (part, entry) in segment.strata.iter().enumerate().filter(|(_, entry)| entry.rows > 0) {
                let stratum = &mut strata[places[entry.stratum as usize]];
                stratum.rows += entry.rows;
                stratum.blocks += u64::from(entry.blocks);
                add_each(&mut stratum.moments, segment.stratum_moments(part)?);
                stratum.parts.push(Part { segment: index, place: part, deepest_level: segment.deepest_level(part)? });
            }
        }
        let header = encoded[..HEADER_BYTES.min(encoded.len())].to_vec();
        let schema = layout.schema();
        let columns = layout.columns.iter().map(|_| OnceLock::new()).collect();
        Ok(Self { folder: folder.clone(), header, manifest, schema, segments, strata, places, columns })
    }

    pub(crate) fn folder(&self) -> &Folder {
        &self.folder
    }

    pub(crate) fn header(&self) -> &[u8] {
        &self.header
    }

    /// The place among the strata of the one with this number.
    pub(crate) fn place_of(&self, number: u32) -> usize {
        self.places.get(number as usize).copied().unwrap_or(0)
    }

    /// The committed state.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The columns, strata and order.
    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.manifest.layout
    }

    /// The schema of the batches that reads return.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// How many rows.
    pub fn rows(&self) -> u64 {
        self.strata.iter().map(|stratum| stratum.rows).sum()
    }

    /// How many blocks.
    pub fn blocks(&self) -> u64 {
        self.strata.iter().map(|stratum| stratum.blocks).sum()
    }

    /// The strata that have rows, from the most negative to the most positive, then NULL and the non-finite.
    #[inline]
    pub fn strata(&self) -> &[Stratum] {
        &self.strata
    }

    /// The open segments, in the manifest's order.
    #[inline]
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// Appends to `runs` the rows of a stratum whose levels are in `levels`, and adds their sums to `moments`.
    pub fn layers(
        &self,
        stratum: usize,
        levels: Range<usize>,
        runs: &mut Vec<Run>,
        moments: &mut [Moments],
    ) -> Result<()> {
        let parts = self.strata[stratum].parts.iter().filter(|part| part.deepest_level >= levels.start);
        for &Part { segment, place, .. } in parts {
            self.segments[segment].visit_slices(place, levels.clone(), |slice, sums| {
                let piece = slice.piece as usize;
                let rows = slice.start as usize..slice.end as usize;
                match runs.last_mut() {
                    Some(run) if (run.segment, run.piece, run.rows.end) == (segment, piece, rows.start) => {
                        run.rows.end = rows.end
                    }
                    _ => runs.push(Run { segment, piece, rows }),
                }
                add_each(moments, sums);
            })?;
        }
        Ok(())
    }

    /// Every row, as one run for each piece, in the order of the files.
    pub fn pieces(&self) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for (index, segment) in self.segments.iter().enumerate() {
            for piece in 0..segment.piece_count() {
                runs.push(Run { segment: index, piece, rows: 0..segment.piece(piece)?.rows as usize });
            }
        }
        Ok(runs)
    }

    /// Each piece of one segment, with the level of each of its rows.
    pub fn levelled_pieces(&self, segment: usize) -> Result<impl Iterator<Item = (Run, Vec<u8>)>> {
        let mut pieces = vec![Vec::new(); self.segments[segment].piece_count()];
        for part in 0..self.segments[segment].strata.len() {
            self.segments[segment]
                .visit_slices(part, 0..LEVELS, |slice, _| pieces[slice.piece as usize].push(slice))?;
        }
        Ok(pieces.into_iter().enumerate().map(move |(piece, slices)| {
            let mut levels = Vec::new();
            for slice in &slices {
                levels.resize(slice.end as usize, slice.level as u8);
            }
            (Run { segment, piece, rows: 0..levels.len() }, levels)
        }))
    }

    /// The ranges and dictionary of a column.
    #[inline]
    pub fn column(&self, column: usize) -> Result<&ColumnSummary> {
        if let Some(summary) = self.columns[column].get() {
            return Ok(summary);
        }
        let summary = self.summarize(column)?;
        Ok(self.columns[column].get_or_init(|| summary))
    }

    fn summarize(&self, column: usize) -> Result<ColumnSummary> {
        let keyed = self.segments.iter().all(|segment| segment.is_keyed(column));
        let mut strata = vec![KeyRange::EMPTY; self.strata.len()];
        for segment in &self.segments {
            for (entry, range) in segment.strata.iter().zip(segment.ranges(column)?).filter(|(entry, _)| entry.rows > 0)
            {
                let all = &mut strata[self.places[entry.stratum as usize]];
                *all = all.union(range);
            }
        }
        let mut dictionary = None;
        if self.layout().columns[column].kind == ColumnType::Text {
            self.segments.iter().try_for_each(|segment| segment.prefetch_dictionary(column))?;
            let parts = self.segments.iter().map(|segment| segment.dictionary(column)).collect::<Result<_>>()?;
            let sizes = self.manifest.segments.iter().map(|segment| segment.rows);
            let largest = sizes.enumerate().max_by_key(|&(_, rows)| rows).map_or(0, |(place, _)| place);
            let merged = TableDictionary::merge(parts, largest);
            // The order of codes can depend on the sample after a merge, so a stratum's least and greatest are not told.
            for range in strata.iter_mut().filter(|range| keyed && range.has_values()) {
                range.min = 0;
                range.max = merged.values().len() as i64 - 1;
            }
            dictionary = Some(merged);
        }
        let range = strata.iter().fold(KeyRange::EMPTY, |all, &range| all.union(range));
        let has_value_totals = keyed && column < self.layout().own_columns() && range.span() <= self.totalled_span();
        Ok(ColumnSummary { keyed, range, strata, dictionary, has_value_totals, derived: OnceLock::new() })
    }

    fn totalled_span(&self) -> u64 {
        let live = self.manifest.segments.iter().filter(|segment| segment.removed.is_none());
        totalled_span(live.map(|segment| segment.rows).sum(), self.strata.len(), self.layout().own_columns())
    }

    /// The least and greatest value of a stamp in one segment of a stamped table.
    pub fn stamp_range(&self, segment: usize, stamp: Stamp) -> Result<KeyRange> {
        let ranges = self.segments()[segment].ranges(self.layout().column_of(stamp))?;
        if self.manifest.segments[segment].rows == 0 {
            return Ok(KeyRange::EMPTY);
        }
        Ok(ranges.fold(KeyRange::EMPTY, KeyRange::union))
    }

    /// The place of the segment in this file.
    pub fn segment_named(&self, file: &str) -> Option<usize> {
        self.manifest.segments.iter().position(|segment| segment.file == file)
    }

    /// Whether neither a segment nor its keeper stores the totals of its rows by a column.
    pub(crate) fn lacks_totals(&self, segment: usize, column: usize) -> bool {
        let reference = &self.manifest.segments[segment];
        let keeper = reference.keeper.as_ref().and_then(|file| self.segment_named(file));
        reference.rows > 0 && !self.segments[keeper.unwrap_or(segment)].stores_totals(column)
    }

    /// The segments that store no totals for a column that has earned them since the table was `earlier`.
    pub fn outgrown_segments(&self, earlier: &Self) -> Result<Vec<usize>> {
        let mut outgrown = Vec::new();
        if self.totalled_span() <= earlier.totalled_span() {
            return Ok(outgrown);
        }
        for column in 0..self.layout().own_columns() {
            let summary = self.column(column)?;
            if summary.has_value_totals && summary.range.span() > earlier.totalled_span() {
                outgrown.extend((0..self.segments.len()).filter(|&at| self.lacks_totals(at, column)));
            }
        }
        outgrown.sort_unstable();
        outgrown.dedup();
        Ok(outgrown)
    }

    /// Calls `visit` with the stored totals of the rows whose key in `column` is among `keys`.
    ///
    /// A key and stratum may come up once for each segment. See [`ColumnSummary::has_value_totals`].
    pub fn value_totals(&self, column: usize, keys: &KeySet, mut visit: impl FnMut(ValueTotals<'_>)) -> Result<()> {
        let summary = self.column(column)?;
        let null = keys.has_null().then_some((NULL_KEY, NULL_KEY));
        let asked: Vec<_> = null.into_iter().chain(keys.clipped(summary.range)).collect();
        let codes = |segment| match &summary.dictionary {
            Some(text) if text.recodes(segment) => &[(NULL_KEY, i64::MAX)],
            _ => &asked[..],
        };
        let storing = || self.segments.iter().enumerate().filter(|(_, segment)| segment.stores_totals(column));
        for (index, segment) in storing() {
            codes(index).iter().try_for_each(|&run| segment.expect_values(column, run))?;
        }
        for (index, segment) in storing() {
            let mut report = |mut found: ValueTotals<'_>| {
                if let Some(text) = &summary.dictionary {
                    text.recode(index, std::slice::from_mut(&mut found.key));
                }
                let known = found.key == NULL_KEY || (summary.range.min..=summary.range.max).contains(&found.key);
                if known
                    && keys.contains(found.key)
                    && let Some(&stratum) = self.places.get(found.stratum)
                {
                    visit(ValueTotals { stratum, ..found });
                }
            };
            codes(index).iter().try_for_each(|&run| segment.visit_values(column, run, &mut report))?;
        }
        let derived = match summary.derived.get() {
            Some(derived) => derived,
            None => {
                let derived = DerivedTotals::read(self, column)?;
                summary.derived.get_or_init(|| derived)
            }
        };
        for found in derived.among(keys) {
            if let Some(&stratum) = self.places.get(found.stratum) {
                visit(ValueTotals { stratum, ..found });
            }
        }
        Ok(())
    }
}
