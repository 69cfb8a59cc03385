//! The kinds of ledger entry: how common each is, and how much of the money it moves.

use crate::Shape;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Kind {
    pub name: &'static str,
    /// The share of entries.
    pub frequency: f64,
    /// The kind's expected total, signed, as a multiple of the premiums'.
    pub money: f64,
    /// The standard deviation of the logarithm of an amount, within one policy.
    pub sigma: f64,
}

const CLAIM: usize = 1;
const KINDS: [Kind; 8] = [
    Kind { name: "premium", frequency: 0.40, money: 1.0, sigma: 1.0 },
    Kind { name: "claim", frequency: 0.12, money: -0.33, sigma: 1.7 },
    Kind { name: "expense", frequency: 0.15, money: -0.07, sigma: 1.4 },
    Kind { name: "fee", frequency: 0.13, money: 0.004, sigma: 0.5 },
    Kind { name: "commission", frequency: 0.11, money: -0.06, sigma: 0.9 },
    Kind { name: "tax", frequency: 0.05, money: -0.02, sigma: 0.9 },
    Kind { name: "refund", frequency: 0.03, money: -0.015, sigma: 1.1 },
    Kind { name: "recovery", frequency: 0.01, money: 0.03, sigma: 1.6 },
];

/// The expected total of a cancelling ledger, as a share of the money moved.
const CANCELLING_MARGIN: f64 = 0.01;

pub(crate) fn kinds(shape: Shape) -> [Kind; 8] {
    let mut kinds = KINDS;
    if shape == Shape::Cancelling {
        let net: f64 = kinds.iter().map(|kind| kind.money).sum();
        kinds[CLAIM].money -= (net - CANCELLING_MARGIN * money_moved(&kinds)) / (1.0 + CANCELLING_MARGIN);
    }
    kinds
}

/// The expected sum of all magnitudes, as a multiple of the premiums'.
pub(crate) fn money_moved(kinds: &[Kind]) -> f64 {
    kinds.iter().map(|kind| kind.money.abs()).sum()
}
