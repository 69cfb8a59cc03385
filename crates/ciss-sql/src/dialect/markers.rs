//! The calls by which a rewrite of the syntax tree leaves a question to the planner, which knows columns and types.

/// `COLUMN_OR(name, meaning)` is the column of that name if there is one, and else the meaning of the alias.
pub(super) const COLUMN_OR: &str = "#column_or";
/// `STORED_OR(name, meaning)` is the same, but passes over the columns that the select list makes.
pub(super) const STORED_OR: &str = "#stored_or";
/// `INNERMOST(name)` is a column of the query's own tables if any has that name, and not one of an outer query.
pub(super) const INNERMOST: &str = "#innermost";
/// `LEFTMOST(name, tables…)` is the first column of that name in those tables.
pub(super) const LEFTMOST: &str = "#leftmost";
/// `SHARED_OUTSIDE(name, copies…, nearer tables…)` is the first of those copies of an outer query's shared column that
/// there is, unless a nearer table has that name.
pub(super) const SHARED_OUTSIDE: &str = "#shared_outside";
/// `IN_PLACE_OF(name, value)` is the value, if there is a column of that name.
pub(super) const IN_PLACE_OF: &str = "#in_place_of";
/// `NAMED_CAST(cast)` is the cast, under a name that says so.
pub(super) const NAMED_CAST: &str = "#named_cast";
/// `AT_TIME_ZONE(zone, time, now())` is `time AT TIME ZONE zone`. The last operand tells the statement's zone.
pub(super) const AT_TIME_ZONE: &str = "#at_time_zone";
/// `TIMESTAMP_BESIDE(time, other)` is the time as a timestamp that can be compared with the other.
pub(super) const TIMESTAMP_BESIDE: &str = "#timestamp_beside";
/// `IN_LONG_LIST(value, text)` is `value IN (…)`, for the text of a `ListText`.
pub(super) const IN_LONG_LIST: &str = "#in_long_list";
/// `AS_ANY_DECIMAL(x)` is a cast that keeps all places.
pub(super) const AS_ANY_DECIMAL: &str = "#as_any_decimal";
pub(super) const TIME_BUCKET: &str = "time_bucket";
/// The functions that exist only until they are planned.
pub(super) const MARKERS: [&str; 12] = [
    COLUMN_OR,
    STORED_OR,
    INNERMOST,
    LEFTMOST,
    SHARED_OUTSIDE,
    IN_PLACE_OF,
    NAMED_CAST,
    AT_TIME_ZONE,
    TIMESTAMP_BESIDE,
    IN_LONG_LIST,
    AS_ANY_DECIMAL,
    TIME_BUCKET,
];
