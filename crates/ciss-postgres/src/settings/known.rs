//! The options besides those of accuracy.

use std::time::Duration;

use crate::values::{Base, Value, Zone};

/// Clients choose their catalogue queries by the first number.
pub(crate) const SERVER_VERSION: &str = concat!("15.0 (CISS ", env!("CARGO_PKG_VERSION"), ")");

pub(super) struct Known {
    pub name: &'static str,
    pub default: &'static str,
    pub rule: Rule,
    pub is_reported: bool,
}

pub(super) enum Rule {
    Fixed,
    /// Any value is kept, and none has an effect.
    Ignored,
    Switch,
    OneOf(&'static [&'static str]),
    Checked(fn(&str) -> bool),
    /// It keeps its default, and takes the values that pass this test.
    Only(fn(&str) -> bool),
}

const fn option(name: &'static str, default: &'static str, rule: Rule) -> Known {
    Known { name, default, rule, is_reported: false }
}

const fn reported(name: &'static str, default: &'static str, rule: Rule) -> Known {
    Known { name, default, rule, is_reported: true }
}

const ISOLATION: Rule = Rule::OneOf(&["read uncommitted", "read committed", "repeatable read", "serializable"]);
const LEVELS: Rule =
    Rule::OneOf(&["debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "notice", "warning", "error"]);
/// Drivers ask for a transaction that can write as a matter of course. It is the write that is refused.
const STAYS_ON: Rule = Rule::Only(|value| switch(value).is_some());

pub(super) const KNOWN: &[Known] = &[
    option("ciss.bounds", "off", Rule::Switch),
    reported("application_name", "", Rule::Ignored),
    reported("client_encoding", "UTF8", Rule::Only(is_utf8)),
    reported("DateStyle", "ISO, MDY", Rule::Only(|style| style.contains("iso"))),
    reported("default_transaction_read_only", "on", STAYS_ON),
    reported("in_hot_standby", "off", Rule::Fixed),
    reported("integer_datetimes", "on", Rule::Fixed),
    reported("IntervalStyle", "postgres", Rule::Only(|style| style == "postgres")),
    reported("is_superuser", "off", Rule::Fixed),
    reported("server_encoding", "UTF8", Rule::Fixed),
    reported("server_version", SERVER_VERSION, Rule::Fixed),
    reported("session_authorization", "", Rule::Fixed),
    reported("standard_conforming_strings", "on", Rule::Only(|value| switch(value) == Some("on"))),
    reported("TimeZone", "UTC", Rule::Checked(|name| zone_named(name).is_some())),
    option("bytea_output", "hex", Rule::Only(|form| form == "hex")),
    option("client_min_messages", "notice", LEVELS),
    option("default_transaction_isolation", "read committed", ISOLATION),
    option("statement_timeout", "0", Rule::Checked(|text| time_in(text).is_some())),
    option("transaction_isolation", "read committed", ISOLATION),
    option("transaction_read_only", "on", STAYS_ON),
    option("block_size", "8192", Rule::Fixed),
    option("lc_collate", "C", Rule::Fixed),
    option("lc_ctype", "C", Rule::Fixed),
    option("max_identifier_length", "63", Rule::Fixed),
    option("max_index_keys", "32", Rule::Fixed),
    option("server_version_num", "150000", Rule::Fixed),
    option("default_table_access_method", "heap", Rule::Ignored),
    option("default_tablespace", "", Rule::Ignored),
    option("enable_seqscan", "on", Rule::Ignored),
    option("extra_float_digits", "1", Rule::Ignored),
    option("geqo", "on", Rule::Ignored),
    option("idle_in_transaction_session_timeout", "0", Rule::Ignored),
    option("idle_session_timeout", "0", Rule::Ignored),
    option("jit", "off", Rule::Ignored),
    option("lc_messages", "C", Rule::Ignored),
    option("lc_monetary", "C", Rule::Ignored),
    option("lc_numeric", "C", Rule::Ignored),
    option("lc_time", "C", Rule::Ignored),
    option("lock_timeout", "0", Rule::Ignored),
    option("role", "none", Rule::Ignored),
    option("row_security", "on", Rule::Ignored),
    option("search_path", "\"$user\", public", Rule::Ignored),
    option("synchronize_seqscans", "on", Rule::Ignored),
    option("synchronous_commit", "on", Rule::Ignored),
    option("work_mem", "4MB", Rule::Ignored),
];

impl Known {
    pub fn find(name: &str) -> Option<&'static Self> {
        KNOWN.iter().find(|known| known.name.eq_ignore_ascii_case(name))
    }
}

/// `SQL_ASCII` asks for no conversion.
fn is_utf8(encoding: &str) -> bool {
    matches!(encoding.replace(['-', '_', '\''], "").as_str(), "utf8" | "unicode" | "sqlascii")
}

pub(super) fn switch(value: &str) -> Option<&'static str> {
    let truth = Value::parse(value, Base::Bool.into(), zone_named("UTC")?).ok()?;
    Some(if truth.is_true() { "on" } else { "off" })
}

/// A bare number is of milliseconds.
pub(super) fn time_in(text: &str) -> Option<Duration> {
    text.trim().parse().map(Duration::from_millis).ok().or_else(|| ciss::parse_duration(text).ok())
}

/// An offset after a name, or with minutes, is POSIX's and counts westward. A number of hours counts eastward.
pub(super) fn zone_named(name: &str) -> Option<Zone> {
    if let Ok(hours) = name.parse::<i8>() {
        return format!("{hours:+03}").parse().ok();
    }
    let upper = name.to_uppercase();
    let offset = upper.trim_start_matches("GMT").trim_start_matches("UTC");
    match offset.split_at_checked(1) {
        Some(("+", size)) => format!("-{size:0>2}").parse().ok(),
        Some(("-", size)) => format!("+{size:0>2}").parse().ok(),
        _ => name.parse().or_else(|_| upper.parse()).ok(),
    }
}
