//! `ciss serve`.

use std::io::Write;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ciss_postgres::{Certificate, Postgres};
use ciss_server::{Config, Limits, Origin, Server, WorkerCommand};
use clap::Args;
use tracing::level_filters::LevelFilter;

use super::Place;
use crate::Outcome;
use crate::log::Log;

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    place: Place,
    /// The address and port. Any but a loopback address needs a token
    #[arg(long, value_name = "ADDRESS", default_value_t = Config::default().listen, value_parser = address)]
    listen: SocketAddr,
    /// The bearer token that requests must carry. Prefer the variable, since other users can see flags
    #[arg(long, env = "CISS_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A name that clients may reach the server by, besides localhost and its addresses (repeatable)
    #[arg(long = "allow-host", value_name = "NAME")]
    hosts: Vec<String>,
    /// A site whose pages may ask, such as https://dash.example.com (repeatable)
    #[arg(long = "allow-origin", value_name = "URL")]
    origins: Vec<Origin>,
    /// Let clients append files to tables
    #[arg(long)]
    allow_writes: bool,
    /// What is logged to standard error: off, error, warn or info
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log: LevelFilter,
    #[command(flatten)]
    postgres: PostgresFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Postgres")]
struct PostgresFlags {
    /// Also speak the Postgres protocol at this address and port. The token, if there is one, is the password
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    postgres: Option<SocketAddr>,
    /// A certificate and its chain, in PEM. Postgres clients must then use TLS
    #[arg(long, value_name = "FILE", requires_all = ["postgres", "postgres_key"])]
    postgres_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "postgres_cert")]
    postgres_key: Option<PathBuf>,
}

impl PostgresFlags {
    /// The address at which the server now speaks Postgres, if it is to.
    fn add_to(self, server: &mut Server) -> Outcome<Option<SocketAddr>> {
        let Some(address) = self.postgres else { return Ok(None) };
        let certificate = self.postgres_cert.zip(self.postgres_key).map(|(chain, key)| Certificate::read(&chain, &key));
        let postgres = Postgres::new(server.config(), certificate.transpose()?);
        Ok(Some(server.also_speak(postgres, address)?))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
struct LimitFlags {
    /// The queries that may be running or waiting at once
    #[arg(long, value_name = "N", default_value_t = Limits::default().queries, value_parser = size)]
    max_queries: usize,
    /// How long a query may take, waiting included [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = ciss::parse_duration)]
    max_query_time: Option<Duration>,
    /// The rows of one answer
    #[arg(long, value_name = "N", default_value_t = Limits::default().rows, value_parser = size)]
    max_rows: usize,
    /// The bytes of one answer
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().answer_bytes, value_parser = size)]
    max_answer: usize,
    /// The bytes of one uploaded file
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().upload_bytes, value_parser = ciss::parse_count)]
    max_upload: u64,
}

fn address(text: &str) -> Outcome<SocketAddr> {
    let found = text.to_socket_addrs().ok().and_then(|addresses| addresses.min());
    Ok(found.ok_or("write an address and a port, such as 127.0.0.1:7878")?)
}

fn size(text: &str) -> Outcome<usize> {
    match ciss::parse_count(text)? {
        0 => Err("it must be at least 1".into()),
        count => Ok(count.try_into()?),
    }
}

/// The database's name, as a command in any directory would give it.
fn location(path: &Path) -> Option<String> {
    match path.to_str()? {
        url if url.contains("://") => Some(url.to_owned()),
        _ => std::path::absolute(path).ok()?.to_str().map(str::to_owned),
    }
}

impl Serve {
    /// `itself` starts this program again.
    pub fn run(self, mut itself: WorkerCommand, out: &mut dyn Write) -> Outcome {
        let Self { place, listen, token, hosts, origins, allow_writes, log, postgres, limits } = self;
        let limits = Limits {
            queries: limits.max_queries,
            query_time: limits.max_query_time.unwrap_or(Limits::default().query_time),
            rows: limits.max_rows,
            answer_bytes: limits.max_answer,
            upload_bytes: limits.max_upload,
            ..Limits::default()
        };
        let database = place.open()?;
        let settings = database.settings();
        // A worker spills to disk at this much, which leaves room for what it does not count.
        let memory = format!("--memory={}", settings.memory / 4 * 3);
        let spill = format!("--spill={}", place.spill.unwrap_or(2 * settings.memory as u64));
        let threads = format!("--threads={}", settings.threads);
        itself.arguments.extend(["worker", &memory, &spill, &threads, "--"].map(Into::into));
        itself.arguments.push(place.path.clone().into());
        let location = location(&place.path);
        let config = Config { listen, token, hosts, origins, allow_writes, limits, worker: Some(itself), location };
        let mut server = Server::bind(database.clone(), config)?;
        let postgres = postgres.add_to(&mut server)?;
        let _log = Log::start(log)?;
        if let Err(cause) = database.table_names() {
            tracing::warn!(%cause, "there is nothing to serve yet");
        }
        writeln!(out, "Serving {} at http://{}", place.path.display(), server.address())?;
        if let Some(address) = postgres {
            writeln!(out, "Serving {} at postgresql://{address}", place.path.display())?;
        }
        out.flush()?;
        Ok(server.run_until_signal()?)
    }
}
