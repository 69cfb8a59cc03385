//! Arrow arrays as keys.

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, StringViewArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Float64Type, Int32Type, Int64Type};
use ciss_plan::{Column, ColumnType, NULL_KEY, float_key, key_float};

use crate::dictionary::Interner;
use crate::{Result, StoreError};

/// A dictionary takes no further batch once it has this many entries, or this much text.
const MAX_ENTRIES: usize = 1 << 18;
const MAX_TEXT_BYTES: usize = 8 << 20;
/// What the dictionaries of all columns may take together, and about what an entry takes besides its text.
const DICTIONARY_MEMORY: usize = 384 << 20;
const ENTRY_BYTES: usize = 16;

/// One column of a batch, ready to be dealt into cells.
pub(super) struct Keyed {
    /// The key of each row. Beside plain values it only tells NULL from the rest.
    pub keys: Vec<i64>,
    pub plain: Option<Plain>,
}

/// Values that have no key: text past the dictionary's cap, and numbers too wide.
pub(super) enum Plain {
    Text(StringViewArray),
    Numbers(Decimal128Array),
}

impl Keyed {
    /// The value of each row of a numeric column.
    #[inline(always)]
    pub fn numbers(&self, kind: &ColumnType) -> impl Fn(usize) -> Option<f64> {
        let float = *kind == ColumnType::Float;
        let units = kind.units();
        move |row| match (self.keys[row], &self.plain) {
            (NULL_KEY, _) => None,
            (_, Some(Plain::Numbers(numbers))) => Some(numbers.value(row) as f64 / units),
            (key, _) if float => Some(key_float(key)),
            (key, _) => Some(key as f64 / units),
        }
    }
}

/// Finds the keys of one column, batch after batch.
pub(super) struct Coder {
    pub column: Column,
    pub dictionary: Interner,
    /// The last Arrow dictionary seen, and the code of each entry that has been used.
    entries: Option<(ArrayRef, Vec<i64>)>,
    spare: Vec<i64>,
    /// The memory that the dictionary may take.
    room: usize,
}

impl Coder {
    pub fn for_columns(columns: &[Column]) -> Vec<Self> {
        let room = DICTIONARY_MEMORY / columns.iter().filter(|column| column.kind == ColumnType::Text).count().max(1);
        let coder = |column: &Column| Self {
            column: column.clone(),
            dictionary: Interner::default(),
            entries: None,
            spare: Vec::new(),
            room,
        };
        columns.iter().map(coder).collect()
    }

    pub fn is_full(&self) -> bool {
        let entries = self.dictionary.ends.len();
        let text = self.dictionary.text.len();
        entries >= MAX_ENTRIES || text >= MAX_TEXT_BYTES || text + entries * ENTRY_BYTES >= self.room
    }

    /// Takes back a batch's buffer, which is still in the cache, for the next.
    pub fn recycle(&mut self, used: Keyed) {
        self.spare = used.keys;
    }

