//! Joins the shares of a data key that is split among key groups.

/// Each share is a polynomial's value for every byte of the key, then the point at which they were taken.
pub fn combine(shares: &[Vec<u8>]) -> Option<Vec<u8>> {
    let shares: Vec<_> = shares.iter().map(|share| share.split_last()).collect::<Option<_>>()?;
    let mut key = vec![0; shares.first()?.1.len()];
    for &(x, values) in &shares {
        // Lagrange's basis polynomial for this point, at zero.
        let others = shares.iter().map(|&(other, _)| other).filter(|&other| other != x);
        let weight = others.fold(1, |weight, &other| multiply(weight, multiply(other, inverse(other ^ x))));
        key.iter_mut().zip(values).for_each(|(byte, &value)| *byte ^= multiply(value, weight));
    }
    Some(key)
}

/// In AES's field of 256 elements, with no branch on either factor.
fn multiply(a: u8, b: u8) -> u8 {
    let wide = (0..8).fold(0, |sum, bit| sum ^ (u16::from(a) * u16::from(b & (1 << bit))));
    (8..15).rev().fold(wide, |rest, bit| rest ^ (((rest >> bit) & 1) * (0x11b << (bit - 8)))) as u8
}

/// Every element but zero gives 1 when raised to 255.
fn inverse(a: u8) -> u8 {
    (0..254).fold(1, |power, _| multiply(power, a))
}
