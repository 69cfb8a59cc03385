//! A served database, and just enough HTTP to send it anything.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{command, succeed};

pub const PATIENCE: Duration = Duration::from_secs(60);

/// `ciss serve` on a free port, over the database `db` in its own folder.
pub struct Served {
    pub folder: TempDir,
    pub process: Child,
    pub address: String,
    /// Where it speaks Postgres, if it was asked to.
    pub postgres: Option<String>,
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Served {
    /// Serves a table `books` of three rows.
    pub fn start(flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("books.csv"), "kind,amount\nfee,10.50\nfee,-0.25\nclaim,-900.00\n").unwrap();
        succeed(folder.path(), &["load", "db", "books.csv", "--seed", "7"]);
        let log = std::fs::File::create(folder.path().join("log")).unwrap();
        let mut serve = command(folder.path(), &["serve", "db", "--listen", "127.0.0.1:0", "--threads", "2"]);
        let mut process =
            serve.args(flags).env_remove("CISS_TOKEN").stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut next_address = || lines.next().unwrap().unwrap().split_once("://").unwrap().1.to_owned();
        let address = next_address();
        Self { folder, process, address, postgres: flags.contains(&"--postgres").then(next_address) }
    }

    /// Loads a table `ledger` that is large enough to sample, from another process.
    pub fn with_ledger(self) -> Self {
        succeed(self.folder.path(), &["generate", "ledger.parquet", "--rows", "400K"]);
        succeed(self.folder.path(), &["load", "db", "ledger.parquet", "--seed", "1"]);
        self
    }

    /// Sends a request such as `GET /health`. Each of `headers` ends in CRLF; a Host among them replaces the true one.
    pub fn send(&self, request: &str, headers: &str, body: &[u8]) -> TcpStream {
        let host = if headers.contains("Host:") { String::new() } else { format!("Host: {}\r\n", self.address) };
        let head = format!("{request} HTTP/1.0\r\n{host}{headers}Content-Length: {}\r\n\r\n", body.len());
        send_raw(&self.address, &[head.as_bytes(), body].concat())
    }

    pub fn ask(&self, request: &str, headers: &str, body: &str) -> Reply {
        Reply::read(self.send(request, headers, body.as_bytes()))
    }

    pub fn query(&self, body: Value) -> Reply {
        self.ask("POST /query", "", &body.to_string())
    }

    /// The numbers of its worker processes.
    #[cfg(target_os = "linux")]
    pub fn workers(&self) -> Vec<u32> {
        let numbers =
            std::fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        numbers.filter(|&process| process_figures(process).first() == Some(&self.process.id().into())).collect()
    }

    /// The processor time that it and all its workers have taken, in hundredths of a second.
    #[cfg(target_os = "linux")]
    pub fn processor_ticks(&self) -> i64 {
        let processes = self.workers().into_iter().chain([self.process.id()]);
        processes.map(|process| process_figures(process).iter().skip(10).take(4).sum::<i64>()).sum()
    }

    pub fn wait_for_metric(&self, line: &str) {
        let started = Instant::now();
        loop {
            let metrics = self.ask("GET /metrics", "", "").body;
            if metrics.lines().any(|found| found == line) {
                return;
            }
            assert!(started.elapsed() < PATIENCE, "no {line} in\n{metrics}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The figures of a process's `stat` file, from its parent's number on.
#[cfg(target_os = "linux")]
fn process_figures(process: u32) -> Vec<i64> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    let figures = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(1);
    figures.map(|figure| figure.parse().unwrap_or(0)).collect()
}

pub fn send_raw(address: &str, bytes: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(bytes).unwrap();
    stream
}

impl Reply {
    /// Reads until the server closes the connection. A connection that is just dropped has status 0.
    pub fn read(mut stream: TcpStream) -> Self {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap_or_default();
        let status = head.split(' ').nth(1).map_or(0, |status| status.parse().unwrap());
        Self { status, head: head.to_owned(), body: body.to_owned() }
    }

    /// The body of a success.
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    /// The status and code of a refusal, such as `400 bad_sql`.
    pub fn refusal(&self) -> String {
        let body: Value = serde_json::from_str(&self.body).unwrap();
        format!("{} {}", self.status, body["code"].as_str().unwrap_or(&self.body))
    }
}
