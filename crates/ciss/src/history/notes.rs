//! The library's part of a manifest.

use std::ops::RangeInclusive;

use ciss_block_store::{Attachment, Manifest, Transaction};
use ciss_ingest::ColumnFormat;
use serde::{Deserialize, Serialize};

use super::alteration::Alteration;
use super::archive::unreadable;
use super::era::Batch;
use super::log::Log;
use super::{Archive, Era, Signature, Tag};
use crate::{Error, Result};

const MOST_LISTED_TAGS: usize = 12;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    /// How each column was written in the files, for reading appends the same way.
    pub formats: Vec<ColumnFormat>,
    /// What the present era's loads have changed of those, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) alterations: Vec<Alteration>,
    /// Whether the user chose the order, so that automatic compaction leaves it.
    pub order_is_fixed: bool,
    /// How many commits the present era has had.
    pub(super) era_commits: u64,
    /// The rows that those have removed, oldest first.
    pub retired: Vec<Batch>,
    earlier_eras: Option<EarlierEras>,
    #[serde(flatten)]
    pub log: Log,
    pub tags: Vec<Tag>,
    /// The last version that a release without history wrote, or 0.
    pub upgraded: u64,
    /// The versions that lack rows, in order.
    erased: Vec<RangeInclusive<u64>>,
    pub last_vacuum: Option<Signature>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct EarlierEras {
    attachment: Attachment,
    /// Their segments, with the rows and bytes of all.
    files: Vec<String>,
    rows: u64,
    bytes: u64,
}

/// What only earlier versions need.
pub(crate) struct HistorySize {
    pub rows: u64,
    pub bytes: u64,
}

impl Notes {
    pub fn new(formats: Vec<ColumnFormat>, order_is_fixed: bool) -> Self {
        Self { formats, order_is_fixed, ..Self::default() }
    }

    pub fn of(manifest: &Manifest) -> Result<Self> {
        let name = &manifest.name;
        let mut notes: Self = serde_json::from_str(manifest.notes.get()).map_err(|error| unreadable(name, error))?;
        if notes.formats.len() != manifest.layout.columns.len() {
            return Err(unreadable(name, "it describes other columns"));
        }
        if notes.era_commits >= Manifest::VERSION_LIMIT {
            return Err(unreadable(name, "it counts too many commits"));
        }
        if notes.era_commits == 0 {
            notes.era_commits = notes.log.upgrade();
            notes.upgraded = manifest.version;
        }
        Ok(notes)
    }

    /// The number of the next commit in its era, which keeps its rows' random numbers apart from all earlier ones.
    pub fn next_commit(&self) -> u64 {
        self.era_commits + 1
    }

    /// Notes how the load that makes a version has changed the formats, if it has.
    pub fn note_alteration(&mut self, before: &[ColumnFormat], version: u64) {
        self.alterations.extend(Alteration::between(before, &self.formats, version));
    }

    /// The era of the manifest that these notes came from.
    pub fn present_era(&self, manifest: &Manifest) -> Era {
        Era {
            first: (manifest.version + 1).saturating_sub(self.era_commits),
            last: manifest.version,
            layout: manifest.layout.clone(),
            formats: self.formats.clone(),
            alterations: self.alterations.clone(),
            order_is_fixed: self.order_is_fixed,
            segments: manifest.segments.clone(),
            retired: self.retired.clone(),
        }
    }

    pub fn earlier_eras(&self, archive: Archive<'_>) -> Result<Vec<Era>> {
        self.earlier_eras.as_ref().map_or(Ok(Vec::new()), |eras| archive.content(&eras.attachment))
    }

    pub fn set_earlier_eras(&mut self, eras: &[Era], transaction: &Transaction) -> Result<()> {
        let segments = || eras.iter().flat_map(Era::all_segments);
        self.earlier_eras = match eras {
            [] => None,
            eras => Some(EarlierEras {
                attachment: Archive::write(transaction, "", &eras)?,
                files: segments().map(|segment| segment.file.clone()).collect(),
                rows: segments().map(|segment| segment.rows).sum(),
                bytes: segments().map(|segment| segment.bytes).sum(),
            }),
        };
        Ok(())
    }

