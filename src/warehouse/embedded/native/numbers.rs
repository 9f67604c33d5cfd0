//! Reading and writing numbers, and the arithmetic of `NUMERIC`, which is held in billionths.

use duckdb::arrow::datatypes::i256;

use super::{Answer, Arguments, Native, answer};

const ONE: i128 = 1_000_000_000;
const LIMIT: i128 = 10_i128.pow(38);
const MAX_ELEMENTS: f64 = 16_777_216.0;

pub const ALL: &[(&str, Native)] = &[
    ("fail", |a| Err(a.text(0).to_owned())),
    ("read_bool", |a| match a.text(0).to_ascii_lowercase().as_str() {
        word @ ("true" | "false") => answer(word),
        _ => Err(bad("BOOL", a.text(0))),
    }),
    ("read_int", |a| answer(read_int(a.text(0)).ok_or_else(|| bad("INT64", a.text(0)))?)),
    ("read_float", |a| answer(format!("{:e}", read_float(a.text(0)).ok_or_else(|| bad("FLOAT64", a.text(0)))?))),
    ("read_numeric", |a| numeric(Some(billionths(a.text(0))?))),
    ("write_float", |a| answer(write_float(a.number(0)?))),
    ("float_to_numeric", |a| numeric(Some(billionths(&format!("{:.80}", a.number::<f64>(0)?))?))),
    ("multiply", |a| numeric(scaled(billionths(a.text(0))?, billionths(a.text(1))?, ONE))),
    ("divide", |a| match billionths(a.text(1))? {
        0 => Err("division by zero".to_owned()),
        divisor => numeric(scaled(billionths(a.text(0))?, ONE, divisor)),
    }),
    ("round_numeric", round_numeric),
    ("truncate_float", truncate_float),
    ("shift_left", |a| shift(a, u64::checked_shl)),
    ("shift_right", |a| shift(a, u64::checked_shr)),
    ("float_series", float_series),
];

fn bad(ty: &str, text: &str) -> String {
    format!("bad {ty} value: {}", text.chars().take(200).collect::<String>())
}

fn trimmed(text: &str) -> &str {
    text.trim_matches(|character: char| character.is_ascii_whitespace() || character == '\x0b')
}

fn signed(text: &str) -> (bool, &str) {
    text.strip_prefix('-').map_or_else(|| (false, text.strip_prefix('+').unwrap_or(text)), |rest| (true, rest))
}

pub fn read_int(text: &str) -> Option<i64> {
    let (negative, digits) = signed(trimmed(text));
    let (digits, radix) =
        digits.strip_prefix("0x").or(digits.strip_prefix("0X")).map_or((digits, 10), |rest| (rest, 16));
    let size = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    i64::try_from(if negative { -size } else { size }).ok()
}

pub fn read_float(text: &str) -> Option<f64> {
    trimmed(text).parse().ok()
}

