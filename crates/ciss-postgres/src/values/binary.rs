//! The binary form of values.

use bytes::{Buf, BufMut};

use super::{Base, Decimal, Format, MICROS_A_DAY, Type, Value, Zone, utf8};
use crate::failure::{Result, State};

/// Postgres counts time from the start of 2000.
const EPOCH_MICROS: i64 = 10_957 * MICROS_A_DAY;

impl Value {
    pub(super) fn write_binary(&self, kind: Type, zone: Zone, out: &mut Vec<u8>) -> Result<()> {
        let unsupported = || State::Unsupported.because(format!("type {kind} has no binary form here; ask for text"));
        match (self, kind.base()) {
            (Self::Null, _) => {}
            (Self::Bool(truth), _) => out.put_u8((*truth).into()),
            (Self::Int(number), base) => out.put_int(*number, base.facts().length.clamp(2, 8) as usize),
            (Self::Object(oid, _), _) => out.put_u32(*oid),
            (Self::Float(number), Base::Float4) => out.put_f32(*number as f32),
            (Self::Float(number), _) => out.put_f64(*number),
            (Self::Decimal(decimal), _) => decimal.write_binary(out),
            (Self::Text(text), Base::Char) => out.put_u8(text.bytes().next().unwrap_or(0)),
            (Self::Text(text), Base::Uuid) => {
                out.put_u128(u128::from_str_radix(&text.replace('-', ""), 16).map_err(|_| unsupported())?);
            }
            (Self::Text(text), _) => out.put_slice(text.as_bytes()),
            (Self::Bytes(bytes), _) => out.put_slice(bytes),
            (Self::Moment(micros), Base::Time) => out.put_i64(*micros),
            (Self::Moment(micros), Base::Date) => {
                out.put_i32(micros.saturating_sub(EPOCH_MICROS).div_euclid(MICROS_A_DAY) as i32);
            }
            (Self::Moment(micros), _) => out.put_i64(micros.saturating_sub(EPOCH_MICROS)),
            (&Self::Interval { months, days, micros }, _) => {
                out.put_i64(micros);
                out.put_i32(days);
                out.put_i32(months);
            }
            (Self::List(items), _) => {
                let item_kind = Type::from(kind.item().ok_or_else(unsupported)?);
                let dimensions = u32::from(!items.is_empty());
                let has_nulls = items.iter().any(Self::is_null);
                out.put_u32(dimensions);
                out.put_u32(has_nulls.into());
                out.put_u32(item_kind.oid());
                if dimensions == 1 {
                    out.put_u32(items.len() as u32);
                    out.put_u32(kind.first_subscript() as u32);
                }
                for item in items.iter() {
                    item.write(item_kind, Format::Binary, zone, out)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn from_binary(bytes: &[u8], kind: Type) -> Result<Self> {
        let malformed = || State::BadBinary.because(format!("these {} bytes are no value of type {kind}", bytes.len()));
        if let Some(item) = kind.item() {
            let items = array_items(bytes, item).ok_or_else(malformed)?;
            let read =
                |bytes: Option<&[u8]>| bytes.map_or(Ok(Self::Null), |bytes| Self::from_binary(bytes, item.into()));
            return items.into_iter().map(read).collect();
        }
        let base = kind.base();
        if base != Base::Name && usize::try_from(kind.length()).is_ok_and(|length| length != bytes.len()) {
            return Err(malformed());
        }
        let since_epoch = |micros: Option<i64>| {
            let micros = micros.and_then(|micros| micros.checked_add(EPOCH_MICROS));
            let known = micros.filter(|&micros| chrono::DateTime::from_timestamp_micros(micros).is_some());
            known.map(Self::Moment).ok_or_else(|| State::BadDate.because("the date is out of range"))
        };
        let mut rest = bytes;
        Ok(match base {
            Base::Bool => Self::Bool(rest.get_u8() != 0),
            Base::Int2 | Base::Int4 | Base::Int8 => Self::Int(rest.get_int(bytes.len())),
            _ if base.is_integer() => rest.get_u32().into(),
            Base::Float4 => Self::Float(rest.get_f32().into()),
            Base::Float8 => Self::Float(rest.get_f64()),
            Base::Numeric => Self::Decimal(Decimal::from_binary(bytes).ok_or_else(malformed)??),
            Base::Date => since_epoch(i64::from(rest.get_i32()).checked_mul(MICROS_A_DAY))?,
            Base::Timestamp | Base::TimestampTz => since_epoch(Some(rest.get_i64()))?,
            Base::Time => Self::Moment(rest.get_i64()),
            Base::Interval => Self::Interval { micros: rest.get_i64(), days: rest.get_i32(), months: rest.get_i32() },
            Base::Bytea => Self::Bytes(bytes.into()),
            Base::Uuid => {
                let hex = format!("{:032x}", rest.get_u128());
                [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-").into()
            }
            _ => utf8(bytes)?.into(),
        })
    }
}

fn array_items(mut bytes: &[u8], item: Base) -> Option<Vec<Option<&[u8]>>> {
    let mut word = || bytes.try_get_u32().ok();
    let [dimensions, _has_nulls, oid] = [word()?, word()?, word()?];
    let [count, _first_subscript] = if dimensions == 0 { [0, 0] } else { [word()?, word()?] };
    let items = (0..count).map(|_| take_cell(&mut bytes)).collect::<Option<Vec<_>>>()?;
    (dimensions <= 1 && oid == item.facts().oid && bytes.is_empty()).then_some(items)
}

/// Takes a length and that many bytes, which are `None` for NULL.
pub(crate) fn take_cell<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match bytes.try_get_i32().ok()? {
        -1 => Some(None),
        length => bytes.split_off(..usize::try_from(length).ok()?).map(Some),
    }
}
