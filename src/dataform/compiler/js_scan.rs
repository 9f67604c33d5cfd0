//! Finding the brace that ends a piece of JavaScript, past its strings, comments and regular expressions.

pub struct Scanner<'a> {
    bytes: &'a [u8],
    /// A search for the end of a literal failed on the line that ends here, so none is tried there again.
    no_literal_before: usize,
}

/// The offset after the string that opens at `start`, if it closes on its line.
pub fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let quote = *bytes.get(start)?;
    let mut at = start + 1;
    loop {
        match *bytes.get(at)? {
            b'\n' => return None,
            b'\\' => at += 2,
            byte if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

fn regex_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut in_class) = (start + 1, false);
    loop {
        match *bytes.get(at)? {
            b'\n' => return None,
            b'\\' => at += 1,
            b'[' => in_class = true,
            b']' => in_class = false,
            b'/' if !in_class => return Some(at + 1),
            _ => {}
        }
        at += 1;
    }
}

/// Whether a `/` after this code starts a regular expression, and not a division.
fn expects_value(code: &[u8]) -> bool {
    match code {
        [.., b'+', b'+'] | [.., b'-', b'-'] => false,
        [.., last] if b"(,=:[!&|?{};+-*%<>~^".contains(last) => true,
        _ => code.ends_with(b"return"),
    }
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { bytes: text.as_bytes(), no_literal_before: 0 }
    }

    /// The offset after the `}` that matches the `{` just before `start`.
    pub fn block_end(&mut self, start: usize) -> Option<usize> {
        let bytes = self.bytes;
        // For each open brace, whether closing it goes back into a template.
        let mut open = vec![false];
        let (mut at, mut code_end, mut in_template) = (start, start, false);
        while !open.is_empty() {
            let rest = bytes.get(at..)?;
            let line_end = || at + memchr::memchr(b'\n', rest).unwrap_or(rest.len());
            let mut next = at + 1;
            match (in_template, rest) {
                (_, []) => return None,
                (_, [b'`', ..]) => in_template = !in_template,
                (true, [b'\\', ..]) => next += 1,
                (true, [b'$', b'{', ..]) => {
                    open.push(true);
                    (next, in_template) = (at + 2, false);
                }
                (true, _) => {}
                (false, [b'{', ..]) => open.push(false),
                (false, [b'}', ..]) => in_template = open.pop()?,
                (false, [b'/', b'/', ..]) => {
                    at = line_end();
                    continue;
                }
                (false, [b'/', b'*', after @ ..]) => {
                    at += memchr::memmem::find(after, b"*/")? + 4;
                    continue;
                }
                (false, [b'/', ..]) if !expects_value(&bytes[..code_end]) => {}
                (false, [first @ (b'/' | b'\'' | b'"'), ..]) if at >= self.no_literal_before => {
                    match if *first == b'/' { regex_end(bytes, at) } else { string_end(bytes, at) } {
                        Some(end) => next = end,
                        None => self.no_literal_before = line_end(),
                    }
                }
                (false, [first, ..]) if first.is_ascii_whitespace() => {
                    at = next;
                    continue;
                }
                (false, _) => {}
            }
            (at, code_end) = (next, next);
        }
        Some(at)
    }
}
