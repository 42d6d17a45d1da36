/// As `strconv.FormatFloat` with the verb `e`, `f` or `g`. No precision means the fewest digits that read back.
pub fn float(number: f64, verb: char, precision: Option<usize>) -> String {
    if !number.is_finite() {
        return if number.is_nan() {
            "NaN"
        } else if number > 0.0 {
            "+Inf"
        } else {
            "-Inf"
        }
        .to_owned();
    }
    match (verb, precision) {
        ('f', None) => number.to_string(),
        ('f', Some(precision)) => format!("{number:.precision$}"),
        ('e', _) => {
            let (digits, power) = scientific(number, precision);
            format!("{digits}e{power:+03}")
        }
        _ => {
            let precision = precision.map(|precision| precision.max(1));
            let (digits, power) = scientific(number, precision.map(|precision| precision - 1));
            if power < -4 || power >= precision.unwrap_or(6) as i32 {
                return format!("{}e{power:+03}", without_zeros(&digits));
            }
            without_zeros(&float(number, 'f', precision.map(|precision| (precision as i32 - 1 - power) as usize)))
                .to_owned()
        }
    }
}

fn scientific(number: f64, precision: Option<usize>) -> (String, i32) {
    let text = precision.map_or_else(|| format!("{number:e}"), |precision| format!("{number:.precision$e}"));
    let (digits, power) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), power.parse().unwrap_or(0))
}

fn without_zeros(digits: &str) -> &str {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
}

/// As `strconv.ParseInt` with base 0: the prefix decides, and a leading zero means octal.
pub fn parse_int(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = holdfast_manifest::split_radix(unsigned);
    if digits.starts_with('+') || unsigned.starts_with('_') || digits.ends_with('_') || digits.contains("__") {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(&digits.replace('_', ""), radix).ok()?);
    if text.starts_with('-') { -magnitude } else { magnitude }.try_into().ok()
}
