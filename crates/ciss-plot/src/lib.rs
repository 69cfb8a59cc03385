//! Charts as SVG text: a query's results and its convergence, and the histograms and dot charts of the reports.
//!
//! ```
//! use ciss_plot::{Chart, Convergence, Step};
//!
//! let steps = vec![
//!     Step { read: 40, estimate: 1_260.0, low: 900.0, high: 1_700.0 },
//!     Step { read: 240, estimate: 1_204.0, low: 1_192.0, high: 1_216.0 },
//! ];
//! let svg = Convergence::new("SUM(amount)", steps).to_svg()?;
//! assert!(svg.starts_with("<svg"));
//! # Ok::<(), ciss_plot::PlotError>(())
//! ```

#![forbid(unsafe_code)]

mod canvas;
mod convergence;
mod dots;
mod error_axis;
mod histogram;
mod numbers;
mod results;

pub use canvas::{Chart, PlotError, grid};
pub use convergence::{Convergence, Step};
pub use dots::{DotChart, Scale};
pub use histogram::Histogram;
pub use numbers::short_number;
pub use results::{Bars, Lines, Reading};
