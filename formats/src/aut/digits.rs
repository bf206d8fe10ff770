//! Decimal numbers, eight digits at a time. A loop over digits would mispredict a branch for most numbers.
//!
//! A word holds text in little-endian order, so the first character is its lowest byte.

use bytemuck::cast;
use wide::{i16x8, u16x8};

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The characters as digit values, and the top bit of each that is no digit.
#[inline(always)]
fn classify(text: [u8; 8]) -> (u64, u64) {
    let values = u64::from_le_bytes(text) ^ ZEROS;
    (values, (((values & 0x7F7F_7F7F_7F7F_7F7F) + 0x7676_7676_7676_7676) | values) & 0x8080_8080_8080_8080)
}

/// Joins neighbouring digits into pairs, fours and then eights, for two numbers at once.
#[inline(always)]
fn values(digits: [u64; 2]) -> [u32; 2] {
    let by = |factor| i16x8::from_array([factor, 1, factor, 1, factor, 1, factor, 1]);
    // In either byte order, the high byte of a product is ten times the first digit plus the second.
    let weights = u16x8::splat(u16::from_ne_bytes([1, 10]));
    let pairs = (cast::<_, u16x8>(digits.map(u64::to_le_bytes)) * weights) >> 8u32;
    let fours = cast::<_, i16x8>(pairs).dot(by(100));
    let [first, second, ..] = i16x8::from_i32x8_saturate(cast([fours; 2])).dot(by(10_000)).to_array();
    [first as u32, second as u32]
}

/// The number that `head` starts with and the one that `tail` ends with, and their lengths.
#[inline(always)]
pub(super) fn at_ends(head: [u8; 8], tail: [u8; 8]) -> Option<([u32; 2], [usize; 2])> {
    let [(first, after_first), (last, before_last)] = [head, tail].map(classify);
    let lengths = [after_first.trailing_zeros() / 8, before_last.leading_zeros() / 8];
    let digits = [first.checked_shl(64 - 8 * lengths[0])?, last & u64::MAX.checked_shl(64 - 8 * lengths[1])?];
    Some((values(digits), lengths.map(|length| length as usize)))
}

/// The text of `number`, from the lowest byte, and its length.
#[inline(always)]
pub(super) fn spell(number: u32) -> (u128, usize) {
    if number >= 100_000_000 {
        let digits = u128::from(split(number / 100_000_000)) | u128::from(split(number % 100_000_000)) << 64;
        let skipped = digits.trailing_zeros() / 8;
        return ((digits | u128::from_le_bytes([b'0'; 16])) >> (8 * skipped), 16 - skipped as usize);
    }
    let digits = split(number);
    let skipped = (digits | 1 << 56).trailing_zeros() / 8;
    (((digits | ZEROS) >> (8 * skipped)).into(), 8 - skipped as usize)
}

/// The inverse of [`values`] for one number. Each product and shift divides every lane at once, by 100 and then by 10.
#[inline(always)]
fn split(number: u32) -> u64 {
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let pairs = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | (pairs - 10 * tens) << 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_and_print_as_in_the_standard_library() {
        let edges = (0..10).flat_map(|power| [10_u32.pow(power) - 1, 10_u32.pow(power)]).chain([u32::MAX]);
        for number in (0..10_000).flat_map(|n| [n, n * 10_001, n * 429_497]).chain(edges) {
            let (expected, (text, length)) = (number.to_string(), spell(number));
            assert_eq!(&text.to_le_bytes()[..length], expected.as_bytes());
            if length <= 8 {
                let padded = [b"/:\xB5,a,\"1,"[..].to_vec(), expected.into(), b":/1\xB5,\"a,".to_vec()].concat();
                let (head, tail) = (padded[9..].first_chunk().unwrap(), padded[..9 + length].last_chunk().unwrap());
                assert_eq!(at_ends(*head, *b"1234,567"), Some(([number, 567], [length, 3])));
                assert_eq!(at_ends(*b"89,01234", *tail), Some(([89, number], [2, length])));
            }
        }
        assert_eq!((at_ends(*b",1234567", *b"12345678"), at_ends(*b"12345678", *b"1234567,")), (None, None));
    }
}
