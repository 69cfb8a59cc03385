//! Reads users' files into Arrow batches.
