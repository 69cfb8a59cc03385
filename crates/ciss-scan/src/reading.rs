//! The rows that a scan is to read.

use std::ops::Range;

use ciss_block_store::{BLOCK_ROWS, Run};
use ciss_plan::{LEVELS, Verdict};

use crate::{Result, Scan};

/// Finding a run's blocks takes about as long as scanning this many rows.
const RUN_COST: usize = 2048;
/// Fewer rows than this lie mostly in pieces that span a whole load, which their ranges do not rule out.
const LEAST_SIFTED_ROWS: usize = 1 << 20;

/// Rows of one stratum to read.
#[derive(Debug, Clone)]
pub struct Reading {
    /// The stratum.
    pub stratum: usize,
    /// The rows.
    pub runs: Vec<Run>,
    /// Which of the request's sums to work out.
    pub wanted: Vec<bool>,
    /// The blocks of the runs that were ruled out whole.
    pub(crate) dropped_blocks: u64,
}

impl Reading {
    /// These rows, for these sums.
    pub fn new(stratum: usize, runs: Vec<Run>, wanted: Vec<bool>) -> Self {
        Self { stratum, runs, wanted, dropped_blocks: 0 }
    }

    /// How many blocks begin in it. One that spans two layers counts in the round that reaches it first.
    pub(crate) fn blocks(&self) -> u64 {
        let begun = |run: &Run| run.rows.end.div_ceil(BLOCK_ROWS) - run.rows.start.div_ceil(BLOCK_ROWS);
        self.runs.iter().map(begun).sum::<usize>() as u64
    }

    /// How many rows.
    pub fn rows(&self) -> usize {
        self.runs.iter().map(|run| run.rows.len()).sum()
    }

    /// About how many rows could be scanned in the time that it takes.
    pub(crate) fn cost(&self) -> usize {
        self.rows() + RUN_COST * self.runs.len()
    }

    /// Splits it at block boundaries into readings of about `rows` rows.
    pub(crate) fn split(mut self, rows: usize, into: &mut Vec<Self>) {
        if self.rows() <= rows {
            if !self.runs.is_empty() || self.dropped_blocks > 0 {
                into.push(self);
            }
            return;
        }
        let mut room = 0;
        for mut run in self.runs {
            while !run.rows.is_empty() {
                if room == 0 {
                    let dropped_blocks = std::mem::take(&mut self.dropped_blocks);
                    into.push(Self { dropped_blocks, ..Self::new(self.stratum, Vec::new(), self.wanted.clone()) });
                    room = rows;
                }
                let end = run.rows.end.min((run.rows.start + room).next_multiple_of(BLOCK_ROWS));
                room = room.saturating_sub(end - run.rows.start);
                if let Some(part) = into.last_mut() {
                    part.runs.push(Run { rows: run.rows.start..end, ..run.clone() });
                }
                run.rows.start = end;
            }
        }
    }
}

impl Scan {
    /// The rows of a stratum at some levels, for an exact answer. Those that an index names all count as the deepest.
    pub(crate) fn reading(&self, stratum: usize, levels: Range<usize>, wanted: Vec<bool>) -> Result<Reading> {
        let mut reading = Reading::new(stratum, Vec::new(), wanted);
        match &self.lookup {
            Some(lookup) if levels.end == LEVELS => reading.runs = lookup.runs(self.table(), stratum)?,
            Some(_) => {}
            None => self.table().layers(stratum, levels, &mut reading.runs, &mut [])?,
        }
        Ok(reading)
    }

    /// Drops the runs whose pieces' ranges rule out the filter.
    pub(crate) fn sift(&self, readings: &mut [Reading]) -> Result<()> {
        let table = self.table();
        let request = self.request();
        let is_sifted = |field: &usize| self.uses[*field].is_filtered && request.fields[*field].join.is_none();
        let fields: Vec<usize> = (0..request.fields.len()).filter(is_sifted).collect();
        if fields.is_empty() || readings.iter().map(Reading::rows).sum::<usize>() < LEAST_SIFTED_ROWS {
            return Ok(());
        }
        for segment in table.segments() {
            segment.expect_piece_ranges(fields.iter().map(|&field| request.fields[field].column))?;
        }
        let mut by_field = vec![None; request.fields.len()];
        for &field in &fields {
            let column = request.fields[field].column;
            let by_segment = table.segments().iter().map(|segment| segment.piece_ranges(column));
            by_field[field] = Some((by_segment.collect::<Result<Vec<_>, _>>()?, &table.column(column)?.dictionary));
        }
        for reading in readings {
            let of_stratum = self.ranges_in(reading.stratum);
            let before = reading.blocks();
            reading.runs.retain(|run| {
                let of_piece = |field: usize| {
                    let (by_segment, text) = by_field[field].as_ref()?;
                    let codes = by_segment[run.segment].get(run.piece)?;
                    Some(text.as_ref().map_or(codes, |text| text.recode_range(run.segment, codes)))
                };
                request.filter.verdict(&|field| of_piece(field).unwrap_or_else(|| of_stratum(field))) != Verdict::None
            });
            reading.dropped_blocks += before - reading.blocks();
        }
        Ok(())
    }
}
