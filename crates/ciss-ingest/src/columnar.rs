//! Parquet and Arrow IPC files, which bring their own types.

use std::{
    fmt::Display,
    io::{BufReader, Read},
    sync::Arc,
};

use arrow::{
    array::{RecordBatch, RecordBatchReader},
    datatypes::{DataType, Field, Schema, SchemaRef},
    ipc::reader::{FileReader, StreamReader},
};
use bytes::Bytes;
use parquet::{
    arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder},
    basic::{Encoding, Type},
    errors::ParquetError,
    file::{
        metadata::ColumnChunkMetaData,
        reader::{ChunkReader, Length},
    },
};

use crate::{
    FileFormat, FileReport, conform,
    error::{IngestError, Result},
    pipeline::{Job, Stream},
    source::{Cursor, Source},
    storable, storable_schema,
};

const BATCH_BYTES: i64 = 32 << 20;

/// Rows in a batch: 65,536, or fewer in a wide table.
fn batch_rows(columns: usize) -> usize {
    ((2 << 20) / columns.max(1)).clamp(1024, 65_536)
}

pub(crate) struct ColumnarFile {
    source: Source,
    /// The footer, if the file is Parquet.
    footer: Option<ArrowReaderMetadata>,
    /// The file's own schema, whose types are all storable.
    pub schema: SchemaRef,
}

impl ColumnarFile {
    pub fn open(source: Source, format: FileFormat) -> Result<(Self, FileReport)> {
        let source = source.unpacked()?;
        let mut report = FileReport { path: source.name.clone(), ..FileReport::default() };
        let (footer, schema) = if format == FileFormat::Parquet {
            let footer = ArrowReaderMetadata::load(&source.raw()?, ArrowReaderOptions::new());
            let footer = footer.map_err(|error| damaged(&source, error))?;
            let groups = footer.metadata().row_groups().iter();
            report.rows = groups.fold(0, |rows, group| rows.saturating_add(group.num_rows() as u64));
            report.read_as = "Parquet".into();
            let schema = footer.schema().clone();
            (Some(footer), schema)
        } else {
            // An IPC file does not say how many rows it has.
            let reader = ipc_reader(&source)?;
            let schema = reader.schema();
            for batch in reader {
                report.rows += batch.map_err(|error| damaged(&source, error))?.num_rows() as u64;
            }
            report.read_as = "Arrow IPC".into();
            (None, schema)
        };
        storable_schema(&schema).map_err(|error| IngestError::file(&source.name, error.to_string()))?;
        report.fingerprint = format!("{:032x}", source.fingerprint()?);
        Ok((Self { source, footer, schema }, report))
    }

    /// A job for each Parquet row group, or one for a whole IPC file.
    pub fn jobs(self: Arc<Self>, schema: SchemaRef) -> Stream<Job<RecordBatch>> {
        let groups = self.footer.as_ref().map_or(1, |footer| footer.metadata().num_row_groups());
        Box::new((0..groups).map(move |group| {
            let (file, schema) = (self.clone(), schema.clone());
            Ok(Box::new(move || file.batches(group, schema)) as Job<RecordBatch>)
        }))
    }

    fn batches(self: Arc<Self>, group: usize, schema: SchemaRef) -> Result<Stream<RecordBatch>> {
        let reader = match &self.footer {
            Some(footer) => {
                row_group_reader(self.source.raw()?, footer, group).map_err(|e| damaged(&self.source, e))?
            }
            None => ipc_reader(&self.source)?,
        };
        let rows = batch_rows(schema.fields().len());
        let slices = reader.flat_map(move |batch| match batch {
            Ok(batch) => (0..batch.num_rows())
                .step_by(rows)
                .map(|start| Ok(batch.slice(start, rows.min(batch.num_rows() - start))))
                .collect(),
            Err(error) => vec![Err(error)],
        });
        Ok(Box::new(slices.map(move |batch| {
            let batch = batch.map_err(|error| damaged(&self.source, error))?;
            conform(&batch, &schema).map_err(|error| IngestError::file(&self.source.name, error.to_string()))
        })))
    }
}

fn damaged(source: &Source, error: impl Display) -> IngestError {
    IngestError::file(&source.name, format!("the file is damaged or incomplete ({error})"))
}

fn ipc_reader(source: &Source) -> Result<Box<dyn RecordBatchReader + Send>> {
    let reader = if source.starts_with(b"ARROW1")? {
        FileReader::try_new_buffered(source.raw()?, None).map(|reader| Box::new(reader) as _)
    } else {
        StreamReader::try_new_buffered(source.raw()?, None).map(|reader| Box::new(reader) as _)
    };
    reader.map_err(|error| damaged(source, error))
}

/// Reads text in whichever form the row group holds it, so that no string is copied or hashed.
fn row_group_reader(
    file: Cursor,
    footer: &ArrowReaderMetadata,
    group: usize,
) -> Result<Box<dyn RecordBatchReader + Send>, ParquetError> {
    let chunks = footer.metadata().row_group(group).columns();
    let (bytes, rows) =
        (footer.metadata().row_group(group).total_byte_size(), footer.metadata().row_group(group).num_rows());
    // Long text makes for smaller batches too.
    let rows = batch_rows(chunks.len()).min((BATCH_BYTES / (bytes / rows.max(1)).max(1)).max(64) as usize);
    let fields = footer.schema().fields().iter().zip(chunks).map(|(field, chunk)| {
        let text = chunk.column_type() == Type::BYTE_ARRAY && storable(field.data_type()) == Some(DataType::Utf8);
        let data_type = match text {
            true if all_dictionary(chunk) => DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()),
            true => DataType::Utf8View,
            false => field.data_type().clone(),
        };
        Field::clone(field).with_data_type(data_type)
    });
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
    let footer = ArrowReaderMetadata::try_new(footer.metadata().clone(), options)?;
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer);
    Ok(Box::new(builder.with_row_groups(vec![group]).with_batch_size(rows).build()?))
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
        let mut bytes = vec![0; length];
        self.get_read(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
