//! Clients that are unknown, malformed, too large, stalled or gone.

use std::time::Duration;

use ciss_postgres::Postgres;
use ciss_server::{Config, Limits, Server};
use rand::prelude::*;

use super::client::{Client, VERSION_3, bind, execute, message, parse, query, serve, sync, untyped};
use crate::support::run;

const ENDLESS: &str = "SELECT MAX(a.entry_id - b.policy_id) FROM ledger a, ledger b";
const COUNT: &str = "SELECT COUNT(*) FROM books";
const BROKEN: &str = "FATAL 08P01; closed";

#[test]
fn only_the_token_lets_a_client_in() {
    let served = serve(&["--token", "sesame"]);
    let start = || Client::starting(served.postgres.as_ref().unwrap(), "");
    for wrong in ["", "sesam", "sesame "] {
        assert_eq!(start().prove(wrong), "FATAL 28P01; closed");
    }
    for unproved in [query(COUNT), message(b'p', &[b"sesame\0"]), b"p\0\x10\0\0".to_vec()] {
        assert_eq!(start().exchange(&[unproved]), BROKEN);
    }
    let mut client = start();
    assert_eq!([client.prove("sesame"), client.ask(COUNT)], ["", "3"]);
    assert!(!std::fs::read_to_string(served.folder.path().join("log")).unwrap().contains("sesam"));
}

#[test]
fn an_address_beyond_loopback_needs_a_token() {
    let folder = tempfile::tempdir().unwrap();
    let refused = run(folder.path(), &["serve", "db", "--listen", "127.0.0.1:0", "--postgres", "0.0.0.0:0"]);
    assert!(refused.status != Some(0) && refused.stderr.contains("CISS_TOKEN"), "{}", refused.stderr);
}

#[test]
fn malformed_and_oversized_messages_end_their_connection_alone() {
    let served = serve(&[]);
    let mut bystander = Client::of(&served);
    let openings =
        [b"GET / HTTP/1.1\r\n\r\n".to_vec(), vec![0; 8], untyped(&[]), untyped(&[&VERSION_3, &[b'x'; 20_000]])];
    for opening in openings {
        assert_eq!(Client::sending(served.postgres.as_ref().unwrap(), &opening).replies(), BROKEN);
    }
    let messages = [
        b"Q\x3f\xff\xff\x00".to_vec(),
        b"Q\xff\xff\xff\xff".to_vec(),
        b"Q\0\0\0\x03".to_vec(),
        query(&" ".repeat(3 << 20)),
        message(b'?', &[]),
        message(b'Q', &[b"SELECT 1"]),
        message(b'P', &[b"\0SELECT 1\0\xff\xff"]),
        message(b'B', &[b"\0\0\0\0\0\x01\x7f\0\0\0"]),
        message(b'D', &[b"X\0"]),
        message(b'E', &[]),
    ];
    for message in messages {
        assert_eq!(Client::of(&served).exchange(std::slice::from_ref(&message)), BROKEN, "{:?}", &message[..5]);
    }
    assert_eq!(bystander.exchange(&[message(b'Q', &[b"SELECT '\xff'\0"])]), "ERROR 22021");
    assert_eq!(bystander.ask(COUNT), "3");
}

#[test]
fn messages_with_random_bytes_changed_never_make_the_server_panic() {
    let served = serve(&[]);
    let sql = "SELECT to_char($1::date, 'YYYY'), kind LIKE 'a\\_' FROM public.books WHERE kind = ANY ('{fee}')";
    let sound = [
        parse("", sql),
        bind("", 1, &[&[0; 4]]),
        message(b'D', &[b"P\0"]),
        execute(1),
        query("SET a.b = 1; FETCH 1 c"),
    ];
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..300 {
        let mut messages = sound.clone();
        let body = &mut messages.choose_mut(&mut random).unwrap()[5..];
        *body.choose_mut(&mut random).unwrap() = *b"\0\x01\xff'(),.$ a9".choose(&mut random).unwrap();
        let replies = Client::of(&served).exchange(&[messages.concat(), sync()]);
        assert!(!replies.contains("XX000") && replies != "closed", "{replies} for {messages:?}");
    }
    assert!(!std::fs::read_to_string(served.folder.path().join("log")).unwrap().contains("panicked"));
}

