//! A set of files read as one table.

use std::{collections::HashMap, iter::once, path::PathBuf, sync::Arc};

use arrow::{
    array::RecordBatch,
    datatypes::{Field, Schema, SchemaRef},
};
use ciss_threads::Pool;

use crate::{
    ColumnFormat, FileFormat, ReadOptions, Report,
    columnar::ColumnarFile,
    conform,
    error::{IngestError, Result},
    names,
    part::Part,
    partitions::{self, Partition},
    paths,
    pipeline::{Stream, flat_map, guarded, in_order},
    source::Source,
    text::{self, TextFile},
    unite::unite,
    wanted::Wanted,
};

/// Files whose schema is settled and whose rows are ready to be read.
pub struct Input {
    parts: Vec<Part<Arc<TextFile>>>,
    /// For each part, the columns that its folders name.
    partitions: Vec<Vec<Partition>>,
    schema: SchemaRef,
    report: Report,
    pool: Pool,
}

impl Input {
    /// Opens files, folders and glob patterns, or `-` for standard input, matching columns by name in any letter case.
    ///
    /// Text and workbooks are read to the end here, so that every stray word and ambiguity is found before
    /// the first batch.
    pub fn open(paths: &[PathBuf], options: &ReadOptions) -> Result<Self> {
        Self::open_on(&Pool::default(), paths, options)
    }

    /// The same on the threads of a pool.
    pub fn open_on(pool: &Pool, paths: &[PathBuf], options: &ReadOptions) -> Result<Self> {
        let options = Arc::new(options.clone());
        let mut warnings = Vec::new();
        let mut parts = Vec::new();
        let mut files = Vec::new();
        let mut partitions = Vec::new();
        let mut empty = Vec::new();
        for path in paths::expand(paths, &mut warnings)? {
            let mut source = Source::open(&path)?;
            let path = options.named_from.as_ref().and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(&path);
            if options.named_from.is_some() {
                source.name = path.display().to_string();
            }
            if source.first_bytes()?.is_empty() {
                empty.push(source.name);
                continue;
            }
            let format = options.input_format.map_or_else(|| source.format(), Ok)?;
            if matches!(format, FileFormat::Parquet | FileFormat::Arrow) {
                let (file, report) = guarded(|| ColumnarFile::open(source, format, &options, &mut warnings))?;
                let file = Arc::new(file);
                let retyped = text::survey_retyped(&file, pool, &mut warnings)?;
                parts.push(Part::Columnar(file, retyped));
                files.push(report);
            } else {
                for (file, report) in guarded(|| text::open(source, format, &options, pool, &mut warnings))? {
                    parts.push(Part::Text(file));
                    files.push(report);
                }
            }
            let named = partitions::of(path);
            for file in &mut files[partitions.len()..] {
                partitions::stamp(&mut file.fingerprint, &named);
            }
            partitions.resize(parts.len(), named);
        }
        if let Some(first) = empty.first() {
            if parts.is_empty() {
                return Err(IngestError::file(first, "the file is empty"));
            }
            warnings.push(format!("{first}: passed over because it is empty ({} such files in all)", empty.len()));
        }
        refuse_unknown_names(&parts, &partitions, &options)?;
        let mut text_files: Vec<_> = parts.iter_mut().filter_map(Part::text).collect();
        text::settle(&mut text_files, &options, &mut warnings)?;

        let mut columns = unite(formats(&parts, &mut partitions, &options), &files, &mut warnings)?;
        let fields: Vec<_> = columns.iter().map(|c| Field::new(&c.name, c.data_type.clone(), true)).collect();
        let schema = options.stored_schema(&Schema::new(fields))?;
        for (column, field) in columns.iter_mut().zip(schema.fields()) {
            column.data_type = field.data_type().clone();
        }
        let parts = parts.into_iter().map(Part::shared);
        let rows = files.iter().fold(0, |rows: u64, file| rows.saturating_add(file.rows));
        let report = Report { rows, files, columns, warnings };
        Ok(Self { parts: parts.collect(), partitions, schema, report, pool: pool.clone() })
    }

