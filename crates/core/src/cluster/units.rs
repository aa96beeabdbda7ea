//! Durations as Go writes them, and quantities as Kubernetes does.

const DURATION_UNITS: [(&str, f64); 7] =
    [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];

/// The seconds of a duration such as `1h30m`.
pub fn seconds(text: &str) -> Option<f64> {
    let (sign, mut rest) = signed(text);
    if rest == "0" {
        return Some(0.0);
    }
    let mut total = None;
    while !rest.is_empty() {
        let (number, after) = leading_number(rest)?;
        let (unit, next) = after.split_at(after.find(is_digit_or_dot).unwrap_or(after.len()));
        let (_, factor) = DURATION_UNITS.iter().find(|(name, _)| *name == unit)?;
        (total, rest) = (Some(total.unwrap_or(0.0) + number * factor), next);
    }
    total.map(|total| sign * total)
}

/// The value of a quantity such as `500m` or `1.5Gi`.
pub fn quantity(text: &str) -> Option<f64> {
    let (sign, rest) = signed(text);
    let (number, suffix) = leading_number(rest)?;
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..);
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip(-3..);
    let mut factors = binary
        .map(|(name, power)| (name, 1024_f64.powi(power)))
        .chain(decimal.map(|(name, power)| (name, 1000_f64.powi(power))));
    let factor = match factors.find(|(name, _)| *name == suffix) {
        Some((_, factor)) => factor,
        None => 10_f64.powi(suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
    };
    Some(sign * number * factor)
}

fn signed(text: &str) -> (f64, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (-1.0, rest),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn leading_number(text: &str) -> Option<(f64, &str)> {
    let (number, rest) = text.split_at(text.find(|c| !is_digit_or_dot(c)).unwrap_or(text.len()));
    Some((number.parse().ok()?, rest))
}

fn is_digit_or_dot(c: char) -> bool {
    c.is_ascii_digit() || c == '.'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_need_their_units() {
        assert_eq!(["1h30m", "-1.5s", "0", "500ms"].map(seconds), [5400.0, -1.5, 0.0, 0.5].map(Some));
        assert_eq!(["", "30", "1d", "1 h", "h", "1h30"].map(seconds), [None; 6]);
    }

    #[test]
    fn quantities_have_kubernetes_suffixes() {
        assert_eq!(["500m", "1.5Ki", "2", "1e3", "2k"].map(quantity), [0.5, 1536.0, 2.0, 1e3, 2e3].map(Some));
        assert_eq!(["", "1GB", "1gi", "1K", "1 Gi", "Mi"].map(quantity), [None; 6]);
    }
}
