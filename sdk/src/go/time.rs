/// A YAML timestamp, spelled as Go prints it: `2024-1-5` is `2024-01-05T00:00:00Z`.
pub struct Time(pub String);

impl Time {
    pub fn parse(text: &str) -> Option<Self> {
        if text.as_bytes().get(4) != Some(&b'-') {
            return None;
        }
        let (date, clock) = text.split_once(['T', 't', ' ']).unwrap_or((text, "0:0:0Z"));
        let [year, month, day] = three_numbers(date, '-', 4)?;
        let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let days = [31, 28 + u32::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        if day == 0 || day > *days.get(month.checked_sub(1)? as usize)? {
            return None;
        }
        let (clock, zone) = clock.split_at(clock.find(['Z', '+', '-']).unwrap_or(clock.len()));
        let zone = match (text.contains(' '), zone.as_bytes()) {
            (true, []) | (false, b"Z" | b"+00:00" | b"-00:00") => "Z",
            (false, [b'+' | b'-', b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']) => zone,
            _ => return None,
        };
        let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
        let [hour, minute, second] = three_numbers(clock, ':', 2)?;
        if hour > 23 || minute > 59 || second > 59 || !is_digits(fraction) {
            return None;
        }
        let fraction = fraction[..fraction.len().min(9)].trim_end_matches('0');
        let point = if fraction.is_empty() { "" } else { "." };
        Some(Self(format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{point}{fraction}{zone}")))
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn three_numbers(text: &str, separator: char, first_width: usize) -> Option<[u32; 3]> {
    let mut parts = text.splitn(3, separator);
    let mut number = |width| parts.next().filter(|part| part.len() <= width && is_digits(part))?.parse().ok();
    Some([number(first_width)?, number(2)?, number(2)?])
}
