//! Decimal numbers, eight digits at a time. A loop over digits would mispredict a branch for most numbers.
//!
//! A word holds text in little-endian order, so the first character is its lowest byte.

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The characters as digit values, and the top bit of each that is no digit.
#[inline(always)]
fn classify(text: [u8; 8]) -> (u64, u64) {
    let values = u64::from_le_bytes(text) ^ ZEROS;
    (values, (((values & 0x7F7F_7F7F_7F7F_7F7F) + 0x7676_7676_7676_7676) | values) & 0x8080_8080_8080_8080)
}

/// Joins neighbouring digits into pairs, fours and then eights.
#[inline(always)]
fn value(digits: u64) -> u32 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32
}

/// The number that `text` starts with, and its length.
#[inline(always)]
pub(super) fn leading(text: [u8; 8]) -> Option<(u32, usize)> {
    let (values, others) = classify(text);
    let length = others.trailing_zeros() / 8;
    Some((value(values.checked_shl(64 - 8 * length)?), length as usize))
}

/// The number that `text` ends with, and its length.
#[inline(always)]
pub(super) fn trailing(text: [u8; 8]) -> Option<(u32, usize)> {
    let (values, others) = classify(text);
    let length = others.leading_zeros() / 8;
    Some((value(values & u64::MAX.checked_shl(64 - 8 * length)?), length as usize))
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

/// The inverse of [`value`]. Each product and shift divides every lane at once, by 100 and then by 10.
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
                assert_eq!(leading(*padded[9..].first_chunk().unwrap()), Some((number, length)));
                assert_eq!(trailing(*padded[..9 + length].last_chunk().unwrap()), Some((number, length)));
            }
        }
        assert_eq!((leading(*b",1234567"), trailing(*b"1234567,")), (None, None));
    }
}
