//! From an image file to the pixels that a model is to see.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, Limits, Rgb, RgbImage, Rgba};

pub fn from_base64(text: &[u8]) -> Result<Vec<u8>, String> {
    data_url::forgiving_base64::decode_to_vec(text).map_err(|_| "it is not valid base64".into())
}

fn describe(error: ImageError) -> String {
    match error {
        ImageError::Unsupported(_) => "it is no PNG, JPEG, GIF, WebP or BMP image".into(),
        other => format!("it is damaged: {other}"),
    }
}

/// Dropping the alpha channel would turn black text on a clear background all black.
fn over_white(Rgba([red, green, blue, alpha]): Rgba<u8>) -> Rgb<u8> {
    let alpha = u32::from(alpha);
    Rgb([red, green, blue].map(|part| (255 - (255 - u32::from(part)) * alpha / 255) as u8))
}

/// The first frame, upright. The header alone decides whether it is too large.
pub fn decode(file: &[u8], pixels_max: u64) -> Result<RgbImage, String> {
    let mut reader = ImageReader::new(Cursor::new(file))
        .with_guessed_format()
        .map_err(|error| error.to_string())?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(8 * pixels_max); // four channels of 16 bits
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(describe)?;
    let (width, height) = decoder.dimensions();
    if !(1..=pixels_max).contains(&(u64::from(width) * u64::from(height))) {
        return Err(format!(
            "it has {width} x {height} pixels; the limit is {pixels_max} in all"
        ));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(describe)?;
    image.apply_orientation(orientation);
    if !image.has_alpha() {
        return Ok(image.into_rgb8());
    }
    let clear = image.into_rgba8();
    Ok(RgbImage::from_fn(clear.width(), clear.height(), |x, y| {
        over_white(*clear.get_pixel(x, y))
    }))
}
