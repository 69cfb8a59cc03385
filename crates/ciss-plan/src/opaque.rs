//! Expressions that a scan cannot look into.

use std::fmt::Debug;

use arrow::array::ArrayRef;

/// Why an [`Opaque`] expression failed, in words for the user.
pub type OpaqueError = String;

/// An expression that only its maker can evaluate.
pub trait Opaque: Debug + Send + Sync {
    /// The fields that it reads.
    fn fields(&self) -> &[usize];

    /// Its value on `rows` rows, given one array for each of [`Self::fields`].
    fn evaluate(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef, OpaqueError>;
}

impl PartialEq for dyn Opaque {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self, other)
    }
}
