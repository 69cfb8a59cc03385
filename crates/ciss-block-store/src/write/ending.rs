//! The cells that are left when the rows end: the last bodies, and the head.

use ciss_plan::LEVELS;

use super::cuts::Tier;
use super::files::TotalsGo;
use super::{PIECE_PLAIN_BYTES, SegmentWriter};
use crate::strata::STRATA;
use crate::value_totals::totalled_span;
use crate::{Result, SegmentRef};

/// Fewer rows than this are not worth a body of their own.
const LEAST_BODY_ROWS: usize = 1 << 20;

impl SegmentWriter {
    /// Writes what is left, and makes the files durable. No rows give no segments.
    pub fn finish(mut self) -> Result<Vec<SegmentRef>> {
        let strata = self.table_strata.max(self.cells.strata());
        self.totalled_span = self.totalled_span.min(totalled_span(self.table_rows, strata, self.layout.own_columns()));

        let (thin, thick) = self.thin_and_thick();
        let mut with_head = self.in_tier(&thick, Tier::Head);
        for tier in [Tier::Thick, Tier::Middle] {
            let places = self.in_tier(&thick, tier);
            let rows = self.cells.rows_at(&places);
            if self.files.is_open() || rows >= LEAST_BODY_ROWS || self.head_rows == 0 {
                self.write_body(places)?;
            } else {
                with_head.extend(places);
            }
        }
        self.totals_go = Some(TotalsGo::InTheFile);
        self.write_cells(with_head)?;
        self.write_head(&thin)?;
        self.files.finish(&self.coders, self.totalled_span)
    }

    /// The deepest cells of each stratum, as many as a head takes, and all the others.
    fn thin_and_thick(&self) -> (Vec<Vec<usize>>, Vec<usize>) {
        let mut thin = vec![Vec::new(); STRATA];
        let mut thick = Vec::new();
        for (stratum, thin) in thin.iter_mut().enumerate() {
            let mut rows = 0;
            let mut plain_bytes = 0;
            for place in (stratum * LEVELS..(stratum + 1) * LEVELS).rev() {
                let Some(cell) = self.cells.get(place) else { continue };
                rows += cell.rows();
                plain_bytes += cell.plain_bytes();
                if rows <= self.head_rows && plain_bytes <= PIECE_PLAIN_BYTES {
                    thin.push(place)
                } else {
                    thick.push(place)
                }
            }
        }
        thin.retain(|places| !places.is_empty());
        (thin, thick)
    }

    /// Writes one piece for each stratum's thin cells, after any thick ones that have no file of their own.
    fn write_head(&mut self, thin: &[Vec<usize>]) -> Result<()> {
        let mut pieces = Vec::new();
        for (index, places) in thin.iter().enumerate() {
            self.encode(places);
            while self.encoders.is_full() || index + 1 == thin.len() {
                let Some(mut piece) = self.encoders.next() else { break };
                self.files.add_totals(&mut piece, TotalsGo::InTheFile)?;
                pieces.push(piece);
            }
        }
        self.files.add_head(pieces)?;
        self.files.end(&self.coders, true, self.totalled_span)
    }
}
