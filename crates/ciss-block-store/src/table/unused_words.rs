//! Text that dictionaries hold and no row has. Segments share their dictionaries, so a removed row's text outlives it.

use std::collections::HashSet;

use arrow::array::Array;

use crate::{Result, Rows, Table};

/// For each column, the words of its dictionary that no row has.
#[derive(Debug, Default)]
pub struct UnusedWords(Vec<HashSet<String>>);

impl UnusedWords {
    /// Reads a table's text columns, each until all its words have turned up.
    pub fn of(table: &Table) -> Result<Self> {
        (0..table.layout().own_columns()).map(|column| unused_in(table, column)).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn has(&self, column: usize, word: &str) -> bool {
        self.0.get(column).is_some_and(|words| words.contains(word))
    }

    /// Whether a segment's dictionaries have one of them.
    pub fn occur_in(&self, table: &Table, segment: usize) -> Result<bool> {
        for (column, words) in self.0.iter().enumerate().filter(|(_, words)| !words.is_empty()) {
            if table.segments()[segment].dictionary(column)?.iter().flatten().any(|word| words.contains(word)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn unused_in(table: &Table, column: usize) -> Result<HashSet<String>> {
    let Some(dictionary) = &table.column(column)?.dictionary else { return Ok(HashSet::new()) };
    let mut is_unused = vec![true; dictionary.values().len()];
    let mut unused = is_unused.len();
    for run in table.pieces()? {
        if unused == 0 {
            break;
        }
        table.read_ahead(&run, &[column])?;
        if table.chunks().get(&run, column)?.is_plain(0) {
            continue;
        }
        for key in Rows(table).keys(&run, column)? {
            if let Some(flag) = usize::try_from(key).ok().and_then(|key| is_unused.get_mut(key)) {
                unused -= usize::from(*flag);
                *flag = false;
            }
        }
        table.release(&run)?;
    }
    let words = dictionary.values().iter().flatten().zip(is_unused);
    Ok(words.filter(|(_, is_unused)| *is_unused).map(|(word, _)| word.to_owned()).collect())
}
