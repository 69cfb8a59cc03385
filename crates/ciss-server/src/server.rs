//! Listening, and shutting down.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use ciss::Database;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::{Config, connection, routes};

/// Further clients wait in the listener's backlog.
const MAX_CONNECTIONS: usize = 10_000;
/// How long requests in progress get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(10);

/// Why a server cannot start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// Other machines could reach the address, and nothing would keep them out.
    #[error("{0} is not a loopback address, so a bearer token is needed; set CISS_TOKEN")]
    TokenNeeded(SocketAddr),
    /// The token cannot be sent in a header.
    #[error("the token must be one or more ASCII letters, digits or punctuation marks")]
    BadToken,
    /// The address is taken, or is not this machine's.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, #[source] io::Error),
    /// Threads or signal handlers could not be set up.
    #[error("cannot start the server: {0}")]
    Start(#[from] io::Error),
}

/// A server that holds its address and is ready to run.
pub struct Server {
    listener: std::net::TcpListener,
    database: Database,
    config: Config,
}

impl Server {
    /// Checks the configuration and takes the address.
    pub fn bind(database: Database, mut config: Config) -> Result<Self, ServeError> {
        match &config.token {
            None if !config.listen.ip().is_loopback() => return Err(ServeError::TokenNeeded(config.listen)),
            Some(token) if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Err(ServeError::BadToken);
            }
            _ => {}
        }
        let listener =
            std::net::TcpListener::bind(config.listen).map_err(|error| ServeError::Listen(config.listen, error))?;
        listener.set_nonblocking(true)?;
        config.listen = listener.local_addr()?;
        Ok(Self { listener, database, config })
    }

    /// The address, with the port that was picked if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.config.listen
    }

    /// Serves on the caller's Tokio runtime until `shutdown` ends. Requests in progress then get ten seconds.
    pub async fn run(self, shutdown: impl Future<Output = ()>) -> Result<(), ServeError> {
        let (listener, stall) = (TcpListener::from_std(self.listener)?, self.config.limits.stall);
        tracing::info!(address = %self.config.listen, allow_writes = self.config.allow_writes, "listening");
        let router = routes::router(self.database, self.config);
        let (closing, mut connections, mut shutdown) = (watch::Sender::new(()), JoinSet::new(), pin!(shutdown));
        loop {
            tokio::select! {
                () = &mut shutdown => break,
                Some(_) = connections.join_next() => {}
                accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((stream, _)) => {
                        connections.spawn(connection::serve(stream, router.clone(), stall, closing.subscribe()));
                    }
                    // Most likely file descriptors have run out, which passes as connections end.
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        sleep(Duration::from_millis(100)).await;
                    }
                },
            }
        }
        tracing::info!("shutting down");
        drop((listener, closing));
        let _ = timeout(GRACE, async { while connections.join_next().await.is_some() {} }).await;
        // Dropping a request cancels its query or load.
        connections.shutdown().await;
        Ok(())
    }

    /// Serves on threads of its own until Ctrl-C or SIGTERM. It must be called outside any async runtime.
    pub fn run_until_signal(self) -> Result<(), ServeError> {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.thread_name("ciss-serve").thread_stack_size(16 << 20).enable_all().build()?;
        let outcome = runtime.block_on(async { self.run(signalled()?).await });
        runtime.shutdown_timeout(GRACE);
        outcome
    }
}

fn signalled() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
