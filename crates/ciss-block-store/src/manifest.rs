//! The one mutable file of a table: what it is and which segments it has.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{FORMAT_VERSION, Layout, Result, StoreError};

const MAGIC: &str = "ciss-table";
/// Enough bytes to hold the first line, which differs between any two manifests of a table.
pub(crate) const HEADER_BYTES: usize = 64;

/// One committed state of a table.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    /// The name as it was loaded.
    pub name: String,
    /// How many commits led here.
    pub version: u64,
    /// Where rows go.
    pub layout: Layout,
    /// The files that hold the rows, oldest first.
    pub segments: Vec<SegmentRef>,
    /// The other files that must stay: the segments of earlier versions, and attachments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<String>,
    /// Whatever the layer above keeps with the table, such as its history. Opening a table does not parse it.
    pub notes: Box<RawValue>,
}

/// A segment file, as its manifest knows it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SegmentRef {
    /// The file's name in the table's folder.
    pub file: String,
    /// Its length without the checksums at its end.
    pub bytes: u64,
    /// The starting value of its checksums, so that no other file passes for it.
    pub salt: u32,
    /// Its rows.
    pub rows: u64,
    /// Whether it holds the thin layers that every sampled query reads.
    pub head: bool,
    /// The version that added its rows, unless it stores that for each.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub added: u64,
    /// For a retired segment, the version that removed its rows, or the last such if it stores that for each.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed: Option<u64>,
    /// The *keeper* of a body's totals by value: a segment with no rows, which the bodies of one large load share.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keeper: Option<String>,
    /// For a keeper, the rows of those bodies.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub totalled_rows: u64,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

impl SegmentRef {
    /// The name that a keeper and its bodies have in common, and that no other segment has.
    pub fn family(&self) -> &str {
        self.keeper.as_deref().unwrap_or(&self.file)
    }
}

impl Manifest {
    /// Every version is less, so that it is a key and can be counted on from.
    pub const VERSION_LIMIT: u64 = i64::MAX as u64;

    /// The first state of a table, so far without rows.
    pub fn new(name: &str, layout: Layout) -> Self {
        let notes = RawValue::NULL.to_owned();
        Self { name: name.to_owned(), version: 1, layout, segments: Vec::new(), kept: Vec::new(), notes }
    }

    /// Every file that this state needs.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().map(|segment| &segment.file).chain(&self.kept).map(String::as_str)
    }

    pub(crate) fn decode(bytes: &[u8], path: &str) -> Result<Self> {
        unseal::<Self>(bytes, path)?.checked(path)
    }

    pub(crate) fn checked(self, path: &str) -> Result<Self> {
        let has_its_bodies = |keeper: &SegmentRef| {
            let bodies = self.segments.iter().filter(|body| body.keeper.as_ref() == Some(&keeper.file));
            bodies.fold(0u64, |rows, body| rows.saturating_add(body.rows)) == keeper.totalled_rows
        };
        let are_keepers_whole = self.segments.iter().filter(|segment| segment.rows == 0).all(has_its_bodies);
        let are_files_segments = self.files().all(crate::file_names::is_segment_name);
        if are_files_segments && are_keepers_whole && self.layout.is_consistent() && self.version < Self::VERSION_LIMIT
        {
            Ok(self)
        } else {
            Err(StoreError::Damaged { path: path.to_owned(), reason: "it contradicts itself".into() })
        }
    }
}

/// JSON behind a line with its checksum, the format version and a random number.
pub(crate) fn seal(content: &impl Serialize) -> Result<Vec<u8>> {
    let body = serde_json::to_string(content).map_err(|error| StoreError::Invalid(error.to_string()))?;
    let rest = format!("{FORMAT_VERSION} {:016x}\n{body}\n", rand::random::<u64>());
    Ok(format!("{MAGIC} {:08x} {rest}", crc32fast::hash(rest.as_bytes())).into_bytes())
}

pub(crate) fn unseal<T: DeserializeOwned>(bytes: &[u8], path: &str) -> Result<T> {
    let damaged = |reason: &str| StoreError::Damaged { path: path.to_owned(), reason: reason.to_owned() };
    let text = str::from_utf8(bytes).map_err(|_| damaged("it is not text"))?;
    let Some((MAGIC, (checksum, rest))) = text.split_once(' ').and_then(|(a, b)| Some((a, b.split_once(' ')?))) else {
        return Err(damaged("its first line is not CISS's"));
    };
    let intact = checksum == format!("{:08x}", crc32fast::hash(rest.as_bytes()));
    // A later format may be checksummed another way, so its number is believed first.
    match rest.split_once(' ').and_then(|(version, _)| version.parse().ok()) {
        Some(found) if found > FORMAT_VERSION => Err(StoreError::NewerFormat { path: path.into(), found }),
        Some(1..) if intact => {
            let body = rest.split_once('\n').map_or("", |(_, body)| body);
            serde_json::from_str(body).map_err(|error| damaged(&error.to_string()))
        }
        _ => Err(damaged("its checksum does not match")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused_by_name_and_number() {
        let newer = FORMAT_VERSION + 1;
        let rest = format!("{newer} 0\nanything at all");
        let bytes = format!("{MAGIC} {:08x} {rest}", crc32fast::hash(rest.as_bytes()));
        let message = Manifest::decode(bytes.as_bytes(), "db/t/manifest").unwrap_err().to_string();
        assert!(message.starts_with(&format!("db/t/manifest has format version {newer}")), "{message}");
    }
}
