//! Quantised weights times a few tokens' activations, with the CPU's vector instructions.

mod avx2;
mod avx512;

/// The values in a block.
pub const BLOCK: usize = 256;
/// Rows are multiplied in pairs, so that activations are loaded once for both.
pub const ROWS: usize = 2;
/// The activations of more tokens than this would not stay in the CPU's cache.
pub const SHORT_BATCH: usize = 48;
/// How many bytes ahead of their use weights are fetched from memory.
const PREFETCH: usize = 4096;

/// ggml's two types in a `Q4_K_M` file.
#[derive(Debug, Clone, Copy)]
pub enum Format {
    /// ggml's `block_q4_K` has two `f16` factors, 12 bytes of 6-bit scales and minimums for runs of 32
    /// values, and 128 bytes of codes. Each 32 of those hold one run in their low halves, and the next in
    /// their high ones.
    /// The first four runs have their scales in four bytes, and their minimums in the next four. The
    /// other runs have two bits atop those, and four in the last four bytes.
    Q4K,
    /// ggml's `block_q6_K` has 128 bytes of the codes' low four bits, 64 of their high two, 16 signed
    /// scales and an `f16` factor. In each half of the block, the low bits of value `n` are in byte
    /// `n % 64`, and the high ones in byte `n % 32`. A code of 32 means zero.
    Q6K,
}

impl Format {
    pub const fn block_bytes(self) -> usize {
        match self {
            Self::Q4K => 144,
            Self::Q6K => 210,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kernel {
    Avx512,
    Avx2,
}

impl Kernel {
    /// The fastest comes first.
    pub const ALL: [Self; 2] = [Self::Avx512, Self::Avx2];

    pub fn for_this_cpu() -> Option<Self> {
        Self::ALL.into_iter().find(|kernel| kernel.is_supported())
    }

    pub fn is_supported(self) -> bool {
        match self {
            Self::Avx512 => avx512::is_supported(),
            Self::Avx2 => avx2::is_supported(),
        }
    }

    /// Multiplies each row in `weights` by each token's `blocks` of `input`, for at most
    /// [`SHORT_BATCH`] tokens. `put` gets the token, the row and their product.
    pub fn multiply(
        self,
        format: Format,
        weights: &[u8],
        input: &[[f32; BLOCK]],
        blocks: usize,
        put: &mut impl FnMut(usize, usize, f32),
    ) {
        assert!(self.is_supported());
        // SAFETY: the CPU has the instructions.
        unsafe {
            match self {
                Self::Avx512 => avx512::multiply(format, weights, input, blocks, put),
                Self::Avx2 => avx2::multiply(format, weights, input, blocks, put),
            }
        }
    }
}
