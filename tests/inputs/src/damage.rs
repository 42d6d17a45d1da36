use std::env;

/// Seeded copies of `sample`, each with a few parts cut out, repeated or replaced by one of `pieces`, which are
/// separated by `¦`. There are `count`, or as many as `HOLDFAST_MUTATIONS` says.
pub fn damaged<'a>(sample: &'a [u8], pieces: &'a str, count: u64) -> impl ExactSizeIterator<Item = Vec<u8>> + 'a {
    let pieces: Vec<_> = pieces.split('¦').map(str::as_bytes).collect();
    let count = env::var("HOLDFAST_MUTATIONS").map_or(count, |count| count.parse().expect("a number"));
    (0..count as usize).map(move |seed| {
        let (mut rng, mut bytes) = (fastrand::Rng::with_seed(seed as u64), sample.to_vec());
        for _ in 0..rng.usize(1..4) {
            let start = rng.usize(..=bytes.len());
            let end = bytes.len().min(start + [0, 0, 1, 2, 8, 60, 999][rng.usize(..7)]);
            let new = match rng.u8(..8) {
                0 => bytes[start..end].repeat(2),
                1..4 => Vec::new(),
                _ => pieces[rng.usize(..pieces.len())].to_vec(),
            };
            bytes.splice(start..end, new);
        }
        bytes
    })
}
