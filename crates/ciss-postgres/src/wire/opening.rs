//! From a new connection to a client that may ask: TLS, the startup message and the password.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::BytesMut;
use pgwire::messages::cancel::CancelRequest;
use pgwire::messages::response::{GssEncResponse, SslResponse};
use pgwire::messages::startup::{Authentication, NegotiateProtocolVersion, Startup};
use pgwire::messages::{DecodeContext, PgWireFrontendMessage, ProtocolVersion, SslNegotiationMetaMessage};
use tokio::net::TcpStream;

use super::{Certificate, Flow, Halt, MAX_OPENING_BYTES, Verifier, Wire, violation};
use crate::failure::State;

/// The first byte of a TLS handshake.
const HANDSHAKE: u8 = 0x16;

/// What a connection is for.
pub(crate) enum Opening {
    Session(BTreeMap<String, String>),
    Cancel(CancelRequest),
}

impl Wire {
    /// Also says whether the client begins with TLS at once.
    pub async fn new(stream: TcpStream, stall: Duration) -> (Self, bool) {
        let mut first = [0];
        let is_direct = stream.peek(&mut first).await.is_ok() && first == [HANDSHAKE];
        let wire = Self {
            stream: Box::new(stream),
            input: BytesMut::new(),
            output: BytesMut::new(),
            context: DecodeContext::default(),
            stall,
        };
        (wire, is_direct)
    }

    pub async fn open(
        &mut self,
        is_direct: bool,
        certificate: Option<&Certificate>,
        verifier: Option<&Verifier>,
    ) -> Flow<Opening> {
        let mut unused_certificate = certificate;
        if is_direct && let Some(certificate) = unused_certificate.take() {
            self.encrypt(certificate).await?;
        }
        // A client may ask for each of two kinds of encryption before it starts.
        for _ in 0..3 {
            match self.receive_untyped().await? {
                PgWireFrontendMessage::SslNegotiation(SslNegotiationMetaMessage::PostgresSsl(_)) => {
                    self.send(if unused_certificate.is_some() { SslResponse::Accept } else { SslResponse::Refuse });
                    if let Some(certificate) = unused_certificate.take() {
                        self.encrypt(certificate).await?;
                    }
                }
                PgWireFrontendMessage::SslNegotiation(_) => self.send(GssEncResponse::Refuse),
                PgWireFrontendMessage::CancelRequest(request) => return Ok(Opening::Cancel(request)),
                PgWireFrontendMessage::Startup(_) if unused_certificate.is_some() => {
                    return Err(State::Unauthorized
                        .because("this server takes only TLS; connect with sslmode=require")
                        .into());
                }
                PgWireFrontendMessage::Startup(startup) => {
                    return self.start(startup, verifier).await.map(Opening::Session);
                }
                _ => break,
            }
        }
        Err(violation("expected a startup message"))
    }

    async fn receive_untyped(&mut self) -> Flow<PgWireFrontendMessage> {
        let size = self.gather(0, MAX_OPENING_BYTES).await?;
        let mut frame = self.input.split_to(size);
        self.context.awaiting_frontend_ssl = true;
        let request = self.decode(&mut frame)?;
        self.context.awaiting_frontend_ssl = false;
        match request {
            PgWireFrontendMessage::SslNegotiation(SslNegotiationMetaMessage::None) => self.decode(&mut frame),
            request => Ok(request),
        }
    }

    async fn encrypt(&mut self, certificate: &Certificate) -> Flow {
        self.flush().await?;
        // Someone on the way could have added these bytes, and they would pass for the client's own.
        if !self.input.is_empty() {
            return Err(Halt::Gone);
        }
        let plain = std::mem::replace(&mut self.stream, Box::new(tokio::io::empty()));
        self.stream = Box::new(certificate.0.accept(plain).await?);
        Ok(())
    }

    async fn start(&mut self, mut startup: Startup, verifier: Option<&Verifier>) -> Flow<BTreeMap<String, String>> {
        if startup.protocol_number_major != 3 {
            return Err(State::Unsupported.because("this server speaks versions 3.0 and 3.2 of the protocol").into());
        }
        let version =
            if startup.protocol_number_minor < 2 { ProtocolVersion::PROTOCOL3_0 } else { ProtocolVersion::PROTOCOL3_2 };
        let extensions: Vec<String> =
            startup.parameters.extract_if(.., |name, _| name.starts_with("_pq_.")).map(|(name, _)| name).collect();
        if version.version_number().1 != startup.protocol_number_minor || !extensions.is_empty() {
            self.send(NegotiateProtocolVersion::new(version.into(), extensions));
        }
        self.context.protocol_version = version;
        self.context.awaiting_frontend_startup = false;
        if let Some(verifier) = verifier {
            self.context.authentication_in_progress = true;
            self.authenticate(verifier).await?;
            self.context.authentication_in_progress = false;
        }
        self.send(Authentication::Ok);
        Ok(startup.parameters)
    }

    /// Whether the key that cancels may be longer than four bytes.
    pub fn takes_long_keys(&self) -> bool {
        self.context.protocol_version != ProtocolVersion::PROTOCOL3_0
    }
}