    pub fn keys(&mut self, array: &ArrayRef) -> Result<Keyed> {
        let name = self.column.name.clone();
        let kind = self.column.kind.clone();
        let refuse =
            |reason: String| StoreError::Invalid(format!("column {name:?} cannot be stored as {kind}: {reason}"));
        let convert = |to: &DataType| cast(array, to).map_err(|error| refuse(error.to_string()));
        if kind != ColumnType::Text && *array.data_type() != kind.arrow() {
            return Err(refuse(format!("it has type {}", array.data_type())));
        }
        let mut keys = std::mem::take(&mut self.spare);
        keys.clear();
        let mut too_wide = false;
        let mut plain = None;
        match kind {
            ColumnType::Boolean => keys.extend(array.as_boolean().values().iter().map(i64::from)),
            ColumnType::Date => {
                keys.extend(array.as_primitive::<Date32Type>().values().iter().map(|&day| i64::from(day)))
            }
            ColumnType::Float => {
                keys.extend(array.as_primitive::<Float64Type>().values().iter().map(|&v| float_key(v)))
            }
            ColumnType::Integer | ColumnType::Timestamp { .. } => {
                let numbers = convert(&DataType::Int64)?;
                keys.extend_from_slice(numbers.as_primitive::<Int64Type>().values());
                too_wide =
                    keys.contains(&NULL_KEY) && numbers.as_primitive::<Int64Type>().iter().any(|n| n == Some(NULL_KEY));
            }
            ColumnType::Decimal { .. } => {
                let numbers = array.as_primitive::<Decimal128Type>();
                let wide = |number: i128| number.unsigned_abs() > i64::MAX as u128;
                keys.extend(numbers.values().iter().map(|&number| {
                    too_wide |= wide(number);
                    number as i64
                }));
                too_wide = too_wide && numbers.iter().flatten().any(wide);
            }
            ColumnType::Text => {
                if !self.code_text(array, &mut keys) {
                    let text = convert(&DataType::Utf8View)?;
                    if !self.code_text(&text, &mut keys) {
                        plain = Some(Plain::Text(text.as_string_view().clone()));
                    }
                }
            }
        }
        if too_wide {
            let numbers = match kind {
                ColumnType::Integer => convert(&DataType::Decimal128(38, 0))?,
                ColumnType::Decimal { .. } => array.clone(),
                _ => return Err(refuse("a value is out of range".into())),
            };
            plain = Some(Plain::Numbers(numbers.as_primitive().clone()));
        }
        if plain.is_some() {
            keys.clear();
            keys.resize(array.len(), 0);
        }
        if let Some(present) = array.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
            (!present.inner()).set_indices().for_each(|row| keys[row] = NULL_KEY);
        }
        Ok(Keyed { keys, plain })
    }

    /// Appends the code of each row, unless the dictionary is full or the array is in another form.
    fn code_text(&mut self, array: &ArrayRef, keys: &mut Vec<i64>) -> bool {
        if self.is_full() {
            return false;
        }
        let dictionary = &mut self.dictionary;
        let mut code = |value: Option<&str>| value.map_or(NULL_KEY, |value| dictionary.code(value).into());
        if let Some(text) = array.as_string_opt::<i32>() {
            keys.extend(text.iter().map(code));
        } else if let Some(text) = array.as_string_view_opt() {
            // Rows that come from a stored table, or from a sorted file, mostly repeat the one before.
            let mut last = None;
            keys.extend(text.iter().zip(text.views().iter()).map(|(value, &view)| match last {
                _ if value.is_none() => NULL_KEY,
                Some((seen, key)) if seen == view => key,
                _ => last.insert((view, code(value))).1,
            }));
        } else if let Some(coded) = array.as_dictionary_opt::<Int32Type>()
            && let Some(text) = coded.values().as_string_opt::<i32>()
        {
            const UNUSED: i64 = -1;
            let is_another = |(seen, _): &(ArrayRef, _)| !seen.to_data().ptr_eq(&coded.values().to_data());
            if self.entries.as_ref().is_some_and(is_another) {
                self.entries = None;
            }
            let (_, codes) = self.entries.get_or_insert_with(|| (coded.values().clone(), vec![UNUSED; text.len()]));
            // A NULL row may name any entry, or none.
            keys.extend(
                coded.keys().values().iter().map(|&entry| codes.get(entry as usize).copied().unwrap_or(NULL_KEY)),
            );
            if keys.iter().fold(false, |found, &key| found | (key == UNUSED)) {
                for (row, key) in
                    keys.iter_mut().enumerate().filter(|(row, key)| **key == UNUSED && coded.is_valid(*row))
                {
                    let entry = coded.keys().value(row) as usize;
                    if codes[entry] == UNUSED {
                        codes[entry] = code(text.is_valid(entry).then(|| text.value(entry)));
                    }
                    *key = codes[entry];
                }
            }
        } else {
            return false;
        }
        true
    }
}
