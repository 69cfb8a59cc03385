//! Request bodies, within a size and a time.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use bytes::Bytes;
use futures::TryStreamExt;
use tokio::time::timeout;

use crate::refusal::{Code, Refusal};

pub(crate) struct BoundedBody {
    chunks: BodyDataStream,
    received: u64,
    limit: u64,
    stall: Duration,
}

impl BoundedBody {
    /// Refuses at once a body that says it is too long.
    pub fn new(body: Body, limit: u64, stall: Duration) -> Result<Self, Refusal> {
        check_length(body.size_hint().lower(), limit)?;
        Ok(Self { chunks: body.into_data_stream(), received: 0, limit, stall })
    }

    pub async fn next_chunk(&mut self) -> Result<Option<Bytes>, Refusal> {
        let chunk = timeout(self.stall, self.chunks.try_next())
            .await
            .map_err(|_| Refusal::new(Code::Stalled, format!("the body stalled for {:?}", self.stall)))?
            .map_err(|error| Refusal::new(Code::BadRequest, format!("the body cannot be read: {error}")))?;
        self.received += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
        check_length(self.received, self.limit).map(|()| chunk)
    }

    pub async fn whole(mut self) -> Result<Vec<u8>, Refusal> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.next_chunk().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }
}

fn check_length(length: u64, limit: u64) -> Result<(), Refusal> {
    if length > limit {
        Err(Refusal::new(Code::TooLarge, format!("the body is longer than {limit} bytes")))
    } else {
        Ok(())
    }
}

/// The bytes of a file or a stream.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(crate) struct Binary(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);
