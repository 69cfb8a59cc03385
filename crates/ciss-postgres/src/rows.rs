//! Rows as the messages that carry them.

use bytes::{Buf, BufMut, Bytes};

use crate::failure::{Result, State};
use crate::values::{Field, Format, Formats, Type, Value, Zone, take_cell};

/// A message's type and length.
const HEAD_BYTES: usize = 5;

/// Writes a `DataRow` for each row, straight into one buffer that can cross from a worker as it is.
pub(crate) struct RowWriter<'a> {
    pub kinds: Vec<Type>,
    pub formats: &'a Formats,
    pub zone: Zone,
    pub max_bytes: usize,
}

impl RowWriter<'_> {
    pub fn write(&self, rows: impl IntoIterator<Item = impl IntoIterator<Item = Value>>) -> Result<Vec<u8>> {
        let mut out = Vec::with_capacity(512);
        for row in rows {
            out.put_u8(b'D');
            let start = out.len();
            out.put_u32(0);
            out.put_u16(self.kinds.len() as u16);
            for (place, (value, &kind)) in row.into_iter().zip(&self.kinds).enumerate() {
                value.write(kind, self.formats.at(place), self.zone, &mut out)?;
            }
            let length = match i32::try_from(out.len() - start) {
                Ok(length) if out.len() <= self.max_bytes => length,
                _ => {
                    let reason = format!("the answer is longer than {} bytes; add a LIMIT", self.max_bytes);
                    return Err(State::TooLarge.because(reason));
                }
            };
            out[start..start + 4].copy_from_slice(&length.to_be_bytes());
        }
        Ok(out)
    }
}

/// The rows of a result that have yet to be sent.
pub(crate) struct Rows {
    pub fields: Vec<Field>,
    pub formats: Formats,
    pub messages: Bytes,
}

impl Rows {
    pub fn of_values(fields: Vec<Field>, rows: Vec<Vec<Value>>, formats: &Formats, zone: Zone) -> Result<Self> {
        let writer =
            RowWriter { kinds: fields.iter().map(|field| field.kind).collect(), formats, zone, max_bytes: usize::MAX };
        Ok(Self { messages: writer.write(rows)?.into(), fields, formats: formats.clone() })
    }

    /// Each row's count of cells, and then those.
    pub fn bodies(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.messages[..];
        std::iter::from_fn(move || {
            let length = 1 + rest.get(1..HEAD_BYTES)?.get_u32() as usize;
            rest.split_off(..length).map(|message| &message[HEAD_BYTES..])
        })
    }

    /// Takes up to `most` rows, and says how many those are.
    pub fn take(&mut self, most: usize) -> (Bytes, usize) {
        let mut length = 0;
        let mut count = 0;
        for body in self.bodies().take(most) {
            length += HEAD_BYTES + body.len();
            count += 1;
        }
        // An answer counts as in flight for as long as any part of it is held.
        let taken = if length == self.messages.len() {
            std::mem::take(&mut self.messages)
        } else {
            self.messages.split_to(length)
        };
        (taken, count)
    }

    pub fn in_formats(self, formats: &Formats, zone: Zone) -> Result<Self> {
        if (0..self.fields.len()).all(|place| formats.at(place) == self.formats.at(place)) {
            return Ok(self);
        }
        let read = |(place, cell): (usize, Option<&[u8]>)| self.value(place, cell, self.formats.at(place), zone);
        let rows = self.bodies().map(|body| cells_of(body).enumerate().map(read).collect()).collect::<Result<_>>()?;
        Self::of_values(self.fields, rows, formats, zone)
    }

    fn value(&self, place: usize, cell: Option<&[u8]>, format: Format, zone: Zone) -> Result<Value> {
        cell.map_or(Ok(Value::Null), |bytes| Value::read(bytes, self.fields[place].kind, format, zone))
    }
}

pub(crate) fn cells_of(body: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    let mut cells = body.get(2..).unwrap_or_default();
    std::iter::from_fn(move || take_cell(&mut cells))
}
