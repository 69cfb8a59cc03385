//! Appending an uploaded file.

use std::path::Path;

use axum::Json;
use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use ciss::ingest::{ColumnType, ControlTotal, DateOrder, DebitSign, DecimalMark, FileFormat, ReadOptions};
use ciss::{LoadMode, LoadOptions, Receipt};
use serde::Deserialize;
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::task::spawn_blocking;
use utoipa::IntoParams;

use crate::body::{Binary, BoundedBody};
use crate::refusal::{Code, Refusal, as_field};
use crate::service::{MAX_UPLOADS, Shared};
use crate::tables::{self, TablePath};

const MAX_NAME_BYTES: usize = 200;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Upload {
    /// The file's name, for the receipt and the table's history.
    #[param(example = "march.csv")]
    name: Option<String>,
    /// Why the file is loaded, for the table's history.
    message: Option<String>,
    /// Checks the file and changes nothing.
    #[serde(default)]
    dry_run: bool,
    /// Loads a file even if one with the same content has been.
    #[serde(default)]
    allow_duplicate: bool,
    /// `csv`, `jsonl`, `parquet`, `arrow` or `xlsx`, if the first bytes do not show it.
    #[param(value_type = Option<String>, pattern = "^(csv|jsonl|parquet|arrow|xlsx)$")]
    input_format: Option<FileFormat>,
    /// `point` or `comma`.
    #[param(value_type = Option<String>, pattern = "^(point|comma)$")]
    decimal_mark: Option<DecimalMark>,
    /// `dmy`, `mdy` or `ymd`.
    #[param(value_type = Option<String>, pattern = "^(dmy|mdy|ymd)$")]
    date_order: Option<DateOrder>,
    /// The character between fields, or `tab`.
    separator: Option<String>,
    /// The text encoding, such as `windows-1252`, if it is not UTF-8 and has no byte-order mark.
    encoding: Option<String>,
    /// The sheet of a workbook.
    sheet: Option<String>,
    /// The line that holds the column names, or 0 if there is none.
    header_line: Option<u64>,
    /// `negative` or `positive`: the sign of amounts marked DR.
    #[param(value_type = Option<String>, pattern = "^(negative|positive)$")]
    debit: Option<DebitSign>,
    /// Columns' types, such as `invoice=text,period=date`.
    #[serde(rename = "type")]
    types: Option<String>,
    /// Columns to leave out, with commas between them.
    exclude: Option<String>,
    /// Words that stand for a missing value, with commas between them.
    null: Option<String>,
    /// Lines to leave out, such as `7,120-125`.
    skip_lines: Option<String>,
    /// Lines to load even if they look like totals or notes.
    keep_lines: Option<String>,
    /// Commits only if the file has this many rows.
    expect_rows: Option<u64>,
    /// Commits only if the file's first measure adds up to exactly this.
    #[param(value_type = Option<String>, example = "1234.50")]
    expect_total: Option<ControlTotal>,
}

