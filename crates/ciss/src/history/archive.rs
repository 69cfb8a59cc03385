//! The files that hold the older part of a history, which no query of the present reads.

use ciss_block_store::{Attachment, Store, Transaction};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// One table's attachments. Each is a line of text that can be searched as it is, and then compressed JSON.
#[derive(Clone, Copy)]
pub(crate) struct Archive<'a> {
    pub store: &'a Store,
    pub table: &'a str,
}

impl Archive<'_> {
    pub fn write(transaction: &Transaction, line: &str, content: &impl Serialize) -> Result<Attachment> {
        let json = serde_json::to_vec(content).map_err(|error| Error::Internal(error.to_string()))?;
        let compressed = zstd::encode_all(&json[..], 0).map_err(|error| Error::Internal(error.to_string()))?;
        Ok(transaction.attach(&[line.as_bytes(), b"\n", &compressed].concat())?)
    }

    fn parts(&self, attachment: &Attachment) -> Result<(Vec<u8>, Vec<u8>)> {
        let mut line = self.store.attachment(self.table, attachment)?;
        let end = line.iter().position(|&byte| byte == b'\n').ok_or_else(|| self.unreadable("a file is cut short"))?;
        let compressed = line.split_off(end + 1);
        line.pop();
        Ok((line, compressed))
    }

    pub fn line(&self, attachment: &Attachment) -> Result<Vec<u8>> {
        Ok(self.parts(attachment)?.0)
    }

    pub fn content<T: DeserializeOwned>(&self, attachment: &Attachment) -> Result<T> {
        let json = zstd::decode_all(&self.parts(attachment)?.1[..]).map_err(|error| self.unreadable(error))?;
        serde_json::from_slice(&json).map_err(|error| self.unreadable(error))
    }

    fn unreadable(&self, why: impl std::fmt::Display) -> Error {
        unreadable(self.table, why)
    }
}

pub(super) fn unreadable(table: &str, why: impl std::fmt::Display) -> Error {
    let reason = format!("it cannot be read: {why}");
    Error::Store(crate::StoreError::Damaged { path: format!("the history of table {table:?}"), reason })
}
