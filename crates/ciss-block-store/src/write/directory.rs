//! Writes pieces to a segment file, and at the end the directory that finds them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ciss_plan::KeyRange;

use super::file::FileWriter;
use super::indexing::IndexBuilder;
use super::keys::Coder;
use super::piece::{Piece, Slice};
use crate::folder::Folder;
use crate::moments::add_each;
use crate::segment::format::*;
use crate::value_totals::ColumnTotals;
use crate::{BLOCK_ROWS, Layout, MAX_TOTALLED_KEYS, Moments, Result, SegmentRef};

/// Past this, the columns with the most totals do without, and a reader that wants those adds them up itself.
const TOTALS_MEMORY: usize = 128 << 20;

pub(super) struct SegmentBuilder {
    file: FileWriter,
    measures: usize,
    pieces: Vec<PieceEntry>,
    strata: BTreeMap<u32, StratumBuilder>,
    columns: Vec<ColumnBuilder>,
}

struct StratumBuilder {
    rows: u64,
    blocks: u32,
    slices: Vec<(SliceEntry, Vec<Moments>)>,
    ranges: Vec<KeyRange>,
}

struct ColumnBuilder {
    keyed: bool,
    range: KeyRange,
    chunks: Vec<Span>,
    piece_ranges: Vec<RangeEntry>,
    totals: Option<ColumnTotals>,
    index: Option<IndexBuilder>,
}

impl SegmentBuilder {
    pub fn create(folder: &Folder, layout: &Layout) -> Result<Self> {
        let column = |_| ColumnBuilder {
            keyed: true,
            range: KeyRange::EMPTY,
            chunks: Vec::new(),
            piece_ranges: Vec::new(),
            totals: Some(ColumnTotals::default()),
            index: None,
        };
        Ok(Self {
            file: FileWriter::create(folder)?,
            measures: layout.measures.len(),
            pieces: Vec::new(),
            strata: BTreeMap::new(),
            columns: layout.columns.iter().map(column).collect(),
        })
    }

    pub fn bytes(&self) -> u64 {
        self.file.bytes()
    }

    /// Takes over a piece's totals, which can be larger than its blocks.
    pub fn add_totals(&mut self, piece: &mut Piece) {
        for (column, part) in self.columns.iter_mut().zip(&mut piece.columns) {
            column.keyed &= part.keyed;
            column.range = column.range.union(part.range);
            match (&mut column.totals, part.totals.take()) {
                (Some(all), Some(some)) if column.range.span() <= MAX_TOTALLED_KEYS => all.add(piece.stratum, &some),
                _ => column.totals = None,
            }
        }
        let bytes = |column: &ColumnBuilder| column.totals.as_ref().map_or(0, ColumnTotals::bytes);
        while self.columns.iter().map(bytes).sum::<usize>() > TOTALS_MEMORY {
            if let Some(largest) = self.columns.iter_mut().max_by_key(|column| bytes(column)) {
                largest.totals = None;
            }
        }
    }

    /// Gives a keeper its totals of one column.
    pub fn set_totals(&mut self, column: usize, totals: ColumnTotals, range: KeyRange) {
        self.columns[column].totals = Some(totals);
        self.columns[column].range = range;
    }

    /// Writes pieces column by column, so that a query finds one column of all of them in one range.
    pub fn add_blocks(&mut self, mut pieces: Vec<Piece>) -> Result<()> {
        for (index, column) in self.columns.iter_mut().enumerate() {
            for piece in &pieces {
                column.chunks.push(self.file.append(&piece.columns[index].chunk)?);
                column.piece_ranges.push(piece.columns[index].range.into());
            }
            for hashes in pieces.iter_mut().filter_map(|piece| piece.columns[index].hashes.take()) {
                column.index.get_or_insert_default().add(hashes, &mut self.file)?;
            }
        }
        for piece in pieces {
            let stratum = self.strata.entry(piece.stratum).or_insert_with(|| StratumBuilder {
                rows: 0,
                blocks: 0,
                slices: Vec::new(),
                ranges: vec![KeyRange::EMPTY; self.columns.len()],
            });
            stratum.rows += piece.rows as u64;
            stratum.blocks += piece.rows.div_ceil(BLOCK_ROWS) as u32;
            for (all, part) in stratum.ranges.iter_mut().zip(&piece.columns) {
                *all = all.union(part.range);
            }
            let number = self.pieces.len() as u32;
            for Slice { level, rows, moments } in piece.slices {
                let entry =
                    SliceEntry { level: level.into(), piece: number, start: rows.start as u32, end: rows.end as u32 };
                stratum.slices.push((entry, moments));
            }
            self.pieces.push(PieceEntry { stratum: piece.stratum, rows: piece.rows as u32 });
        }
        Ok(())
    }

