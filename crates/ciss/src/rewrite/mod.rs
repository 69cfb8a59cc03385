//! Writing stored rows again: to merge, re-sort, widen, redraw, retire or revive some.

mod destination;
mod reader;
mod removal;
mod selection;

use ciss_block_store::{Draw, Layout, Manifest, SegmentRef, Table, Transaction, UnusedWords};

use self::destination::{Destination, Fate};
use self::reader::PieceReader;
pub(crate) use self::selection::Selection;
use crate::{Control, Error, Result};

/// How segments are written again. Each row keeps its stamps, and its level and so its place in the sample, unless a
/// method says otherwise.
pub(crate) struct Rewrite<'a> {
    pub transaction: &'a Transaction,
    pub control: &'a Control,
    /// A stamped table that has the segments.
    pub source: &'a Table,
    /// The layout that they get.
    pub layout: &'a Layout,
    /// Whether the new segments will lie beside others of the source, whose dictionaries they then begin with.
    pub others_stay: bool,
    /// The words that are left out of those.
    pub unused: UnusedWords,
}

/// Opens the live rows of a state as the source of a rewrite.
pub(crate) fn live_rows(transaction: &Transaction, manifest: &Manifest) -> Result<Table> {
    let Manifest { name, version, layout, segments, .. } = manifest;
    Ok(transaction.open(Manifest::stamped(name, *version, layout, segments.clone()))?)
}

impl<'a> Rewrite<'a> {
    pub fn new(transaction: &'a Transaction, control: &'a Control, source: &'a Table) -> Self {
        Self {
            transaction,
            control,
            source,
            layout: source.layout(),
            others_stay: true,
            unused: UnusedWords::default(),
        }
    }

    /// The rows of these segments as a head and as few bodies as keep periods apart, with new levels if given a `draw`.
    pub fn merged(&self, segments: &[SegmentRef], draw: Option<Draw>) -> Result<Vec<SegmentRef>> {
        self.copy(segments, None, draw.map_or(Fate::Unchanged, Fate::Redrawn))
    }

    /// Puts [`Self::merged`] in the place of the chosen ones of some segments, and of all that share a keeper with those.
    pub fn merge(&self, segments: &mut Vec<SegmentRef>, chosen: &[usize]) -> Result<()> {
        let families: Vec<String> = chosen.iter().map(|&at| segments[at].family().to_owned()).collect();
        let is_chosen = |segment: &mut SegmentRef| families.iter().any(|family| family == segment.family());
        let old: Vec<SegmentRef> = segments.extract_if(.., is_chosen).collect();
        segments.extend(self.merged(&old, None)?);
        Ok(())
    }

    /// Some rows as live ones with new levels. If a version is given, it is the one that added them.
    pub fn revive(&self, rows: &Selection, version: Option<u64>, draw: Draw) -> Result<Vec<SegmentRef>> {
        let segments: Vec<SegmentRef> =
            self.source.manifest().segments.iter().filter(|&at| rows.touches(at)).cloned().collect();
        self.copy(&segments, Some(rows), Fate::Revived(version, draw))
    }

    fn copy(&self, segments: &[SegmentRef], only: Option<&Selection>, fate: Fate) -> Result<Vec<SegmentRef>> {
        let rows = only.map_or_else(|| segments.iter().map(|segment| segment.rows).sum(), Selection::rows);
        let (bodies, heads) = self.bodies_and_heads(segments)?;
        let destination = Destination::new(self, &[&bodies[..], &heads].concat(), fate)?;
        let mut destination = destination.with(|writer| writer.for_stored_rows(rows));
        let mut step = self.control.stage("compacting", Some(rows));
        let reader = PieceReader::new(self.source, destination.width())?;
        let mut copy = |destination: &mut Destination, segment: usize| {
            let reference = &self.source.manifest().segments[segment];
            for (run, levels) in self.source.levelled_pieces(segment)? {
                let bits = only.and_then(|rows| rows.bits(reference, run.piece));
                if only.is_none() || bits.is_some() {
                    destination.push(&reader.read(&run)?, &levels, bits)?;
                    step(bits.map_or(levels.len(), |bits| bits.count_set_bits()))?;
                }
            }
            Ok::<(), Error>(())
        };
        let redraws = destination.redraws();
        let has_keeper = |&body: &usize| self.source.manifest().segments[body].keeper.is_some();
        for (done, &body) in bodies.iter().enumerate() {
            copy(&mut destination, body)?;
            destination.writer.end_of_body(bodies[done..].iter().take(2).any(has_keeper), redraws)?;
        }
        destination.writer.end_of_bodies(redraws)?;
        for &head in &heads {
            copy(&mut destination, head)?;
        }
        destination.finish()
    }

    /// The places in the source of those that have rows.
    fn bodies_and_heads(&self, segments: &[SegmentRef]) -> Result<(Vec<usize>, Vec<usize>)> {
        let places = |head: bool| -> Result<Vec<usize>> {
            let chosen = segments.iter().filter(|segment| segment.rows > 0 && segment.head == head);
            chosen.map(|segment| self.place_of(segment)).collect()
        };
        Ok((places(false)?, places(true)?))
    }

    fn place_of(&self, segment: &SegmentRef) -> Result<usize> {
        let place = self.source.segment_named(&segment.file);
        place.ok_or_else(|| Error::Internal(format!("{} is not among the segments to write again", segment.file)))
    }
}
