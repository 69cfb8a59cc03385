//! Requests that are malformed, too large, too many or abandoned.

use std::time::Duration;

use ciss_server::{Config, Limits, Server};
use serde_json::json;

use super::SAMPLED;
use super::client::{Reply, Served, send_raw};

pub const ENDLESS: &str = r#"{"sql": "SELECT MAX(a.entry_id - b.policy_id) FROM ledger a, ledger b"}"#;

#[test]
fn malformed_requests_get_their_status_and_the_server_lives_on() {
    let served = Served::start(&[]);
    let deep = format!(r#"{{"sql": "SELECT 1", "within": {}}}"#, "[".repeat(100_000));
    let fields = [r#""within": 0.01"#, r#""whithin": "1%""#, r#""confidence": 95"#, r#""time_limit": "soon""#];
    let bodies = ["", "{", "{}", r#"["SELECT 1"]"#, r#"{"sql": 1}"#, &deep].map(String::from);
    for body in bodies.into_iter().chain(fields.map(|field| format!(r#"{{"sql": "SELECT 1", {field}}}"#))) {
        assert_eq!(served.ask("POST /query", "", &body).refusal(), "400 bad_request", "{body:.60}");
    }
    for accept in ["", "Accept: text/event-stream\r\n"] {
        assert_eq!(served.ask("POST /query", accept, r#"{"sql": "SELEC"}"#).refusal(), "400 bad_sql");
    }
    assert_eq!(Reply::read(served.send("POST /query", "", b"{\"sql\": \"\xff\"}")).status, 400);
    assert_eq!(served.ask("GET /query", "", "").refusal(), "405 wrong_method");
    assert_eq!(served.ask("GET /page/../../Cargo.toml", "", "").refusal(), "404 not_found");
    assert_eq!(Reply::read(send_raw(&served.address, b"\x16\x03\x01 not HTTP\r\n\r\n")).status, 400);
    assert_eq!(served.ask("GET /health", &format!("Long: {}\r\n", "x".repeat(200_000)), "").status, 431);
    assert_eq!(served.query(json!({"sql": "SELECT COUNT(*) FROM books"})).json()["rows"], json!([[3]]));
}

#[test]
fn what_is_too_large_gets_413() {
    let served = Served::start(&["--max-rows", "2", "--max-answer", "2K"]);
    let nested = format!("SELECT {}1{}", "(".repeat(1000), ")".repeat(1000));
    for sql in ["SELECT * FROM books", "SELECT repeat('x', 3000)", &nested, &" ".repeat(10 << 20)] {
        assert_eq!(served.query(json!({"sql": sql})).refusal(), "413 too_large", "{sql:.40}");
    }
    let head = "POST /query HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n";
    let announced = format!("{head}Content-Length: 99999999999\r\n\r\n");
    let chunked = format!("{head}Transfer-Encoding: chunked\r\n\r\n300000\r\n{}", " ".repeat(0x300000));
    for request in [announced, chunked] {
        assert_eq!(Reply::read(send_raw(&served.address, request.as_bytes())).refusal(), "413 too_large");
    }
    assert_eq!(served.query(json!({"sql": "SELECT * FROM books LIMIT 2"})).status, 200);
}

#[test]
fn the_limit_on_time_fails_an_exact_query_and_never_makes_it_an_estimate() {
    let served = Served::start(&["--max-query-time", "20ms"]).with_ledger();
    let slow = "SELECT SUM(amount) FROM ledger WHERE regexp_like(repeat(CAST(entry_id AS TEXT), 200), '1.*2.*x')";
    assert_eq!(served.query(json!({"sql": slow})).refusal(), "413 time_limit");
    assert_eq!(served.ask("POST /query", "", ENDLESS).refusal(), "413 time_limit");
}

#[test]
fn long_queries_let_short_ones_by_fill_the_limit_and_stop_when_their_clients_leave() {
    let served = Served::start(&["--max-queries", "12", "--max-query-time", "10m"]).with_ledger();
    let start = |accept| served.send("POST /query", accept, ENDLESS.as_bytes());
    let mut long: Vec<_> = (0..11).map(|n| start(["", "Accept: text/event-stream\r\n"][n % 2])).collect();
    served.wait_for_metric("ciss_queries_in_flight 11");
    assert_eq!(served.query(json!({"sql": SAMPLED, "within": "5%"})).json()["stop"], "tolerance");

    served.wait_for_metric("ciss_queries_in_flight 11");
    long.push(start(""));
    served.wait_for_metric("ciss_queries_in_flight 12");
    let refused = served.query(json!({"sql": "SELECT 1"}));
    assert_eq!(refused.refusal(), "429 busy");
    assert!(refused.head.contains("retry-after: 1"));

    drop(long);
    served.wait_for_metric("ciss_queries_in_flight 0");
    served.wait_for_metric(r#"ciss_requests_total{route="/query",status="499"} 12"#);
    assert_eq!(served.query(json!({"sql": "SELECT DISTINCT kind FROM books"})).status, 200);
}

#[cfg(target_os = "linux")]
#[test]
fn joins_let_other_exact_queries_by_and_stop_working_when_their_clients_leave() {
    let served = Served::start(&["--max-query-time", "10m"]).with_ledger();
    let ticks = || served.processor_ticks();
    let wait_for_tick = |reached: &dyn Fn(i64, i64) -> bool| {
        let mut reads = (0..200).map(|_| (ticks(), std::thread::sleep(Duration::from_millis(300)), ticks()));
        reads.any(|(before, (), after)| reached(before, after))
    };
    let never = "a.entry_id % 7 + b.entry_id % 7 < 0";
    for condition in ["true", never, &format!("a.kind = b.kind AND {never}")] {
        let sql = format!("SELECT MAX(a.entry_id - b.policy_id) FROM ledger a JOIN ledger b ON {condition}");
        let (start, client) = (ticks(), served.send("POST /query", "", json!({"sql": sql}).to_string().as_bytes()));
        assert!(wait_for_tick(&|_, now| now > start + 30));
        assert_eq!(served.query(json!({"sql": "SELECT DISTINCT kind FROM books"})).status, 200);
        drop(client);
        assert!(wait_for_tick(&|before, after| before == after), "still working on {condition}");
    }
}

#[test]
fn a_client_that_stalls_is_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let limits = Limits { stall: Duration::from_millis(500), ..Limits::default() };
    let config = Config { listen: "127.0.0.1:0".parse().unwrap(), limits, ..Config::default() };
    let server = Server::bind(ciss::Database::open(folder.path()).unwrap(), config).unwrap();
    let (address, runtime) = (server.address().to_string(), tokio::runtime::Runtime::new().unwrap());
    runtime.spawn(server.run(std::future::pending()));
    let in_body = "POST /query HTTP/1.1\r\nHost: localhost\r\nContent-Length: 50\r\n\r\n{";
    let stalled = ["", "GET /hea", in_body].map(|start| send_raw(&address, start.as_bytes()));
    assert_eq!(stalled.map(|stream| Reply::read(stream).status), [0, 0, 408]);
}
