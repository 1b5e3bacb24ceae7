//! The kernel for a CPU with AVX-512 VNNI.
//!
//! Both sides are taken in blocks of 256 values. Each of a register's 16 lanes stands for 16
//! neighbouring values, which share a scale. So a block of weights is unpacked once, and then takes
//! four dot-product instructions for each token.

use super::{BLOCK, Format, PREFETCH, ROWS};
use std::arch::x86_64::*;
use std::array::from_fn;
use std::mem::transmute;

/// The sums for more tokens than this do not fit in the registers.
const TOKENS: usize = 6;

/// A weight is its code times its lane's scale, less its lane's minimum. `codes[k]` has the values
/// `4k` to `4k + 3` of each lane.
#[derive(Clone, Copy)]
struct Weights {
    codes: [__m512i; 4],
    scales: __m512,
    minimums: __m512,
}

/// A block of activations as signed bytes, laid out like [`Weights`], with each lane's sum.
#[derive(Clone, Copy)]
struct Activations {
    codes: [__m512i; 4],
    scales: __m512,
    sums: __m512,
}

pub fn is_supported() -> bool {
    is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni")
}

#[target_feature(enable = "avx512bw,avx512vnni")]
fn quantise(block: &[f32; BLOCK]) -> Activations {
    let mut codes = [[0; 16]; 4];
    let (mut scales, mut sums) = ([0.0; 16], [0.0; 16]);
    for (lane, &values) in block.as_chunks::<16>().0.iter().enumerate() {
        let values = floats(values);
        let scale = _mm512_reduce_max_ps(_mm512_abs_ps(values)).max(f32::MIN_POSITIVE) / 127.0;
        let rounded = _mm512_cvtps_epi32(_mm512_div_ps(values, _mm512_set1_ps(scale)));
        // SAFETY: any 16 bytes are valid as either type.
        let quads = unsafe { transmute::<__m128i, [i32; 4]>(_mm512_cvtsepi32_epi8(rounded)) };
        for (register, quad) in codes.iter_mut().zip(quads) {
            register[lane] = quad;
        }
        scales[lane] = scale;
        // Rounding errors cancel only if the minimum is taken off the same rounded values.
        sums[lane] = scale * _mm512_reduce_add_epi32(rounded) as f32;
    }
    Activations { codes: codes.map(integers), scales: floats(scales), sums: floats(sums) }
}

/// See [`Kernel::multiply`](super::Kernel::multiply).
#[target_feature(enable = "avx512bw,avx512vnni")]
pub fn multiply(
    format: Format,
    weights: &[u8],
    input: &[[f32; BLOCK]],
    blocks: usize,
    put: &mut impl FnMut(usize, usize, f32),
) {
    let activations = Vec::from_iter(input.iter().map(|block| quantise(block)));
    for (group, rows) in weights.chunks_exact(ROWS * blocks * format.block_bytes()).enumerate() {
        for (batch, tokens) in activations.chunks(TOKENS * blocks).enumerate() {
            let put = |token, products: [f32; ROWS]| {
                for (row, product) in products.into_iter().enumerate() {
                    put(batch * TOKENS + token, group * ROWS + row, product);
                }
            };
            match format {
                Format::Q4K => tile(rows, tokens, blocks, |block| unpack_q4_k(block), put),
                Format::Q6K => tile(rows, tokens, blocks, |block| unpack_q6_k(block), put),
            }
        }
    }
}

/// The number of tokens is made a constant, so that their sums stay in registers.
#[target_feature(enable = "avx512bw,avx512vnni")]
fn tile<const BYTES: usize>(
    rows: &[u8],
    tokens: &[Activations],
    blocks: usize,
    unpack: impl Fn(&[u8; BYTES]) -> Weights,
    put: impl FnMut(usize, [f32; ROWS]),
) {
    let rows = rows.as_chunks().0;
    match tokens.len() / blocks {
        1 => products::<BYTES, 1>(rows, tokens, unpack, put),
        2 => products::<BYTES, 2>(rows, tokens, unpack, put),
        3 => products::<BYTES, 3>(rows, tokens, unpack, put),
        4 => products::<BYTES, 4>(rows, tokens, unpack, put),
        5 => products::<BYTES, 5>(rows, tokens, unpack, put),
        _ => products::<BYTES, TOKENS>(rows, tokens, unpack, put),
    }
}

