//! The first test of a candidate prime, where nearly all of a key's time goes.
//!
//! WASM cannot multiply into 128 bits, and carries are slow there. With limbs of 28 bits a whole column of a product
//! adds up in 64 bits with no carry, which is several times as fast as the general library.

use num_bigint::BigUint;

const BITS: u64 = 28;
const MASK: u64 = (1 << BITS) - 1;

/// Beyond this a column could overflow.
const MAX_BITS: u64 = 2048;

/// Whether 2^(n-1) is 1 modulo the odd `n`, as it is for every prime.
pub fn may_be_prime(number: &BigUint) -> bool {
    assert!(number.bits() <= MAX_BITS);
    // Montgomery's form. The spare bits keep every result below twice the modulus with no subtraction.
    let size = (number.bits() + 4).div_ceil(BITS) as usize;
    let one = (BigUint::from(1u32) << (BITS * size as u64)) % number;
    let mut modulus = Modulus::new(limbs(number, size));
    let mut power = limbs(&one, size);
    for bit in (0..number.bits()).rev() {
        modulus.square(&mut power, bit > 0 && number.bit(bit));
    }
    power.iter().rev().fold(BigUint::ZERO, |high, &limb| (high << BITS) + limb) % number == one
}

fn limbs(number: &BigUint, size: usize) -> Vec<u64> {
    (0..size as u64)
        .map(|at| (number >> (BITS * at)).iter_u32_digits().next().map_or(0, |low| u64::from(low) & MASK))
        .collect()
}

/// Limbs are also kept in reverse, so that a column is the dot product of two runs.
struct Modulus {
    reversed: Vec<u64>,
    /// Times the lowest limb, it gives -1.
    inverse: u64,
    factors: Vec<u64>,
    operand: Vec<u64>,
    operand_reversed: Vec<u64>,
}

impl Modulus {
    fn new(mut limbs: Vec<u64>) -> Self {
        // Each round of Newton's method doubles the correct bits.
        let inverse = (0..5).fold(1u64, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(guess.wrapping_mul(limbs[0]))));
        limbs.reverse();
        let spare = || vec![0; limbs.len()];
        Self {
            inverse: inverse.wrapping_neg(),
            factors: spare(),
            operand: spare(),
            operand_reversed: spare(),
            reversed: limbs,
        }
    }

    fn square(&mut self, number: &mut [u64], doubles: bool) {
        let (size, mut carry) = (number.len(), 0);
        self.operand.copy_from_slice(number);
        self.operand_reversed.copy_from_slice(number);
        self.operand_reversed.reverse();
        for column in 0..2 * size - 1 {
            let first = column.saturating_sub(size - 1);
            let partner = size - 1 + first - column;
            let middle = if column % 2 == 0 { self.operand[column / 2].pow(2) } else { 0 };
            let pairs = dot(&self.operand[first..column.div_ceil(2)], &self.operand_reversed[partner..]);
            carry += (2 * pairs + middle) << u8::from(doubles);
            carry += dot(&self.factors[first..column.min(size)], &self.reversed[partner..]);
            if column < size {
                self.factors[column] = carry.wrapping_mul(self.inverse) & MASK;
                carry += self.factors[column] * self.reversed[size - 1];
            } else {
                number[column - size] = carry & MASK;
            }
            carry >>= BITS;
        }
        number[size - 1] = carry;
    }
}

/// Unrolled here, since the compiler does not do that for WASM.
fn dot(a: &[u64], b: &[u64]) -> u64 {
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b[..a.len()].as_chunks::<4>());
    let mut sum = 0;
    for (a, b) in a_fours.iter().zip(b_fours) {
        sum += a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
    }
    a_rest.iter().zip(b_rest).fold(sum, |sum, (a, b)| sum + a * b)
}
