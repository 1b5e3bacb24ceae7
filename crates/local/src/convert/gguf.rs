//! Writing the GGUF container, version 3.

use std::io::{self, Write};

const ALIGNMENT: usize = 32;

/// A metadata value.
pub enum Field {
    Number(u32),
    Float(f32),
    Flag(bool),
    Text(String),
    Texts(Vec<String>),
    Integers(Vec<i32>),
}

pub type Metadata = Vec<(String, Field)>;

/// How a tensor's numbers are stored, by ggml's type ids.
#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    F32 = 0,
    F16 = 1,
    Bf16 = 30,
}

impl Storage {
    pub fn width(self) -> usize {
        if self == Self::F32 { 4 } else { 2 }
    }
}

pub struct TensorInfo {
    pub name: String,
    /// Outermost first, as PyTorch has it.
    pub shape: Vec<usize>,
    pub storage: Storage,
}

impl TensorInfo {
    pub fn bytes(&self) -> usize {
        self.shape.iter().product::<usize>() * self.storage.width()
    }
}

/// Everything before the tensors' data, which then follows in order, each through [`write_padded`].
pub fn write_header<'a>(
    out: &mut impl Write,
    metadata: &Metadata,
    tensors: impl ExactSizeIterator<Item = &'a TensorInfo>,
) -> io::Result<()> {
    let mut head = Header(b"GGUF".to_vec());
    head.u32(3).u64(tensors.len()).u64(metadata.len());
    for (key, field) in metadata {
        head.text(key);
        match field {
            Field::Number(number) => head.u32(4).u32(*number),
            Field::Float(float) => head.u32(6).u32(float.to_bits()),
            Field::Flag(flag) => head.u32(7).bytes(&[u8::from(*flag)]),
            Field::Text(text) => head.u32(8).text(text),
            Field::Texts(texts) => {
                texts.iter().fold(head.u32(9).u32(8).u64(texts.len()), |head, text| head.text(text))
            }
            Field::Integers(items) => {
                items.iter().fold(head.u32(9).u32(5).u64(items.len()), |head, item| {
                    head.bytes(&item.to_le_bytes())
                })
            }
        };
    }
    let mut offset = 0;
    for tensor in tensors {
        head.text(&tensor.name).u32(tensor.shape.len() as u32);
        tensor
            .shape
            .iter()
            .rev()
            .fold(&mut head, |head, &size| head.u64(size))
            .u32(tensor.storage as u32)
            .u64(offset);
        offset += tensor.bytes().next_multiple_of(ALIGNMENT);
    }
    write_padded(out, &head.0)
}

pub fn write_padded(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    out.write_all(bytes)?;
    out.write_all(&[0; ALIGNMENT][..bytes.len().next_multiple_of(ALIGNMENT) - bytes.len()])
}

struct Header(Vec<u8>);

impl Header {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn u32(&mut self, number: u32) -> &mut Self {
        self.bytes(&number.to_le_bytes())
    }

    fn u64(&mut self, number: usize) -> &mut Self {
        self.bytes(&(number as u64).to_le_bytes())
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.u64(text.len()).bytes(text.as_bytes())
    }
}
