// SPDX-License-Identifier: GPL-2.0
// boxes bad|fixed: a shuffled vector of boxes, against a vector of just the numbers.
use std::time::Instant;

struct Particle {
    mass: f64,
    _name: [u8; 96],
}

#[inline(never)]
fn total_mass(particles: &[Box<Particle>]) -> f64 {
    particles.iter().map(|particle| particle.mass).sum()
}

#[inline(never)]
fn total_flat(masses: &[f64]) -> f64 {
    masses.iter().sum()
}

fn main() {
    let fixed = std::env::args().nth(1).unwrap() == "fixed";
    let mut masses: Vec<f64> = (0..2_000_000).map(f64::from).collect();
    let mut particles: Vec<_> =
        masses.iter().map(|&mass| Box::new(Particle { mass, _name: [0; 96] })).collect();
    let (mut random, mut sum) = (1usize, 0.0);
    for i in 1..particles.len() {
        random = random.wrapping_mul(6364136223846793005).wrapping_add(1);
        particles.swap(i, (random >> 20) % i);
    }
    let began = Instant::now();
    while began.elapsed().as_secs() < 4 {
        masses[0] += 1.0;
        particles[0].mass += 1.0;
        sum += if fixed { total_flat(&masses) } else { total_mass(&particles) };
    }
    eprintln!("{sum}");
}
