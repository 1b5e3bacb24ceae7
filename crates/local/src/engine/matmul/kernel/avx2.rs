//! The kernel for a CPU with AVX2.
//!
//! Both sides are taken in blocks of 256 values, as eight runs of 32. The even runs fill four
//! registers, and the odd ones four more. In those, lane `4h + j` stands for half `h` of the `j`th run, and
//! register `k` has its values `4k` to `4k + 3`. Since those 16 values share a scale, their products are
//! added as 16-bit integers before they are scaled.

use super::{BLOCK, Format, PREFETCH, SHORT_BATCH};
use std::arch::x86_64::*;
use std::array::from_fn;
use std::mem::transmute;

/// The rows that take turns on a block of activations, while that is in the fastest cache.
const GROUP: usize = 8;
/// 127 divided by this is still finite.
const LEAST_SIZE: f32 = 1e-30;

/// The registers of the even runs, and those of the odd ones.
type Codes = [[__m256i; 4]; 2];

/// A weight is its code times its run's scale and the factor, less its run's minimum.
struct Q4K {
    codes: Codes,
    scales: [__m256i; 2],
    factor: __m256,
    minimums: __m256,
}

/// A weight is its code less 32, times its half run's scale and the factor.
struct Q6K {
    codes: Codes,
    scales: [__m256i; 2],
    factor: __m256,
    /// 32 times the scales, in the order of [`Activations::half_sums`].
    offsets: __m256i,
}

/// A block of activations as signed bytes, with a scale for each lane.
struct Activations {
    codes: Codes,
    scales: __m256,
    /// The sum of each run's values.
    run_sums: __m256,
    /// In each lane, the sum of the even run's codes and that of the odd run's.
    half_sums: __m256i,
}

pub fn is_supported() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
}

/// See [`Kernel::multiply`](super::Kernel::multiply).
#[target_feature(enable = "avx2,fma,f16c")]
pub fn multiply(
    format: Format,
    weights: &[u8],
    input: &[[f32; BLOCK]],
    blocks: usize,
    put: &mut impl FnMut(usize, usize, f32),
) {
    // All tokens' activations for one block lie together.
    let by_block = (0..blocks).flat_map(|block| input[block..].iter().step_by(blocks));
    let mut activations = Vec::with_capacity(input.len());
    activations.extend(by_block.map(|block| quantise(block)));
    match format {
        Format::Q4K => products(
            weights.as_chunks().0,
            &activations,
            blocks,
            |block| unpack_q4_k(block),
            |sum, weights, token| add_q4_k(sum, weights, token),
            put,
        ),
        Format::Q6K => products(
            weights.as_chunks().0,
            &activations,
            blocks,
            |block| unpack_q6_k(block),
            |sum, weights, token| add_q6_k(sum, weights, token),
            put,
        ),
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
fn products<const BYTES: usize, Weights>(
    weights: &[[u8; BYTES]],
    activations: &[Activations],
    blocks: usize,
    unpack: impl Fn(&[u8; BYTES]) -> Weights,
    add_product: impl Fn(__m256, &Weights, &Activations) -> __m256,
    put: &mut impl FnMut(usize, usize, f32),
) {
    let count = activations.len() / blocks;
    let mut sums = [[_mm256_setzero_ps(); SHORT_BATCH]; GROUP];
    for (group, rows) in weights.chunks(GROUP * blocks).enumerate() {
        let sums = &mut sums[..rows.len() / blocks];
        let mut ahead = rows.as_flattened().as_ptr().wrapping_add(PREFETCH.max(size_of_val(rows)));
        for (block, tokens) in activations.chunks_exact(count).enumerate() {
            for (row, sums) in sums.iter_mut().enumerate() {
                for line in (0..BYTES).step_by(64) {
                    _mm_prefetch::<_MM_HINT_T0>(ahead.wrapping_add(line).cast());
                }
                ahead = ahead.wrapping_add(BYTES);
                let weights = unpack(&rows[row * blocks + block]);
                for (sum, token) in sums.iter_mut().zip(tokens) {
                    *sum = add_product(*sum, &weights, token);
                }
            }
        }
        for (row, sums) in sums.iter_mut().enumerate() {
            for (token, sum) in sums[..count].iter_mut().enumerate() {
                put(token, group * GROUP + row, total(*sum));
                *sum = _mm256_setzero_ps();
            }
        }
    }
}

/// Four sums of two products, each of at most 15 times 127, fit in 16 bits.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn add_q4_k(sum: __m256, weights: &Q4K, token: &Activations) -> __m256 {
    let scaled = |side: usize| {
        let [first, second] = paired_products(&weights.codes[side], &token.codes[side]);
        _mm256_madd_epi16(_mm256_add_epi16(first, second), weights.scales[side])
    };
    let dots = _mm256_cvtepi32_ps(_mm256_add_epi32(scaled(0), scaled(1)));
    let sum = _mm256_fmadd_ps(dots, _mm256_mul_ps(weights.factor, token.scales), sum);
    _mm256_fnmadd_ps(weights.minimums, token.run_sums, sum)
}

/// With codes of up to 63, only two such sums fit.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn add_q6_k(sum: __m256, weights: &Q6K, token: &Activations) -> __m256 {
    let scaled = |side: usize| {
        let [first, second] = paired_products(&weights.codes[side], &token.codes[side]);
        let scales = weights.scales[side];
        _mm256_add_epi32(_mm256_madd_epi16(first, scales), _mm256_madd_epi16(second, scales))
    };
    let offsets = _mm256_madd_epi16(weights.offsets, token.half_sums);
    let dots = _mm256_sub_epi32(_mm256_add_epi32(scaled(0), scaled(1)), offsets);
    _mm256_fmadd_ps(_mm256_cvtepi32_ps(dots), _mm256_mul_ps(weights.factor, token.scales), sum)
}

