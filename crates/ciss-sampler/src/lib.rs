//! Chooses which blocks CISS reads next, and when it stops.
//!
//! [`certified`] plans whole layers for the default method, and [`blockwise`] picks single blocks for the Bayesian
//! models. Neither can see the store: they learn only what their caller reports after reading.
//!
//! ```
//! use ciss_sampler::certified::{Pace, Sampler, SumLinks, TermFacts};
//!
//! // A count over one stratum of a billion rows begins with its deepest layers.
//! let mut sampler = Sampler::new(vec![1_000_000_000], 0.05, Pace::default());
//! sampler.add_sum(vec![TermFacts::count(1e9)], SumLinks::default());
//! sampler.track(0, 0.0, None);
//! let steps = sampler.plan_pilot().expect("a pilot round");
//! assert!(ciss_plan::rate(steps[0].levels.start) < 1e-6);
//! ```

pub mod blockwise;
pub mod certified;
