//! Scan requests, their expressions, and bounds on their values.
