//! A name for a version.

use serde::{Deserialize, Serialize};

use super::Signature;

/// A name for a version, which no vacuum erases while it has one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Tag {
    /// The name.
    pub name: String,
    /// The version.
    pub version: u64,
    /// Who gave it the name.
    #[serde(flatten)]
    pub signature: Signature,
}
