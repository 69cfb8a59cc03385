//! Conditions on a block's rows.

use arrow::array::{Array, AsArray};
use ciss_plan::{KeySet, Predicate, Verdict};

use super::Reader;
use crate::mask::Mask;
use crate::{Result, ScanError};

impl Reader<'_> {
    /// Takes the rows that fail the condition out of the selection.
    pub(super) fn filter(&mut self, predicate: &Predicate, mask: &mut Mask) -> Result<()> {
        if let Predicate::Constant(_) | Predicate::Test(..) | Predicate::Compare(..) = predicate {
            match predicate.verdict(&|field| self.range(field)) {
                Verdict::Some => {}
                Verdict::All => return Ok(()),
                Verdict::None => {
                    *mask = Mask::NONE;
                    return Ok(());
                }
            }
        }
        match predicate {
            Predicate::Constant(_) => {}
            Predicate::Test(field, keys) => self.test(*field, keys, mask)?,
            Predicate::Compare(comparison, sides) => {
                let (left, right) = (self.number(&sides.0, mask)?, self.number(&sides.1, mask)?);
                self.scan.instructions.compare(*comparison, &left.0, &right.0, mask);
                self.recycle(left);
                self.recycle(right);
            }
            Predicate::Opaque(_) if mask.is_empty() => {}
            Predicate::Opaque(expression) => {
                let result = self.evaluate(&**expression, mask)?;
                let passes =
                    result.as_boolean_opt().ok_or_else(|| ScanError::Internal("a condition is not boolean".into()))?;
                let passes =
                    passes.nulls().map_or_else(|| passes.values().clone(), |known| passes.values() & known.inner());
                let mut passes = passes.iter();
                mask.retain(|_| passes.next() == Some(true));
            }
            Predicate::Not(inner) => {
                let mut passing = *mask;
                self.filter(inner, &mut passing)?;
                mask.remove(&passing);
            }
            Predicate::And(parts) => {
                for part in parts {
                    self.filter(part, mask)?;
                    if mask.is_empty() {
                        break;
                    }
                }
            }
            Predicate::Or(parts) => {
                let mut undecided = std::mem::replace(mask, Mask::NONE);
                for part in parts {
                    let mut passing = undecided;
                    self.filter(part, &mut passing)?;
                    mask.add(&passing);
                    undecided.remove(&passing);
                    if undecided.is_empty() {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn test(&mut self, field: usize, keys: &KeySet, mask: &mut Mask) -> Result<()> {
        let is_tested = match self.packed(field)? {
            Some(block) => self.scan.instructions.test_packed(&block, keys, mask),
            None => false,
        };
        if !is_tested {
            let found = self.keys(field, mask)?;
            let contains = keys.matcher();
            mask.retain(|row| contains(found.0[row]));
            self.recycle(found);
        }
        Ok(())
    }
}
