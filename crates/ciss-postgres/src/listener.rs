//! Taking connections, and finding the session that a request to cancel is about.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use ciss_server::{Config, Desk, Protocol};
use pgwire::messages::cancel::CancelRequest;
use pgwire::messages::startup::{BackendKeyData, SecretKey};
use subtle::ConstantTimeEq;
use tokio::net::TcpStream;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout_at};

use crate::failure::{Result, State};
use crate::session::Session;
use crate::settings::Settings;
use crate::wire::{Certificate, Flow, Halt, Opening, Verifier, Wire, violation};

/// Sessions may stay idle for ever, so they get only a part of the server's connections.
const MAX_SESSIONS: usize = 1000;

/// The Postgres side of a server.
pub struct Postgres {
    verifier: Option<Verifier>,
    certificate: Option<Certificate>,
    sessions: Mutex<HashMap<i32, CancelKey>>,
}

struct CancelKey {
    secret: Bytes,
    cancel: Arc<Notify>,
}

/// A session's place among them, which it holds until it ends.
struct Registration<'a> {
    postgres: &'a Postgres,
    number: i32,
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.postgres.sessions().remove(&self.number);
    }
}

impl Postgres {
    /// The server's token, if it has one, is the password. With a certificate, clients must use TLS.
    pub fn new(config: &Config, certificate: Option<Certificate>) -> Self {
        let verifier = config.token.as_deref().map(Verifier::new);
        Self { verifier, certificate, sessions: Mutex::default() }
    }

    fn sessions(&self) -> MutexGuard<'_, HashMap<i32, CancelKey>> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn register(&self, key: CancelKey) -> Result<Registration<'_>> {
        let mut sessions = self.sessions();
        if sessions.len() == MAX_SESSIONS {
            return Err(State::TooManyConnections.because(format!("there are already {MAX_SESSIONS} sessions")));
        }
        let number =
            std::iter::repeat_with(|| rand::random_range(1..i32::MAX)).find(|number| !sessions.contains_key(number));
        let number = number.unwrap_or_default();
        sessions.insert(number, key);
        Ok(Registration { postgres: self, number })
    }

    fn cancel(&self, request: &CancelRequest) {
        let sessions = self.sessions();
        let is_right = |key: &&CancelKey| key.secret.ct_eq(&request.secret_key.to_bytes()).into();
        if let Some(key) = sessions.get(&request.pid).filter(is_right) {
            key.cancel.notify_waiters();
        }
    }

    async fn converse(&self, wire: &mut Wire, opening: Opening, desk: &Desk, closing: watch::Receiver<()>) -> Flow {
        let parameters = match opening {
            Opening::Session(parameters) => parameters,
            Opening::Cancel(request) => {
                self.cancel(&request);
                return Ok(());
            }
        };
        let secret = match wire.takes_long_keys() {
            true => SecretKey::Bytes(rand::random::<[u8; 32]>().to_vec().into()),
            false => SecretKey::I32(rand::random()),
        };
        let cancel = Arc::new(Notify::new());
        let registration = self.register(CancelKey { secret: secret.to_bytes(), cancel: cancel.clone() })?;
        let settings = Settings::at_startup(parameters, registration.number)?;
        Session::new(wire, desk, settings, cancel).run(BackendKeyData::new(registration.number, secret), closing).await
    }
}

impl Protocol for Postgres {
    async fn serve(&self, stream: TcpStream, desk: Desk, mut closing: watch::Receiver<()>) {
        let stall = desk.limits().stall;
        let deadline = Instant::now() + stall;
        let arrival = tokio::select! {
            arrival = timeout_at(deadline, Wire::new(stream, stall)) => arrival,
            _ = closing.changed() => return,
        };
        let Ok((mut wire, is_direct)) = arrival else { return };
        let opening =
            timeout_at(deadline, wire.open(is_direct, self.certificate.as_ref(), self.verifier.as_ref())).await;
        let ending = match opening {
            Ok(Ok(opening)) => self.converse(&mut wire, opening, &desk, closing).await,
            Ok(Err(halt)) => Err(halt),
            Err(_) => Err(violation(format!("the client was not let in within {stall:?}"))),
        };
        wire.close(ending.err().unwrap_or(Halt::Gone)).await;
    }
}