/// The products of the first two registers as 16-bit sums, and those of the last two.
#[inline]
#[target_feature(enable = "avx2")]
fn paired_products(unsigned: &[__m256i; 4], signed: &[__m256i; 4]) -> [__m256i; 2] {
    let product = |k: usize| _mm256_maddubs_epi16(unsigned[k], signed[k]);
    [_mm256_add_epi16(product(0), product(1)), _mm256_add_epi16(product(2), product(3))]
}

#[inline]
#[target_feature(enable = "avx2")]
fn total(lanes: __m256) -> f32 {
    let four = _mm_add_ps(_mm256_castps256_ps128(lanes), _mm256_extractf128_ps::<1>(lanes));
    let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
}

#[target_feature(enable = "avx2,fma")]
fn quantise(block: &[f32; BLOCK]) -> Activations {
    // Value `n` of each lane. Those from 16 on are the odd run's.
    let values: [__m256; 32] = from_fn(|n| {
        let at = |lane: usize| block[lane % 4 * 64 + n / 16 * 32 + lane / 4 * 16 + n % 16];
        _mm256_setr_ps(at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7))
    });
    let mut largest = _mm256_set1_ps(LEAST_SIZE);
    for &value in &values {
        largest = _mm256_max_ps(largest, _mm256_andnot_ps(_mm256_set1_ps(-0.0), value));
    }
    let scales = _mm256_div_ps(largest, _mm256_set1_ps(127.0));
    let inverses = _mm256_div_ps(_mm256_set1_ps(127.0), largest);
    let mut codes = [[_mm256_setzero_si256(); 4]; 2];
    let mut sums = [_mm256_setzero_si256(); 2];
    for (n, &value) in values.iter().enumerate() {
        let rounded = _mm256_cvtps_epi32(_mm256_mul_ps(value, inverses));
        let register = &mut codes[n / 16][n % 16 / 4];
        // Each byte enters at the top of its lane, and the next three push it down.
        *register =
            _mm256_or_si256(_mm256_srli_epi32::<8>(*register), _mm256_slli_epi32::<24>(rounded));
        sums[n / 16] = _mm256_add_epi32(sums[n / 16], rounded);
    }
    // Rounding errors cancel only if the minimum is taken off the same rounded values.
    let [even, odd] = sums.map(|sum| floats(_mm256_mul_ps(_mm256_cvtepi32_ps(sum), scales)));
    let run_sum = |run: usize| {
        let halves = [even, odd][run % 2];
        halves[run / 2] + halves[run / 2 + 4]
    };
    Activations {
        codes,
        scales,
        // SAFETY: any 32 bytes are valid as either type.
        run_sums: unsafe { transmute::<[f32; 8], __m256>(from_fn(run_sum)) },
        half_sums: _mm256_blend_epi16::<0xAA>(sums[0], _mm256_slli_epi32::<16>(sums[1])),
    }
}

/// See [`Format::Q4K`].
#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn unpack_q4_k(block: &[u8; 144]) -> Q4K {
    const SCALES: [__m256i; 2] = [spread(0, 2, 0), spread(1, 2, 0)];

    const MINIMUMS: __m256i = integers([8, 9, 10, 11, 12, 13, 14, 15]);

    // Each half of `values` gets the eight scales, and then the eight minimums.
    let head = _mm256_permute4x64_epi64::<0b0100_0100>(load(block));
    let low = _mm256_srlv_epi32(
        _mm256_shuffle_epi32::<0b11_10_11_01>(head),
        _mm256_setr_epi32(0, 0, 0, 4, 0, 0, 0, 4),
    );
    let high = _mm256_srli_epi32::<2>(_mm256_shuffle_epi32::<0b10_10_01_01>(head));
    let values = _mm256_or_si256(
        _mm256_and_si256(low, _mm256_set1_epi64x(0x0F0F_0F0F_3F3F_3F3F)),
        _mm256_and_si256(high, _mm256_set1_epi64x(0x3030_3030_0000_0000)),
    );
    let minimums = _mm256_shuffle_epi8(values, _mm256_or_si256(MINIMUMS, _mm256_set1_epi32(!0xFF)));
    let factors = _mm256_cvtph_ps(_mm_shuffle_epi32::<0>(_mm256_castsi256_si128(head)));

    let [a, b, c, d] = [16, 48, 80, 112].map(|start| load(&block[start..]));
    let (ab, cd) = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
    let (ab_high, cd_high) = (_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d));
    let quads = [
        _mm256_unpacklo_epi64(ab, cd),
        _mm256_unpackhi_epi64(ab, cd),
        _mm256_unpacklo_epi64(ab_high, cd_high),
        _mm256_unpackhi_epi64(ab_high, cd_high),
    ];
    let low = |bytes| _mm256_and_si256(bytes, _mm256_set1_epi8(0x0F));
    Q4K {
        codes: [quads.map(low), quads.map(|bytes| low(_mm256_srli_epi32::<4>(bytes)))],
        scales: SCALES.map(|places| _mm256_shuffle_epi8(values, places)),
        factor: _mm256_moveldup_ps(factors),
        minimums: _mm256_mul_ps(_mm256_cvtepi32_ps(minimums), _mm256_movehdup_ps(factors)),
    }
}

