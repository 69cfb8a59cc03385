//! Versions, and what was done to them.

use ciss::{Commit, Hint, Signature, Speller, TableInfo, Tag, Undo, Vacuum, Version, Versions};

use super::layout::{columns, lines};
use super::numbers::{bytes, grouped};
use super::totals::{state, totals};
use crate::numbers::counted;

/// A list names this many of a commit's files.
const MOST_FILES: usize = 3;

fn files(commit: &Commit) -> String {
    let named: Vec<&str> = commit.files.iter().take(MOST_FILES).map(|file| file.path.as_str()).collect();
    match commit.files.len() - named.len() {
        0 => named.join(", "),
        others => format!("{} and {} more", named.join(", "), grouped(others)),
    }
}

/// Commits as a table, each with a remark.
fn commits<'a>(commits: impl Iterator<Item = (&'a Commit, String)>) -> String {
    let row = |(commit, remark): (&Commit, String)| {
        let Commit { version, time, user, action, message, .. } = commit.clone();
        let counts = [commit.rows_added, commit.rows_removed, commit.rows].map(grouped);
        let rest = [totals(&commit.totals), files(commit), message.unwrap_or_default(), remark];
        [version.to_string(), time, user.unwrap_or_default(), action].into_iter().chain(counts).chain(rest).collect()
    };
    let headings = ["version", "time", "user", "action", "added", "removed", "rows", "totals", "files", "message", ""];
    let headings = headings.map(|heading| (heading, matches!(heading, "version" | "added" | "removed" | "rows")));
    columns(&headings, &commits.map(row).collect::<Vec<_>>())
}

fn signed(Signature { time, user, message }: &Signature) -> String {
    let user = user.as_ref().map_or(String::new(), |user| format!(" by {user}"));
    let message = message.as_ref().map_or(String::new(), |message| format!(": {message}"));
    format!("at {time}{user}{message}")
}

/// How much a table's history holds, its tags, and its latest commits.
pub(super) fn summary(info: &TableInfo, spell: Speller) -> String {
    let mut head = vec![format!("History: {} removed rows, {}", grouped(info.history_rows), bytes(info.history_bytes))];
    if let Some(vacuum) = &info.last_vacuum {
        head.push(format!("Last vacuum: {}", signed(vacuum)));
    }
    for tag in &info.tags {
        head.push(format!("Tag {:?}: version {}, named {}", tag.name, tag.version, signed(&tag.signature)));
    }
    let is_cut_short = info.commits.first().is_some_and(|commit| commit.version > 1);
    if is_cut_short {
        let history = spell(Hint::Call { name: "history", option: None });
        head.push(format!("The latest {} commits; {history} lists all:", info.commits.len()));
    }
    lines(head) + &commits(info.commits.iter().map(|commit| (commit, String::new())))
}

fn remarks(version: &Version) -> Vec<String> {
    let mut remarks: Vec<String> = version.tags.iter().map(|tag| format!("tag {tag:?}")).collect();
    if !version.kept {
        remarks.push("not kept".to_owned());
    }
    remarks
}

/// A table's versions, oldest first.
pub fn versions(list: &Versions) -> String {
    commits(list.versions.iter().rev().map(|version| (&version.commit, remarks(version).join(", "))))
}

fn before_and_after(commit: &Commit) -> [String; 2] {
    [
        state("Table before", commit.rows_before, &commit.totals_before),
        state("Table after", commit.rows, &commit.totals),
    ]
}

/// All that is recorded of one version.
pub fn version(version: &Version) -> String {
    let commit = &version.commit;
    let Commit { time, user, message, .. } = commit.clone();
    let head = [
        format!("Version {}: {}", commit.version, commit.action),
        format!("Made {}", signed(&Signature { time, user, message })),
        format!("Added {}, removed {}", counted(commit.rows_added, "row"), grouped(commit.rows_removed)),
    ];
    let files = commit
        .files
        .iter()
        .map(|file| format!("{}: {}, fingerprint {}", file.path, counted(file.rows, "row"), file.fingerprint));
    lines(head.into_iter().chain(before_and_after(commit)).chain(files).chain(remarks(version)))
}

/// What an undo did.
pub fn undo(Undo { table, undone, commit, .. }: &Undo) -> String {
    let head = [
        format!("Undid version {} of {table}, {} (version {})", undone.version, undone.action, commit.version),
        format!("Removed {}, and brought back {}", counted(commit.rows_removed, "row"), grouped(commit.rows_added)),
    ];
    lines(head.into_iter().chain(before_and_after(commit)))
}

/// That a tag was given or removed.
pub fn tag(Tag { name, version, .. }: &Tag, table: &str, is_removed: bool) -> String {
    lines([match is_removed {
        true => format!("Removed the tag {name:?} from version {version} of {table}"),
        false => format!("Tagged version {version} of {table} as {name:?}"),
    }])
}

/// What a vacuum did to one table.
pub fn vacuum(done: &Vacuum) -> String {
    let erased = format!("erased {}, {}", counted(done.rows_erased, "row"), bytes(done.bytes_freed));
    let left = format!("{} removed rows, {}", grouped(done.history_rows), bytes(done.history_bytes));
    lines([format!("{}: {erased}; its history holds {left}", done.table)])
}