/// Reads a parameter whose values have commas between them.
fn list<T>(name: &str, text: Option<String>, parse: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, Refusal> {
    let values = text.iter().flat_map(|text| text.split(',')).map(parse).collect::<Result<_, _>>();
    values.map_err(|problem| Refusal::new(Code::BadRequest, format!("`{name}`: {problem}")))
}

impl Upload {
    /// The name that the file gets in its temporary folder, which it must not be able to leave.
    fn file_name(&self) -> Result<&str, Refusal> {
        let name = self.name.as_deref().unwrap_or("upload");
        let is_odd = |c: char| c.is_control() || "/\\:".contains(c);
        if name.is_empty() || name.len() > MAX_NAME_BYTES || name.starts_with('.') || name.contains(is_odd) {
            let rule = format!("1 to {MAX_NAME_BYTES} bytes, with no slash, colon or leading dot");
            return Err(Refusal::new(Code::BadRequest, format!("`name` must be a plain file name: {rule}")));
        }
        Ok(name)
    }

    fn into_options(self, folder: &Path) -> Result<LoadOptions, Refusal> {
        let Self { dry_run, allow_duplicate, input_format, decimal_mark, date_order, header_line, debit, .. } = self;
        let word = |word: &str| Ok(word.to_owned());
        let read = ReadOptions {
            input_format,
            decimal_mark,
            date_order,
            header_line,
            debit,
            types: list("type", self.types, ColumnType::parse_assignment)?,
            excluded: list("exclude", self.exclude, word)?,
            null_words: list("null", self.null, word)?,
            skip_lines: list("skip_lines", self.skip_lines, str::parse)?,
            keep_lines: list("keep_lines", self.keep_lines, str::parse)?,
            separator: self.separator,
            encoding: self.encoding,
            sheets: self.sheet.into_iter().collect(),
            named_from: Some(folder.to_owned()),
            ..ReadOptions::default()
        };
        Ok(LoadOptions {
            read,
            dry_run,
            allow_duplicate,
            message: self.message,
            expect_rows: self.expect_rows,
            expect_total: self.expect_total,
            ..LoadOptions::mode(LoadMode::Append)
        })
    }
}

/// Appends the file in the body to a table, all of it or none. The server must allow writes.
#[utoipa::path(
    post,
    path = "/tables/{table}/append",
    params(("table" = String, Path, example = "ledger"), Upload),
    request_body(content = Binary, content_type = "application/octet-stream"),
    responses(
        (status = 200, description = "The rows are committed", body = Receipt),
        (status = 400, description = "The file cannot be read, or does not fit the table", body = Refusal),
        (status = 404, description = "There is no such table", body = Refusal),
        (status = 408, description = "The body stalled", body = Refusal),
        (status = 409, description = "The file conflicts with what the table holds", body = Refusal),
        (status = 413, description = "The file is too large", body = Refusal),
        (status = 429, description = "Too many uploads, or another writer has the table", body = Refusal),
    )
)]
pub(crate) async fn append(
    State(service): Shared,
    table: TablePath,
    upload: Result<Query<Upload>, QueryRejection>,
    body: Body,
) -> Result<Json<Receipt>, Refusal> {
    if !service.config.allow_writes {
        return Err(Refusal::new(Code::Forbidden, "the server is read-only; start it with --allow-writes"));
    }
    let Query(upload) = upload?;
    let body = BoundedBody::new(body, service.config.limits.upload_bytes, service.config.limits.stall)?;
    let table = tables::find(service.database.clone(), table).await?.name;
    let busy = |_| Refusal::new(Code::Busy, format!("{MAX_UPLOADS} uploads are in progress; try again shortly"));
    let place = service.uploads.clone().try_acquire_owned().map_err(busy)?;

    let folder = private_folder().map_err(Refusal::internal)?;
    let path = folder.path().join(upload.file_name()?);
    let options = upload.into_options(folder.path())?;
    save(body, &path).await?;

    let _if_the_client_leaves = options.control.cancel.cancel_on_drop();
    let load = move || {
        let _held = (place, folder);
        let receipt = service.database.load_files(Some(&table), &[path], &options)?;
        if let Some(commit) = &receipt.commit {
            service.metrics.rows_appended.inc_by(receipt.rows);
            tracing::info!(table, rows = receipt.rows, version = commit.version, "appended");
        }
        Ok(Json(receipt.spelled(as_field)))
    };
    spawn_blocking(load).await.map_err(Refusal::internal)?
}

fn private_folder() -> std::io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("ciss-upload-").tempdir()
}

async fn save(mut body: BoundedBody, path: &Path) -> Result<(), Refusal> {
    let mut file = BufWriter::with_capacity(1 << 20, tokio::fs::File::create(path).await.map_err(Refusal::internal)?);
    while let Some(chunk) = body.next_chunk().await? {
        file.write_all(&chunk).await.map_err(Refusal::internal)?;
    }
    file.flush().await.map_err(Refusal::internal)
}
