//! `ciss serve`, over real connections.

mod client;
#[cfg(target_os = "linux")]
mod greed;
mod limits;
mod postgres;

use serde_json::{Value, json};

use self::client::Served;
use crate::support::{run, succeed};

const SAMPLED: &str = "SELECT SUM(amount) AS v FROM ledger WHERE kind = 'premium' AND policy_id % 10 < 7";

fn timeless(mut answer: Value) -> Value {
    assert!(answer["elapsed_ms"].take().is_f64());
    answer
}

#[test]
fn answers_and_rounds_are_those_of_the_command_line() {
    let served = Served::start(&[]).with_ledger();
    let flags = ["--within", "2%", "--confidence", "99%", "--format", "json", "--trace", "trace"];
    let printed = succeed(served.folder.path(), &[&["query", "db", SAMPLED], &flags[..]].concat());
    let request = json!({"sql": SAMPLED, "within": "2%", "confidence": 0.99});
    let answer = timeless(served.query(request.clone()).json());
    assert_eq!(answer["stop"], "tolerance");
    assert_eq!(answer, timeless(serde_json::from_str(&printed).unwrap()));

    let stream = served.ask("POST /query", "Accept: text/event-stream\r\n", &request.to_string());
    assert!(stream.head.contains("content-type: text/event-stream"), "{}", stream.head);
    let parse = |line: &str| timeless(serde_json::from_str(line).unwrap());
    let events: Vec<_> = stream.body.split_terminator("\n\n").map(|event| parse(&event["data: ".len()..])).collect();
    let trace = std::fs::read_to_string(served.folder.path().join("trace")).unwrap();
    assert!(events.len() > 1);
    assert_eq!(events, trace.lines().map(parse).collect::<Vec<_>>());

    assert_eq!(served.query(json!({"sql": SAMPLED})).json()["stop"], "exact");
    assert_eq!(served.query(json!({"sql": SAMPLED, "within": "5%", "method": "pooled"})).json()["method"], "pooled");
    let explained = served.query(json!({"sql": SAMPLED, "width": 2e7, "floor": "1K", "explain": true})).json();
    let cell = |part: &str| explained["rows"][0][0][part].as_f64().unwrap();
    assert!(cell("high") - cell("low") <= 2e7);
    assert!(explained["explanation"]["strata"].as_array().unwrap().len() > 10);
}

