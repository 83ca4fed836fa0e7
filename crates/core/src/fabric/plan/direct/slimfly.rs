//! Slim Fly: the graph of McKay, Miller and Širáň over the field of q elements, of diameter 2.
//!
//! Rack r has the points (r, y) and the lines y = r x + c. A point is linked to the lines through it.
//! Two points of a rack are linked if they differ by an element of a set X, and two lines if they differ
//! by one of ξX, where ξ generates the field.

use super::{Neighbour, Pattern, Shape};
use crate::diagnostic::{Diagnostic, Spanned};

pub struct SlimFly {
    q: Spanned<u32>,
    field: Field,
    /// For points and for lines, sorted. Each set holds the negative of its elements.
    differences: [Vec<u32>; 2],
}

/// An element is a polynomial, written as the digits of a number in base `prime`.
struct Field {
    prime: u32,
    /// Of ξ.
    powers: Vec<u32>,
    logarithms: Vec<usize>,
}

/// The prime that `q` is a power of.
fn prime_of(q: u32) -> Option<u32> {
    let prime = (2..=q).find(|&divisor| q.is_multiple_of(divisor))?;
    (prime.pow(q.ilog(prime)) == q).then_some(prime)
}

/// `a + factor * b`, digit by digit.
fn add(prime: u32, a: u32, factor: u32, b: u32) -> u32 {
    match (a, b) {
        (_, 0) => a,
        _ => (a + factor * (b % prime)) % prime + prime * add(prime, a / prime, factor, b / prime),
    }
}

impl Field {
    /// Tries each polynomial as the value of x^n, until the powers of x go through every element.
    fn new(q: u32, prime: u32) -> Self {
        let powers_with = |reduced: u32| {
            let times_x = |&a: &u32| {
                Some(add(prime, a * prime % q, a * prime / q, reduced)).filter(|&next| next != 1)
            };
            Vec::from_iter(std::iter::successors(Some(1), times_x).take(q as usize))
        };
        let powers = (1..q)
            .map(powers_with)
            .find(|powers| powers.len() == q as usize - 1)
            .expect("a field has a generator");
        let mut logarithms = vec![0; q as usize];
        for (exponent, &power) in powers.iter().enumerate() {
            logarithms[power as usize] = exponent;
        }
        Self { prime, powers, logarithms }
    }

    fn plus(&self, a: u32, b: u32) -> u32 {
        add(self.prime, a, 1, b)
    }

    fn minus(&self, a: u32, b: u32) -> u32 {
        add(self.prime, a, self.prime - 1, b)
    }

    fn times(&self, a: u32, b: u32) -> u32 {
        let exponent = self.logarithms[a as usize] + self.logarithms[b as usize];
        if a == 0 || b == 0 { 0 } else { self.powers[exponent % self.powers.len()] }
    }
}

impl SlimFly {
    pub fn new(stated: Spanned<u32>) -> Result<Self, Diagnostic> {
        let (q, is_valid) = (stated.value, |q: &u32| *q > 2 && prime_of(*q).is_some());
        let prime = if q > 2 { prime_of(q) } else { None };
        let Some(prime) = prime else {
            let nearest = [(0..q).rfind(is_valid), (q..).find(is_valid)].into_iter().flatten();
            let nearest: Vec<_> =
                nearest.map(|q| format!("q={q} gives {} switches", 2 * q * q)).collect();
            let message = format!("there is no Slim Fly with q={q}");
            let help = format!("q is a prime power from 3 up: {}", nearest.join(", and "));
            return Err(stated.span.error("capacity::shape", message).help(help));
        };
        let field = Field::new(q, prime);
        // With q = 4w - 1, the negative of an even power is an odd one.
        let half = (q - 1) / 2;
        let is_in_x =
            |&exponent: &u32| if q % 4 == 3 { exponent % half % 2 == 0 } else { exponent % 2 == 0 };
        let differences = [0, 1].map(|shift| {
            let exponents = (0..q - 1).filter(is_in_x).map(|exponent| (exponent + shift) % (q - 1));
            let mut set: Vec<_> =
                exponents.map(|exponent| field.powers[exponent as usize]).collect();
            set.sort_unstable();
            set
        });
        Ok(Self { q: stated, field, differences })
    }
}

impl Pattern for SlimFly {
    fn shape(&self) -> Shape {
        let q = self.q.value;
        Shape {
            kind: "slimfly",
            span: self.q.span,
            digits: vec![("s".to_owned(), 2 * q), ("rack".to_owned(), q)],
            tiers: vec![
                ("local".to_owned(), self.differences[0].len() as u32),
                ("cross".to_owned(), q),
            ],
            diameter: 2,
        }
    }

    fn neighbours(&self, switch: u32, visit: &mut dyn FnMut(Neighbour)) {
        let (q, field) = (self.q.value, &self.field);
        let (rack, is_line, slot) = (switch / q / 2, switch / q % 2 == 1, switch % q);
        let differences = &self.differences[usize::from(is_line)];
        for &difference in differences {
            let place_there =
                differences.partition_point(|&back| back < field.minus(0, difference)) as u32;
            let switch = switch - slot + field.plus(slot, difference);
            visit(Neighbour { switch, tier: 0, place_there });
        }
        for other in 0..q {
            let product = field.times(rack, other);
            let within =
                if is_line { field.plus(slot, product) } else { q + field.minus(slot, product) };
            let place_there = differences.len() as u32 + rack;
            visit(Neighbour { switch: 2 * q * other + within, tier: 1, place_there });
        }
    }
}
