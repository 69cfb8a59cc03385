//! Statements that would take all the memory or time that there is.

use std::time::Duration;

use serde_json::json;

use super::SAMPLED;
use super::client::{Reply, Served};

fn greedy_statements() -> Vec<String> {
    let chain = |step: &str| {
        let clause = |last: usize| format!(", t{} AS (SELECT {step} AS a FROM t{last})", last + 1);
        (0..28).map(clause).collect::<String>()
    };
    let cube: Vec<_> = (2..16).map(|divisor| format!("entry_id % {divisor}")).collect();
    vec![
        "SELECT length(string_agg(repeat(kind, 2000), ',')) FROM ledger".into(),
        format!("SELECT COUNT(*) FROM ledger GROUP BY CUBE ({})", cube.join(", ")),
        "WITH RECURSIVE r(s) AS (SELECT 'ab' UNION ALL SELECT s || s FROM r) SELECT MAX(length(s)) FROM r".into(),
        format!("WITH t0 AS (SELECT policy_id AS a FROM ledger){} SELECT MAX(a) FROM t28", chain("a + a")),
        format!("WITH t0 AS (SELECT kind AS a FROM ledger){} SELECT SUM(length(a)) FROM t28", chain("a || a")),
        "SELECT levenshtein(repeat('ab', 3000000), repeat('ba', 3000000))".into(),
        // These are scans.
        "SELECT SUM(length(lpad(CAST(entry_id AS TEXT), 100000000, kind))) FROM ledger".into(),
        "SELECT repeat(kind, 100000000), COUNT(*) FROM ledger GROUP BY kind".into(),
        "SELECT SUM(levenshtein(repeat(kind, 90000), repeat(region, 90000))) FROM ledger ERROR WITHIN 5%".into(),
    ]
}

#[test]
fn a_greedy_statement_is_refused_and_leaves_the_server_idle() {
    let served = Served::start(&["--memory", "300M", "--max-query-time", "1500ms"]).with_ledger();
    for sql in greedy_statements() {
        assert_eq!(served.query(json!({"sql": sql})).status, 413, "{sql:.80}");
        assert_eq!(served.query(json!({"sql": SAMPLED, "within": "5%"})).json()["stop"], "tolerance");
        let before = served.processor_ticks();
        std::thread::sleep(Duration::from_millis(300));
        assert!(served.processor_ticks() <= before + 2, "still working on {sql:.80}");
    }
    assert_eq!(served.query(json!({"sql": "SELECT MAX(amount) FROM books"})).json()["rows"], json!([[10.5]]));
}

#[test]
fn a_worker_gives_estimates_and_rounds_and_keeps_a_statement_to_its_own_time_limit() {
    let served = Served::start(&["--max-query-time", "10m"]).with_ledger();
    let sql = format!("{SAMPLED} AND regexp_matches(region || channel, '[a-z]')");
    let request = json!({"sql": sql, "within": "2%"});
    let stream = served.ask("POST /query", "Accept: text/event-stream\r\n", &request.to_string());
    assert!(stream.body.matches("data: ").count() > 1 && stream.body.contains(r#""stop":"tolerance""#));
    let stuck = "SELECT levenshtein(repeat('ab', 3000000), repeat('ba', 3000000)) WITHIN 50 MILLISECONDS";
    assert_eq!(served.query(json!({"sql": stuck})).refusal(), "413 time_limit");
}

#[test]
fn workers_end_with_a_server_that_is_killed() {
    let mut served = Served::start(&["--max-query-time", "10m"]).with_ledger();
    let client = served.send("POST /query", "", super::limits::ENDLESS.as_bytes());
    let pause = || std::thread::sleep(Duration::from_millis(10));
    let worker = std::iter::repeat_with(|| (pause(), served.workers().pop()).1).take(6000).flatten().next().unwrap();
    served.process.kill().unwrap();
    assert_eq!(Reply::read(client).status, 0);
    let is_alive = || std::fs::read_to_string(format!("/proc/{worker}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    assert!((0..6000).any(|_| (pause(), !is_alive()).1));
}
