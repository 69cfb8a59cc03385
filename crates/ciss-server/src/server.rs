//! Listening, and shutting down.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use ciss::Database;
use futures::future::{BoxFuture, FutureExt, select_all};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::service::Service;
use crate::{Config, Desk, Protocol, connection, routes};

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

/// Serves one connection.
type Handler = Box<dyn Fn(TcpStream, Desk, watch::Receiver<()>) -> BoxFuture<'static, ()> + Send + Sync>;

/// Takes an address, if the configuration keeps strangers out of it.
fn listen(address: SocketAddr, config: &Config) -> Result<std::net::TcpListener, ServeError> {
    match &config.token {
        None if !address.ip().is_loopback() => return Err(ServeError::TokenNeeded(address)),
        Some(token) if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            return Err(ServeError::BadToken);
        }
        _ => {}
    }
    let listener = std::net::TcpListener::bind(address).map_err(|error| ServeError::Listen(address, error))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// A server that holds its address and is ready to run.
pub struct Server {
    listener: std::net::TcpListener,
    others: Vec<(std::net::TcpListener, Handler)>,
    database: Database,
    config: Config,
}

impl Server {
    /// Checks the configuration and takes the address.
    pub fn bind(database: Database, mut config: Config) -> Result<Self, ServeError> {
        let listener = listen(config.listen, &config)?;
        config.listen = listener.local_addr()?;
        Ok(Self { listener, others: Vec::new(), database, config })
    }

    /// Takes a second address for another protocol, under the same rules, and gives it with its port.
    pub fn also_speak(&mut self, protocol: impl Protocol, address: SocketAddr) -> Result<SocketAddr, ServeError> {
        let listener = listen(address, &self.config)?;
        let address = listener.local_addr()?;
        let protocol = Arc::new(protocol);
        let handler: Handler = Box::new(move |stream, desk, closing| {
            let protocol = protocol.clone();
            async move { protocol.serve(stream, desk, closing).await }.boxed()
        });
        self.others.push((listener, handler));
        Ok(address)
    }

    /// What it was bound with.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The address, with the port that was picked if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.config.listen
    }

    /// Serves on the caller's Tokio runtime until `shutdown` ends. Requests in progress then get ten seconds.
    pub async fn run(self, shutdown: impl Future<Output = ()>) -> Result<(), ServeError> {
        let stall = self.config.limits.stall;
        tracing::info!(address = %self.config.listen, allow_writes = self.config.allow_writes, "listening");
        let desk = Desk(Arc::new(Service::new(self.database, self.config)));
        let router = routes::router(desk.0.clone());
        let http: Handler =
            Box::new(move |stream, _, closing| connection::serve(stream, router.clone(), stall, closing).boxed());
        let (listeners, handlers): (Vec<_>, Vec<_>) = self.others.into_iter().chain([(self.listener, http)]).unzip();
        let listeners = listeners.into_iter().map(TcpListener::from_std).collect::<io::Result<Vec<_>>>()?;
        let closing = watch::Sender::new(());
        let mut connections = JoinSet::new();
        let mut shutdown = pin!(shutdown);
        loop {
            let arrival = select_all(listeners.iter().map(|listener| listener.accept().boxed()));
            tokio::select! {
                () = &mut shutdown => break,
                Some(_) = connections.join_next() => {}
                (accepted, place, _) = arrival, if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((stream, _)) => {
                        connection::prepare(&stream, stall);
                        connections.spawn(handlers[place](stream, desk.clone(), closing.subscribe()));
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
        drop((listeners, closing));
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