#[test]
fn queries_sent_together_each_get_their_own_answer_or_error() {
    let served = Served::start(&[]).with_ledger();
    let requests = [
        json!({"sql": SAMPLED, "within": "2%"}),
        json!({"sql": "SELECT nothing FROM books"}),
        json!({"sql": "SELECT 'a\nb' ERROR WITHIN 1"}),
        json!({"sql": "SELECT 'a\nb'"}),
    ];
    let together = served.ask("POST /queries", "", &json!(requests).to_string());
    let read = |text: &str| match serde_json::from_str::<Value>(text).unwrap() {
        refusal if refusal["error"].is_string() => refusal,
        answer => timeless(answer),
    };
    let apart = requests.map(|request| read(&served.query(request).body));
    assert_eq!(together.body.lines().map(read).collect::<Vec<_>>(), apart);
    assert_eq!((&apart[0]["stop"], &apart[1]["code"]), (&json!("tolerance"), &json!("bad_sql")));
    assert!(apart[2]["error"].as_str().unwrap().contains("write 1% for a share"));
    let unclear = served.ask("POST /queries", "", r#"[{"sql": "SELECT 1", "within": "1"}]"#);
    assert!(unclear.body.starts_with(r#"{"error":"a tolerance of 1 is unclear"#), "{}", unclear.body);
    for body in [json!({"sql": "SELECT 1"}), json!([["SELECT 1"]]), json!(vec![json!({"sql": "SELECT 1"}); 17])] {
        assert_eq!(served.ask("POST /queries", "", &body.to_string()).refusal(), "400 bad_request");
    }
}

#[test]
fn tables_are_listed_as_other_processes_change_them() {
    let served = Served::start(&[]);
    assert_eq!(served.ask("GET /tables/Books", "", "").json()["measures"][0]["total"], "-889.75");
    succeed(served.folder.path(), &["load", "db", "books.csv", "--table", "more books"]);
    succeed(served.folder.path(), &["drop", "db", "books"]);
    let tables = served.ask("GET /tables", "", "").json()["tables"].take();
    assert_eq!((&tables[0]["name"], &tables[0]["columns"][1]["name"]), (&json!("more books"), &json!("amount")));
    assert_eq!(served.ask("GET /tables/more%20books", "", "").json()["rows"], 3);
    assert_eq!(served.ask("GET /tables/books", "", "").refusal(), "404 not_found");
    assert_eq!(served.ask("GET /tables/..%2Fdb", "", "").refusal(), "400 bad_request");
}

#[test]
fn versions_are_listed_and_queried() {
    let served = Served::start(&["--allow-writes"]);
    served.ask("POST /tables/books/append?message=late%20fee", "", "amount,kind\n1.25,fee\n");
    succeed(served.folder.path(), &["tag", "db", "books", "close", "--version", "1"]);
    let page = |query: &str| served.ask(&format!("GET /tables/books/versions?{query}"), "", "");
    let (latest, rest) = (page("limit=1").json(), page("before=2").json());
    assert_eq!((&latest["more"], &latest["versions"][0]["message"]), (&json!(true), &json!("late fee")));
    assert_eq!((&rest["more"], &rest["versions"][0]["tags"]), (&json!(false), &json!(["close"])));
    assert_eq!([page("limit=0").refusal(), page("after=1").refusal()], ["400 bad_request"; 2]);
    assert_eq!(served.ask("GET /tables/none/versions", "", "").refusal(), "404 not_found");

    let answer = served.query(json!({"sql": "SELECT COUNT(*) FROM books AT (TAG => 'close')"})).json();
    assert_eq!((&answer["rows"], &answer["tables"]["books"]["version"]), (&json!([[3]]), &json!(1)));
    let listed = served.query(json!({"sql": "SELECT DISTINCT _version FROM books ORDER BY 1"})).json();
    assert_eq!(listed["rows"], json!([[1], [2]]));
}

#[test]
fn an_upload_is_appended_once_and_whole_and_only_if_writes_are_allowed() {
    let march = "amount;kind\n1,25;fee\n";
    assert_eq!(Served::start(&[]).ask("POST /tables/books/append", "", march).refusal(), "403 forbidden");

    let served = Served::start(&["--allow-writes", "--max-upload", "100"]);
    let append = |query: &str, body: &str| served.ask(&format!("POST /tables/books/append?{query}"), "", body);
    assert_eq!(append("dry_run=true&decimal_mark=comma", march).json()["commit"], Value::Null);
    let receipt = append("name=march.csv&decimal_mark=comma", march).json();
    assert_eq!((&receipt["rows"], &receipt["commit"]["files"][0]["path"]), (&json!(1), &json!("march.csv")));
    assert_eq!(append("decimal_mark=comma", march).refusal(), "409 conflict");

    let misfit = append("name=april.csv", "kind,amount\nfee,1.00\nfee,plenty\nfee,2.00\n");
    assert_eq!(misfit.refusal(), "400 bad_file");
    assert!(misfit.body.contains("\"april.csv: line 3"), "{}", misfit.body);
    assert_eq!(append("name=..%2Fout.csv", march).refusal(), "400 bad_request");
    assert_eq!(append("dryrun=true", march).refusal(), "400 bad_request");
    assert_eq!(append("", &march.repeat(10)).refusal(), "413 too_large");
    assert_eq!(served.ask("POST /tables/other/append", "", march).refusal(), "404 not_found");
    let cut_short =
        "POST /tables/books/append HTTP/1.1\r\nHost: localhost\r\nContent-Length: 90\r\n\r\nkind,amount\nfee,5\n";
    let stream = client::send_raw(&served.address, cut_short.as_bytes());
    stream.shutdown(std::net::Shutdown::Write).unwrap();
    assert_ne!(client::Reply::read(stream).status, 200);
    assert_eq!(served.query(json!({"sql": "SELECT SUM(amount) FROM books"})).json()["rows"], json!([[-888.5]]));
}

#[test]
fn an_upload_takes_the_options_of_a_load() {
    let served = Served::start(&["--allow-writes"]);
    let statement = "kind,memo,amount\nfee,a,5.00 DR\nfee,b,1.00 CR\nfee,c,9.00 CR\n";
    let append = |query: &str| {
        served.ask(&format!("POST /tables/books/append?debit=negative&exclude=memo&{query}"), "", statement)
    };
    assert_eq!(append("skip_lines=four").refusal(), "400 bad_request");
    assert_eq!(append("expect_total=-4").refusal(), "409 conflict");
    assert_eq!(append("skip_lines=4&expect_rows=2&expect_total=-4").json()["rows"], json!(2));
}

#[test]
fn foreign_hosts_and_origins_are_refused() {
    let served = Served::start(&["--allow-host", "books.test"]);
    let status = |headers: &str| served.ask("POST /query", headers, r#"{"sql": "SELECT 1"}"#).status;
    let own = format!("Origin: http://{}\r\n", served.address);
    for headers in ["", &own, "Host: localhost:1\r\n", "Host: [::1]\r\n", "Host: Books.test\r\n"] {
        assert_eq!(status(headers), 200, "{headers}");
    }
    let hosts = ["Host: other.test", "Host: localhost.other.test", "Host: other.test@localhost", "Host:"];
    let origins =
        ["Origin: http://other.test", "Origin: null", "Origin: http://127.0.0.1:1", "Sec-Fetch-Site: cross-site"];
    for header in hosts.iter().chain(&origins) {
        assert_eq!(status(&format!("{header}\r\n")), 403, "{header}");
    }
}

#[test]
fn a_token_guards_all_data_and_is_needed_beyond_loopback() {
    let served = Served::start(&["--token", "open-sesame"]);
    let status = |request, token: &str| served.ask(request, &format!("Authorization: Bearer {token}\r\n"), "").status;
    for request in ["POST /query", "GET /tables", "GET /tables/books", "GET /metrics", "POST /tables/books/append"] {
        let statuses = [served.ask(request, "", "").status, status(request, "open-sesam"), status(request, "")];
        assert_eq!(statuses, [401; 3], "{request}");
    }
    assert_eq!([status("GET /tables", "open-sesame"), status("GET /health", ""), status("GET /", "")], [200; 3]);

    let config = ciss_server::Config { listen: "0.0.0.0:0".parse().unwrap(), ..Default::default() };
    let refused = ciss_server::Server::bind(ciss::Database::open(served.folder.path()).unwrap(), config);
    assert!(matches!(refused, Err(ciss_server::ServeError::TokenNeeded(_))));
    let taken = run(served.folder.path(), &["serve", "db", "--listen", &served.address]);
    assert!(taken.status == Some(1) && taken.stderr.contains("cannot listen on"), "{}", taken.stderr);
}

#[test]
fn sql_reaches_no_file_and_changes_nothing() {
    let served = Served::start(&["--allow-writes"]);
    for sql in [
        "SELECT * FROM 'books.csv'",
        "SELECT * FROM read_csv('books.csv')",
        "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 'books.csv'",
        "COPY books TO 'out.csv'",
        "DROP TABLE books",
    ] {
        assert_eq!(served.query(json!({"sql": sql})).status, 400, "{sql}");
    }
    assert!(!served.folder.path().join("out.csv").exists());
}

#[cfg(unix)]
#[test]
fn sigterm_lets_a_request_finish_and_the_log_is_json() {
    let mut served = Served::start(&["--max-query-time", "2s"]).with_ledger();
    let running = served.send("POST /query", "", limits::ENDLESS.as_bytes());
    served.wait_for_metric("ciss_queries_in_flight 1");
    assert!(std::process::Command::new("kill").arg(served.process.id().to_string()).status().unwrap().success());
    assert_eq!(client::Reply::read(running).refusal(), "413 time_limit");
    assert!(served.process.wait().unwrap().success());
    let log = std::fs::read_to_string(served.folder.path().join("log")).unwrap();
    let last = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).reduce(|_, next| next).unwrap();
    assert_eq!((&last["route"], &last["status"]), (&json!("/query"), &json!(413)));
}
