//! DuckDB's functions that DataFusion lacks, written in terms of those that it has.

use crate::{Result, SqlError};

/// DataFusion's name for a function.
pub(super) fn synonym(name: &str) -> Option<&'static str> {
    Some(match name {
        "ifnull" | "nvl" => "coalesce",
        "ceiling" => "ceil",
        "row" => "struct",
        "pow" => "power",
        "len" | "length" => "character_length",
        "strlen" => "octet_length",
        "lcase" => "lower",
        "ucase" => "upper",
        "prefix" => "starts_with",
        "suffix" => "ends_with",
        "regexp_matches" => "regexp_like",
        "datetrunc" => "date_trunc",
        "datepart" => "date_part",
        "count_if" | "countif" | "fsum" | "kahan_sum" => "sum",
        "mean" | "favg" => "avg",
        "variance" => "var",
        "first" | "arbitrary" => "first_value",
        "last" => "last_value",
        "group_concat" | "listagg" => "string_agg",
        "quantile" | "percentile_disc" | "approx_quantile" => "quantile_disc",
        "percentile_cont" | "approx_percentile_cont" => "quantile_cont",
        "approx_median" => "median",
        _ => return None,
    })
}

/// What a call with this many arguments stands for.
pub(super) fn definition(name: &str, arguments: usize) -> Option<&'static str> {
    Some(match (name, arguments) {
        ("if", 3) => "CASE WHEN $1 THEN $2 ELSE $3 END",
        ("mod", 2) => "$1 % $2",
        ("sign", 1) => "CAST(nanvl(signum(CAST($1 AS DOUBLE)), CAST(0 AS DOUBLE)) AS BIGINT)",
        ("isinf", 1) => "abs(CAST($1 AS DOUBLE)) = CAST('inf' AS DOUBLE)",
        ("isfinite", 1) => "abs(CAST($1 AS DOUBLE)) < CAST('inf' AS DOUBLE)",
        ("regexp_full_match", 2) => "regexp_like($1, '^(?:' || $2 || ')$')",
        ("regexp_extract", 2) => r"regexp_replace($1, '(?s:^.*?)(' || $2 || ')(?s:.*)|(?s:^.*)', '\1')",
        ("regexp_extract", 3) => r"regexp_replace($1, '(?s:^.*?)(' || $2 || ')(?s:.*)|(?s:^.*)', '\' || ($3 + 1))",
        ("regexp_replace", 3) => r##"regexp_replace($1, $2, "#replacement"($3))"##,
        ("regexp_replace", 4) => r##"regexp_replace($1, $2, "#replacement"($3), $4)"##,
        ("lpad", 2) => "lpad($1, CASE WHEN $2 < 0 THEN 0 ELSE $2 END)",
        ("rpad", 2) => "rpad($1, CASE WHEN $2 < 0 THEN 0 ELSE $2 END)",
        ("lpad", 3) => "lpad($1, CASE WHEN $2 < 0 THEN 0 ELSE $2 END, $3)",
        ("rpad", 3) => "rpad($1, CASE WHEN $2 < 0 THEN 0 ELSE $2 END, $3)",
        ("xor", 2) => "($1 | $2) - ($1 & $2)",
        ("date", 1) => "CAST($1 AS DATE)",
        ("current_date" | "today", 0) => "CAST(now() AS DATE)",
        ("current_time", 0) => "CAST(now() AS TIME)",
        ("timezone", 2) => r##""#at_time_zone"($1, $2, now())"##,
        ("date_add", 2) => "$1 + $2",
        ("monthname", 1) => "to_char($1, '%B')",
        ("dayname", 1) => "to_char($1, '%A')",
        ("last_day", 1) => "CAST(date_trunc('month', $1) + INTERVAL '1 month' - INTERVAL '1 day' AS DATE)",
        ("yearweek", 1) => "date_part('isoyear', $1) * 100 + date_part('week', $1)",
        ("decade", 1) => "date_part('year', $1) // 10",
        _ => return aggregate_definition(name, arguments),
    })
}

/// The same for the calls that stand for aggregates.
pub(super) fn aggregate_definition(name: &str, arguments: usize) -> Option<&'static str> {
    Some(match (name, arguments) {
        ("arg_max" | "argmax" | "max_by", 2) => {
            "first_value($1 ORDER BY $2 DESC) FILTER (WHERE $1 IS NOT NULL AND $2 IS NOT NULL)"
        }
        ("arg_min" | "argmin" | "min_by", 2) => {
            "first_value($1 ORDER BY $2) FILTER (WHERE $1 IS NOT NULL AND $2 IS NOT NULL)"
        }
        ("weighted_avg" | "wavg", 2) => "sum($1 * $2) / sum($2) FILTER (WHERE $1 IS NOT NULL)",
        ("geomean" | "geometric_mean", 1) => "exp(avg(ln($1)))",
        _ => return None,
    })
}

/// The part of a date that a function of this name gives.
pub(super) fn date_part(name: &str) -> Option<&str> {
    match name {
        "year" | "isoyear" | "quarter" | "month" | "week" | "day" | "isodow" | "hour" | "minute" | "second"
        | "epoch" => Some(name),
        "weekofyear" => Some("week"),
        "dayofmonth" => Some("day"),
        "dayofweek" | "weekday" => Some("dow"),
        "dayofyear" => Some("doy"),
        _ => None,
    }
}

/// How many boundaries of a unit lie between `$2` and `$3`.
pub(super) fn date_difference(unit: &str) -> Result<String> {
    let elapsed = |unit: &str, seconds: u32| {
        let count = |time: &str, other: &str| {
            let time = format!(r##""#timestamp_beside"({time}, {other}, '{unit}')"##);
            format!("CAST(floor(date_part('epoch', {time}) / {seconds}) AS BIGINT)")
        };
        Ok(format!("{} - {}", count("$3", "$2"), count("$2", "$3")))
    };
    let days = "CAST($3 AS DATE) - CAST($2 AS DATE)";
    let count = match unit.to_lowercase().trim_end_matches('s') {
        "day" | "d" => return Ok(days.into()),
        "week" | "w" => return Ok(format!("({days}) // 7")),
        "year" | "y" => "date_part('year', $)",
        "quarter" => "date_part('year', $) * 4 + date_part('quarter', $)",
        "month" | "mon" => "date_part('year', $) * 12 + date_part('month', $)",
        "hour" | "h" => return elapsed("hour", 3600),
        "minute" | "min" => return elapsed("minute", 60),
        "second" | "sec" => return elapsed("second", 1),
        _ => {
            let known = "year, quarter, month, week, day, hour, minute and second";
            return Err(SqlError::Invalid(format!("date_diff has no unit {unit:?}; there are {known}")));
        }
    };
    Ok(format!("({}) - ({})", count.replace('$', "$3"), count.replace('$', "$2")))
}
