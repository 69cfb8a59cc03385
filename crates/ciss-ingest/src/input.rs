//! A set of files read as one table.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use arrow::{
    array::RecordBatch,
    datatypes::{DataType, Field, Schema, SchemaRef},
};

use crate::{
    ColumnFormat, FileFormat, FileReport, ReadOptions, Report,
    columnar::ColumnarFile,
    error::{IngestError, Result},
    names::{self, Role},
    partitions::{self, Partition},
    paths,
    pipeline::{Job, guarded, in_order},
    source::Source,
    text::{self, TextFile},
    widen,
};

/// Files whose schema is settled and whose rows are ready to be read.
pub struct Input {
    parts: Vec<Part<Arc<ColumnarFile>, Arc<TextFile>>>,
    /// For each part, the columns that its folders name.
    partitions: Vec<Vec<Partition>>,
    schema: SchemaRef,
    report: Report,
}

#[derive(Clone)]
enum Part<C, T> {
    Columnar(C),
    Text(T),
}

impl Input {
    /// Opens files, folders and glob patterns, or `-` for standard input, matching columns by name in any letter case.
    ///
    /// Text and workbooks are read to the end here, so that every stray word and ambiguity is found before
    /// the first batch.
    pub fn open(paths: &[PathBuf], options: &ReadOptions) -> Result<Self> {
        let options = Arc::new(options.clone());
        let mut warnings = Vec::new();
        let mut parts = Vec::new();
        let mut files = Vec::new();
        let mut partitions = Vec::new();
        for path in paths::expand(paths, &mut warnings)? {
            let mut source = Source::open(&path)?;
            let path = options.named_from.as_ref().and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(&path);
            if options.named_from.is_some() {
                source.name = path.display().to_string();
            }
            let format = options.input_format.map_or_else(|| source.format(), Ok)?;
            if matches!(format, FileFormat::Parquet | FileFormat::Arrow) {
                let (file, report) = guarded(|| ColumnarFile::open(source, format))?;
                parts.push(Part::Columnar(Arc::new(file)));
                files.push(report);
            } else {
                for (file, report) in guarded(|| text::open(source, format, &options, &mut warnings))? {
                    parts.push(Part::Text(file));
                    files.push(report);
                }
            }
            let named = partitions::of(path);
            files[partitions.len()..].iter_mut().for_each(|file| partitions::stamp(&mut file.fingerprint, &named));
            partitions.resize(parts.len(), named);
        }
        let texts = parts.iter_mut().filter_map(|part| if let Part::Text(file) = part { Some(file) } else { None });
        text::settle(&mut texts.collect::<Vec<_>>(), &options, &mut warnings)?;

        let mut columns = unite(formats(&parts, &mut partitions, &options), &files, &mut warnings)?;
        let fields: Vec<_> = columns.iter().map(|c| Field::new(&c.name, c.data_type.clone(), true)).collect();
        let schema = options.stored_schema(&Schema::new(fields))?;
        for (column, field) in columns.iter_mut().zip(schema.fields()) {
            column.data_type = field.data_type().clone();
        }
        let parts = parts.into_iter().map(|part| match part {
            Part::Columnar(file) => Part::Columnar(file),
            Part::Text(file) => Part::Text(Arc::new(file)),
        });
        let rows = files.iter().fold(0, |rows: u64, file| rows.saturating_add(file.rows));
        Ok(Self { parts: parts.collect(), partitions, schema, report: Report { rows, files, columns, warnings } })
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
        let schema = self.schema();
        let parts = self.parts.clone().into_iter().zip(self.partitions.clone());
        let jobs = parts.flat_map(move |(part, partitions)| {
            let jobs = match part {
                Part::Columnar(file) => file.jobs(schema.clone()),
                Part::Text(file) => file.jobs(schema.clone()),
            };
            jobs.map(move |job| Ok(with_partitions(job?, partitions.clone())))
        });
        let mut batches = Some(in_order(Box::new(jobs)));
        let (mut rows, expected) = (0, self.report.rows);
        let counted = std::iter::from_fn(move || {
            let next = batches.as_mut()?.next();
            match &next {
                Some(Ok(batch)) => rows += batch.num_rows() as u64,
                _ => batches = None,
            }
            let problem =
                || format!("{rows} rows were read where {expected} were counted; a file changed or is damaged");
            next.or_else(|| (rows != expected).then(|| Err(IngestError::file("the input", problem()))))
        });
        counted.filter(|batch| !matches!(batch, Ok(batch) if batch.num_rows() == 0))
    }
}