#[target_feature(enable = "avx512bw,avx512vnni")]
fn products<const BYTES: usize, const COUNT: usize>(
    rows: &[[u8; BYTES]],
    tokens: &[Activations],
    unpack: impl Fn(&[u8; BYTES]) -> Weights,
    mut put: impl FnMut(usize, [f32; ROWS]),
) {
    let blocks = rows.len() / ROWS;
    let ahead = rows.as_flattened().as_ptr().wrapping_add(PREFETCH.max(size_of_val(rows)));
    let tokens: [_; COUNT] = from_fn(|token| &tokens[token * blocks..][..blocks]);
    let mut sums = [[_mm512_setzero_ps(); ROWS]; COUNT];
    for block in 0..blocks {
        for line in (0..ROWS * BYTES).step_by(64) {
            _mm_prefetch::<_MM_HINT_T0>(ahead.wrapping_add(block * ROWS * BYTES + line).cast());
        }
        let weights = [unpack(&rows[block]), unpack(&rows[blocks + block])];
        for (sums, token) in sums.iter_mut().zip(tokens) {
            for (sum, weights) in sums.iter_mut().zip(&weights) {
                *sum = add_product(*sum, weights, &token[block]);
            }
        }
    }
    for (token, [first, second]) in sums.into_iter().enumerate() {
        put(token, [_mm512_reduce_add_ps(first), _mm512_reduce_add_ps(second)]);
    }
}

#[inline]
#[target_feature(enable = "avx512bw,avx512vnni")]
fn add_product(sum: __m512, weights: &Weights, activations: &Activations) -> __m512 {
    let mut dots = _mm512_setzero_si512();
    for (&unsigned, &signed) in weights.codes.iter().zip(&activations.codes) {
        dots = _mm512_dpbusd_epi32(dots, unsigned, signed);
    }
    let scales = _mm512_mul_ps(weights.scales, activations.scales);
    let sum = _mm512_fmadd_ps(_mm512_cvtepi32_ps(dots), scales, sum);
    _mm512_fnmadd_ps(weights.minimums, activations.sums, sum)
}

/// A table with an entry for each lane, computed when compiling.
macro_rules! lanes {
    (|$lane:ident| $entry:expr) => {{
        let mut table = [0; 16];
        let mut $lane: i32 = 0;
        while $lane < 16 {
            table[$lane as usize] = $entry;
            $lane += 1;
        }
        integers(table)
    }};
}

/// See [`Format::Q4K`].
#[inline]
#[target_feature(enable = "avx512bw,avx512vnni")]
fn unpack_q4_k(block: &[u8; 144]) -> Weights {
    const QUADS: __m512i = lanes!(|lane| lane / 4 * 8 + lane % 2 * 4);
    const SHIFTS: __m512i = lanes!(|lane| lane / 2 % 2 * 4);
    // Even lanes get a run's scale, and odd ones its minimum.
    const LOW_BYTES: __m512i =
        lanes!(|lane| if lane < 8 { 4 + lane / 2 + lane % 2 * 4 } else { 8 + lane / 2 });
    const HIGH_BYTES: __m512i = lanes!(|lane| 4 + lane / 2 % 4 + lane % 2 * 4);
    const LOW_SHIFTS: __m512i = lanes!(|lane| lane / 8 * (lane % 2) * 4);
    const HIGH_SHIFTS: __m512i = lanes!(|lane| lane / 8 * 2);

    let head = _mm512_broadcast_i32x4(_mm512_castsi512_si128(load(block)));
    let low = _mm512_srlv_epi32(_mm512_shuffle_epi8(head, LOW_BYTES), LOW_SHIFTS);
    let high = _mm512_srlv_epi32(_mm512_shuffle_epi8(head, HIGH_BYTES), HIGH_SHIFTS);
    let pairs = _mm512_and_si512(six_bits(low, high), _mm512_set1_epi32(0xFF));
    let factors = _mm512_cvtph_ps(_mm256_broadcastd_epi32(_mm512_castsi512_si128(head)));
    let pairs = _mm512_mul_ps(_mm512_cvtepi32_ps(pairs), factors);

    let (first, second) = (load(&block[16..]), load(&block[80..]));
    let codes = |k| {
        let quads = _mm512_permutex2var_epi32(first, plus(QUADS, k), second);
        _mm512_and_si512(_mm512_srlv_epi32(quads, SHIFTS), _mm512_set1_epi8(0x0F))
    };
    Weights {
        codes: [codes(0), codes(1), codes(2), codes(3)],
        scales: _mm512_moveldup_ps(pairs),
        minimums: _mm512_movehdup_ps(pairs),
    }
}

