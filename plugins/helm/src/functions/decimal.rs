//! Sprig does its arithmetic on floats in decimal, so that 0.1 and 0.2 make 0.3.

use holdfast_gotemplate::Result;
use num_bigint::{BigInt, Sign};

/// The places after the point that a quotient keeps.
const QUOTIENT_PLACES: i32 = 16;

/// `digits` × 10^`power`.
pub struct Decimal {
    digits: BigInt,
    power: i32,
}

fn shifted(digits: BigInt, places: i32) -> BigInt {
    digits * BigInt::from(10).pow(places.max(0).unsigned_abs())
}

impl Decimal {
    pub fn new(number: f64) -> Result<Self> {
        let text = number.to_string();
        let places = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let digits = text.replace('.', "").parse().map_err(|_| format!("{number} is not a finite number"))?;
        Ok(Self { digits, power: -(places as i32) })
    }

    pub fn to_float(&self) -> f64 {
        format!("{}e{}", self.digits, self.power).parse().unwrap_or(f64::NAN)
    }

    pub fn add(self, other: Self) -> Result<Self> {
        let power = self.power.min(other.power);
        Ok(Self {
            digits: shifted(self.digits, self.power - power) + shifted(other.digits, other.power - power),
            power,
        })
    }

    pub fn subtract(self, other: Self) -> Result<Self> {
        self.add(Self { digits: -other.digits, ..other })
    }

    pub fn multiply(self, other: Self) -> Result<Self> {
        Ok(Self { digits: self.digits * other.digits, power: self.power + other.power })
    }

    /// Halves round away from zero.
    pub fn divide(self, other: Self) -> Result<Self> {
        if other.digits.sign() == Sign::NoSign {
            return Err("division by zero".into());
        }
        let places = self.power - other.power + QUOTIENT_PLACES;
        let doubled: BigInt = shifted(self.digits * 2, places) / shifted(other.digits, -places);
        let away = if doubled.sign() == Sign::Minus { -1 } else { 1 };
        Ok(Self { digits: (doubled + away) / 2, power: -QUOTIENT_PLACES })
    }
}
