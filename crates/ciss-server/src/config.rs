//! What the operator chooses.

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

/// Where a server listens and what it allows. The default is loopback only, and read-only.
#[derive(Clone)]
pub struct Config {
    /// The address. Any but a loopback one needs a `token`.
    pub listen: SocketAddr,
    /// The bearer token that every request for data must carry.
    pub token: Option<String>,
    /// The names that clients may reach the server by, besides `localhost` and its own addresses.
    pub hosts: Vec<String>,
    /// The other sites whose pages may ask, and read the answers.
    pub origins: Vec<crate::Origin>,
    /// Whether uploaded files may be appended to tables.
    pub allow_writes: bool,
    /// How much clients may ask for.
    pub limits: Limits,
    /// How to start a process for the queries whose memory and time have no known bound.
    ///
    /// Without it they run in this one, and a greedy statement can end it.
    pub worker: Option<WorkerCommand>,
    /// Where the database is, so that the page can show the command that loads a first table.
    pub location: Option<String>,
}

impl Config {
    /// The location, unless clients may be on other machines.
    pub(crate) fn location_for_clients(&self) -> Option<String> {
        let is_local = self.listen.ip().is_loopback() && self.hosts.is_empty();
        if is_local { self.location.clone() } else { None }
    }
}

/// A program that opens the served database and calls [`crate::work`] on it.
#[derive(Debug, Clone)]
pub struct WorkerCommand {
    /// The executable.
    pub program: PathBuf,
    /// Its arguments.
    pub arguments: Vec<OsString>,
}

impl Default for Config {
    fn default() -> Self {
        let listen = (Ipv4Addr::LOCALHOST, 7878).into();
        Self {
            listen,
            token: None,
            hosts: Vec::new(),
            origins: Vec::new(),
            allow_writes: false,
            limits: Limits::default(),
            worker: None,
            location: None,
        }
    }
}

/// How much clients may ask for. The memory of queries is limited by [`ciss::Settings::memory`].
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The queries that may be running or waiting at once.
    pub queries: usize,
    /// How long a query may take, waiting included.
    pub query_time: Duration,
    /// The rows of one answer.
    pub rows: usize,
    /// The bytes of one answer.
    pub answer_bytes: usize,
    /// The bytes of one uploaded file.
    pub upload_bytes: u64,
    /// How long a client may stall while it sends a request or takes an answer, or stay idle between requests.
    pub stall: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            queries: 256,
            query_time: Duration::from_secs(60),
            rows: 1_000_000,
            answer_bytes: 100_000_000,
            upload_bytes: 2_000_000_000,
            stall: Duration::from_secs(30),
        }
    }
}
