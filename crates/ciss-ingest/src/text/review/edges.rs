//! Undated rows at the top or the foot of a table, where balances and summaries stand under any name.

use crate::text::doubts::{CHANCE, Doubt};

#[derive(Default)]
pub(super) struct Edges {
    /// The undated rows above the first dated one, each with the number of data rows before it.
    top: Vec<(u64, Doubt)>,
    /// Those since the last dated one.
    foot: Vec<(u64, Doubt)>,
    has_dated_row: bool,
    /// Undated rows stand between dated ones too, or are too many to be anything but data.
    are_ordinary: bool,
}

impl Edges {
    pub fn see_dated(&mut self) {
        self.has_dated_row = true;
        self.are_ordinary |= !self.foot.is_empty();
    }

    pub fn see_undated(&mut self, rows_before: u64, doubt: impl FnOnce() -> Doubt) {
        let edge = if self.has_dated_row { &mut self.foot } else { &mut self.top };
        self.are_ordinary |= edge.len() >= CHANCE;
        if !self.are_ordinary {
            edge.push((rows_before, doubt()));
        }
    }

    /// Clears the rows that a total counts, which are all but the first `rows_before`.
    pub fn vouch_from(&mut self, rows_before: u64) {
        self.top.retain(|(before, _)| *before < rows_before);
        self.foot.retain(|(before, _)| *before < rows_before);
    }

    pub fn into_doubts(self) -> impl Iterator<Item = Doubt> {
        self.top.into_iter().chain(self.foot).filter(move |_| !self.are_ordinary).map(|(_, doubt)| doubt)
    }
}
