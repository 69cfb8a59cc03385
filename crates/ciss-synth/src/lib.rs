//! Synthetic insurance ledgers.
