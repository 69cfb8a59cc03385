//! A random order that costs memory only for the part drawn.

use std::collections::HashMap;

use ciss_estimator::abc::Random;
use rand::RngExt;

/// Draws `0..count` without replacement: a Fisher–Yates shuffle that stores only the places it has changed.
#[derive(Debug, Clone)]
pub struct Shuffle {
    left: u64,
    moved: HashMap<u64, u64>,
}

impl Shuffle {
    /// Nothing drawn yet.
    pub fn new(count: u64) -> Self {
        Self { left: count, moved: HashMap::new() }
    }

    /// A number not drawn before, or `None` when all have been.
    pub fn draw(&mut self, random: &mut Random) -> Option<u64> {
        self.left = self.left.checked_sub(1)?;
        let place = random.random_range(0..=self.left);
        let last = self.moved.remove(&self.left).unwrap_or(self.left);
        if place == self.left {
            return Some(last);
        }
        let displaced = self.moved.insert(place, last);
        Some(displaced.unwrap_or(place))
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn every_order_is_equally_likely() {
        let random = &mut Random::seed_from_u64(1);
        let mut orders = HashMap::<Vec<u64>, u32>::new();
        for _ in 0..24_000 {
            let mut shuffle = Shuffle::new(4);
            *orders.entry(std::iter::from_fn(|| shuffle.draw(random)).collect()).or_default() += 1;
        }
        assert_eq!(orders.len(), 24);
        for (mut order, count) in orders {
            order.sort_unstable();
            assert_eq!(order, [0, 1, 2, 3]);
            assert!((880..1_120).contains(&count), "{count}");
        }
    }
}
