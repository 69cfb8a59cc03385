//! Evidence for and against the ways to read a column: its decimal mark, or its order of day and month.

use crate::error::excerpt;

/// A cell that is worth quoting.
#[derive(Clone, Debug)]
pub(super) struct Spot {
    pub line: u64,
    pub text: String,
}

/// The earliest cell of some sort.
#[derive(Clone, Default)]
pub(super) struct First(pub Option<Spot>);

impl First {
    #[inline]
    pub fn see(&mut self, line: u64, text: &str) {
        if self.0.as_ref().is_none_or(|spot| line < spot.line) {
            self.replace(line, text);
        }
    }

    #[cold]
    fn replace(&mut self, line: u64, text: &str) {
        self.0 = Some(Spot { line, text: excerpt(text) });
    }

    pub fn merge(&mut self, other: &Self) {
        if let Some(spot) = &other.0 {
            self.see(spot.line, &spot.text);
        }
    }
}

/// What a column's cells say about up to three readings.
#[derive(Clone, Default)]
pub(super) struct Readings {
    /// For each reading, a cell that makes no sense under it.
    against: [First; 3],
    /// For each pair of readings, a cell that has a different value under each. See [`pair`].
    differs: [First; 3],
}

/// Numbers the pairs (0, 1), (0, 2) and (1, 2).
fn pair(a: usize, b: usize) -> usize {
    a + b - 1
}

impl Readings {
    /// Takes note of a cell's value under each reading.
    #[inline]
    pub fn see<const N: usize>(&mut self, values: [Option<i32>; N], line: u64, text: &str) {
        for a in 0..N {
            let Some(value) = values[a] else {
                self.against[a].see(line, text);
                continue;
            };
            for (b, other) in values.iter().enumerate().skip(a + 1) {
                if other.is_some_and(|other| other != value) {
                    self.differs[pair(a, b)].see(line, text);
                }
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        let pairs = self.against.iter_mut().zip(&other.against).chain(self.differs.iter_mut().zip(&other.differs));
        for (mine, theirs) in pairs {
            mine.merge(theirs);
        }
    }

    pub fn against(&self, reading: usize) -> Option<&Spot> {
        self.against[reading].0.as_ref()
    }

    /// Those of the first `count` readings that every cell allows.
    pub fn possible(&self, count: usize) -> Vec<usize> {
        (0..count).filter(|reading| self.against(*reading).is_none()).collect()
    }

    /// A cell whose value depends on the choice among `readings`, which are in order.
    pub fn doubt(&self, readings: &[usize]) -> Option<&Spot> {
        let pairs = readings.iter().flat_map(|a| readings.iter().filter(move |b| a < b).map(move |b| pair(*a, *b)));
        pairs.filter_map(|pair| self.differs[pair].0.as_ref()).min_by_key(|spot| spot.line)
    }
}
