//! The parsers that the host shares with plugins.

use holdfast_sdk::{Node, packed::Packed, yaml};
use holdfast_versions::{Range, Version};

/// What was read must come through writing and packing unchanged, and must not depend on line ends.
pub fn yaml(input: &str) -> bool {
    let Ok(text) = yaml::decode("", input.as_bytes()) else { return false };
    let Ok(documents) = yaml::parse("", text) else { return false };
    for document in &documents {
        let mut written = String::new();
        yaml::write(document, &mut written);
        assert_eq!(yaml::parse("", &written).as_deref().ok(), Some(std::slice::from_ref(document)), "{written}");
        assert_eq!(Packed::new(document).unpack().ok().as_ref(), Some(document));
    }
    if !text.contains('\r') {
        let with_crlf: Option<Vec<Node>> = yaml::parse("", &text.replace('\n', "\r\n")).ok();
        assert_eq!(with_crlf, Some(documents));
    }
    true
}

/// A range, then a version.
pub fn versions(input: &str) -> bool {
    let (range, version) = super::halves(input);
    let (range, Ok(version)) = (Range::parse(range), Version::parse(version)) else { return false };
    let printed = version.to_string();
    assert!(Version::parse(&printed).is_ok_and(|again| again.compare(&version).is_eq()));
    assert!(Range::parse(&printed).is_ok_and(|own| own.is_exact() && own.allows(&version)));
    range.is_ok_and(|range| range.allows(&version))
}