    /// Ends the present era, and keeps it if it is given. The next has the formats and order of `next`.
    pub fn begin_era(
        &mut self,
        ended: Option<Era>,
        next: Self,
        transaction: &Transaction,
        archive: Archive<'_>,
    ) -> Result<()> {
        let eras: Vec<Era> = self.earlier_eras(archive)?.into_iter().chain(ended).collect();
        self.set_earlier_eras(&eras, transaction)?;
        self.formats = next.formats;
        self.order_is_fixed = next.order_is_fixed;
        self.era_commits = 0;
        self.retired.clear();
        self.alterations.clear();
        Ok(())
    }

    /// Gives up the parts of the history before the present era whose files are damaged or gone, and says if it did.
    pub fn mend(&mut self, present: &Era, archive: Archive<'_>) -> Result<bool> {
        let is_lost = |attachment: &Attachment| match archive.line(attachment) {
            Err(Error::Store(error)) if error.is_damage() => Ok(true),
            read => read.map(|_| false),
        };
        let has_lost_eras = self.earlier_eras.as_ref().map_or(Ok(false), |eras| is_lost(&eras.attachment))?;
        if has_lost_eras {
            self.earlier_eras = None;
            self.erase(0..=present.first.saturating_sub(1));
        }
        Ok(self.log.mend(is_lost)? || has_lost_eras)
    }

    pub fn history_size(&self) -> HistorySize {
        let mut size = match &self.earlier_eras {
            Some(eras) => HistorySize { rows: eras.rows, bytes: eras.bytes },
            None => HistorySize { rows: 0, bytes: 0 },
        };
        for segment in self.retired.iter().flat_map(|batch| &batch.segments) {
            size.rows += segment.rows;
            size.bytes += segment.bytes;
        }
        size
    }

    /// Notes that these versions have lost rows.
    pub fn erase(&mut self, versions: RangeInclusive<u64>) {
        self.tags.retain(|tag| !versions.contains(&tag.version));
        let (mut first, mut last) = versions.into_inner();
        self.erased.retain(|known| {
            let is_apart = known.end() + 1 < first || last + 1 < *known.start();
            if !is_apart {
                (first, last) = (first.min(*known.start()), last.max(*known.end()));
            }
            is_apart
        });
        let place = self.erased.partition_point(|known| *known.start() < first);
        self.erased.insert(place, first..=last);
    }

    /// Why a version cannot be read, if it cannot.
    pub fn obstacle_to(&self, version: u64, manifest: &Manifest) -> Option<String> {
        let Manifest { name, version: latest, .. } = manifest;
        let upgraded = self.upgraded;
        if !(1..=*latest).contains(&version) {
            Some(format!("table {name:?} has no version {version}; its latest is {latest}"))
        } else if version < upgraded {
            Some(format!(
                "version {version} of table {name:?} is from before the upgrade to a release that keeps history; \
                 the earliest version that was kept is {upgraded}"
            ))
        } else if self.erased.iter().any(|versions| versions.contains(&version)) {
            Some(format!(
                "version {version} of table {name:?} is no longer kept: rows of it were erased, as ‹vacuum()› does"
            ))
        } else {
            None
        }
    }

    /// The tag of this name, or the words for there being none.
    pub(super) fn tag(&self, name: &str, manifest: &Manifest) -> Result<&Tag, String> {
        self.tags.iter().find(|tag| tag.name == name).ok_or_else(|| {
            let hint = if self.tags.is_empty() { String::new() } else { format!("; it has {}", self.tag_names()) };
            format!("table {:?} has no tag {name:?}{hint}", manifest.name)
        })
    }

    /// The latest tags, for a message.
    pub fn tag_names(&self) -> String {
        let names: Vec<String> =
            self.tags.iter().rev().take(MOST_LISTED_TAGS).map(|tag| format!("{:?}", tag.name)).collect();
        match self.tags.len() - names.len() {
            0 => names.join(", "),
            others => format!("{} and {others} more", names.join(", ")),
        }
    }

    /// Commits the manifest with these notes.
    pub fn store(&self, transaction: &Transaction, mut manifest: Manifest) -> Result<()> {
        let retired = self.retired.iter().flat_map(|batch| &batch.segments).map(|segment| &segment.file);
        let earlier = self.earlier_eras.iter().flat_map(|eras| eras.files.iter().chain([&eras.attachment.file]));
        manifest.kept = retired.chain(earlier).chain(self.log.files()).cloned().collect();
        manifest.notes = serde_json::value::to_raw_value(self).map_err(|error| Error::Internal(error.to_string()))?;
        Ok(transaction.try_commit(&manifest)?)
    }
}
