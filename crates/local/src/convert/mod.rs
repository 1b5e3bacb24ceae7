//! From safetensors to GGUF, with no Python.

mod architecture;
mod bert;
mod gguf;
mod source;
mod vocab;

pub use bert::{USE_EMBEDDING_MODEL, is_embedding_source};

use architecture::Architecture;
use gguf::{Field, Metadata, Storage, TensorInfo};
use half::{bf16, f16};
use llama_cpp_sys_2 as sys;
use safetensors::{Dtype, SafeTensors};
use source::{USE_GGUF, read_json};
use std::borrow::Cow;
use std::ffi::CString;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use yoke_transcript::{Error, Interrupt, Result};

/// What a converted model is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Chat,
    Embedding,
}

/// The precision of a converted model.
#[derive(Clone, Copy)]
pub enum Quantisation {
    Plain(Storage),
    Quantised(sys::llama_ftype),
}

impl Quantisation {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "F32" => Self::Plain(Storage::F32),
            "F16" => Self::Plain(Storage::F16),
            "BF16" => Self::Plain(Storage::Bf16),
            "Q8_0" => Self::Quantised(sys::LLAMA_FTYPE_MOSTLY_Q8_0),
            "Q6_K" => Self::Quantised(sys::LLAMA_FTYPE_MOSTLY_Q6_K),
            "Q5_K_M" => Self::Quantised(sys::LLAMA_FTYPE_MOSTLY_Q5_K_M),
            "Q4_K_M" => Self::Quantised(sys::LLAMA_FTYPE_MOSTLY_Q4_K_M),
            "Q4_0" => Self::Quantised(sys::LLAMA_FTYPE_MOSTLY_Q4_0),
            _ => {
                return Err(Error::usage(format!("yoke cannot make the quantisation `{name}`"))
                    .hint("use one of Q4_K_M, Q4_0, Q5_K_M, Q6_K, Q8_0, F16, BF16, F32"));
            }
        })
    }
}

/// Whether conversion reads a file of this name.
pub fn is_source(file: &str, with_weights: bool) -> bool {
    let is_weights =
        file.starts_with("model") && file.ends_with(".safetensors") && !file.contains('/');
    matches!(
        file,
        "config.json" | "tokenizer.json" | "tokenizer_config.json" | "chat_template.jinja"
    ) || (with_weights && is_weights)
}

/// About how large the GGUF file will be, for safetensors of `source_bytes`.
pub fn size_of_result(folder: &Path, source_bytes: u64, quantisation: Quantisation) -> u64 {
    let config = read_json(&folder.join("config.json")).unwrap_or_default();
    let is_wide = config["dtype"] == "float32" || config["torch_dtype"] == "float32";
    let source_bits = if is_wide { 32 } else { 16 };
    let bits = match quantisation {
        Quantisation::Plain(storage) => storage.width() as u64 * 8,
        Quantisation::Quantised(sys::LLAMA_FTYPE_MOSTLY_Q8_0) => 9,
        Quantisation::Quantised(sys::LLAMA_FTYPE_MOSTLY_Q6_K) => 7,
        Quantisation::Quantised(sys::LLAMA_FTYPE_MOSTLY_Q5_K_M) => 6,
        Quantisation::Quantised(_) => 5,
    };
    (source_bytes / source_bits).saturating_mul(bits)
}

pub fn check_supported(folder: &Path, purpose: Purpose) -> Result<()> {
    describe(folder, purpose).map(drop)
}

/// The network, and the metadata of its tokenizer.
fn describe(folder: &Path, purpose: Purpose) -> Result<(Architecture, Metadata)> {
    let config = read_json(&folder.join("config.json"))?;
    Ok(match purpose {
        Purpose::Chat => (Architecture::of(&config)?, vocab::metadata(folder, &config)?),
        Purpose::Embedding => (bert::architecture(folder, &config)?, bert::vocab(folder, &config)?),
    })
}

/// Writes a GGUF file that holds only the tokenizer and the chat template.
pub fn tokenizer_only(folder: &Path, name: &str, target: &Path) -> Result<()> {
    let config = read_json(&folder.join("config.json")).unwrap_or_default();
    let mut metadata = general("llama", name);
    metadata.extend(vocab::metadata(folder, &config)?);
    let mut bytes = Vec::new();
    gguf::write_header(&mut bytes, &metadata, [].iter())?;
    Ok(yoke_sys::write_atomically(target, &bytes)?)
}

