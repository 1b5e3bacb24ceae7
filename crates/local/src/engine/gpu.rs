//! The GPUs that this build can use, and how much of a model fits on them.

use super::backend::backend;
use super::header::Header;
use crate::hub::parts_of;
use crate::memory::WORKING_ROOM;
use indicatif::HumanBytes;
use llama_cpp_2::LlamaBackendDeviceType::{Gpu, IntegratedGpu};
use llama_cpp_2::{LlamaBackendDevice, list_llama_ggml_backend_devices};
use std::path::Path;
use yoke_transcript::Result;

/// As in llama.cpp, one that is part of the processor counts only if there is no other.
fn devices() -> Result<Vec<LlamaBackendDevice>> {
    backend()?;
    let mut devices = list_llama_ggml_backend_devices();
    let has_discrete = devices.iter().any(|device| device.device_type == Gpu);
    let kind = if has_discrete { Gpu } else { IntegratedGpu };
    devices.retain(|device| device.device_type == kind);
    Ok(devices)
}

/// The name and the free memory of each GPU that this build can use.
pub fn gpus() -> Result<Vec<String>> {
    let named = devices()?.into_iter().map(|device| {
        let free = HumanBytes(device.memory_free as u64);
        format!("{} ({}, {free} free)", device.description, device.backend)
    });
    Ok(named.collect())
}

/// The layers that the user has `asked` for, or else those that fit. If any are left, it says so.
pub fn layers_to_offload(path: &Path, header: &Header, asked: Option<u32>) -> Result<u32> {
    if !backend()?.supports_gpu_offload() {
        return Ok(0);
    } else if let Some(layers) = asked {
        return Ok(layers);
    }
    let free = Vec::from_iter(devices()?.iter().map(|device| device.memory_free as u64));
    let sizes = parts_of(path).into_iter().filter_map(|part| part.metadata().ok());
    // llama.cpp counts the output as one more layer.
    let all = header.setting("block_count").unwrap_or_default().saturating_add(1);
    let layers = share_that_fits(all, sizes.map(|file| file.len()).sum(), &free);
    if layers < all {
        crate::say(format_args!(
            "the GPU has {} free, so it gets {layers} of the model's {all} layers, and the CPU the rest",
            HumanBytes(free.iter().sum())
        ));
    }
    Ok(layers)
}

/// How many of some layers fit, with room to work on each GPU. They are taken to be of one size.
fn share_that_fits(layers: u32, weights: u64, free: &[u64]) -> u32 {
    let room: u64 = free.iter().map(|free| free.saturating_sub(WORKING_ROOM)).sum();
    (u128::from(room.min(weights)) * u128::from(layers) / u128::from(weights.max(1))) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_gpu_keeps_room_to_work() {
        const GIB: u64 = 1 << 30;
        let cases: [(&[u64], u32); 6] = [
            (&[80 * GIB], 40),
            (&[5 * GIB], 40),
            (&[3 * GIB], 20),
            (&[2 * GIB, 3 * GIB], 30),
            (&[GIB / 2, 0], 0),
            (&[], 0),
        ];
        for (free, layers) in cases {
            assert_eq!(share_that_fits(40, 4 * GIB, free), layers, "{free:?}");
        }
    }
}