/// Reads a decimal number, rounding half away from zero at the ninth place.
pub fn billionths(text: &str) -> Result<i128, String> {
    let read = || {
        let (negative, rest) = signed(trimmed(text));
        let (number, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = || whole.bytes().chain(fraction.bytes());
        if digits().next().is_none() || !digits().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let kept = exponent.parse::<i64>().ok()?.saturating_add(i64::try_from(whole.len()).ok()? + 9);
        let (mut size, mut digits) = (0_i128, digits().map(|digit| i128::from(digit - b'0')));
        for _ in 0..kept.min(i64::try_from(number.len()).ok()? + 40) {
            size = size.checked_mul(10)?.checked_add(digits.next().unwrap_or(0))?;
        }
        size = size.checked_add(i128::from(kept >= 0 && digits.next().is_some_and(|next| next >= 5)))?;
        (size < LIMIT).then_some(if negative { -size } else { size })
    };
    read().ok_or_else(|| bad("NUMERIC", text))
}

/// With no zeros at the end of its fraction.
pub fn write_numeric(billionths: i128) -> String {
    let (sign, size) = (if billionths < 0 { "-" } else { "" }, billionths.abs());
    let text = format!("{sign}{}.{:09}", size / ONE, size % ONE);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn numeric(billionths: Option<i128>) -> Answer {
    answer(write_numeric(billionths.filter(|value| value.abs() < LIMIT).ok_or("numeric overflow")?))
}

/// `value * factor / divisor`, rounded half away from zero.
fn scaled(value: i128, factor: i128, divisor: i128) -> Option<i128> {
    let wide = |number: i128| i256::from_i128(number.abs());
    let size = wide(value).checked_mul(wide(factor))?.checked_add(wide(divisor / 2))?.checked_div(wide(divisor))?;
    Some(size.to_i128()? * value.signum() * factor.signum() * divisor.signum())
}

/// With no mode, it truncates.
fn round_numeric(a: &Arguments) -> Answer {
    let (value, digits) = (billionths(a.text(0))?, a.number::<i64>(1)?);
    if digits < -29 {
        return answer(0);
    }
    let unit = 10_i128.pow(u32::try_from(9 - digits.min(9)).unwrap_or(0));
    let (whole, rest) = (value / unit, (value % unit).abs());
    let away = match a.text(2).to_uppercase().as_str() {
        "" => false,
        "ROUND_HALF_AWAY_FROM_ZERO" => rest >= unit - rest,
        "ROUND_HALF_EVEN" => rest > unit - rest || (rest == unit - rest && whole % 2 != 0),
        other => return Err(format!("{other} is not a rounding mode")),
    };
    numeric((whole + i128::from(away) * value.signum()).checked_mul(unit))
}

/// Cuts the exact decimal value, in which 0.29 is a little less than it looks.
fn truncate_float(a: &Arguments) -> Answer {
    let (value, digits) = (a.number::<f64>(0)?, a.number::<i64>(1)?.clamp(-400, 400));
    if !value.is_finite() {
        return answer(a.text(0));
    }
    let places = usize::try_from(digits).unwrap_or(0) + 60;
    let all = format!("{:.places$}", value.abs()).replace('.', "");
    let kept = all.len().saturating_sub(60 + usize::try_from(-digits).unwrap_or(0));
    answer(format!("{}0{}e{}", if value < 0.0 { "-" } else { "" }, &all[..kept], -digits))
}

fn shift(a: &Arguments, shift: fn(u64, u32) -> Option<u64>) -> Answer {
    match a.number::<i64>(1)? {
        ..0 => Err("a shift cannot be negative".to_owned()),
        places => {
            let bits = a.number::<i64>(0)?.cast_unsigned();
            answer(u32::try_from(places).ok().and_then(|places| shift(bits, places)).unwrap_or(0).cast_signed())
        }
    }
}

fn float_series(a: &Arguments) -> Answer {
    let (first, last, step): (f64, f64, f64) = (a.number(0)?, a.number(1)?, a.number(2)?);
    if step == 0.0 || !step.is_finite() || first.is_nan() || last.is_nan() {
        return Err("a sequence needs numbers for its ends, and a finite step that is not 0".to_owned());
    }
    if (last - first) / step >= MAX_ELEMENTS || first + step == first {
        return Err("GENERATE_ARRAY would make too many elements".to_owned());
    }
    let values = std::iter::successors(Some(first), |value| Some(value + step).filter(|next| next != value));
    let values = values.take_while(|value| if step > 0.0 { *value <= last } else { *value >= last });
    answer(format!("[{}]", values.map(|value| format!("{value:e}")).collect::<Vec<_>>().join(",")))
}

/// C's `%e`.
pub fn scientific(value: f64, places: usize) -> (String, i32) {
    let text = format!("{value:.places$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let exponent = exponent.parse().unwrap_or(0);
    (format!("{digits}e{exponent:+03}"), exponent)
}

/// C's `%g`, for a finite value.
pub fn general(value: f64, significant: usize, keep_zeros: bool) -> String {
    let places = significant.max(1) - 1;
    let (text, exponent) = scientific(value, places);
    let text = match usize::try_from(places as i64 - i64::from(exponent)) {
        Ok(places) if exponent >= -4 => format!("{value:.places$}"),
        _ => text,
    };
    let (digits, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    match digits.contains('.') && !keep_zeros {
        true => format!("{}{exponent}", digits.trim_end_matches('0').trim_end_matches('.')),
        false => text,
    }
}

/// Fifteen digits where they give the value back, else seventeen.
pub fn write_float(value: f64) -> String {
    if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    Some(general(value, 15, false))
        .filter(|short| short.parse() == Ok(value))
        .unwrap_or_else(|| general(value, 17, false))
}
