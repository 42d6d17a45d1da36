//! A Go string is any bytes. Here it is UTF-8 in which each stray byte stands as one of Unicode's last characters.

use std::borrow::Cow;

const FIRST_STAND_IN: u32 = 0x10_ff00;

/// Starts every stand-in, and hardly anything else.
const LEAD: u8 = 0xf4;

/// The byte that a character stands for, if it is a stand-in.
pub fn stray(c: char) -> Option<u8> {
    u32::from(c).checked_sub(FIRST_STAND_IN).map(|byte| byte as u8)
}

fn stand_ins(bytes: &[u8]) -> impl Iterator<Item = char> {
    bytes.iter().filter_map(|&byte| char::from_u32(FIRST_STAND_IN + u32::from(byte)))
}

pub fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes)
        && memchr::memchr(LEAD, bytes).is_none()
    {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match stray(c) {
                Some(_) => text.extend(stand_ins(c.encode_utf8(&mut [0; 4]).as_bytes())),
                None => text.push(c),
            }
        }
        text.extend(stand_ins(chunk.invalid()));
    }
    text.into()
}

pub fn of(text: &str) -> Cow<'_, [u8]> {
    if memchr::memchr(LEAD, text.as_bytes()).is_none() {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match stray(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes.into()
}

/// With U+FFFD for each stray byte, as Go has after it reads a string by characters.
pub fn lossy(text: &str) -> Cow<'_, str> {
    match of(text) {
        Cow::Borrowed(_) => text.into(),
        Cow::Owned(bytes) => to_text(&bytes).replace(|c| stray(c).is_some(), "\u{fffd}").into(),
    }
}

/// As [`to_text`], mostly without a copy.
pub fn into_text(bytes: Vec<u8>) -> String {
    match String::from_utf8(bytes) {
        Ok(text) if memchr::memchr(LEAD, text.as_bytes()).is_none() => text,
        other => to_text(&other.map_or_else(|fault| fault.into_bytes(), String::into_bytes)).into_owned(),
    }
}
