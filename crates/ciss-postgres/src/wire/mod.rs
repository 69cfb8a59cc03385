//! Messages in and out of one connection, within limits of size and time.

mod opening;
mod password;
mod tls;

use std::io;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use pgwire::messages::data::{FieldDescription, NoData, RowDescription};
use pgwire::messages::response::{ErrorResponse, NoticeResponse};
use pgwire::messages::{DecodeContext, Message, PgWireFrontendMessage};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, timeout, timeout_at};

pub(crate) use self::opening::Opening;
pub(crate) use self::password::Verifier;
pub use self::tls::{Certificate, CertificateError};
use crate::failure::{Failure, State};
use crate::values::{Field, Formats, utf8};

/// The longest message: the longest statement, with as much again for parameters.
const MAX_MESSAGE_BYTES: usize = 2 * ciss::MAX_SQL_BYTES;
/// The same for a client that has yet to be let in.
const MAX_OPENING_BYTES: usize = 10_000;
/// How much is gathered before it is sent, and the most room that a connection keeps at rest.
const BUFFER_BYTES: usize = 64 << 10;
const READ_BYTES: usize = 4096;

/// Why a message could not be dealt with.
pub(crate) enum Halt {
    /// The session goes on.
    Error(Failure),
    Fatal(Failure),
    /// The client has left, or takes nothing more.
    Gone,
}

pub(crate) type Flow<T = ()> = Result<T, Halt>;

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Error(failure)
    }
}

impl From<io::Error> for Halt {
    fn from(_: io::Error) -> Self {
        Self::Gone
    }
}

pub(crate) fn violation(reason: impl Into<String>) -> Halt {
    Halt::Fatal(State::Protocol.because(reason))
}

trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for S {}

pub(crate) struct Wire {
    stream: Box<dyn Stream>,
    input: BytesMut,
    output: BytesMut,
    context: DecodeContext,
    stall: Duration,
}

impl Wire {
    /// Waits for the first byte of a message, for as long as that takes.
    pub async fn arrival(&mut self) -> Flow {
        if self.input.is_empty() { self.read().await } else { Ok(()) }
    }

    /// Ends if the client leaves. What it sends meanwhile is kept.
    pub async fn departure(&mut self) {
        while self.input.len() <= MAX_MESSAGE_BYTES {
            if self.read().await.is_err() {
                return;
            }
        }
        std::future::pending().await
    }

    async fn read(&mut self) -> Flow {
        self.input.reserve(READ_BYTES);
        if self.stream.read_buf(&mut self.input).await? == 0 { Err(Halt::Gone) } else { Ok(()) }
    }

    /// Reads until the input has a whole message, whose length follows `type_bytes`, and gives its size.
    async fn gather(&mut self, type_bytes: usize, most: usize) -> Flow<usize> {
        let mut deadline = None;
        loop {
            if let Some(length) = self.input.get(type_bytes..type_bytes + 4).map(|mut bytes| bytes.get_u32() as usize) {
                if !(4..=most).contains(&length) {
                    return Err(violation(format!(
                        "invalid message length {length}; it must be from 4 to {most} bytes"
                    )));
                }
                if self.input.len() >= type_bytes + length {
                    return Ok(type_bytes + length);
                }
            }
            self.flush().await?;
            let stall = self.stall;
            let reading = timeout_at(*deadline.get_or_insert_with(|| Instant::now() + stall), self.read());
            reading.await.map_err(|_| violation(format!("the message was not complete within {stall:?}")))??;
        }
    }

    pub async fn receive(&mut self) -> Flow<PgWireFrontendMessage> {
        let most = if self.context.authentication_in_progress { MAX_OPENING_BYTES } else { MAX_MESSAGE_BYTES };
        let size = self.gather(1, most).await?;
        let mut frame = self.input.split_to(size);
        if size > BUFFER_BYTES {
            self.input = self.input[..].into();
        }
        check_texts(&frame)?;
        check_value_lengths(&frame)?;
        self.decode(&mut frame)
    }

    fn decode(&self, frame: &mut BytesMut) -> Flow<PgWireFrontendMessage> {
        let message = PgWireFrontendMessage::decode(frame, &self.context);
        let message = message.map_err(|error| violation(format!("malformed message: {error}")))?;
        message.ok_or_else(|| violation("malformed message: it is too short"))
    }

    /// The type of the message that comes next.
    pub fn next_type(&self) -> Option<u8> {
        self.input.first().copied()
    }

    pub fn send(&mut self, message: impl Message) {
        let start = self.output.len();
        if let Err(error) = message.encode(&mut self.output) {
            tracing::error!(%error, "a message cannot be sent");
            self.output.truncate(start);
        }
    }

    /// Sends messages that are already encoded.
    pub async fn send_encoded(&mut self, messages: &[u8]) -> Flow {
        for piece in messages.chunks(BUFFER_BYTES) {
            self.output.extend_from_slice(piece);
            self.flush_if_full().await?;
        }
        Ok(())
    }

