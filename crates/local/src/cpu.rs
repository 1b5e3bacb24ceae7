//! Whether this build of llama.cpp uses what the CPU offers.

use yoke_transcript::Result;

/// The features in use, and if important ones are left unused, what to do about it.
pub fn cpu_use() -> Result<(Vec<String>, Option<String>)> {
    let used = crate::engine::backend::features()?;
    // AVX-512 is left out: a build without it is too little slower to warn of.
    #[cfg(target_arch = "x86_64")]
    let offered =
        [("AVX2", is_x86_feature_detected!("avx2")), ("FMA", is_x86_feature_detected!("fma"))];
    #[cfg(not(target_arch = "x86_64"))]
    let offered = [("NEON", cfg!(target_arch = "aarch64"))];
    let unused: Vec<&str> = offered
        .into_iter()
        .filter(|(name, is_there)| *is_there && used.iter().all(|feature| feature != name))
        .map(|(name, _)| name)
        .collect();
    let mut advice = None;
    if !unused.is_empty() {
        advice = Some(format!(
            "this build leaves {} unused, so local models run slower than they could; rebuild with RUSTFLAGS='-C target-cpu=native'",
            unused.join(", ")
        ));
    }
    Ok((used, advice))
}
