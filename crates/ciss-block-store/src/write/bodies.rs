//! How a writer is told where its bodies end, and how it ends them.

use super::SegmentWriter;
use super::cuts::Tier;
use super::files::TotalsGo;
use crate::Result;

impl SegmentWriter {
    /// A writer that knows how many rows will come, and so can cut them into even bodies.
    #[must_use]
    pub fn expecting(mut self, rows: Option<u64>) -> Self {
        self.cuts.expected = rows;
        self
    }

    /// A writer of rows that come from segments, in no order within each. It ends a body only at [`Self::end_of_body`].
    #[must_use]
    pub fn for_stored_rows(self, rows: u64) -> Self {
        Self { cuts_anywhere: false, ..self.expecting(Some(rows)) }
    }

    /// A writer of what is left of one head.
    #[must_use]
    pub fn for_head(self) -> Self {
        Self { cuts_anywhere: false, ..self }
    }

    /// A writer of what is left of one body. It writes no head, and no totals if the body has a keeper.
    #[must_use]
    pub fn for_body(self, has_keeper: bool) -> Self {
        let totals_go = Some(if has_keeper { TotalsGo::Nowhere } else { TotalsGo::InTheFile });
        let totalled_span = if has_keeper { 0 } else { self.totalled_span };
        Self { cuts_anywhere: false, head_rows: 0, totals_go, totalled_span, ..self }
    }

    /// Says that a stored body has been pushed, and whether it or the next was cut from others on purpose.
    ///
    /// Rows that have kept their levels were left out of a head once, so only `redrawn` ones are held for the new one.
    pub fn end_of_body(&mut self, was_cut: bool, redrawn: bool) -> Result<()> {
        if self.cuts.is_due() || was_cut && self.cuts.are_certain() && self.cuts.rows_since_cut() > 0 {
            self.cut(if redrawn { self.head_rows } else { 0 })?;
        }
        Ok(())
    }

    /// Says that only stored heads are to come, whose rows are from all periods.
    pub fn end_of_bodies(&mut self, redrawn: bool) -> Result<()> {
        self.end_of_body(true, redrawn)?;
        self.totals_go = Some(TotalsGo::InTheFile);
        Ok(())
    }

    pub(super) fn cut(&mut self, head_rows: usize) -> Result<()> {
        for &tier in self.cuts.cut(&self.cells, head_rows) {
            self.write_body(self.in_tier(&self.cells.places(), tier))?;
        }
        self.cells.hold_all();
        Ok(())
    }

    pub(super) fn in_tier(&self, places: &[usize], tier: Tier) -> Vec<usize> {
        places.iter().copied().filter(|&place| self.cuts.tier(place) == tier).collect()
    }

    /// Ends a body with these cells.
    pub(super) fn write_body(&mut self, places: Vec<usize>) -> Result<()> {
        self.write_cells(places)?;
        self.files.end(&self.coders, false, self.totalled_span)
    }
}
