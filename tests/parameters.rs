//! Parameters, against the same statements with literals.

use ciss::arrow::datatypes::{DataType, TimeUnit};
use ciss::{Answer, ErrorKind, LoadMode, LoadOptions, Mistake, Parameters, PrepareOptions, QueryOptions, Value};
use ciss_synth::{Ledger, Shape};
use serde_json::json;

use crate::sql_logic::small_tables;
use crate::support::{ledger_in_memory, rows_of, run, succeed};

/// All that an answer says of its values and of the reading that they took.
fn substance(answer: &Answer) -> serde_json::Value {
    json!([rows_of(answer), answer.stop, answer.rows_read, answer.blocks_read, answer.blocks_skipped])
}

#[test]
fn text_for_a_parameter_is_estimated_pruned_and_indexed_as_a_literal_is() {
    let database = ledger_in_memory(300_000, 1);
    let more = Ledger { rows: 1000, seed: 4, shape: Shape::LogNormal };
    database.load("ledger", Ledger::schema(), more.batches().map(Ok), &LoadOptions::mode(LoadMode::Append)).unwrap();
    let many: Vec<String> = (0..300).map(|id| (id * 997 - 5).to_string()).collect();
    let long_list = format!("SELECT SUM(amount) FROM ledger WHERE entry_id IN ({})", vec!["?"; 300].join(", "));
    let cases: [(&str, &[&str]); _] = [
        (
            "SELECT SUM(amount) FROM ledger WHERE kind = ? AND posted >= ? AND reconciled = ?",
            &["'claim'", "'2020-01-01'", "true"],
        ),
        (
            "SELECT SUM(amount * ?) FROM ledger WHERE amount BETWEEN ? AND ? AND policy_id % ? = 0",
            &["1.5", "-100.005", "9e3", "2"],
        ),
        ("SELECT * FROM ledger WHERE entry_id = ?", &["4242"]),
        ("SELECT COUNT(*) FROM ledger WHERE broker_id > ?", &["2.5"]),
        ("SELECT COUNT(*) FROM ledger WHERE product IN (?, ?) AND region LIKE ?", &["'motor'", "'home'", "'n%'"]),
        ("SELECT product FROM ledger GROUP BY 1 ORDER BY SUM(amount) DESC LIMIT ? OFFSET ?", &["3", "1"]),
        ("SELECT entry_id FROM ledger ORDER BY amount DESC FETCH FIRST ? ROWS ONLY", &["3"]),
        ("SELECT COUNT(*) FROM ledger AT (VERSION => ?)", &["1"]),
        ("SELECT date_trunc(?, posted), SUM(amount) FROM ledger GROUP BY 1 HAVING COUNT(*) > ?", &["'year'", "10"]),
        ("SELECT COUNT(*) FROM ledger WHERE posted + ? < DATE ? + INTERVAL ? DAY", &["3", "'2019-01-01'", "10"]),
        ("SELECT COUNT(*) FROM ledger WHERE INTERVAL (broker_id) HOUR > ?", &["'1 day'"]),
        ("SELECT quantile_cont(amount, ?), round(AVG(amount), ?) FROM ledger", &["0.9", "1"]),
        ("SELECT MAX(strftime(posted, ?)), MIN(substring(kind, ?, ?)) FROM ledger", &["'%Y/%m'", "-3", "2"]),
        ("SELECT SUM(CASE WHEN kind = ? THEN amount ELSE ? END), SUM(amount) / ? FROM ledger", &["'fee'", "0", "4"]),
        ("SELECT SUM(amount) FROM ledger WHERE policy_id % 2 = 0 ERROR WITHIN ?% AT CONFIDENCE ?", &["20", "0.9"]),
        ("SELECT SUM(amount) FROM ledger WHERE policy_id % 3 = 0 ERROR WITHIN ? M WITHIN ? HOURS", &["2", "0.5"]),
        (
            "WITH fees AS (FROM ledger WHERE kind = ?) SELECT COUNT(*) FROM fees WHERE amount > (SELECT ? + ?)",
            &["'fee'", "1", "2"],
        ),
        (&long_list, &many.iter().map(String::as_str).collect::<Vec<_>>()),
    ];
    let options = QueryOptions::within("5%".parse().unwrap());
    for (sql, literals) in cases {
        let written = literals.iter().fold(sql.to_owned(), |sql, literal| sql.replacen('?', literal, 1));
        let expected = substance(&database.query(&written, &options).unwrap());
        let values = Parameters::list(literals.iter().map(|literal| literal.trim_matches('\'')));
        let prepared = database.prepare(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
        let answers = [database.query_with(sql, &values, &options), prepared.query_with(&values, &options)];
        for answer in answers.into_iter().chain([prepared.query_with(&values, &options)]) {
            assert_eq!(substance(&answer.unwrap_or_else(|error| panic!("{sql}: {error}"))), expected, "{sql}");
        }
    }
}

#[test]
fn a_prepared_statement_tells_its_parameters_and_columns() {
    use DataType::{Boolean, Date32, Decimal128, Int64, Utf8};
    let folder = tempfile::tempdir().unwrap();
    let database = small_tables(folder.path());
    let sql = r#"SELECT kind, $label AS label, SUM(amount) AS Total FROM ledger
        WHERE posted >= $Since AND "Paid At" < $until AND amount > $least AND (id = ANY($ids) OR $all) AND posted > $since
        GROUP BY 1 LIMIT $rows"#;
    let prepared = database.prepare(sql).unwrap();
    let parameters: Vec<_> = prepared.parameters().iter().map(|one| (one.name.as_str(), one.kind.clone())).collect();
    let expected = [
        ("label", Utf8),
        ("since", Date32),
        ("until", DataType::Timestamp(TimeUnit::Microsecond, None)),
        ("least", Decimal128(18, 2)),
        ("ids", DataType::new_list(Int64, true)),
        ("all", Boolean),
        ("rows", Int64),
    ];
    assert_eq!(parameters, expected);
    let columns: Vec<_> =
        prepared.columns().iter().map(|one| (one.name.as_str(), one.kind.clone(), one.estimable)).collect();
    assert_eq!(columns, [("Kind", Utf8, false), ("label", Utf8, false), ("Total", Decimal128(38, 2), true)]);

    let declared = PrepareOptions { types: vec![Some(Date32)], ..PrepareOptions::default() };
    let prepared = database.session().prepare_with("SELECT $1, $2", &declared).unwrap();
    assert!(prepared.column_names().eq(["$1", "$2"]));
    assert!(prepared.columns().iter().map(|column| &column.kind).eq(&[Date32, Utf8]));
}

#[test]
fn values_stay_values_whatever_they_hold_and_wherever_they_travel() {
    let folder = tempfile::tempdir().unwrap();
    let database = small_tables(folder.path());
    let ask = |sql: &str, values: Vec<Value>| {
        let sent = serde_json::to_string(&Parameters::List(values)).unwrap();
        database.query_with(sql, &serde_json::from_str(&sent).unwrap(), &QueryOptions::default())
    };
    let rows =
        |sql: &str, values: Vec<Value>| rows_of(&ask(sql, values).unwrap_or_else(|error| panic!("{sql}: {error}")));
    for text in ["fee' OR '1' = '1", "'; SELECT 1; --", "kind", "$1", "?", "#texts 3:fee", "\\", "é\0"] {
        assert_eq!(
            rows("SELECT $1, COUNT(*) FROM ledger WHERE kind IN ($1) OR kind = $1", vec![text.into()]),
            json!([[text, 0]])
        );
        let pivot = "PIVOT (SELECT kind FROM ledger WHERE kind IN ('fee', ?)) ON kind USING COUNT(*)";
        assert_eq!(rows(pivot, vec![text.into()]), json!([[2]]));
    }
    let among = "SELECT COUNT(*) FILTER (id IN $1), COUNT(*) FILTER (id <> ALL($1)) FROM ledger";
    assert_eq!(rows(among, vec![vec![1, 2, 99].into()]), json!([[2, 6]]));
    assert_eq!(rows(among, vec![Value::List(Vec::new())]), json!([[0, 8]]));
    assert_eq!(rows("SELECT COUNT(*) FROM ledger WHERE $1 IS NULL OR kind = $1", vec![Value::Null]), json!([[8]]));
    let digits = "-12345678901234567890123456.789012345678";
    let noon = "2024-02-29T12:00:00.000001".parse::<chrono::NaiveDateTime>().unwrap();
    let day = Value::Interval { months: 0, days: -1, nanoseconds: 1000 };
    let values = vec![
        Value::Number(digits.into()),
        f64::NEG_INFINITY.into(),
        i64::MIN.into(),
        noon.into(),
        day,
        noon.and_utc().into(),
    ];
    let spelled = rows("SELECT $1::VARCHAR, $2 < 0, $3::VARCHAR, ($4 + $5)::VARCHAR, hour($6)", values);
    assert_eq!(spelled, json!([[digits, true, i64::MIN.to_string(), "2024-02-28 12:00:00.000002", 12]]));

    for (sql, values, mistake, words) in [
        ("SELECT ?, ?", vec![1.into()], Mistake::Parameter, "has 2 parameters, and was given 1 value"),
        ("SELECT 1", vec![1.into()], Mistake::Parameter, "has 0 parameters"),
        ("SELECT ?, $1", vec![1.into()], Mistake::Syntax, "in one way"),
        ("SELECT $0", vec![], Mistake::Syntax, "is written"),
        ("SELECT :name", vec![], Mistake::Syntax, "not :name"),
        ("SELECT * FROM ?", vec!["ledger".into()], Mistake::Syntax, "bad SQL"),
        ("SELECT id, amount FROM ledger ORDER BY ?", vec![2.into()], Mistake::Parameter, "cannot name a column"),
        ("SELECT ?", vec![Value::Number("1 + 1".into())], Mistake::Parameter, "$1 is not a number"),
        ("FROM ledger WHERE id = ?", vec!["1 OR true".into()], Mistake::BadValue, "needs a number"),
        (
            "FROM ledger WHERE posted = ?",
            vec!["soon".into()],
            Mistake::BadValue,
            "$1 is \"soon\", where its place needs a date",
        ),
    ] {
        let error = ask(sql, values).unwrap_err();
        assert!(error.kind() == ErrorKind::Sql(mistake) && error.to_string().contains(words), "{sql}: {error:?}");
    }
    assert_eq!(ask("SELECT ?", vec!["x".repeat(5 << 20).into()]).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_prepared_statement_follows_its_values_and_its_table() {
    let folder = tempfile::tempdir().unwrap();
    let database = ciss::Database::open(":memory:").unwrap();
    let replace = |rows: &str| {
        std::fs::write(folder.path().join("t.csv"), rows).unwrap();
        database.load_files(None, &[folder.path().join("t.csv")], &LoadOptions::mode(LoadMode::Replace)).unwrap();
    };
    replace("code,amount\n7,1.50\n8,2.00\n");
    let prepared = database.prepare("SELECT SUM(amount) FROM t WHERE code = ?").unwrap();
    let total = |code: &str| rows_of(&prepared.query_with(&Parameters::list([code]), &Default::default()).unwrap());
    assert_eq!([total("7"), total("8"), total("8")], [json!([[1.5]]), json!([[2.0]]), json!([[2.0]])]);
    replace("code,amount\n8,4.00\nx,5.00\n");
    assert_eq!([total("8"), total("x")], [json!([[4.0]]), json!([[5.0]])]);
}

#[test]
fn the_command_takes_values_in_order_or_by_name() {
    let folder = tempfile::tempdir().unwrap();
    small_tables(&folder.path().join("db"));
    let arguments = |sql, values: &[&'static str]| {
        let flags = values.iter().flat_map(|value| ["--param", value]);
        ["query", "db", sql, "--format", "csv"].into_iter().chain(flags).collect::<Vec<_>>()
    };
    let csv = |sql, values| succeed(folder.path(), &arguments(sql, values));
    assert_eq!(csv("SELECT id, ? AS note FROM ledger WHERE amount < ?", &["a=b", "-1000"]), "id,note\n5,a=b\n");
    let named = "SELECT id FROM ledger WHERE kind = $kind AND posted > $day";
    assert_eq!(csv(named, &["day=2024-01-01", "KIND=fee"]), "id\n6\n");
    assert!(run(folder.path(), &arguments(named, &["knd=fee"])).stderr.contains("there is no parameter $knd"));
    assert!(run(folder.path(), &arguments(named, &["kind=fee"])).stderr.contains("$day was given no value"));
}
