//! Reads Parquet row groups in the types that cost least and lose nothing.

use std::{io::BufReader, sync::Arc};

use arrow::{
    array::{Array, AsArray},
    datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit, TimestampMicrosecondType, TimestampNanosecondType},
};
use bytes::Bytes;
use parquet::{
    arrow::{
        ProjectionMask,
        arrow_reader::{
            ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
        },
    },
    basic::{Encoding, Type},
    errors::ParquetError,
    file::{
        metadata::ColumnChunkMetaData,
        reader::{ChunkReader, Length},
    },
};

use super::damaged;
use crate::{
    batching::{BATCH_BYTES, batch_rows},
    error::Result,
    source::{Cursor, Source},
};

#[derive(Clone)]
pub(super) struct Footer {
    metadata: ArrowReaderMetadata,
    fields: Vec<Field>,
    /// For each column that is not nested, its place among a row group's chunks.
    leaves: Vec<Option<usize>>,
}

impl Footer {
    pub fn read(source: &Source, warnings: &mut Vec<String>) -> Result<Self> {
        let metadata = ArrowReaderMetadata::load(&source.raw()?, ArrowReaderOptions::new());
        let metadata = metadata.map_err(|error| damaged(source, error))?;
        let fields: Vec<Field> = metadata.schema().fields().iter().map(|field| Field::clone(field)).collect();
        let stored = metadata.metadata().file_metadata().schema_descr_ptr();
        let mut leaves = vec![None; fields.len()];
        for leaf in 0..stored.num_columns() {
            let column = stored.get_column_root_idx(leaf);
            if !fields[column].data_type().is_nested() {
                leaves[column] = Some(leaf);
            }
        }
        let mut footer = Self { metadata, fields, leaves };
        for column in 0..footer.fields.len() {
            if footer.leaves[column].is_some_and(|leaf| stored.column(leaf).physical_type() == Type::INT96) {
                footer.settle_int96(source, column, warnings)?;
            }
        }
        Ok(footer)
    }

    /// INT96 has nanoseconds in any year, and 64 bits do not. So it is read as microseconds, unless that loses more.
    fn settle_int96(&mut self, source: &Source, column: usize, warnings: &mut Vec<String>) -> Result<()> {
        let DataType::Timestamp(TimeUnit::Nanosecond, zone) = self.fields[column].data_type().clone() else {
            return Ok(());
        };
        let fine = self.clone();
        self.fields[column].set_data_type(DataType::Timestamp(TimeUnit::Microsecond, zone));
        let mut has_nanoseconds = false;
        let mut has_far_years = false;
        for group in 0..self.group_rows().count() {
            let read = |footer: &Self| footer.read_group(source, group, &[column], batch_rows(1));
            for (micros, nanos) in read(self)?.zip(read(&fine)?) {
                let [micros, nanos] = [micros, nanos].map(|batch| batch.map_err(|error| damaged(source, error)));
                let micros = micros?.column(0).as_primitive::<TimestampMicrosecondType>().clone();
                let nanos = nanos?.column(0).as_primitive::<TimestampNanosecondType>().clone();
                for row in (0..micros.len()).filter(|row| micros.is_valid(*row)) {
                    // The reader's nanoseconds wrap in the same way.
                    let (whole, overflowed) = micros.value(row).overflowing_mul(1000);
                    has_nanoseconds |= whole != nanos.value(row);
                    has_far_years |= overflowed;
                }
            }
        }
        if has_nanoseconds && has_far_years {
            warnings.push(crate::error::cut_to_microseconds(&source.name, self.fields[column].name()));
        } else if has_nanoseconds {
            *self = fine;
        }
        Ok(())
    }

    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(self.fields.clone()))
    }

    pub fn group_rows(&self) -> impl Iterator<Item = u64> {
        self.metadata.metadata().row_groups().iter().map(|group| group.num_rows() as u64)
    }

    /// Reads text in whichever form the row group holds it, so that no string is copied or hashed.
    pub fn read_group(
        &self,
        source: &Source,
        group: usize,
        columns: &[usize],
        batch_rows: usize,
    ) -> Result<ParquetRecordBatchReader> {
        let stored = self.metadata.metadata().row_group(group);
        let fields = self.fields.iter().zip(&self.leaves).map(|(field, leaf)| {
            let data_type = match *leaf {
                Some(leaf) if is_text(field.data_type()) => text_type(stored.column(leaf)),
                _ => field.data_type().clone(),
            };
            field.clone().with_data_type(data_type)
        });
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
        let metadata = ArrowReaderMetadata::try_new(self.metadata.metadata().clone(), options);
        let metadata = metadata.map_err(|error| damaged(source, error))?;

        let row_bytes = (stored.total_byte_size() / stored.num_rows().max(1)).max(1) as usize;
        let rows = batch_rows.min(BATCH_BYTES.div_ceil(row_bytes));
        let projection = ProjectionMask::roots(metadata.parquet_schema(), columns.iter().copied());
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(source.raw()?, metadata);
        let builder = builder.with_row_groups(vec![group]).with_projection(projection).with_batch_size(rows);
        builder.build().map_err(|error| damaged(source, error))
    }
}

fn is_text(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => values.is_string(),
        other => other.is_string(),
    }
}

fn text_type(chunk: &ColumnChunkMetaData) -> DataType {
    if all_dictionary(chunk) {
        DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into())
    } else {
        DataType::Utf8View
    }
}

fn all_dictionary(chunk: &ColumnChunkMetaData) -> bool {
    match chunk.page_encoding_stats_mask() {
        Some(pages) => pages.is_only(Encoding::RLE_DICTIONARY) || pages.is_only(Encoding::PLAIN_DICTIONARY),
        None => chunk.dictionary_page_offset().is_some(),
    }
}

impl Length for Cursor {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Cursor {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let mut cursor = self.clone();
        cursor.position = start;
        Ok(BufReader::new(cursor))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if length as u64 > self.len.saturating_sub(start) {
            return Err(ParquetError::EOF(format!("{length} bytes at {start} lie past the end")));
        }
        Ok(self.bytes_at(start, length)?.into())
    }
}
