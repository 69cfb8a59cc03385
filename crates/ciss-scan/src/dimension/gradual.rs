//! Values that take long to build, and that several queries may wait for.

use std::fmt::Debug;
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::{Interrupt, Result, ScanError};

/// Work that is done in short steps.
pub(crate) trait Builder: Debug {
    type Built: Debug;

    /// Takes one step, and says whether more are needed.
    fn step(&mut self) -> Result<bool>;

    fn finish(self) -> Result<Self::Built>;
}

/// A value that is built once, by whichever queries need it. One that stops loses none of the steps taken.
#[derive(Debug)]
pub(crate) struct Gradual<B: Builder> {
    built: OnceLock<B::Built>,
    builder: Mutex<Option<Box<B>>>,
}

impl<B: Builder> Default for Gradual<B> {
    fn default() -> Self {
        Self { built: OnceLock::new(), builder: Mutex::default() }
    }
}

impl<B: Builder> Gradual<B> {
    #[inline]
    pub fn get(&self) -> Option<&B::Built> {
        self.built.get()
    }

    pub fn build(&self, start: impl Fn() -> Result<B>, interrupt: &Interrupt) -> Result<&B::Built> {
        loop {
            let mut kept = self.builder.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(built) = self.built.get() {
                return Ok(built);
            }
            // A step that fails may be half done, so the builder is put back only afterwards.
            let mut builder = match kept.take() {
                Some(builder) => builder,
                None => Box::new(start()?),
            };
            if !builder.step()? {
                let built = builder.finish()?;
                return Ok(self.built.get_or_init(|| built));
            }
            *kept = Some(builder);
            if interrupt.is_due() {
                return Err(ScanError::Interrupted);
            }
        }
    }
}
