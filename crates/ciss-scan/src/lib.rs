//! Filters and sums over runs of stored blocks.