#[test]
fn the_limits_of_the_service_hold() {
    let served = serve(&["--max-rows", "2", "--max-answer", "2K"]);
    let mut client = Client::of(&served);
    let nested = format!("SELECT {}1{}", "(".repeat(1000), ")".repeat(1000));
    let long = format!("SELECT '{}'", "x".repeat(ciss::MAX_SQL_BYTES));
    let endless = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n FROM t, pg_type) SELECT COUNT(*) FROM t";
    for sql in ["SELECT * FROM books", "SELECT repeat('x', 3000)", "SELECT oid FROM pg_type", &nested, &long, endless] {
        assert_eq!(client.ask(sql), "ERROR 54000", "{sql:.40}");
    }
    assert_eq!(client.ask(&format!("SELECT oid{} FROM pg_type", " + 1".repeat(4000))), "ERROR 54001");
    assert_eq!(client.ask("SET statement_timeout = 50; SELECT pg_sleep(600)"), "ERROR 57014");
    assert_eq!(client.ask(COUNT), "3");
}

#[test]
fn a_query_shares_the_places_of_http_and_stops_when_it_is_cancelled_or_its_client_leaves() {
    let served = serve(&["--max-queries", "1", "--max-query-time", "10m"]).with_ledger();
    let cancel = |key: &[u8]| {
        let request = untyped(&[&80_877_102_u32.to_be_bytes(), key]);
        assert_eq!(Client::sending(served.postgres.as_ref().unwrap(), &request).replies(), "closed");
    };
    let mut client = Client::of(&served);
    client.send(&query(ENDLESS));
    served.wait_for_metric("ciss_queries_in_flight 1");
    cancel(&[&client.key[..7], &[!client.key[7]]].concat());
    assert_eq!(Client::of(&served).ask(COUNT), "ERROR 53000");
    assert_eq!(served.query(serde_json::json!({"sql": COUNT})).refusal(), "429 busy");
    cancel(&client.key);
    assert_eq!(client.replies(), "ERROR 57014");
    served.wait_for_metric("ciss_queries_in_flight 0");
    assert_eq!(client.ask(COUNT), "3");

    client.send(&query(ENDLESS));
    served.wait_for_metric("ciss_queries_in_flight 1");
    drop(client);
    served.wait_for_metric("ciss_queries_in_flight 0");
    served.wait_for_metric(r#"ciss_requests_total{route="postgres",status="08006"} 1"#);
    assert_eq!(Client::of(&served).ask(COUNT), "3");
}

#[test]
fn a_client_that_stalls_is_dropped_and_one_that_idles_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let loopback = "127.0.0.1:0".parse().unwrap();
    let limits = Limits { stall: Duration::from_millis(500), queries: 1, ..Limits::default() };
    let config = Config { listen: loopback, limits, ..Config::default() };
    let mut server = Server::bind(ciss::Database::open(folder.path()).unwrap(), config).unwrap();
    let address = server.also_speak(Postgres::new(server.config(), None), loopback).unwrap().to_string();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    runtime.spawn(server.run(async { _ = stopped.await }));

    let mut idle = Client::at(&address);
    assert_eq!(Client::sending(&address, b"").replies(), "closed");
    assert_eq!(Client::sending(&address, b"\0\0\0\x20\0\x03").replies(), BROKEN);
    assert_eq!(Client::at(&address).exchange(&[query(COUNT)[..9].to_vec()]), BROKEN);

    // One that takes no rows, or fetches none, holds the only place until it loses them.
    let await_place = |client: &mut Client| {
        let tries =
            (0..1200).map(|_| client.ask("SELECT 1")).inspect(|_| std::thread::sleep(Duration::from_millis(50)));
        assert_eq!(tries.into_iter().find(|reply| reply != "ERROR 53000").unwrap(), "1");
    };
    let mut deaf = Client::at(&address);
    deaf.send(&query("SELECT repeat('x', 50000000)"));
    assert_eq!(deaf.receive().unwrap().0, b'T');
    await_place(&mut idle);
    assert_eq!(deaf.replies(), "closed");
    let mut holder = Client::at(&address);
    assert_eq!(holder.ask("DECLARE c CURSOR WITH HOLD FOR SELECT 1"), "");
    await_place(&mut idle);
    assert_eq!(holder.ask("FETCH c"), "ERROR 34000");

    drop(stop);
    assert_eq!(idle.replies(), "FATAL 57P01; closed");
}
