//! A row's *stamps*: the version that added it, and the version that removed it.
//!
//! They are two more integer columns of a *stamped* layout. A segment stores one only if its rows differ in it, and
//! otherwise the manifest gives the value. So a load's rows cost nothing, and can be written before their version is known.

use ciss_plan::{Column, ColumnType};

use crate::{Layout, Manifest, SegmentRef};

/// One of the two stamps, in the order of their columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stamp {
    /// The version that added the row, or 0 if that was before versions were kept.
    Added,
    /// The version that removed it, or [`Stamp::NEVER`].
    Removed,
}

impl Stamp {
    /// Both of them.
    pub const ALL: [Self; 2] = [Self::Added, Self::Removed];
    /// When a live row was removed.
    pub const NEVER: u64 = Manifest::VERSION_LIMIT;

    /// The name of its column, which neither a file nor a statement can spell.
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "#\0added",
            Self::Removed => "#\0removed",
        }
    }
}

impl Layout {
    /// The same with columns for these stamps, which are none, the first or both.
    #[must_use]
    pub fn with_stamps(&self, stamps: &[Stamp]) -> Self {
        let own = self.columns[..self.own_columns()].iter().cloned();
        let hidden = stamps.iter().map(|stamp| Column { name: stamp.name().into(), kind: ColumnType::Integer });
        Self { columns: own.chain(hidden).collect(), stamps: stamps.len(), ..self.clone() }
    }

    /// How many columns are not stamps.
    pub fn own_columns(&self) -> usize {
        self.columns.len() - self.stamps
    }

    /// The column of a stamp.
    pub fn column_of(&self, stamp: Stamp) -> usize {
        self.own_columns() + stamp as usize
    }
}

impl Manifest {
    /// A state that is only for reading: these live or retired segments, with a column for each stamp.
    pub fn stamped(name: &str, version: u64, layout: &Layout, segments: Vec<SegmentRef>) -> Self {
        Self { version, segments, ..Self::new(name, layout.with_stamps(&Stamp::ALL)) }
    }
}
