//! Making pictures fit to send. The transcript keeps them as they came.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult};
use std::io::Cursor;
use std::sync::Arc;
use yoke_transcript::{Image, Message, Part};

/// Anthropic refuses a longer side once a request has more than 20 pictures. Providers shrink
/// pictures to about this size in any case.
const MAX_SIDE: u32 = 2000;
/// Bedrock's limit, which is the lowest. It is 5 MB in base64.
const MAX_BYTES: usize = 3_750_000;
const JPEG_QUALITY: u8 = 80;

pub const UNSEEN: &str = "[A picture is left out here: this model cannot see pictures.]";
const UNREADABLE: &str = "[A picture is left out here: it is too large, or damaged.]";

/// Remembers its work, since each request has the pictures of the one before.
#[derive(Default)]
pub struct Pictures {
    /// Each message that has pictures, and the form in which it is sent.
    fitted: Vec<(Arc<Message>, Arc<Message>)>,
}

impl Pictures {
    /// The messages, with pictures that every provider takes, or with notes in their place.
    pub fn fit(&mut self, messages: &[Arc<Message>], can_see: bool) -> Vec<Arc<Message>> {
        let earlier = std::mem::take(&mut self.fitted);
        let fit_message = |message: &Arc<Message>| {
            if !message.has_pictures() {
                return message.clone();
            }
            let known = earlier.iter().find(|(old, _)| Arc::ptr_eq(old, message) || old == message);
            let fitted = known.map(|(_, fitted)| fitted.clone()).unwrap_or_else(|| {
                let mut fitted = Message::clone(message);
                fitted.replace_pictures(
                    |image| if can_see { fit(image) } else { Part::text(UNSEEN) },
                );
                fitted.into()
            });
            self.fitted.push((message.clone(), fitted.clone()));
            fitted
        };
        messages.iter().map(fit_message).collect()
    }
}

fn fit(image: &Image) -> Part {
    let bytes = BASE64.decode(&image.data).unwrap_or_default();
    match sendable(&bytes) {
        Ok((format, None)) => Part::image(format.to_mime_type(), image.data.clone()),
        Ok((format, Some(smaller))) => Part::image(format.to_mime_type(), BASE64.encode(smaller)),
        Err(_) if bytes.len() > MAX_BYTES => Part::text(UNREADABLE),
        // The provider may know the format. If it refuses the picture, that is mended then.
        Err(_) => Part::image(image.mime_type.clone(), image.data.clone()),
    }
}

/// The format to send, and new bytes if these will not do. Only PNG and JPEG work everywhere.
fn sendable(bytes: &[u8]) -> ImageResult<(ImageFormat, Option<Vec<u8>>)> {
    let format = image::guess_format(bytes)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    let is_small = width.max(height) <= MAX_SIDE;
    // Not every provider turns a photograph as its metadata says.
    let orientation = decoder.orientation()?;
    if is_small
        && orientation == image::metadata::Orientation::NoTransforms
        && bytes.len() <= MAX_BYTES
        && matches!(format, ImageFormat::Png | ImageFormat::Jpeg)
    {
        return Ok((format, None));
    }
    // A small file can claim a size that would fill the memory.
    image::Limits::default().reserve(decoder.total_bytes())?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    if !is_small {
        picture = picture.thumbnail(MAX_SIDE, MAX_SIDE);
    }
    picture.apply_orientation(orientation);
    // PNG keeps the text of a screenshot sharp.
    if format != ImageFormat::Jpeg {
        let mut png = Cursor::new(Vec::new());
        picture.write_to(&mut png, ImageFormat::Png)?;
        if png.get_ref().len() <= MAX_BYTES {
            return Ok((ImageFormat::Png, Some(png.into_inner())));
        }
    }
    loop {
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(&picture.to_rgb8())?;
        if jpeg.len() <= MAX_BYTES {
            return Ok((ImageFormat::Jpeg, Some(jpeg)));
        }
        picture = picture.thumbnail(picture.width() * 3 / 4, picture.height() * 3 / 4);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
        let mut bytes = Cursor::new(Vec::new());
        DynamicImage::new_rgb8(width, height).write_to(&mut bytes, format).unwrap();
        bytes.into_inner()
    }

    fn sent(bytes: &[u8]) -> Part {
        fit(Part::image("image/png", BASE64.encode(bytes)).image.as_ref().unwrap())
    }

    #[test]
    fn a_picture_is_sent_as_a_png_or_jpeg_of_bounded_size() {
        let padded = [picture(9, 9, ImageFormat::Png), vec![0; MAX_BYTES]].concat();
        for (bytes, kind, size) in [
            (picture(8, 4, ImageFormat::Jpeg), "image/jpeg", (8, 4)),
            (picture(8, 4, ImageFormat::WebP), "image/png", (8, 4)),
            (picture(8, 4, ImageFormat::Gif), "image/png", (8, 4)),
            (picture(9000, 18, ImageFormat::Png), "image/png", (2000, 4)),
            (picture(1, 9000, ImageFormat::Png), "image/png", (1, 2000)),
            (picture(16, 4000, ImageFormat::Jpeg), "image/jpeg", (8, 2000)),
            (padded, "image/png", (9, 9)),
        ] {
            let image = sent(&bytes).image.unwrap();
            let bytes = BASE64.decode(&image.data).unwrap();
            let decoded = image::load_from_memory(&bytes).unwrap();
            assert_eq!((&*image.mime_type, (decoded.width(), decoded.height())), (kind, size));
            assert!(bytes.len() <= MAX_BYTES);
        }
    }

    #[test]
    fn what_cannot_be_read_goes_as_it_is_unless_it_is_too_large() {
        assert_eq!(sent(b"heic").image.unwrap().data, BASE64.encode("heic"));
        assert_eq!(sent(&vec![0; MAX_BYTES + 1]).as_text(), Some(UNREADABLE));
    }
}