/// See [`Format::Q6K`].
#[inline]
#[target_feature(enable = "avx512bw,avx512vnni")]
fn unpack_q6_k(block: &[u8; 210]) -> Weights {
    const LOW_QUADS: __m512i = lanes!(|lane| lane / 8 * 16 + lane % 4 * 4);
    const LOW_SHIFTS: __m512i = lanes!(|lane| lane / 4 % 2 * 4);
    const HIGH_QUADS: __m512i = lanes!(|lane| lane / 8 * 8 + lane % 2 * 4);
    const HIGH_TURNS: __m512i = lanes!(|lane| (36 - lane / 2 % 4 * 2) % 32);

    let (first, second, tops) = (load(block), load(&block[64..]), load(&block[128..]));
    let codes = |k| {
        let low = _mm512_permutex2var_epi32(first, plus(LOW_QUADS, k), second);
        let high = _mm512_permutexvar_epi32(plus(HIGH_QUADS, k), tops);
        six_bits(_mm512_srlv_epi32(low, LOW_SHIFTS), _mm512_rolv_epi32(high, HIGH_TURNS))
    };
    let scales = _mm512_cvtepi8_epi32(_mm512_extracti32x4_epi32::<3>(load(&block[144..])));
    let factor = _mm512_cvtph_ps(_mm256_set1_epi16(i16::from_le_bytes([block[208], block[209]])));
    let scales = _mm512_mul_ps(_mm512_cvtepi32_ps(scales), factor);
    Weights {
        codes: [codes(0), codes(1), codes(2), codes(3)],
        scales,
        minimums: _mm512_mul_ps(scales, _mm512_set1_ps(32.0)),
    }
}

/// Each byte gets its bits 0 to 3 from `low`, and its bits 4 and 5 from `high`.
#[inline]
#[target_feature(enable = "avx512bw")]
fn six_bits(low: __m512i, high: __m512i) -> __m512i {
    let low = _mm512_and_si512(low, _mm512_set1_epi8(0x0F));
    _mm512_or_si512(low, _mm512_and_si512(high, _mm512_set1_epi8(0x30)))
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn plus(table: __m512i, number: i32) -> __m512i {
    _mm512_add_epi32(table, _mm512_set1_epi32(number))
}

/// The first 64 bytes.
#[inline]
#[target_feature(enable = "avx512bw")]
fn load(bytes: &[u8]) -> __m512i {
    // SAFETY: the slice has been cut to the size of a register, and need not be aligned.
    unsafe { _mm512_loadu_si512(bytes[..64].as_ptr().cast()) }
}

const fn integers(lanes: [i32; 16]) -> __m512i {
    // SAFETY: any 64 bytes are valid as either type.
    unsafe { transmute(lanes) }
}

const fn floats(lanes: [f32; 16]) -> __m512 {
    // SAFETY: any 64 bytes are valid as either type.
    unsafe { transmute(lanes) }
}