    fn write_sections(&mut self) -> Result<Vec<SectionEntry>> {
        let mut sections = Vec::new();
        for (column, builder) in (0..).zip(&mut self.columns) {
            if self.pieces.len() > self.strata.len() {
                let span = self.file.append(&builder.piece_ranges)?;
                sections.push(SectionEntry { column, kind: SectionEntry::PIECE_RANGES, span });
            }
            if let Some(index) = builder.index.take() {
                sections.push(SectionEntry { column, kind: SectionEntry::INDEX, span: index.finish(&mut self.file)? });
            }
        }
        Ok(sections)
    }

    pub fn finish(mut self, coders: &[Coder], head: bool, totalled_span: u64) -> Result<SegmentRef> {
        for column in self.columns.iter_mut().filter(|column| column.range.span() > totalled_span) {
            column.totals = None;
        }
        let sections = self.write_sections()?;
        if self.strata.is_empty() {
            // A keeper has no rows, but a remote reader needs ranges to guess where a key's totals lie.
            let ranges = self.columns.iter().map(|column| column.range).collect();
            self.strata.insert(0, StratumBuilder { rows: 0, blocks: 0, slices: Vec::new(), ranges });
        }
        let columns = self.write_columns(coders)?;
        let footer = self.write_directory(&columns)?;
        let sections = self.file.append(&sections)?;
        self.file.append(&[Ending { sections, footer }])?;
        self.file.finish(self.strata.values().map(|stratum| stratum.rows).sum(), head)
    }

    /// Writes each column's totals and dictionary, and then the spans of its chunks and its ranges.
    fn write_columns(&mut self, coders: &[Coder]) -> Result<Vec<ColumnEntry>> {
        let mut columns = vec![ColumnEntry::default(); self.columns.len()];
        // The columns with the most to store come first, so that what most queries need lies together at the end.
        let mut order: Vec<usize> = (0..columns.len()).collect();
        let totals_bytes = |at: usize| self.columns[at].totals.as_ref().map_or(0, ColumnTotals::bytes);
        order.sort_by_key(|&at| Reverse(totals_bytes(at) + coders[at].dictionary.text.len()));
        for at in order {
            let entry = &mut columns[at];
            let column = &self.columns[at];
            let coder = &coders[at];
            let (values, totals) =
                column.totals.as_ref().map(|totals| totals.sorted(self.measures)).unwrap_or_default();
            entry.keyed = column.keyed.into();
            entry.values = self.file.append(&values)?;
            entry.value_totals = self.file.append(&totals)?;
            entry.dictionary_ends = self.file.append(&coder.dictionary.ends)?;
            entry.dictionary_text = self.file.append(coder.dictionary.text.as_bytes())?;
        }
        for (index, (entry, column)) in columns.iter_mut().zip(&self.columns).enumerate() {
            let ranges: Vec<RangeEntry> = self.strata.values().map(|stratum| stratum.ranges[index].into()).collect();
            entry.chunks = self.file.append(&column.chunks)?;
            entry.ranges = self.file.append(&ranges)?;
        }
        Ok(columns)
    }

    /// Writes the records that the footer points to.
    fn write_directory(&mut self, columns: &[ColumnEntry]) -> Result<Footer> {
        let mut strata = Vec::new();
        let mut stratum_moments = Vec::new();
        let mut slices = Vec::new();
        let mut slice_moments = Vec::new();
        for (&number, stratum) in &mut self.strata {
            strata.push(StratumEntry {
                stratum: number,
                first_slice: slices.len() as u32,
                slices: stratum.slices.len() as u32,
                blocks: stratum.blocks,
                rows: stratum.rows,
            });
            stratum.slices.sort_by_key(|(slice, _)| Reverse(slice.level));
            let mut all = vec![Moments::default(); self.measures];
            for (slice, moments) in &stratum.slices {
                slices.push(*slice);
                slice_moments.extend_from_slice(moments);
                add_each(&mut all, moments);
            }
            stratum_moments.extend(all);
        }
        // The fields are written to the file in this order.
        Ok(Footer {
            slice_moments: self.file.append(&slice_moments)?,
            slices: self.file.append(&slices)?,
            pieces: self.file.append(&self.pieces)?,
            stratum_moments: self.file.append(&stratum_moments)?,
            strata: self.file.append(&strata)?,
            columns: self.file.append(columns)?,
            magic: MAGIC_WITH_SECTIONS,
        })
    }
}