    pub fn send_fields(&mut self, fields: &[Field], formats: &Formats) {
        let describe = |(place, field): (usize, &Field)| {
            let Field { name, kind, .. } = field;
            FieldDescription::new(
                terminable(name),
                0,
                0,
                kind.oid(),
                kind.length(),
                field.modifier(),
                formats.at(place) as i16,
            )
        };
        match fields {
            [] => self.send(NoData::new()),
            _ => self.send(RowDescription::new(fields.iter().enumerate().map(describe).collect())),
        }
    }

    pub fn send_failure(&mut self, severity: &str, failure: Failure) {
        let Failure { state, message } = failure.for_client();
        let mut fields = report(severity, state.code(), &message);
        // Drivers look for this routine to tell that preparing the statement again will help.
        if state == State::ChangedResult {
            fields.push((b'R', "RevalidateCachedQuery".into()));
        }
        self.send(ErrorResponse::new(fields));
    }

    pub fn send_notice(&mut self, message: &str) {
        self.send(NoticeResponse::new(report("NOTICE", "00000", message)));
    }

    pub fn send_warning(&mut self, message: &str) {
        self.send(NoticeResponse::new(report("WARNING", "01000", message)));
    }

    pub async fn flush_if_full(&mut self) -> Flow {
        if self.output.len() < BUFFER_BYTES { Ok(()) } else { self.flush().await }
    }

    pub async fn flush(&mut self) -> Flow {
        if self.output.is_empty() {
            return Ok(());
        }
        let is_large = self.output.len() > 2 * BUFFER_BYTES;
        while !self.output.is_empty() {
            let writing = timeout(self.stall, self.stream.write_buf(&mut self.output));
            let written = writing.await.map_err(|_| Halt::Gone)??;
            if written == 0 {
                return Err(Halt::Gone);
            }
        }
        if is_large {
            self.output = BytesMut::new();
        }
        Ok(timeout(self.stall, self.stream.flush()).await.map_err(|_| Halt::Gone)??)
    }

    /// Says why the connection ends, if there is a reason to give, and ends it.
    pub async fn close(mut self, halt: Halt) {
        if let Halt::Error(failure) | Halt::Fatal(failure) = halt {
            tracing::info!(sqlstate = failure.state.code(), "a Postgres connection is refused or ended");
            self.send_failure("FATAL", failure);
            if self.flush().await.is_err() {
                return;
            }
        }
        ciss_server::close_gently(self.stream).await;
    }
}

/// A zero byte would end the text early, and the rest would be read as the message's next field.
fn terminable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

fn report(severity: &str, code: &str, message: &str) -> Vec<(u8, String)> {
    [(b'S', severity), (b'V', severity), (b'C', code), (b'M', message)]
        .map(|(key, text)| (key, terminable(text)))
        .into()
}

/// pgwire would take SQL that has no end for an empty statement, and mend bytes that are not UTF-8.
fn check_texts(frame: &[u8]) -> Flow {
    let (count, bytes_after) = match frame[0] {
        b'Q' => (1, 0..=0),
        b'P' => (2, 2..=usize::MAX),
        _ => return Ok(()),
    };
    let parts: Vec<&[u8]> = frame[5..].splitn(count + 1, |&byte| byte == 0).collect();
    if !parts.get(count).is_some_and(|after| bytes_after.contains(&after.len())) {
        return Err(violation("malformed message: its text does not end where it should"));
    }
    for text in &parts[..count] {
        utf8(text)?;
    }
    Ok(())
}

/// pgwire would take any negative length in a `Bind` for NULL, which only -1 is.
fn check_value_lengths(frame: &[u8]) -> Flow {
    if frame[0] == b'B'
        && let Some(length) = invalid_value_length(&frame[5..])
    {
        return Err(violation(format!("malformed message: a value of Bind has length {length}; NULL has -1")));
    }
    Ok(())
}

/// Also `None` if the message ends too soon, which pgwire reports.
fn invalid_value_length(bind: &[u8]) -> Option<i32> {
    // The names of the portal and the statement come first.
    let mut rest = bind.splitn(3, |&byte| byte == 0).nth(2)?;
    let format_count = rest.try_get_u16().ok()?;
    rest = rest.get(2 * usize::from(format_count)..)?;
    let value_count = rest.try_get_u16().ok()?;
    for _ in 0..value_count {
        match rest.try_get_i32().ok()? {
            -1 => {}
            length @ ..-1 => return Some(length),
            length => rest = rest.get(length as usize..)?,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_minus_one_is_a_negative_length_of_a_bound_value() {
        let bind_ending_with = |length: i32| {
            let head = b"B\0\0\0\0portal\0\0\0\x01\0\x01\0\x03";
            let null_and_minus_two = b"\xff\xff\xff\xff\0\0\0\x04\xff\xff\xff\xfe";
            [&head[..], null_and_minus_two, &length.to_be_bytes(), b"\0\0"].concat()
        };
        for length in [-1, 0] {
            assert!(check_value_lengths(&bind_ending_with(length)).is_ok(), "{length}");
        }
        for length in [-2, i32::MIN] {
            let outcome = check_value_lengths(&bind_ending_with(length));
            assert!(matches!(outcome, Err(Halt::Fatal(Failure { state: State::Protocol, .. }))), "{length}");
        }
    }
}
