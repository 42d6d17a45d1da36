//! Go's layouts, which show how one example is written: `Mon Jan 2 15:04:05 MST 2006`.

use jiff::{
    ZonedDateTime,
    civil::{Date, Time},
    tz::{Offset, TimeZone},
};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const DAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// Where one starts another, the longer comes first.
const FIELDS: [&str; 32] = [
    "January",
    "Jan",
    "Monday",
    "Mon",
    "MST",
    "2006",
    "002",
    "01",
    "02",
    "03",
    "04",
    "05",
    "06",
    "15",
    "1",
    "2",
    "__2",
    "_2",
    "3",
    "4",
    "5",
    "PM",
    "pm",
    "-07:00:00",
    "-070000",
    "-07:00",
    "-0700",
    "-07",
    "Z07:00:00",
    "Z07:00",
    "Z0700",
    "Z07",
];

enum Piece<'a> {
    Field(&'a str),
    /// `.000` or `.999`, with any number of digits.
    Fraction(&'a str),
    Literal(&'a str),
}

fn pieces(mut layout: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let first = layout.chars().next()?;
        let field = FIELDS.iter().find(|field| match layout.strip_prefix(**field) {
            Some(after) if matches!(**field, "Jan" | "Mon") => !after.starts_with(|c: char| c.is_ascii_lowercase()),
            Some(after) => !(**field == "_2" && after.starts_with("006")),
            None => false,
        });
        let digits: Vec<_> = layout.bytes().skip(1).take_while(u8::is_ascii_digit).collect();
        let is_fraction = matches!(first, '.' | ',')
            && matches!(digits[..], [b'0' | b'9', ..] if digits.iter().all(|digit| *digit == digits[0]));
        let length = field.map_or(if is_fraction { 1 + digits.len() } else { first.len_utf8() }, |field| field.len());
        let text;
        (text, layout) = layout.split_at(length);
        Some(if field.is_some() {
            Piece::Field(text)
        } else if is_fraction {
            Piece::Fraction(text)
        } else {
            Piece::Literal(text)
        })
    })
}

pub fn format(layout: &str, time: &ZonedDateTime) -> String {
    let piece = |piece| match piece {
        Piece::Literal(text) => text.to_owned(),
        Piece::Field(field) => write_field(field, time),
        Piece::Fraction(example) => {
            let text = format!("{}{:09}", &example[..1], time.subsec_nanosecond());
            let text = &text[..example.len().min(text.len())];
            if example.ends_with('9') { text.trim_end_matches('0').trim_end_matches(['.', ',']) } else { text }
                .to_owned()
        }
    };
    pieces(layout).map(piece).collect()
}

fn write_field(field: &str, time: &ZonedDateTime) -> String {
    let (month, day) = (MONTHS[time.month() as usize - 1], DAYS[time.weekday().to_sunday_zero_offset() as usize]);
    let number: i16 = match field {
        "January" => return month.to_owned(),
        "Jan" => return month[..3].to_owned(),
        "Monday" => return day.to_owned(),
        "Mon" => return day[..3].to_owned(),
        "PM" => return if time.hour() < 12 { "AM" } else { "PM" }.to_owned(),
        "pm" => return write_field("PM", time).to_lowercase(),
        "MST" => {
            let name = time.time_zone().to_offset_info(time.timestamp()).abbreviation().to_owned();
            let is_nameless = time.time_zone().iana_name().is_none() && !time.offset().is_zero();
            return if is_nameless { write_offset("-0700", time.offset()) } else { name };
        }
        "2006" => time.year(),
        "06" => time.year() % 100,
        "01" | "1" => time.month().into(),
        "02" | "2" | "_2" => time.day().into(),
        "002" | "__2" => time.day_of_year(),
        "15" => time.hour().into(),
        "03" | "3" => ((time.hour() + 11) % 12 + 1).into(),
        "04" | "4" => time.minute().into(),
        "05" | "5" => time.second().into(),
        _ => return write_offset(field, time.offset()),
    };
    let width = field.len();
    if field.starts_with('_') { format!("{number:width$}") } else { format!("{number:0width$}") }
}

fn write_offset(field: &str, offset: Offset) -> String {
    if field.starts_with('Z') && offset.is_zero() {
        return "Z".to_owned();
    }
    let size = offset.seconds().abs();
    let parts = [size / 3600, size / 60 % 60, size % 60].map(|part| format!("{part:02}"));
    let shown = parts[..field.matches('0').count().div_ceil(2)].join(if field.contains(':') { ":" } else { "" });
    format!("{}{shown}", if offset.is_negative() { '-' } else { '+' })
}

#[derive(Default)]
struct Reading<'a> {
    rest: &'a str,
    year: i32,
    month: Option<i32>,
    day: Option<i32>,
    day_of_year: Option<i32>,
    clock: [i32; 3],
    nanosecond: i32,
    is_afternoon: Option<bool>,
    offset: i32,
}

