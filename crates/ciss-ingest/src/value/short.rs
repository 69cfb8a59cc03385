//! Short cells as one integer, which can be compared, hashed and read as a number without a loop.

const ONES: u64 = u64::MAX / 255;

/// Up to 15 bytes, lowest first, under a byte with their count.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Short(u128);

/// A number of up to eight characters besides its minus, such as `-123.45`.
#[derive(Clone, Copy)]
pub(crate) struct ShortNumber {
    /// One digit a byte, the last in the highest.
    digits: u64,
    pub scale: u32,
    length: u32,
    negative: bool,
}

impl Short {
    /// The first `length` of these bytes, if they are few enough.
    #[inline(always)]
    pub fn new(bytes: &[u8; 16], length: u32) -> Option<Self> {
        const MASKS: [u128; 16] = {
            let mut masks = [0; 16];
            let mut length = 0;
            while length < 16 {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        Some(Self(u128::from_le_bytes(*bytes) & MASKS.get(length as usize)? | u128::from(length) << 120))
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// One of 2^`bits` places for it in a cache.
    #[inline(always)]
    pub fn slot(self, bits: u32) -> usize {
        let folded = self.0 as u64 ^ ((self.0 >> 64) as u64).rotate_left(29);
        (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)) as usize
    }

    #[inline(always)]
    pub fn number(self) -> Option<ShortNumber> {
        let negative = self.0 as u8 == b'-';
        let text = if negative { (self.0 >> 8) as u64 } else { self.0 as u64 };
        let length = (self.0 >> 120) as u32 - u32::from(negative);
        if !(1..=8).contains(&length) {
            return None;
        }
        let digits = (text ^ (ONES * b'0' as u64)) << (64 - 8 * length);
        let others = (((digits & (ONES * 0x7f)) + ONES * 0x76) | digits) & (ONES * 0x80);
        if others == 0 {
            return Some(ShortNumber { digits, scale: 0, length, negative });
        }
        let at = others.trailing_zeros() / 8;
        let is_point = others & (others - 1) == 0 && (digits >> (8 * at)) as u8 == b'.' ^ b'0';
        if !is_point || at == 7 || at == 8 - length {
            return None;
        }
        let before = digits & ((1 << (8 * at)) - 1);
        let after = digits & (u64::MAX << (8 * at + 8));
        Some(ShortNumber { digits: after | before << 8, scale: 7 - at, length: length - 1, negative })
    }
}

impl ShortNumber {
    /// The value in units of `10^-scale`, unless that takes fewer decimals or many more.
    #[inline(always)]
    pub fn scaled(self, scale: u32) -> Option<i64> {
        const FACTORS: [i64; 9] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
        let pairs = (self.digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        let size = (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i64;
        Some(if self.negative { -size } else { size } * FACTORS.get(scale.checked_sub(self.scale)? as usize)?)
    }

    /// What it shares with the numbers that say the same about their column. No cell is equal to this.
    #[inline(always)]
    pub fn shape(self) -> Short {
        let starts_with_zero = (self.digits >> (64 - 8 * self.length)) as u8 == 0;
        let is_whole = self.digits & !(u64::MAX >> (8 * self.scale)) == 0;
        let flags = [self.negative, starts_with_zero, is_whole, self.digits == 0].map(u32::from);
        let shape = self.length | self.scale << 4 | flags[0] << 8 | flags[1] << 9 | flags[2] << 10 | flags[3] << 11;
        Short(u128::from(shape))
    }
}
