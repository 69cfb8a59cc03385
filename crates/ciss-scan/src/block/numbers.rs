//! Arithmetic on a block's rows. Rows outside the selection hold anything, so nothing here may trap on them.

use ciss_plan::{Number, Operator, Verdict, key_float};

use super::{Buffer, Reader};
use crate::groups::entry_of;
use crate::mask::Mask;
use crate::{InstructionSet, Result};

#[inline(always)]
pub(super) fn bits(value: f64) -> i64 {
    value.to_bits() as i64
}

#[inline(always)]
pub(super) fn float(bits: i64) -> f64 {
    f64::from_bits(bits as u64)
}

impl Reader<'_> {
    /// The number on each selected row; floats as their bits.
    pub(super) fn number(&mut self, number: &Number, mask: &Mask) -> Result<Box<Buffer>> {
        Ok(match number {
            Number::Key(field) => self.keys(*field, mask)?,
            Number::FloatField(field) => {
                let keys = self.keys(*field, mask)?;
                self.map(keys, mask, |key| bits(key_float(key)))
            }
            &Number::Exact(value) => self.constant(value, mask),
            &Number::Float(value) => self.constant(bits(value), mask),
            Number::Lookup { field, first, entries, float, .. } => {
                let keys = self.keys(*field, mask)?;
                let entry = |key| entries[entry_of(key, *first, entries.len())];
                if *float {
                    self.map(keys, mask, |key| bits(key_float(entry(key))))
                } else {
                    self.map(keys, mask, entry)
                }
            }
            Number::Binary(Operator::Multiply, sides) if number.is_float() && sides.0 == sides.1 => {
                self.apply(&sides.0, mask, |value| bits(float(value).powi(2)))?
            }
            Number::Binary(operator, sides) => {
                let (mut left, right) = (self.number(&sides.0, mask)?, self.number(&sides.1, mask)?);
                let sides = (&mut left.0[mask.span()], &right.0[mask.span()]);
                combine(self.scan.instructions, *operator, number.is_float(), sides);
                self.recycle(right);
                left
            }
            Number::Abs(inner) if inner.is_float() => self.apply(inner, mask, |value| value & i64::MAX)?,
            Number::Abs(inner) => self.apply(inner, mask, i64::wrapping_abs)?,
            &Number::RoundedDiv(ref inner, divisor) => {
                self.apply(inner, mask, |value| value.wrapping_add(value.signum() * (divisor / 2)) / divisor.max(1))?
            }
            &Number::Remainder(ref inner, divisor) => self.apply(inner, mask, |value| value % divisor.max(1))?,
            Number::ToFloat(inner, 1.0) => self.apply(inner, mask, |value| bits(value as f64))?,
            &Number::ToFloat(ref inner, divisor) => self.apply(inner, mask, |value| bits(value as f64 / divisor))?,
            &Number::Apply(function, ref inner) => {
                self.apply(inner, mask, |value| bits(function.apply(float(value))))?
            }
            Number::If(parts) => {
                let (condition, then, otherwise) = &**parts;
                match condition.verdict(&|field| self.range(field)) {
                    Verdict::All => self.number(then, mask)?,
                    Verdict::None => self.number(otherwise, mask)?,
                    Verdict::Some => {
                        let (mut passing, mut failing) = (*mask, *mask);
                        self.filter(condition, &mut passing)?;
                        failing.remove(&passing);
                        let chosen = self.number(then, &passing)?;
                        let mut result = self.number(otherwise, &failing)?;
                        passing.for_each(|row| result.0[row] = chosen.0[row]);
                        self.recycle(chosen);
                        result
                    }
                }
            }
        })
    }

    fn constant(&mut self, value: i64, mask: &Mask) -> Box<Buffer> {
        let buffer = self.buffer();
        self.map(buffer, mask, |_| value)
    }

    #[inline(always)]
    fn apply(&mut self, operand: &Number, mask: &Mask, function: impl Fn(i64) -> i64) -> Result<Box<Buffer>> {
        let values = self.number(operand, mask)?;
        Ok(self.map(values, mask, function))
    }

    #[inline(always)]
    pub(super) fn map(&self, mut values: Box<Buffer>, mask: &Mask, function: impl Fn(i64) -> i64) -> Box<Buffer> {
        self.scan.instructions.run(
            #[inline(always)]
            || {
                for value in &mut values.0[mask.span()] {
                    *value = function(*value);
                }
            },
        );
        values
    }
}

fn combine(instructions: InstructionSet, operator: Operator, floats: bool, sides: (&mut [i64], &[i64])) {
    #[inline(always)]
    fn each((left, right): (&mut [i64], &[i64]), operation: impl Fn(i64, i64) -> i64) {
        for (left, &right) in left.iter_mut().zip(right) {
            *left = operation(*left, right);
        }
    }
    instructions.run(
        #[inline(always)]
        || match (operator, floats) {
            (Operator::Add, false) => each(sides, i64::wrapping_add),
            (Operator::Subtract, false) => each(sides, i64::wrapping_sub),
            (Operator::Multiply, false) => each(sides, i64::wrapping_mul),
            (Operator::Least, false) => each(sides, i64::min),
            (Operator::Greatest, false) => each(sides, i64::max),
            (Operator::Add, true) => each(sides, |a, b| bits(float(a) + float(b))),
            (Operator::Subtract, true) => each(sides, |a, b| bits(float(a) - float(b))),
            (Operator::Multiply, true) => each(sides, |a, b| bits(float(a) * float(b))),
            (Operator::Divide, _) => each(sides, |a, b| bits(float(a) / float(b))),
            // NaN is the greatest float in SQL.
            (Operator::Least, true) => each(sides, |a, b| if float(b) < float(a) || float(a).is_nan() { b } else { a }),
            (Operator::Greatest, true) => {
                each(sides, |a, b| if float(b) > float(a) || float(b).is_nan() { b } else { a })
            }
        },
    );
}
