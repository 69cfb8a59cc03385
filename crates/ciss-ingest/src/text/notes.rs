//! Sparse rows without a figure, which are notes if they stand apart from the data and data if they lie among it.

use super::classify::HeldRow;

/// A longer run of different rows is a part of the table, not a footnote.
const MAX_NOTES: usize = 30;
const MAX_TEMPLATE_ROWS: usize = 100_000;

/// What stands before or after a run of rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Neighbour {
    Data,
    /// The header, or the end of the file.
    Edge,
    /// A blank row or a total.
    Gap,
}

/// The latest run of such rows.
#[derive(Default)]
pub(super) struct Notes {
    held: Vec<HeldRow>,
    distinct: usize,
}

impl Notes {
    /// Adds a row, and returns any that have turned out to be data.
    pub fn push(&mut self, note: HeldRow) -> Vec<HeldRow> {
        let repeats = self.held.last().is_some_and(|last| last.row().filled().eq(note.row().filled()));
        self.distinct += usize::from(!repeats || self.held.len() >= MAX_TEMPLATE_ROWS);
        self.held.push(note);
        if self.distinct > MAX_NOTES { std::mem::take(&mut self.held) } else { Vec::new() }
    }

    /// Ends the run, and says of each row whether it is a note.
    pub fn settle(&mut self, before: Neighbour, after: Neighbour) -> Vec<(HeldRow, bool)> {
        let beside = |neighbour| before == neighbour || after == neighbour;
        let judge = |note: HeldRow| {
            let shape = note.shape;
            let cannot_be_data = shape.is_prose || shape.short || shape.misplaced_word || shape.is_leftover;
            let is_note = shape.misplaced_word && shape.filled == 1
                || beside(Neighbour::Gap) && (shape.filled <= 1 || !beside(Neighbour::Data))
                || (beside(Neighbour::Gap) || beside(Neighbour::Edge)) && (cannot_be_data || shape.label.is_some());
            (note, is_note)
        };
        std::mem::take(self).held.into_iter().map(judge).collect()
    }
}
