//! Tables stored by value strata and random layers, in memory-mapped blocks.
