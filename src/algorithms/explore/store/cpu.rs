//! The processor instructions that the store leans on, each with a portable form.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64 as arch;

/// Asks for the cache line that holds the start of `value`.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch reads nothing.
    unsafe {
        arch::_mm_prefetch::<{ arch::_MM_HINT_T0 }>(std::ptr::from_ref(value).cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch reads nothing and changes no register.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) value, options(nostack, readonly, preserves_flags));
    }
    let _ = value;
}

/// Bit `i` of the result says whether `bytes[i] == wanted`.
#[inline(always)]
pub fn matching_bytes(bytes: [u8; 16], wanted: u8) -> u32 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE2 is part of x86-64.
    unsafe {
        arch::_mm_movemask_epi8(arch::_mm_cmpeq_epi8(bytemuck::cast(bytes), arch::_mm_set1_epi8(wanted as i8))) as u32
    }
    #[cfg(not(target_arch = "x86_64"))]
    bytes.iter().rev().fold(0, |bits, &byte| bits << 1 | u32::from(byte == wanted))
}

/// The sum in each place. Left to itself, the compiler may add them one by one.
#[inline(always)]
pub fn add_to_each(addend: u32, numbers: [u32; 4]) -> [u32; 4] {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE2 is part of x86-64.
    unsafe {
        bytemuck::cast(arch::_mm_add_epi32(bytemuck::cast(numbers), arch::_mm_set1_epi32(addend as i32)))
    }
    #[cfg(not(target_arch = "x86_64"))]
    numbers.map(|number| number.wrapping_add(addend))
}

/// Appends the items that are marked `true`, without a branch for each.
///
/// The address of each store is known late, and a load that often needs store-to-load forwarding waits for it. So
/// `items` should not read what it has just written: compute them in a loop of their own.
#[inline(always)]
pub fn extend_where<T: Copy, const N: usize>(list: &mut Vec<T>, items: impl ExactSizeIterator<Item = ([T; N], bool)>) {
    list.reserve(items.len() * N);
    let (before, room, mut count) = (list.len(), list.spare_capacity_mut().as_chunks_mut::<N>().0, 0);
    for (item, is_kept) in items {
        room[count] = item.map(std::mem::MaybeUninit::new);
        count += usize::from(is_kept);
    }
    // SAFETY: `count` passed each place only after that was written, and indexing checked that it lies
    // within the capacity.
    unsafe { list.set_len(before + count * N) };
}

/// Moving bits between their places in a word and the word's low end.
pub trait BitMover: Copy {
    /// The bits of `word` under `mask`, packed at the low end.
    fn extract(self, word: u64, mask: u64) -> u64;
    /// The inverse: the low bits of `bits`, spread over `mask`.
    fn deposit(self, bits: u64, mask: u64) -> u64;
}

/// A loop that is compiled twice: for any processor, and with AVX2 and BMI2, whose [`BitMover`] it may use.
/// Mark `run` as `#[inline(always)]`.
pub trait HotLoop {
    type Output;
    fn run(self, mover: impl BitMover) -> Self::Output;
}

/// Runs `job` with the best instructions that this processor has.
pub fn run_fastest<J: HotLoop>(job: J) -> J::Output {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("popcnt")
    {
        #[target_feature(enable = "bmi1,bmi2,avx2,popcnt")]
        fn with_bmi2<J: HotLoop>(job: J) -> J::Output {
            job.run(Bmi2)
        }
        // SAFETY: the processor has them all.
        return unsafe { with_bmi2(job) };
    }
    job.run(ByRuns)
}

/// Made only after BMI2 was detected.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
struct Bmi2;

#[cfg(target_arch = "x86_64")]
impl BitMover for Bmi2 {
    #[inline(always)]
    fn extract(self, word: u64, mask: u64) -> u64 {
        // SAFETY: a `Bmi2` exists only where the processor has the instruction.
        unsafe { arch::_pext_u64(word, mask) }
    }

    #[inline(always)]
    fn deposit(self, bits: u64, mask: u64) -> u64 {
        // SAFETY: as above.
        unsafe { arch::_pdep_u64(bits, mask) }
    }
}

/// Moves each run of adjacent bits with a shift.
#[derive(Clone, Copy)]
pub struct ByRuns;

impl ByRuns {
    /// Each run of `mask`, and how far it moves down when packed.
    #[inline(always)]
    fn runs(mut mask: u64) -> impl Iterator<Item = (u64, u32)> {
        let mut packed = 0;
        std::iter::from_fn(move || {
            let run = mask & !mask.wrapping_add(mask & mask.wrapping_neg());
            let shift = run.trailing_zeros() - packed;
            packed += run.count_ones();
            mask ^= run;
            (run != 0).then_some((run, shift))
        })
    }
}

impl BitMover for ByRuns {
    #[inline(always)]
    fn extract(self, word: u64, mask: u64) -> u64 {
        Self::runs(mask).fold(0, |bits, (run, shift)| bits | (word & run) >> shift)
    }

    #[inline(always)]
    fn deposit(self, bits: u64, mask: u64) -> u64 {
        Self::runs(mask).fold(0, |word, (run, shift)| word | (bits << shift) & run)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_portable_mover_agrees_with_moving_one_bit_at_a_time() {
        let mut random = fastrand::Rng::with_seed(1);
        for mask in [0, !0, 1 << 63].into_iter().chain((0..500).map(|seed| fastrand::Rng::with_seed(seed).u64(..))) {
            let word = random.u64(..);
            let packed =
                (0..64).rev().filter(|bit| mask >> bit & 1 == 1).fold(0, |bits, bit| bits << 1 | word >> bit & 1);
            assert_eq!(ByRuns.extract(word, mask), packed);
            assert_eq!(ByRuns.deposit(packed, mask), word & mask);
        }
    }
}
