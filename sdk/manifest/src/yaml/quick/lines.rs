//! Moves through the text: indentation, line ends and comments.

/// The indentation of the end of the text and of a `---` line, which close every block.
pub const END: isize = -1;

const ONES: u64 = u64::MAX / 0xff;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a str,
    at: usize,
    line_start: usize,
    pub line: u32,
    /// Of the last line with content that the cursor was moved to.
    pub indent: isize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, line: u32) -> Option<Self> {
        let mut cursor = Self { text, at: 0, line_start: 0, line, indent: END };
        cursor.find_content().map(|_| cursor)
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    pub fn column(&self) -> isize {
        (self.at - self.line_start) as isize
    }

    pub fn advance(&mut self, bytes: usize) {
        self.at += bytes;
    }

    /// Moves over some bytes and gives them.
    pub fn cut(&mut self, bytes: usize) -> &'a str {
        self.at += bytes;
        &self.text[self.at - bytes..self.at]
    }

    /// Moves over spaces, and over one byte and the spaces after it if it is the expected one.
    pub fn take(&mut self, expected: u8) -> bool {
        self.skip_spaces();
        let found = self.rest().first() == Some(&expected);
        if found {
            self.at += 1;
            self.skip_spaces();
        }
        found
    }

    /// Half of a large CRD is indentation, so this takes eight bytes at a time.
    pub fn skip_spaces(&mut self) {
        while let Some(word) = self.rest().first_chunk() {
            let others = u64::from_le_bytes(*word) ^ (ONES * u64::from(b' '));
            self.at += others.trailing_zeros() as usize / 8;
            if others != 0 {
                return;
            }
        }
        self.at += self.rest().iter().take_while(|&&byte| byte == b' ').count();
    }

    /// Whether the byte at some distance is a space or ends the line.
    pub fn is_blank(&self, distance: usize) -> bool {
        matches!(self.rest().get(distance), None | Some(b' ' | b'\n'))
    }

    pub fn is_at_dash(&self) -> bool {
        self.rest().first() == Some(&b'-') && self.is_blank(1)
    }

    /// Moves over spaces, and says whether only a comment is left on the line.
    pub fn is_at_line_end(&mut self) -> bool {
        self.skip_spaces();
        match self.rest().first() {
            None | Some(b'\n') => true,
            Some(b'#') => self.text.as_bytes()[self.at - 1] == b' ',
            Some(_) => false,
        }
    }

    /// Moves to the end of the line, and gives what it passed.
    pub fn rest_of_line(&mut self) -> Option<&'a str> {
        let start = self.at;
        loop {
            // A byte below the space or above `~` sets a high bit here.
            let unusual = |word: u64| (word.wrapping_sub(ONES * 0x20) | word.wrapping_add(ONES) | word) & (ONES * 0x80);
            while let Some(word) = self.rest().first_chunk() {
                let marks = unusual(u64::from_le_bytes(*word));
                self.at += marks.trailing_zeros() as usize / 8;
                if marks != 0 {
                    break;
                }
            }
            match self.rest().first() {
                None | Some(b'\n') => return Some(&self.text[start..self.at]),
                Some(b'\t') => self.at += 1,
                Some(_) => self.at += self.printable()?,
            }
        }
    }

    /// The length of the next character, if every version of YAML takes it for an ordinary one.
    pub fn printable(&self) -> Option<usize> {
        let ordinary =
            |c: &char| !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
        self.text[self.at..].chars().next().filter(ordinary).map(char::len_utf8)
    }

    /// From the end of a line to the first thing on the next that is no space. False at the end of the text.
    pub fn next_line(&mut self) -> bool {
        if self.rest().is_empty() {
            return false;
        }
        self.at += 1;
        (self.line, self.line_start) = (self.line + 1, self.at);
        self.skip_spaces();
        true
    }

    /// Moves back to a column of this line's indentation.
    pub fn back_to(&mut self, column: isize) {
        self.at = self.line_start + column as usize;
    }

    /// Moves to the next line with content, if nothing but a comment is left on this one.
    pub fn finish_line(&mut self) -> Option<()> {
        if self.is_at_line_end() { self.find_content().map(drop) } else { None }
    }

    /// Moves over blank lines and comments, and says whether there was a comment.
    pub fn find_content(&mut self) -> Option<bool> {
        self.skip_spaces();
        let mut commented = false;
        loop {
            match self.rest() {
                [] => break self.indent = END,
                [b'\n', ..] => drop(self.next_line()),
                [b'#', ..] => commented = self.rest_of_line().map(|_| true)?,
                [b'-', b'-', b'-', ..] if self.column() == 0 => break self.indent = self.is_blank(3).then_some(END)?,
                [b'.', b'.', b'.', ..] if self.column() == 0 => return None,
                _ => break self.indent = self.column(),
            }
        }
        Some(commented)
    }
}