/// See [`Format::Q6K`].
#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn unpack_q6_k(block: &[u8; 210]) -> Q6K {
    const SCALES: [__m256i; 2] = [spread(0, 4, 1), spread(2, 4, 1)];

    let [a, b, c, d, top, next_top] = [0, 32, 64, 96, 128, 160].map(|start| load(&block[start..]));
    let tops = twice_each(top, next_top)
        .map(|bytes| _mm256_sllv_epi32(bytes, _mm256_setr_epi32(4, 0, 4, 0, 4, 0, 4, 0)));
    let six_bits = |low, high| {
        let low = _mm256_srlv_epi32(low, _mm256_setr_epi32(0, 4, 0, 4, 0, 4, 0, 4));
        let low = _mm256_and_si256(low, _mm256_set1_epi8(0x0F));
        _mm256_or_si256(low, _mm256_and_si256(high, _mm256_set1_epi8(0x30)))
    };
    let (even, odd) = (twice_each(a, c), twice_each(b, d));
    let scales = _mm256_permute4x64_epi64::<0b1110_1110>(load(&block[176..]));
    // A shift up and back extends each byte's sign.
    let scales = SCALES.map(|places| {
        _mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(_mm256_shuffle_epi8(scales, places)))
    });
    Q6K {
        codes: [
            from_fn(|k| six_bits(even[k], tops[k])),
            from_fn(|k| six_bits(odd[k], _mm256_srli_epi32::<2>(tops[k]))),
        ],
        scales,
        factor: _mm256_cvtph_ps(_mm_set1_epi16(i16::from_le_bytes([block[208], block[209]]))),
        offsets: _mm256_slli_epi16::<5>(_mm256_blend_epi16::<0xAA>(scales[0], scales[1])),
    }
}

/// In each half, register `k` has lane `k` of `first` twice, and then that of `second` twice.
#[inline]
#[target_feature(enable = "avx2")]
fn twice_each(first: __m256i, second: __m256i) -> [__m256i; 4] {
    let (first, second) = (_mm256_castsi256_ps(first), _mm256_castsi256_ps(second));
    [
        _mm256_castps_si256(_mm256_shuffle_ps::<0x00>(first, second)),
        _mm256_castps_si256(_mm256_shuffle_ps::<0x55>(first, second)),
        _mm256_castps_si256(_mm256_shuffle_ps::<0xAA>(first, second)),
        _mm256_castps_si256(_mm256_shuffle_ps::<0xFF>(first, second)),
    ]
}

/// A shuffle that gives both 16-bit parts of lane `4h + j` the byte `first + j * per_run + h * per_half`.
const fn spread(first: u16, per_run: u16, per_half: u16) -> __m256i {
    /// The shuffle writes a zero for a place with its top bit set.
    const ZERO_ABOVE: u16 = 0x8000;
    let mut places = [0; 16];
    let mut part = 0;
    while part < 16 {
        places[part as usize] = ZERO_ABOVE | (first + part / 2 % 4 * per_run + part / 8 * per_half);
        part += 1;
    }
    // SAFETY: any 32 bytes are valid as either type.
    unsafe { transmute::<[u16; 16], __m256i>(places) }
}

/// The first 32 bytes.
#[inline]
#[target_feature(enable = "avx2")]
fn load(bytes: &[u8]) -> __m256i {
    // SAFETY: the slice has been cut to the size of a register, and need not be aligned.
    unsafe { _mm256_loadu_si256(bytes[..32].as_ptr().cast()) }
}

const fn floats(lanes: __m256) -> [f32; 8] {
    // SAFETY: any 32 bytes are valid as either type.
    unsafe { transmute(lanes) }
}

const fn integers(lanes: [i32; 8]) -> __m256i {
    // SAFETY: any 32 bytes are valid as either type.
    unsafe { transmute(lanes) }
}