/// Converts the model in `folder`. `target` appears only once it is whole.
pub fn model(
    folder: &Path,
    name: &str,
    purpose: Purpose,
    quantisation: Quantisation,
    target: &Path,
    interrupt: &Interrupt,
) -> Result<()> {
    let store = target.parent().unwrap_or(Path::new("."));
    let scratch = || tempfile::Builder::new().suffix(".partial").tempfile_in(store);
    let mut file = scratch()?;
    crate::say(format_args!("converting {name} to GGUF; this is done once"));
    write_unquantised(folder, name, purpose, quantisation, store, file.as_file(), interrupt)?;
    if let Quantisation::Quantised(kind) = quantisation {
        let quantised = scratch()?;
        quantise(file.path(), quantised.path(), kind, interrupt)?;
        file = quantised;
    }
    file.as_file().sync_all()?;
    file.persist(target).map(drop).map_err(|failure| Error::file("write", target, failure.error))
}

struct Tensor<'a> {
    info: TensorInfo,
    source: Storage,
    data: &'a [u8],
}

fn write_unquantised(
    folder: &Path,
    name: &str,
    purpose: Purpose,
    quantisation: Quantisation,
    store: &Path,
    out: &File,
    interrupt: &Interrupt,
) -> Result<()> {
    let (mut architecture, vocab) = describe(folder, purpose)?;
    let mut metadata = general(architecture.name, name);
    metadata.append(&mut architecture.metadata);
    metadata.extend(vocab);
    let shards = map_shards(folder)?;
    let mut tensors = Vec::new();
    for shard in &shards {
        tensors.extend(tensors_in(shard, purpose, quantisation)?);
    }
    let factors: Vec<u8> = architecture
        .rope_factors
        .iter()
        .flatten()
        .flat_map(|factor| factor.to_le_bytes())
        .collect();
    if !factors.is_empty() {
        let info = TensorInfo {
            name: "rope_freqs.weight".into(),
            shape: vec![factors.len() / 4],
            storage: Storage::F32,
        };
        tensors.push(Tensor { info, source: Storage::F32, data: &factors });
    }
    tensors.sort_by(|a, b| a.info.name.cmp(&b.info.name));
    let total: u64 = tensors.iter().map(|tensor| tensor.info.bytes() as u64).sum();
    crate::ensure_room(
        store,
        total + if matches!(quantisation, Quantisation::Plain(_)) { 0 } else { total * 6 / 10 },
    )?;
    let bar = crate::progress_bar("converting", total);
    let mut out = BufWriter::new(out);
    gguf::write_header(&mut out, &metadata, tensors.iter().map(|tensor| &tensor.info))?;
    for tensor in &tensors {
        interrupt.check()?;
        let mut data = recode(tensor.data, tensor.source, tensor.info.storage);
        if let Some(head_size) = architecture.rotary_head(&tensor.info.name) {
            data = interleave_halves(&data, tensor.info.shape[0], head_size)?.into();
        }
        gguf::write_padded(&mut out, &data)?;
        bar.inc(data.len() as u64);
    }
    Ok(out.flush()?)
}

fn map_shards(folder: &Path) -> Result<Vec<memmap2::Mmap>> {
    let is_shard = |name: &str| is_source(name, true) && !is_source(name, false);
    let mut shards = Vec::new();
    for entry in fs::read_dir(folder)?
        .flatten()
        .filter(|entry| is_shard(&entry.file_name().to_string_lossy()))
    {
        // SAFETY: a model's files are not written to while they are converted.
        shards.push(unsafe { memmap2::Mmap::map(&File::open(entry.path())?) }?);
    }
    if shards.is_empty() {
        return Err(Error::usage("there is no model.safetensors").hint(USE_GGUF));
    }
    Ok(shards)
}