pub fn parse(layout: &str, text: &str) -> Option<ZonedDateTime> {
    let mut reading = Reading { rest: text, ..Reading::default() };
    let mut pieces = pieces(layout).peekable();
    while let Some(piece) = pieces.next() {
        match piece {
            Piece::Literal(" ") if reading.rest.starts_with("  ") => {
                reading.rest = reading.rest.trim_start_matches(' ')
            }
            Piece::Literal(text) => reading.rest = reading.rest.strip_prefix(text)?,
            Piece::Fraction(example) => {
                let length = reading.fraction();
                (example.ends_with('9') || length == example.len()).then_some(())?;
            }
            Piece::Field(field) => {
                reading.field(field)?;
                // Seconds may have a fraction that the layout lacks.
                if matches!(field, "05" | "5") && !matches!(pieces.peek(), Some(Piece::Fraction(_))) {
                    reading.fraction();
                }
            }
        }
    }
    reading.finish()
}

impl Reading<'_> {
    fn number(&mut self, least: usize, most: usize) -> Option<i32> {
        let length = self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let digits;
        (digits, self.rest) = self.rest.split_at(length);
        digits.parse().ok().filter(|_| length >= least)
    }

    /// The position of the name that comes next, whole or as its first three letters.
    fn name(&mut self, names: &[&str], is_short: bool) -> Option<i32> {
        let mut names = names.iter().map(|name| if is_short { &name[..3] } else { name }).enumerate();
        let (at, name) =
            names.find(|(_, name)| self.rest.get(..name.len()).is_some_and(|next| next.eq_ignore_ascii_case(name)))?;
        self.rest = &self.rest[name.len()..];
        Some(at as i32)
    }

    /// Says how many bytes it took.
    fn fraction(&mut self) -> usize {
        let Some(after) = self.rest.strip_prefix(['.', ',']) else { return 0 };
        let (digits, rest) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
        if digits.is_empty() {
            return 0;
        }
        (self.nanosecond, self.rest) = (format!("{digits:0<9.9}").parse().unwrap_or(0), rest);
        1 + digits.len()
    }

    fn field(&mut self, field: &str) -> Option<()> {
        let least = if field.starts_with('0') { field.len() } else { 1 };
        if field.starts_with('_') {
            self.rest = self.rest.trim_start_matches(' ');
        }
        match field {
            "January" | "Jan" => self.month = Some(self.name(&MONTHS, field == "Jan")? + 1),
            "Monday" | "Mon" => drop(self.name(&DAYS, field == "Mon")?),
            "PM" | "pm" => self.is_afternoon = Some(self.name(&["am", "pm"], false)? == 1),
            "MST" => self.rest = self.rest.get(3..)?.trim_start_matches(|c: char| c.is_ascii_uppercase()),
            "2006" => self.year = self.number(4, 4)?,
            "06" => self.year = self.number(2, 2).map(|year| year + if year < 69 { 2000 } else { 1900 })?,
            "01" | "1" => self.month = Some(self.number(least, 2)?),
            "02" | "2" | "_2" => self.day = Some(self.number(least, 2)?),
            "002" | "__2" => self.day_of_year = Some(self.number(least, 3)?),
            "15" => self.clock[0] = self.number(1, 2)?,
            "03" | "3" => self.clock[0] = self.number(least, 2).filter(|hour| *hour <= 12)?,
            "04" | "4" => self.clock[1] = self.number(least, 2)?,
            "05" | "5" => self.clock[2] = self.number(least, 2)?,
            _ if field.starts_with('Z') && self.rest.starts_with('Z') => self.rest = &self.rest[1..],
            _ => {
                let sign = if self.name(&["+", "-"], false)? == 0 { 1 } else { -1 };
                for unit in [3600, 60, 1].into_iter().take(field.matches('0').count().div_ceil(2)) {
                    if unit < 3600 && field.contains(':') {
                        self.rest = self.rest.strip_prefix(':')?;
                    }
                    self.offset += sign * unit * self.number(2, 2)?;
                }
            }
        }
        Some(())
    }

    fn finish(self) -> Option<ZonedDateTime> {
        let [hour, minute, second] = self.clock;
        let hour = self.is_afternoon.map_or(hour, |is_afternoon| hour % 12 + 12 * i32::from(is_afternoon));
        let date = Date::new(self.year as i16, self.month.unwrap_or(1) as i8, self.day.unwrap_or(1) as i8).ok()?;
        let date = self.day_of_year.map_or(Ok(date), |day| date.with().day_of_year(day as i16).build()).ok()?;
        let time = Time::new(hour as i8, minute as i8, second as i8, self.nanosecond).ok()?;
        let zone = TimeZone::fixed(Offset::from_seconds(self.offset).ok()?);
        date.to_datetime(time).to_zoned_datetime(zone).ok().filter(|_| self.rest.is_empty())
    }
}
