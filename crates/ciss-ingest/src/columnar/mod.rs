//! Parquet and Arrow IPC files, which bring their own types.

mod parquet;

use std::{fmt::Display, sync::Arc};

use arrow::{
    array::{ArrayRef, RecordBatch, RecordBatchReader},
    datatypes::{DataType, Field, Schema, SchemaRef},
    error::ArrowError,
    ipc::reader::{FileReader, StreamReader},
};

use self::parquet::Footer;
use crate::{
    ColumnFormat, ColumnType, FileFormat, FileReport, ReadOptions,
    as_text::as_text,
    batching::{new_batch, slices_of},
    calendar::without_infinities,
    error::{IngestError, Result},
    hint_value,
    pipeline::{Job, Stream},
    source::Source,
    storable,
    types::storable_file_schema,
    wanted::Wanted,
};

pub(crate) struct ColumnarFile {
    source: Source,
    pub options: Arc<ReadOptions>,
    /// The footer, if the file is Parquet.
    footer: Option<Footer>,
    schema: SchemaRef,
}

/// Consecutive rows of a file.
pub(crate) struct FileRows {
    /// How many rows come before them.
    pub first_row: u64,
    pub batch: RecordBatch,
}

impl ColumnarFile {
    pub fn open(
        source: Source,
        format: FileFormat,
        options: &Arc<ReadOptions>,
        warnings: &mut Vec<String>,
    ) -> Result<(Self, FileReport)> {
        let source = source.unpacked()?;
        let mut report = FileReport { path: source.name.clone(), ..FileReport::default() };
        let (footer, schema) = if format == FileFormat::Parquet {
            let footer = Footer::read(&source, warnings)?;
            report.rows = footer.group_rows().fold(0, u64::saturating_add);
            report.read_as = "Parquet".into();
            let schema = footer.schema();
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
        if footer.is_some() {
            refuse_intervals(&source, &schema, options)?;
        }
        if !options.skips_fingerprints {
            report.fingerprint = format!("{:032x}", source.fingerprint()?);
        }
        let file = Self { source, options: options.clone(), footer, schema };
        let kept = file.fields().filter(|field| !options.excludes(field.name()));
        storable_file_schema(&Schema::new(kept.collect::<Vec<_>>()))
            .map_err(|error| IngestError::file(file.name(), error.to_string()))?;
        Ok((file, report))
    }

    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// The file's columns. Those that are to have another type are text until that is settled.
    fn fields(&self) -> impl Iterator<Item = Field> {
        self.schema.fields().iter().map(|field| {
            let is_text = self.is_declared_text(field) || self.new_type(field).is_some();
            Field::new(field.name(), if is_text { DataType::Utf8 } else { field.data_type().clone() }, true)
        })
    }

    pub fn formats(&self) -> impl Iterator<Item = ColumnFormat> {
        self.fields().map(|field| ColumnFormat::of(&field))
    }

    fn is_declared_text(&self, field: &Field) -> bool {
        self.options.declared_type(field.name()) == Some(ColumnType::Text)
    }

    /// The type other than text that the options give to a column, unless it has that type.
    pub fn new_type(&self, field: &Field) -> Option<ColumnType> {
        let declared = self.options.declared_type(field.name())?;
        let own = storable(field.data_type()).and_then(|stored| ColumnType::of(&stored));
        let changes = declared != ColumnType::Text && own != Some(declared);
        (changes && !self.options.excludes(field.name())).then_some(declared)
    }

    fn columns_where(&self, wanted: impl Fn(&Field) -> bool) -> Vec<usize> {
        (0..self.schema.fields().len()).filter(|&column| wanted(self.schema.field(column))).collect()
    }

    /// The columns that are kept and wanted, and all that get another type, since those are read together.
    pub fn kept_columns(&self, wanted: &Wanted) -> Vec<usize> {
        self.columns_where(|field| {
            self.new_type(field).is_some() || (!self.options.excludes(field.name()) && wanted.has(field.name()))
        })
    }

    pub fn retyped_columns(&self) -> Vec<usize> {
        self.columns_where(|field| self.new_type(field).is_some())
    }

    /// Reads these columns, in a job for each Parquet row group, or one for a whole IPC file.
    pub fn jobs(self: Arc<Self>, columns: Vec<usize>, batch_rows: usize) -> Stream<Job<FileRows>> {
        let groups: Vec<u64> = self.footer.as_ref().map_or(vec![0], |footer| footer.group_rows().collect());
        let columns: Arc<[usize]> = columns.into();
        let mut rows_before = 0u64;
        Box::new(groups.into_iter().enumerate().map(move |(group, rows)| {
            let file = self.clone();
            let columns = columns.clone();
            let first_row = rows_before;
            rows_before = rows_before.saturating_add(rows);
            Ok(Box::new(move || file.read(group, first_row, columns, batch_rows)) as Job<FileRows>)
        }))
    }

    fn read(
        self: Arc<Self>,
        group: usize,
        mut next_row: u64,
        columns: Arc<[usize]>,
        batch_rows: usize,
    ) -> Result<Stream<FileRows>> {
        let batches: Box<dyn Iterator<Item = _> + Send> = match &self.footer {
            Some(footer) => Box::new(footer.read_group(&self.source, group, &columns, batch_rows)?),
            None => Box::new(ipc_reader(&self.source)?.map(move |batch| batch?.project(&columns))),
        };
        Ok(Box::new(slices_of(batches, batch_rows).map(move |batch| {
            let batch = batch.map_err(|error| damaged(&self.source, error))?;
            let first_row = next_row;
            next_row += batch.num_rows() as u64;
            Ok(FileRows { first_row, batch: self.with_options(batch)? })
        })))
    }

    /// Applies `--null infinity` and `--type COL=text`.
    fn with_options(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let drops_infinities = self.options.null_words.iter().any(|word| word.eq_ignore_ascii_case("infinity"));
        let convert = |field: &Field, column: &ArrayRef| {
            let column = if drops_infinities { without_infinities(column)? } else { column.clone() };
            if self.is_declared_text(field) { as_text(&column) } else { Ok(column) }
        };
        let mut fields = Vec::new();
        let mut columns = Vec::new();
        for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            let failed =
                |error: ArrowError| IngestError::file(self.name(), format!("column {:?}: {error}", field.name()));
            let column = convert(field, column).map_err(failed)?;
            fields.push(Field::new(field.name(), column.data_type().clone(), true));
            columns.push(column);
        }
        new_batch(fields, columns, batch.num_rows())
    }
}

/// The Parquet reader gives an interval's months or its days, and never both.
fn refuse_intervals(source: &Source, schema: &Schema, options: &ReadOptions) -> Result<()> {
    for field in schema.fields() {
        let name = field.name();
        if matches!(field.data_type(), DataType::Interval(_)) && !options.excludes(name) {
            let problem = format!("column {name:?} holds intervals; leave it out with ‹exclude {}›", hint_value(name));
            return Err(IngestError::file(&source.name, problem));
        }
    }
    Ok(())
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