fn tensors_in(
    shard: &[u8],
    purpose: Purpose,
    quantisation: Quantisation,
) -> Result<Vec<Tensor<'_>>> {
    let damaged = |cause| {
        Error::usage(format!("a safetensors file is damaged: {cause}"))
            .hint("delete it and pull again")
    };
    let mut tensors = Vec::new();
    for (name, view) in SafeTensors::deserialize(shard).map_err(damaged)?.tensors() {
        let renamed = match purpose {
            Purpose::Chat => architecture::tensor_name(&name)?,
            Purpose::Embedding => bert::tensor_name(&name)?,
        };
        let Some(renamed) = renamed else { continue };
        let source = match view.dtype() {
            Dtype::F32 => Storage::F32,
            Dtype::F16 => Storage::F16,
            Dtype::BF16 => Storage::Bf16,
            other => {
                return Err(Error::usage(format!("`{name}` is stored as {other:?}")).hint(USE_GGUF));
            }
        };
        let storage = match (view.shape().len(), quantisation) {
            (1, _) => Storage::F32,
            (2, _) if bert::needs_full_precision(&renamed) => Storage::F32,
            (2, Quantisation::Plain(storage)) => storage,
            (2, Quantisation::Quantised(_)) => source,
            _ => {
                return Err(Error::usage(format!("`{name}` is neither a vector nor a matrix"))
                    .hint(USE_GGUF));
            }
        };
        tensors.push(Tensor {
            info: TensorInfo { name: renamed, shape: view.shape().into(), storage },
            source,
            data: view.data(),
        });
    }
    Ok(tensors)
}

fn recode(data: &[u8], from: Storage, to: Storage) -> Cow<'_, [u8]> {
    if from == to {
        return data.into();
    }
    let mut recoded = Vec::with_capacity(data.len() / from.width() * to.width());
    for bytes in data.chunks_exact(from.width()) {
        let number = match from {
            Storage::F32 => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
            Storage::F16 => f16::from_le_bytes([bytes[0], bytes[1]]).to_f32(),
            Storage::Bf16 => bf16::from_le_bytes([bytes[0], bytes[1]]).to_f32(),
        };
        match to {
            Storage::F32 => recoded.extend(number.to_le_bytes()),
            Storage::F16 => recoded.extend(f16::from_f32(number).to_le_bytes()),
            Storage::Bf16 => recoded.extend(bf16::from_f32(number).to_le_bytes()),
        }
    }
    recoded.into()
}

/// Hugging Face rotates row i of a head with row i + half; llama.cpp rotates neighbours.
fn interleave_halves(data: &[u8], rows: usize, head_size: usize) -> Result<Vec<u8>> {
    if data.is_empty() || !head_size.is_multiple_of(2) || !rows.is_multiple_of(head_size) {
        return Err(Error::usage("the attention tensors do not match config.json"));
    }
    let row_bytes = data.len() / rows;
    let mut reordered = Vec::with_capacity(data.len());
    for head in data.chunks_exact(row_bytes * head_size) {
        let (first, second) = head.split_at(head.len() / 2);
        for (a, b) in first.chunks_exact(row_bytes).zip(second.chunks_exact(row_bytes)) {
            reordered.extend_from_slice(a);
            reordered.extend_from_slice(b);
        }
    }
    Ok(reordered)
}

fn quantise(from: &Path, to: &Path, kind: sys::llama_ftype, interrupt: &Interrupt) -> Result<()> {
    crate::engine::backend::backend()?;
    let c_path =
        |path: &Path| CString::new(path.as_os_str().as_encoded_bytes()).map_err(Error::usage);
    let from = c_path(from)?;
    let c_to = c_path(to)?;
    // llama.cpp cannot be stopped in here, so it works on a thread that Ctrl-C can leave behind.
    let worker = std::thread::spawn(move || {
        // SAFETY: the paths and the parameters outlive the call.
        unsafe {
            let parameters = sys::llama_model_quantize_params {
                ftype: kind,
                ..sys::llama_model_quantize_default_params()
            };
            sys::llama_model_quantize(from.as_ptr(), c_to.as_ptr(), &parameters)
        }
    });
    let spinner =
        indicatif::ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    while !worker.is_finished() {
        interrupt.sleep(Interrupt::POLL * 2)?;
        let written = fs::metadata(to).map_or(0, |file| file.len());
        spinner.set_message(format!("quantising: {} written", indicatif::HumanBytes(written)));
    }
    match worker.join() {
        Ok(0) => Ok(()),
        _ => Err(Error::failed(format!(
            "llama.cpp could not quantise it: {}",
            crate::engine::backend::take_errors()
        ))),
    }
}

fn general(architecture: &str, name: &str) -> Metadata {
    vec![
        ("general.architecture".into(), Field::Text(architecture.into())),
        ("general.name".into(), Field::Text(name.into())),
    ]
}
