//! The HTTP service of CISS and its web page, on the public API of the [`ciss`] library.
//!
//! ```no_run
//! use ciss_server::{Config, Server};
//!
//! let server = Server::bind(ciss::Database::open("books")?, Config::default())?;
//! println!("http://{}", server.address());
//! server.run_until_signal()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each request is reported through `tracing`; the caller chooses the subscriber.

#![forbid(unsafe_code)]

mod append;
mod body;
mod config;
mod connection;
mod guard;
mod lanes;
mod metrics;
mod openapi;
mod origins;
mod page;
mod protocol;
mod query;
mod refusal;
mod routes;
mod server;
mod service;
mod status;
mod tables;
mod work;
mod worker;
mod workers;

pub use config::{Config, Limits, WorkerCommand};
pub use connection::close_gently;
pub use origins::Origin;
pub use protocol::{Allowance, Desk, Protocol, Task};
pub use refusal::{Code, Refusal};
pub use server::{ServeError, Server};
pub use work::{Outcome, Trial};
pub use worker::{work, work_on};
