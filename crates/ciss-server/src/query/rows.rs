//! An answer's rows as CSV or Arrow.
//!
//! A query leaves them as an Arrow stream of short batches. CSV is made from that a batch at a time, as the client reads.

use std::convert::Infallible;
use std::io::{self, Cursor, Write};

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use ciss::arrow::array::RecordBatch;
use ciss::arrow::error::ArrowError;
use ciss::arrow::ipc::reader::StreamReader;
use ciss::arrow::ipc::writer::StreamWriter;
use futures::{StreamExt, stream};
use hyper::header::{self, HeaderValue};
use tokio::task::spawn_blocking;

use super::accept::Media;
use crate::refusal::Refusal;

const BATCH_ROWS: usize = 8192;
/// The header that says what rows cannot.
const ABOUT: &str = "ciss-answer";
/// Proxies refuse responses with more than a few kilobytes of headers.
const LONGEST_WARNING: usize = 200;

type Batches = StreamReader<Cursor<Bytes>>;

pub(super) fn write_arrow(rows: &RecordBatch, out: impl Write) -> Result<(), ArrowError> {
    let mut writer = StreamWriter::try_new(out, rows.schema_ref())?;
    for start in (0..rows.num_rows()).step_by(BATCH_ROWS) {
        writer.write(&rows.slice(start, BATCH_ROWS.min(rows.num_rows() - start)))?;
    }
    writer.finish()
}

/// The response for what [`write_arrow`] wrote.
pub(super) fn respond(arrow: Bytes, media: Media) -> Result<Response, Refusal> {
    let batches = StreamReader::try_new(Cursor::new(arrow.clone()), None).map_err(Refusal::internal)?;
    let about = batches.schema().metadata().get(ciss::METADATA_KEY).and_then(|json| header_of(json));
    let about = about.ok_or_else(|| Refusal::internal("an answer has no metadata"))?;
    let (kind, body) = match media {
        Media::Csv => ("text/csv; charset=utf-8", csv(batches)?),
        _ => (media.name(), Body::from_stream(stream::iter([Ok::<_, Infallible>(arrow)]))),
    };
    Ok(([(header::CONTENT_TYPE, kind)], [(ABOUT, about)], body).into_response())
}

/// A failure part way ends the connection without the last chunk, so that no client takes a part for the whole.
fn csv(batches: Batches) -> Result<Body, Refusal> {
    let mut header = Vec::new();
    ciss::write_csv(&mut header, &batches.schema(), std::iter::empty()).map_err(Refusal::internal)?;
    let lines = stream::try_unfold(batches, async |batches| spawn_blocking(|| next_lines(batches)).await?);
    Ok(Body::from_stream(stream::iter([Ok(header)]).chain(lines)))
}

fn next_lines(mut batches: Batches) -> io::Result<Option<(Vec<u8>, Batches)>> {
    let Some(batch) = batches.next().transpose().map_err(io::Error::other)? else { return Ok(None) };
    let mut lines = Vec::new();
    ciss::write_csv_rows(&mut lines, [batch].into_iter())?;
    Ok(Some((lines, batches)))
}

/// An answer's metadata as short JSON in ASCII.
fn header_of(json: &str) -> Option<HeaderValue> {
    let mut about: serde_json::Value = serde_json::from_str(json).ok()?;
    for warning in about["warnings"].as_array_mut()? {
        if let Some((end, _)) = warning.as_str()?.char_indices().nth(LONGEST_WARNING) {
            *warning = format!("{}…", &warning.as_str()?[..end]).into();
        }
    }
    let mut ascii = Vec::new();
    for unit in about.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => ascii.push(byte),
            _ => write!(ascii, "\\u{unit:04x}").ok()?,
        }
    }
    HeaderValue::from_bytes(&ascii).ok()
}