    /// The columns of all the files, with stored types, all nullable.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// What the files hold, what was left out and why.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The rows in file order, decoded a few batches ahead on worker threads. It ends after an error.
    ///
    /// A text column of a batch may be `Utf8`, `Utf8View` or `Dictionary(Int32, Utf8)`; otherwise each batch has
    /// the types of [`schema`](Self::schema).
    pub fn batches(&self) -> impl Iterator<Item = Result<RecordBatch>> + Send + 'static + use<> {
        self.read(self.schema(), Wanted::default())
    }

    /// The same with only the columns at these places of the schema, which is all that is decoded.
    pub fn batches_of(&self, columns: &[usize]) -> impl Iterator<Item = Result<RecordBatch>> + Send + 'static + use<> {
        let schema = Schema::new(columns.iter().map(|&column| self.schema.field(column).clone()).collect::<Vec<_>>());
        let wanted = Wanted::only(&schema);
        self.read(Arc::new(schema), wanted)
    }

    fn read(&self, schema: SchemaRef, wanted: Wanted) -> impl Iterator<Item = Result<RecordBatch>> + Send + use<> {
        let parts = self.parts.clone().into_iter().zip(self.partitions.clone()).zip(self.report.files.clone());
        let jobs = parts.filter(|(_, file)| file.rows > 0).flat_map(move |((part, partitions), file)| {
            let schema = schema.clone();
            flat_map(part.jobs(schema.fields().len().max(1), wanted.clone()), move |batch| {
                let failed = |problem: String| IngestError::file(&file.path, problem);
                let batch = conform(&batch, &schema).map_err(|error| failed(error.to_string()));
                let folder_failed = |error| failed(format!("the name of its folder does not fit its column: {error}"));
                once(batch.and_then(|batch| partitions::fill(batch, &partitions).map_err(folder_failed)))
            })
        });
        let batches = checking_count(in_order(&self.pool, Box::new(jobs)), self.report.rows);
        batches.filter(|batch| !matches!(batch, Ok(batch) if batch.num_rows() == 0))
    }
}

/// The batches up to the first error. If they end without one, they must have had the `expected` rows.
fn checking_count(batches: Stream<RecordBatch>, expected: u64) -> impl Iterator<Item = Result<RecordBatch>> + Send {
    let mut batches = Some(batches);
    let mut rows = 0;
    std::iter::from_fn(move || {
        let next = batches.as_mut()?.next();
        match &next {
            Some(Ok(batch)) => rows += batch.num_rows() as u64,
            _ => batches = None,
        }
        if next.is_none() && rows != expected {
            let problem = format!("{rows} rows were read where {expected} were counted; a file changed or is damaged");
            return Some(Err(IngestError::file("the input", problem)));
        }
        next
    })
}

fn refuse_unknown_names(parts: &[Part], partitions: &[Vec<Partition>], options: &ReadOptions) -> Result<()> {
    let typed = options.types.iter().map(|(name, _)| (name, "‹type›"));
    for (name, flag) in typed.chain(options.excluded.iter().map(|name| (name, "‹exclude›"))) {
        let own = parts.iter().flat_map(|part| part.names());
        let mut known = own.chain(partitions.iter().flatten().map(|partition| partition.name.clone()));
        if !known.any(|known| names::same(&known, name)) {
            return Err(IngestError::column(name, format!("is named by {flag}, but is in none of the files")));
        }
    }
    Ok(())
}

/// Each part's columns, followed by its partitions. A partition that the file itself holds is dropped.
fn formats(parts: &[Part], partitions: &mut [Vec<Partition>], options: &ReadOptions) -> Vec<Vec<ColumnFormat>> {
    let mut formats: Vec<Vec<ColumnFormat>> = parts.iter().map(Part::formats).collect();
    let mut types = HashMap::new();
    for (index, formats) in formats.iter_mut().enumerate() {
        formats.retain(|format| !options.excludes(&format.name));
        let is_own = |name: &str| formats.iter().any(|format| names::same(&format.name, name));
        partitions[index].retain(|partition| !is_own(&partition.name) && !options.excludes(&partition.name));
        for Partition { name, .. } in &partitions[index] {
            let found = || partitions::data_type(name, partitions, options);
            let data_type = types.entry(names::key(name)).or_insert_with(found).clone();
            let habits = vec!["from folder names".to_owned()];
            formats.push(ColumnFormat { habits, ..ColumnFormat::of(&Field::new(name, data_type, true)) });
        }
    }
    formats
}
