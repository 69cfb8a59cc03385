//! Chooses which blocks CISS reads next, and when it stops.

pub mod blockwise;
