//! Whether this build of llama.cpp uses what the CPU offers.

use yoke_transcript::Result;

/// The features in use, and if important ones are left unused, what to do about it.
pub fn cpu_use() -> Result<(Vec<String>, Option<String>)> {
    let info = crate::system_info()?;
    let used: Vec<&str> = info
        .split('|')
        .filter_map(|entry| entry.trim().strip_suffix(" = 1")?.rsplit(' ').next())
        .collect();
    // AVX-512 is left out: a build without it is too little slower to warn of.
    #[cfg(target_arch = "x86_64")]
    let offered =
        [("AVX2", is_x86_feature_detected!("avx2")), ("FMA", is_x86_feature_detected!("fma"))];
    #[cfg(not(target_arch = "x86_64"))]
    let offered = [("NEON", cfg!(target_arch = "aarch64"))];
    let unused: Vec<&str> = offered
        .into_iter()
        .filter(|(name, is_there)| *is_there && !used.contains(name))
        .map(|(name, _)| name)
        .collect();
    let mut advice = None;
    if !unused.is_empty() {
        advice = Some(format!(
            "this build leaves {} unused, so local models run slower than they could; rebuild with RUSTFLAGS='-C target-cpu=native'",
            unused.join(", ")
        ));
    }
    Ok((used.into_iter().map(String::from).collect(), advice))
}
