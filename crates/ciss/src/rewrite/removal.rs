//! Taking rows out of the files that hold them, and leaving all other files alone.

use ciss_block_store::{Manifest, SegmentRef};

use super::{Destination, Fate, PieceReader, Rewrite, Selection};
use crate::Result;

impl Rewrite<'_> {
    /// Takes the selected rows out of some segments. If a version retires them, it returns them as segments too.
    pub fn remove(
        &self,
        segments: &mut Vec<SegmentRef>,
        rows: &Selection,
        retired_by: Option<u64>,
    ) -> Result<Vec<SegmentRef>> {
        let touched: Vec<SegmentRef> = segments.iter().filter(|&segment| rows.touches(segment)).cloned().collect();
        if touched.is_empty() {
            return Ok(Vec::new());
        }
        let (bodies, heads) = self.bodies_and_heads(&touched)?;
        let places = [&bodies[..], &heads].concat();
        let retired = retired_by.map(|version| Destination::new(self, &places, Fate::Retired(version))).transpose()?;
        let mut retired = retired.map(|destination| destination.with(|writer| writer.for_stored_rows(rows.rows())));
        let mut step = self.control.stage("rewriting", Some(touched.iter().map(|segment| segment.rows).sum()));
        let keepers = self.keepers_without(segments, rows)?;

        for (done, &place) in places.iter().enumerate() {
            if done == bodies.len()
                && let Some(retired) = &mut retired
            {
                retired.writer.end_of_bodies(false)?;
            }
            let old = &self.source.manifest().segments[place];
            let staying = self.split(place, rows, retired.as_mut(), &mut step)?;
            // Bodies stay in the order of their periods, for the next compaction.
            let at = segments.iter().take_while(|segment| segment.file != old.file).count();
            segments.retain(|segment| segment.file != old.file);
            segments.splice(at..at, staying.into_iter().map(|new| SegmentRef { keeper: old.keeper.clone(), ..new }));
            if !old.head
                && let Some(retired) = &mut retired
            {
                retired.writer.end_of_body(false, false)?;
            }
        }
        for (old, new) in keepers {
            self.change_keeper(segments, &old, new)?;
        }
        retired.map_or(Ok(Vec::new()), Destination::finish)
    }

    /// Writes the rows of one segment that stay, and hands the others to `retired`.
    fn split(
        &self,
        place: usize,
        rows: &Selection,
        mut retired: Option<&mut Destination>,
        step: &mut impl FnMut(usize) -> Result<()>,
    ) -> Result<Vec<SegmentRef>> {
        let old = &self.source.manifest().segments[place];
        let left = old.rows - rows.rows_in(old);
        if left == 0 && retired.is_none() {
            return Ok(Vec::new());
        }
        let mut staying = Destination::new(self, &[place], Fate::Unchanged)?
            .with(|writer| if old.head { writer.for_head() } else { writer.for_body(old.keeper.is_some()) });
        let width = retired.iter().map(|retired| retired.columns.len()).fold(staying.columns.len(), usize::max);
        let reader = PieceReader::new(self.source, width)?;
        for (run, levels) in self.source.levelled_pieces(place)? {
            let batch = reader.read(&run)?;
            let leaving = rows.bits(old, run.piece);
            staying.push(&batch, &levels, leaving.map(|bits| !bits).as_ref())?;
            if let (Some(retired), Some(_)) = (&mut retired, leaving) {
                retired.push(&batch, &levels, leaving)?;
            }
            step(levels.len())?;
        }
        staying.finish()
    }

    /// Each keeper that the removal changes, with its successor if it has rows left and subtraction gives their totals.
    fn keepers_without(&self, segments: &[SegmentRef], rows: &Selection) -> Result<Vec<(String, Option<SegmentRef>)>> {
        let mut keepers = Vec::new();
        for keeper in segments.iter().filter(|segment| segment.totalled_rows > 0) {
            let family = segments.iter().filter(|segment| segment.family() == keeper.file);
            let mut leaving = Vec::new();
            for body in family.clone() {
                leaving.extend(rows.pieces_in(self.source, self.place_of(body)?));
            }
            if leaving.is_empty() && !rows.touches(keeper) {
                continue;
            }
            let rows_leaving: u64 = family.map(|body| rows.rows_in(body)).sum();
            let successor = if rows_leaving < keeper.totalled_rows {
                self.transaction.keeper_without(self.source, self.place_of(keeper)?, &leaving, &self.unused)?
            } else {
                None
            };
            keepers.push((keeper.file.clone(), successor));
        }
        Ok(keepers)
    }

    fn change_keeper(&self, segments: &mut Vec<SegmentRef>, old: &str, new: Option<SegmentRef>) -> Result<()> {
        segments.retain(|segment| segment.file != old);
        let is_body = |segment: &SegmentRef| segment.keeper.as_deref() == Some(old);
        if let Some(new) = new {
            for body in segments.iter_mut().filter(|body| is_body(body)) {
                body.keeper = Some(new.file.clone());
            }
            segments.push(new);
            return Ok(());
        }
        // What is left of its bodies is added up afresh.
        let bodies: Vec<SegmentRef> = segments.extract_if(.., |body| is_body(body)).collect();
        if !bodies.is_empty() {
            let with_rows = segments.iter().filter(|segment| segment.rows > 0).chain(&bodies).cloned().collect();
            let source = self.transaction.open(Manifest { segments: with_rows, ..self.source.manifest().clone() })?;
            segments.extend(Rewrite::new(self.transaction, self.control, &source).merged(&bodies, None)?);
        }
        Ok(())
    }
}
