//! What is known of a stratum: its size and bounds, and the blocks read from it.

/// A stratum before any of it is read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stratum {
    /// The least value that a matching row can add. A stratum of zeros or NULLs has both bounds 0.
    pub low: f64,
    /// The greatest value that a matching row can add. A stratum with a bound that is not finite is read whole.
    pub high: f64,
    /// How many rows it holds.
    pub rows: u64,
    /// How many blocks they lie in.
    pub blocks: u64,
}

impl Stratum {
    /// The least and the most that one row can add, remembering that a miss adds 0.
    pub fn reach(&self) -> (f64, f64) {
        (self.low.min(0.0), self.high.max(0.0))
    }

    /// Whether its variances can be computed at all: the squares of its bounds neither overflow nor vanish.
    pub fn is_bounded(&self) -> bool {
        (self.low * self.low + self.high * self.high).is_normal() || (self.low, self.high) == (0.0, 0.0)
    }

    /// Whether there is anything for a model to predict.
    pub fn is_modelled(&self) -> bool {
        self.rows > 0 && self.is_bounded() && self.reach() != (0.0, 0.0)
    }

    /// The mean number of rows in a block.
    pub fn block_rows(&self) -> f64 {
        self.rows as f64 / self.blocks.max(1) as f64
    }
}

/// What a query found in one block, or in several added together.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Block {
    /// All its rows.
    pub rows: u64,
    /// The rows that pass the filter and have a value.
    pub hits: u64,
    /// The hits whose value is above zero.
    pub positive_hits: u64,
    /// The sum of the hits' values.
    pub sum: f64,
    /// The sum of their squares.
    pub sum_of_squares: f64,
}

/// A stratum and the blocks read from it so far.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Evidence {
    /// The whole stratum.
    pub stratum: Stratum,
    /// The blocks read, added together.
    pub seen: Block,
    /// How many blocks were read.
    pub blocks_read: u64,
    /// How many of them held a hit.
    pub blocks_with_hits: u64,
}

/// Beliefs about the value of a hit.
pub(super) struct HitValue {
    pub mean: f64,
    /// The variance between hits.
    pub variance: f64,
    /// The variance of our belief in `mean`.
    pub doubt: f64,
}

impl Evidence {
    /// Nothing read yet.
    pub fn new(stratum: Stratum) -> Self {
        Self { stratum, seen: Block::default(), blocks_read: 0, blocks_with_hits: 0 }
    }

    /// Counts one more block.
    pub fn add(&mut self, block: &Block) {
        self.seen.rows += block.rows;
        self.seen.hits += block.hits;
        self.seen.positive_hits += block.positive_hits;
        self.seen.sum += block.sum;
        self.seen.sum_of_squares += block.sum_of_squares;
        self.blocks_read += 1;
        self.blocks_with_hits += u64::from(block.hits > 0);
    }

    /// The blocks still to be read.
    pub fn unread_blocks(&self) -> u64 {
        self.stratum.blocks.saturating_sub(self.blocks_read)
    }

    /// The rows in those blocks.
    pub fn unread_rows(&self) -> u64 {
        if self.unread_blocks() == 0 { 0 } else { self.stratum.rows.saturating_sub(self.seen.rows) }
    }

    /// The rows read that were not hits.
    pub fn misses(&self) -> u64 {
        self.seen.rows.saturating_sub(self.seen.hits)
    }

    /// Values uniform between the bounds, with the midpoint worth one hit. Amounts thin out towards the outer bound,
    /// so the midpoint alone would be several percent too large however much was read.
    pub(super) fn uniform_hit_value(&self) -> HitValue {
        let Stratum { low, high, .. } = self.stratum;
        let weight = self.seen.hits as f64 + 1.0;
        let variance = (high - low).powi(2) / 12.0;
        HitValue { mean: (self.seen.sum + (low + high) / 2.0) / weight, variance, doubt: variance / weight }
    }

    /// As [`Self::uniform_hit_value`], but the variance too is learnt from the hits.
    pub(super) fn observed_hit_value(&self) -> HitValue {
        let HitValue { mean, variance: prior, .. } = self.uniform_hit_value();
        let hits = self.seen.hits as f64;
        let scatter = (self.seen.sum_of_squares - self.seen.sum.powi(2) / hits.max(1.0)).max(0.0);
        let variance = (scatter + prior) / hits.max(1.0);
        HitValue { mean, variance, doubt: variance / (hits + 1.0) }
    }
}
