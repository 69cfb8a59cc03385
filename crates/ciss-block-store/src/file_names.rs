//! The names of the files in a table's folder.

pub(crate) const MANIFEST: &str = "ciss.manifest";
pub(crate) const USAGE: &str = "ciss.usage";
/// Written under the table's lock.
pub(crate) const LOCKED_SUFFIX: &str = ".seg";
/// Written without the lock, so a file that no manifest lists may yet be committed.
pub(crate) const STAGED_SUFFIX: &str = ".part";

/// What the names of one job's files begin with.
pub(crate) fn job_prefix(job: u64) -> String {
    format!("ciss-{job:016x}")
}

pub(crate) fn is_segment_name(name: &str) -> bool {
    let stem = name.strip_suffix(LOCKED_SUFFIX).or(name.strip_suffix(STAGED_SUFFIX));
    let id = stem.and_then(|stem| stem.strip_prefix("ciss-"));
    id.is_some_and(|id| is_hexadecimal(id, 32))
}

/// Whether a file holds a part of a table.
pub(crate) fn is_table_file(name: &str) -> bool {
    name == MANIFEST || is_segment_name(name)
}

/// Whether this is a manifest or usage note that was never renamed into place.
pub(crate) fn is_unfinished(name: &str) -> bool {
    let id = name.strip_prefix("ciss.").and_then(|rest| rest.strip_suffix(".new"));
    name == "ciss.new" || id.is_some_and(|id| is_hexadecimal(id, 16))
}

fn is_hexadecimal(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
