//! go-yaml's order of keys: `a2` comes before `a10`, and anything else before a letter.

use holdfast_gotemplate::Value;

use super::yaml::Style;

/// The order is not quite transitive, which the standard sort may punish with a panic. The keys come sorted by their
/// bytes, so most stay where they are.
pub fn sort(entries: &mut [(&str, &Value)], style: Style) {
    for next in 1..entries.len() {
        let key = entries[next].0;
        if is_before(key, entries[next - 1].0, style) {
            let at = entries[..next - 1].partition_point(|(other, _)| !is_before(key, other, style));
            entries[at..=next].rotate_right(1);
        }
    }
}

fn is_before(a: &str, b: &str, style: Style) -> bool {
    let Some(((at, x), y)) = a.char_indices().zip(b.chars()).find(|((_, x), y)| x != y) else {
        return a.len() < b.len();
    };
    let shared_digits = &a[a[..at].trim_end_matches(|c: char| c.is_ascii_digit()).len()..at];
    match (x.is_alphabetic(), y.is_alphabetic()) {
        (true, true) => x < y,
        (false, false) => {
            // Zeros count when they continue a number.
            let start = i64::from((x == '0' || y == '0') && shared_digits.contains(|c| c != '0'));
            (number(&a[at..], start), x) < (number(&b[at..], start), y)
        }
        (is_letter, _) => is_letter == (style == Style::Pretty && !shared_digits.is_empty()),
    }
}

/// The value and the count of the digits that start a text.
fn number(text: &str, start: i64) -> (i64, usize) {
    let digits = text.bytes().take_while(u8::is_ascii_digit);
    digits.fold((start, 0), |(value, count), digit| {
        (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), count + 1)
    })
}
