//! Posteriors, variances and confidence intervals for CISS. Pure mathematics: nothing here reads data.
//!
//! [`certified`] is the default interval, which is proved. [`models`] holds the Bayesian alternatives.
//!
//! ```
//! use ciss_estimator::certified::{Bets, Round, Sequence};
//! use ciss_plan::Interval;
//!
//! // 500 has been read, and the rest is known to add between 0 and 40.
//! let mut round = Round::new(500.0, Bets { lower: 1.0, upper: 1.0 });
//! round.park(Interval::new(0.0, 40.0));
//! let mut sequence = Sequence::default();
//! sequence.add(&round);
//! assert!(sequence.interval(0.05).contains(540.0));
//! ```

pub mod abc;
pub mod certified;
pub mod hit_rate;
pub mod models;
