//! The Postgres protocol of CISS, spoken by a [`ciss_server::Server`] beside HTTP.
//!
//! ```no_run
//! use ciss_postgres::Postgres;
//! use ciss_server::{Config, Server};
//!
//! let mut server = Server::bind(ciss::Database::open("books")?, Config::default())?;
//! let postgres = Postgres::new(server.config(), None);
//! println!("postgresql://{}", server.also_speak(postgres, "127.0.0.1:5433".parse()?)?);
//! server.run_until_signal()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The program that [`ciss_server::Config::worker`] names must then call [`ciss_server::work_on`] for [`Task`].

#![forbid(unsafe_code)]

mod catalog;
mod failure;
mod listener;
mod rows;
mod session;
mod settings;
mod sql;
mod task;
mod values;
mod wire;

pub use listener::Postgres;
pub use task::Task;
pub use wire::{Certificate, CertificateError};
