//! Keeping a session's statements and portals by name.

use std::collections::HashMap;

use crate::failure::{Result, State, excerpt};

/// What a session keeps by name, within limits. The one with the empty name gives way to the next.
pub(super) struct Named<T> {
    items: HashMap<String, Entry<T>>,
    noun: &'static str,
    most: usize,
    missing: State,
    duplicate: State,
}

struct Entry<T> {
    item: T,
    /// What it counts for against [`MAX_BYTES`].
    bytes: usize,
}

/// The most that the texts of a session's statements may take, and again the arguments of its portals.
const MAX_BYTES: usize = 16 << 20;

impl<T> Named<T> {
    pub fn statements() -> Self {
        Self {
            items: HashMap::new(),
            noun: "prepared statement",
            most: 2000,
            missing: State::NoStatement,
            duplicate: State::DuplicateStatement,
        }
    }

    pub fn portals() -> Self {
        Self {
            items: HashMap::new(),
            noun: "cursor",
            most: 32,
            missing: State::NoCursor,
            duplicate: State::DuplicateCursor,
        }
    }

    pub fn insert(&mut self, name: &str, item: T, bytes: usize) -> Result<()> {
        let Self { noun, most, .. } = *self;
        if !name.is_empty() {
            if self.items.contains_key(name) {
                return Err(self.duplicate.because(format!("{noun} {:?} already exists", excerpt(name))));
            }
            let held: usize = self.items.iter().map(|(name, entry)| name.len() + entry.bytes).sum();
            if self.items.len() >= most || held + bytes > MAX_BYTES {
                return Err(
                    State::TooLarge.because(format!("a session may keep {most} {noun}s, of {MAX_BYTES} bytes in all"))
                );
            }
        }
        self.items.insert(name.into(), Entry { item, bytes });
        Ok(())
    }

    pub fn get(&mut self, name: &str) -> Result<&mut T> {
        let missing = || self.missing.because(format!("{} {:?} does not exist", self.noun, excerpt(name)));
        self.items.get_mut(name).map(|entry| &mut entry.item).ok_or_else(missing)
    }

    /// Removes the one of a name, which must exist, or else all.
    pub fn remove(&mut self, name: Option<&str>) -> Result<()> {
        let Some(name) = name else {
            self.items.clear();
            return Ok(());
        };
        self.get(name)?;
        self.items.remove(name);
        Ok(())
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.items.values().map(|entry| &entry.item)
    }

    pub fn retain(&mut self, keeps: impl Fn(&T) -> bool) {
        self.items.retain(|_, entry| keeps(&entry.item));
    }
}
