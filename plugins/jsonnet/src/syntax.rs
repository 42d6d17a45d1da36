//! Words the faults that are found before a program runs.

use rsjsonnet_lang::{
    lexer::LexError as Lex,
    parser::{ExpectedToken, ParseError},
    program::{AnalyzeError as Analyze, LoadError},
    span::SpanId,
    token::STokenKind as Token,
};

use crate::fault::Fault;

/// `text` gives the code at a span.
pub fn fault<'a>(error: LoadError, text: impl Fn(SpanId) -> &'a str) -> Fault {
    let (kind, (span, cause)) = match error {
        LoadError::Lex(error) => ("syntax", lexical(error)),
        LoadError::Parse(ParseError::Expected { span, expected, .. }) => {
            let found = match text(span).lines().next() {
                Some(token) => format!("`{token}`"),
                None => "the end".to_owned(),
            };
            let expected: Vec<_> = expected.into_iter().map(expectation).collect();
            ("syntax", (span, format!("found {found}, but expected {}", expected.join(" or "))))
        }
        LoadError::Analyze(error) => ("static", semantic(error)),
    };
    Fault { span: Some(span), cause: format!("{kind} error: {cause}") }
}

fn lexical(error: Lex) -> (SpanId, String) {
    match error {
        Lex::InvalidChar { span, chr: '\u{feff}' } => (span, "found a byte-order mark".into()),
        Lex::InvalidChar { span, chr } => (span, format!("found {chr:?}")),
        Lex::InvalidUtf8 { span, .. } => (span, "it is not UTF-8".into()),
        Lex::UnfinishedMultilineComment { span } => (span, "the comment has no `*/`".into()),
        Lex::LeadingZeroInNumber { span } => (span, "a number cannot have a leading zero".into()),
        Lex::MissingFracDigits { span }
        | Lex::MissingExpDigits { span }
        | Lex::MissingDigitAfterUnderscore { span } => (span, "the number lacks a digit".into()),
        Lex::ExpOverflow { span } => (span, "the exponent is too large".into()),
        Lex::InvalidEscapeInString { span, chr } => (span, format!("there is no escape `\\{chr}`")),
        Lex::IncompleteUnicodeEscape { span } => (span, "`\\u` needs four hexadecimal digits".into()),
        Lex::InvalidUtf16EscapeSequence { span, .. } => (span, "the escape is half of a surrogate pair".into()),
        Lex::UnfinishedString { span } => (span, "the string does not end".into()),
        Lex::MissingLineBreakAfterTextBlockStart { span } => (span, "a text block needs a new line after `|||`".into()),
        Lex::MissingWhitespaceTextBlockStart { span } => (span, "a text block must be indented".into()),
        Lex::InvalidTextBlockTermination { span } => (span, "the text block does not end with `|||`".into()),
    }
}

fn semantic(error: Analyze) -> (SpanId, String) {
    match error {
        Analyze::UnknownVariable { span, name } => (span, format!("there is no variable `{name}`")),
        Analyze::SelfOutsideObject { self_span } => (self_span, "`self` is outside an object".into()),
        Analyze::SuperOutsideObject { super_span } => (super_span, "`super` is outside an object".into()),
        Analyze::DollarOutsideObject { dollar_span } => (dollar_span, "`$` is outside an object".into()),
        Analyze::RepeatedLocalName { repeated_span, name, .. }
        | Analyze::RepeatedFieldName { repeated_span, name, .. }
        | Analyze::RepeatedParamName { repeated_span, name, .. } => {
            (repeated_span, format!("`{name}` is defined twice"))
        }
        Analyze::PositionalArgAfterNamed { arg_span } => (arg_span, "a positional argument follows a named one".into()),
        Analyze::TextBlockAsImportPath { span } | Analyze::ComputedImportPath { span } => {
            (span, "an import's path must be a quoted string".into())
        }
    }
}

fn expectation(token: ExpectedToken) -> String {
    match token {
        ExpectedToken::EndOfFile => "the end".into(),
        ExpectedToken::Ident => "a name".into(),
        ExpectedToken::Number => "a number".into(),
        ExpectedToken::String => "a string".into(),
        ExpectedToken::TextBlock => "a text block".into(),
        ExpectedToken::Expr => "an expression".into(),
        ExpectedToken::BinaryOp => "an operator".into(),
        ExpectedToken::Simple(token) => match symbol(token) {
            Some(symbol) => format!("`{symbol}`"),
            None => format!("`{token:?}`").to_lowercase(),
        },
    }
}

/// `None` for a keyword. Operators are only ever expected as a class.
fn symbol(token: Token) -> Option<&'static str> {
    Some(match token {
        Token::LeftParen => "(",
        Token::RightParen => ")",
        Token::LeftBracket => "[",
        Token::RightBracket => "]",
        Token::LeftBrace => "{",
        Token::RightBrace => "}",
        Token::Colon => ":",
        Token::ColonColon => "::",
        Token::ColonColonColon => ":::",
        Token::PlusColon => "+:",
        Token::PlusColonColon => "+::",
        Token::PlusColonColonColon => "+:::",
        Token::Comma => ",",
        Token::Dot => ".",
        Token::Semicolon => ";",
        Token::Eq => "=",
        _ => return None,
    })
}
