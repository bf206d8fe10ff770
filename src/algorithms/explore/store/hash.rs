//! A hash that can stand in for the low 32 bits of a key: with the rest of the key, it gives them back.
//! Zero words on top of a key do not change it.

const FIRST: u32 = 0x9e37_79b1;
const SECOND: u32 = 0x85eb_ca6b;

const fn inverse(odd: u32) -> u32 {
    // Newton's iteration doubles the number of correct bits each time.
    let (mut inverse, mut round) = (odd, 0);
    while round < 4 {
        inverse = inverse.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(inverse)));
        round += 1;
    }
    inverse
}

#[inline(always)]
fn digest_of_rest(key: &[u64]) -> u32 {
    let scramble = |word: u64| {
        let product = u128::from(word) * 0xa076_1d64_78bd_642f;
        (product >> 64) as u64 ^ product as u64
    };
    let upper = key[1..].iter().rev().fold(0, |digest, &word| scramble(digest ^ word));
    // Keys of one word need only 32-bit products, of which a processor makes many at once.
    let high = (key[0] >> 32) as u32 ^ (upper >> 32) as u32;
    let digest = (high ^ high >> 16).wrapping_mul(0x2c1b_3c6d);
    digest ^ digest >> 15 ^ upper as u32
}

#[inline(always)]
pub fn hash(key: &[u64]) -> u32 {
    let mixed = key[0] as u32 ^ digest_of_rest(key);
    let mixed = (mixed ^ mixed >> 16).wrapping_mul(FIRST);
    let mixed = (mixed ^ mixed >> 16).wrapping_mul(SECOND);
    mixed ^ mixed >> 16
}

/// Restores a key whose low 32 bits were replaced by its hash.
pub fn restore(key: &mut [u64]) {
    let mixed = key[0] as u32;
    let mixed = (mixed ^ mixed >> 16).wrapping_mul(const { inverse(SECOND) });
    let mixed = (mixed ^ mixed >> 16).wrapping_mul(const { inverse(FIRST) });
    key[0] = key[0] >> 32 << 32 | u64::from(mixed ^ mixed >> 16 ^ digest_of_rest(key));
}

/// Which of `owners` stores a key with this hash.
#[inline(always)]
pub fn owner(hash: u32, owners: usize) -> usize {
    ((u64::from(hash.wrapping_mul(0x2c1b_3c6d)) * owners as u64) >> 32) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_differ_in_three_fields_seldom_share_a_hash() {
        for high in [32, 42, 50, 58, 64, 122] {
            for (low, middle) in [(0, 8), (8, 26), (10, 26), (2, 18), (11, 20)] {
                let key = |n: u128| (n & 63) << low | (n >> 6 & 63) << middle | n >> 12 << high;
                let hash_of = |key: u128| hash(&[key as u64, (key >> 64) as u64]);
                let mut hashes = Vec::from_iter((0..1 << 18).map(key).map(hash_of));
                hashes.sort_unstable();
                hashes.dedup();
                assert!(hashes.len() > 1 << 17, "fields at {low}, {middle} and {high}");
            }
        }
    }
}