fn with_partitions(job: Job<RecordBatch>, partitions: Vec<Partition>) -> Job<RecordBatch> {
    let fill = move |batch| partitions::fill(batch, &partitions).map_err(|e| IngestError::Decoder(e.to_string()));
    Box::new(|| Ok(Box::new(job()?.map(move |batch| fill(batch?)))))
}

/// Each part's columns, followed by its partitions. A partition that the file itself holds is dropped.
fn formats(
    parts: &[Part<Arc<ColumnarFile>, TextFile>],
    partitions: &mut [Vec<Partition>],
    options: &ReadOptions,
) -> Vec<Vec<ColumnFormat>> {
    let own = |part: &Part<Arc<ColumnarFile>, TextFile>| match part {
        Part::Columnar(file) => file.schema.fields().iter().map(|field| ColumnFormat::of(field)).collect(),
        Part::Text(file) => file.formats().cloned().collect(),
    };
    let mut formats: Vec<Vec<ColumnFormat>> = parts.iter().map(own).collect();
    let named =
        |columns: &[ColumnFormat], name: &str| columns.iter().position(|c| names::key(&c.name) == names::key(name));
    let mut types = HashMap::new();
    for (index, formats) in formats.iter_mut().enumerate() {
        partitions[index].retain(|partition| named(formats, &partition.name).is_none());
        for Partition { name, .. } in &partitions[index] {
            let inherited = named(&options.inherited, name).map(|at| options.inherited[at].data_type.clone());
            let found = || {
                inherited.filter(|t| t == &DataType::Utf8).unwrap_or_else(|| partitions::data_type(name, partitions))
            };
            let data_type = types.entry(names::key(name)).or_insert_with(found).clone();
            let habits = vec!["from folder names".to_owned()];
            formats.push(ColumnFormat { habits, ..ColumnFormat::of(&Field::new(name, data_type, true)) });
        }
    }
    formats
}

/// The columns of all parts in order of first appearance, each with a type that holds every part's values.
fn unite(parts: Vec<Vec<ColumnFormat>>, files: &[FileReport], warnings: &mut Vec<String>) -> Result<Vec<ColumnFormat>> {
    let mut columns: Vec<ColumnFormat> = Vec::new();
    let mut holders: Vec<Vec<usize>> = Vec::new();
    let mut positions = HashMap::new();
    for (index, formats) in parts.into_iter().enumerate() {
        for format in formats {
            let position = *positions.entry(names::key(&format.name)).or_insert(columns.len());
            if position == columns.len() {
                columns.push(format);
                holders.push(vec![index]);
                continue;
            }
            let column = &mut columns[position];
            if (&column.data_type, &format.data_type) != (&DataType::Null, &DataType::Null) {
                column.data_type = widen(&column.data_type, &format.data_type).ok_or_else(|| {
                    let (first, this) = (&files[holders[position][0]].path, &files[index].path);
                    let (a, b) = (&column.data_type, &format.data_type);
                    IngestError::column(
                        &column.name,
                        format!("is {a} in {first} but {b} in {this}; no type holds both"),
                    )
                })?;
            }
            column.decimal_mark = column.decimal_mark.or(format.decimal_mark);
            column.date_order = column.date_order.or(format.date_order);
            for habit in format.habits {
                if !column.habits.contains(&habit) {
                    column.habits.push(habit);
                }
            }
            holders[position].push(index);
        }
    }
    if columns.is_empty() {
        return Err(IngestError::file(&files[0].path, "the file has no columns"));
    }
    let is_money = |column: &ColumnFormat| column.data_type.is_numeric() && Role::of(&column.name).is_money();
    let money: Vec<_> = columns.iter().zip(&holders).filter(|(column, _)| is_money(column)).collect();
    for (position, (column, holders)) in money.iter().enumerate() {
        let apart = |others: &[usize]| others.iter().all(|file| holders.binary_search(file).is_err());
        if let Some((other, others)) = money[position + 1..].iter().find(|(_, others)| apart(others)) {
            let (here, there, other) = (&files[holders[0]].path, &files[others[0]].path, &other.name);
            let problem = format!(
                "is in {here}, but {there} has {other:?} instead, so neither would sum to the whole; \
                 rename one, or load the files into separate tables"
            );
            return Err(IngestError::column(&column.name, problem));
        }
    }
    for (column, holders) in columns.iter().zip(&holders) {
        if let Some(lacking) = (0..files.len()).find(|index| holders.binary_search(index).is_err()) {
            let (count, all, path) = (files.len() - holders.len(), files.len(), &files[lacking].path);
            warnings.push(format!(
                "column {:?} is NULL for {count} of {all} files, which lack it (first {path})",
                column.name
            ));
        }
    }
    Ok(columns)
}
