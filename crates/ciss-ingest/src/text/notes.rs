//! Sparse rows without an amount, which are notes if they stand apart from the data and data if they lie among it.

use super::{classify::Held, layout::Layout};

/// A longer run of different rows is a part of the table, not a footnote.
const MAX_NOTES: usize = 30;
const MAX_TEMPLATE_ROWS: usize = 100_000;

/// The latest run of such rows.
#[derive(Default)]
pub(super) struct Notes {
    held: Vec<Held>,
    distinct: usize,
}

impl Notes {
    /// Adds a row, and returns any that have turned out to be data.
    pub fn push(&mut self, note: Held) -> Vec<Held> {
        let repeats = self.held.last().is_some_and(|last| last.row().filled().eq(note.row().filled()));
        self.distinct += usize::from(!repeats || self.held.len() >= MAX_TEMPLATE_ROWS);
        self.held.push(note);
        if self.distinct > MAX_NOTES { std::mem::take(&mut self.held) } else { Vec::new() }
    }

    /// Ends the run, and says of each row whether it is a note, given whether data lies on either side.
    pub fn settle(&mut self, layout: &Layout, after_data: bool, before_data: bool) -> Vec<(Held, bool)> {
        let usual = layout.usual.len();
        let (at_edge, apart) = (!(after_data && before_data), !after_data && !before_data);
        let judge = |note: Held| {
            let shape = note.shape;
            let is_note = match shape.has_word {
                true if apart || shape.misplaced_word && shape.filled == 1 => true,
                true => {
                    at_edge
                        && (shape.filled * 3 <= usual
                            || shape.is_prose
                            || shape.short
                            || shape.nameless
                            || shape.label.is_some())
                }
                false => at_edge && (shape.filled * 5 <= usual || shape.nameless),
            };
            (note, is_note)
        };
        std::mem::take(self).held.into_iter().map(judge).collect()
    }
}
