//! The search for primes. It is written here because a library may change how it reads its random bytes, which would
//! replace every user's keys on an upgrade.

use num_bigint::BigUint;

use super::Stream;

/// Candidates sieved at a time.
const WINDOW: usize = 4096;

/// Random candidates of this size that pass so many rounds are composite less than once in 2^100.
const WITNESSES: [u32; 5] = [2, 3, 5, 7, 11];

/// Its two top bits are set, so that a product of two has twice the bits.
pub fn random_number(bits: u64, stream: &mut Stream) -> BigUint {
    BigUint::from_bytes_be(&stream.bytes(bits as usize / 8)) | BigUint::from(3u32) << (bits - 2)
}

/// The first prime of `start`, `start + step` and so on. The start is odd and the step even.
pub fn next(mut start: BigUint, step: &BigUint) -> BigUint {
    // A test costs the cube of the size, so larger numbers repay a longer sieve.
    let small_primes = odd_primes_below(start.bits().pow(2) as usize / 4);
    loop {
        let mut is_composite = [false; WINDOW];
        for &prime in &small_primes {
            let (at, stride) = (remainder(&start, prime), remainder(step, prime));
            // The first candidate that it divides. A step of two needs no search.
            let first = if stride == 2 {
                Some(if at % 2 == 0 { (prime - at / 2) % prime } else { (prime - at) / 2 } as usize)
            } else {
                std::iter::successors(Some(at), |at| Some((at + stride) % prime)).take(WINDOW).position(|at| at == 0)
            };
            (first.unwrap_or(WINDOW)..WINDOW).step_by(prime as usize).for_each(|at| is_composite[at] = true);
        }
        if let Some(prime) = (0..WINDOW).filter(|&at| !is_composite[at]).map(|at| &start + step * at).find(is_prime) {
            return prime;
        }
        start += step * WINDOW;
    }
}

fn remainder(number: &BigUint, divisor: u32) -> u32 {
    number
        .iter_u32_digits()
        .rev()
        .fold(0, |rest, digit| ((u64::from(rest) << 32 | u64::from(digit)) % u64::from(divisor)) as u32)
}

fn odd_primes_below(limit: usize) -> Vec<u32> {
    let (mut is_composite, mut primes) = (vec![false; limit], Vec::new());
    for number in (3..limit).step_by(2) {
        if !is_composite[number] {
            primes.push(number as u32);
            (number.saturating_mul(number)..limit)
                .step_by(2 * number)
                .for_each(|multiple| is_composite[multiple] = true);
        }
    }
    primes
}

/// Miller and Rabin's test.
fn is_prime(number: &BigUint) -> bool {
    let below = number - 1u32;
    let twos = below.trailing_zeros().unwrap_or(0);
    WITNESSES.iter().all(|&witness| {
        let first = BigUint::from(witness).modpow(&(&below >> twos), number);
        first == BigUint::from(1u32)
            || std::iter::successors(Some(first), |power| Some(power * power % number))
                .take(twos as usize)
                .any(|power| power == below)
    })
}
