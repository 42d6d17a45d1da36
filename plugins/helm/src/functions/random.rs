use base64::Engine;
use data_encoding::HEXLOWER;
use holdfast_gotemplate::{Result, Value};

use super::{Call, Function, encoding::BASE64, ok};
use crate::generate::Stream;

pub const FUNCTIONS: &[Function] = &[
    ("randAlphaNum", "i", |c| characters(c, u8::is_ascii_alphanumeric)),
    ("randAlpha", "i", |c| characters(c, u8::is_ascii_alphabetic)),
    ("randNumeric", "i", |c| characters(c, u8::is_ascii_digit)),
    ("randAscii", "i", |c| characters(c, |_| true)),
    ("randBytes", "i", |c| {
        let count = c.count(0)?;
        ok(draw(c, count, |stream| BASE64.encode(stream.bytes(count)))?)
    }),
    ("randInt", "ii", |c| {
        let (least, limit) = (c.int(0), c.int(1));
        if limit <= least {
            return Err("the range is empty".into());
        }
        let text = draw(c, 0, |stream| least.wrapping_add_unsigned(stream.below(limit.abs_diff(least))).to_string())?;
        ok(Value::int(text.parse().map_err(|_| "the live Secret has no number in its place")?))
    }),
    ("uuidv4", "", |c| ok(draw(c, 0, uuid)?)),
    ("shuffle", "s", |c| {
        let mut chars: Vec<_> = c.str(0).chars().collect();
        ok(draw(c, chars.len(), |stream| {
            (1..chars.len()).rev().for_each(|last| chars.swap(last, stream.below(last as u64 + 1) as usize));
            chars.into_iter().collect()
        })?)
    }),
];

fn draw(c: &mut Call<'_, '_>, size: usize, make: impl FnOnce(&mut Stream) -> String) -> Result<String> {
    c.run.spend(size * 8)?;
    let place = c.run.place()?;
    Ok(c.world.generator.borrow_mut().value(&place, make))
}

fn characters(c: &mut Call<'_, '_>, is_allowed: fn(&u8) -> bool) -> Result<Value> {
    let count = if c.int(0) < 0 { 0 } else { c.count(0)? };
    let allowed: Vec<_> = (b' '..=b'~').filter(is_allowed).collect();
    ok(draw(c, count, |stream| {
        (0..count).map(|_| char::from(allowed[stream.below(allowed.len() as u64) as usize])).collect()
    })?)
}

fn uuid(stream: &mut Stream) -> String {
    let mut bytes: [u8; 16] = stream.array();
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| HEXLOWER.encode(&bytes[part])).join("-")
}
