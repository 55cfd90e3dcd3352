//! A seeded mutation fuzzer for the decoders. `PETASOS_FUZZ_ROUNDS` raises the number of rounds.

use std::fs;
use std::path::Path;

use super::{Catalog, Image, Leaf, Parts, walk};
use crate::Cancel;
use crate::store::Location;

const EDGES: [u8; 10] = [0, 1, 2, 5, 10, 13, 0x7f, 0x80, 0x81, 0xff];

/// Most changes go where the structure is: the start of a page, and the start of a cell.
fn mutate(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    for _ in 0..random.usize(1..200) {
        let page = random.usize(..=bytes.len() / 4_096) * 4_096;
        let cell = super::page::be16(bytes, page + 8 + 2 * random.usize(..8)).unwrap_or(0);
        let at = match random.u8(..20) {
            0 => random.usize(..120),
            1..=7 => page + random.usize(..24),
            8..=15 => page + cell + random.usize(..12),
            _ => page + random.usize(..4_096),
        };
        let (fill, length) = (EDGES[random.usize(..EDGES.len())], [1, 1, 1, 2, 4, 9][random.usize(..6)]);
        let is_random = random.bool();
        for byte in bytes.iter_mut().skip(at).take(length) {
            *byte = if is_random { random.u8(..) } else { fill };
        }
    }
    if random.u8(..8) == 0 {
        bytes.truncate(random.usize(..=bytes.len()));
    }
}

/// Runs every decoder over every page, and returns the number of rows seen.
fn decode(location: &Location) -> usize {
    let (image, cancel, mut rows) = (Image::open(location).unwrap(), Cancel::default(), 0);
    Catalog::read(&image, &image.free_pages().unwrap(), &cancel).unwrap().drop_unusable_tables().unwrap();
    for number in 0..=image.page_count() + 1 {
        walk::table(&image, number, &cancel, |leaf| Ok(leaf.is_complete)).unwrap();
        walk::index(&image, number, &cancel, |entry| Ok(entry.makes_sense())).unwrap();
        for row in Leaf::at(&image, number).unwrap().map(|leaf| leaf.rows).unwrap_or_default() {
            rows += 1;
            for field in 0..row.record.width() {
                assert!(row.record.value(field).is_some() || !row.record.is_whole);
                Parts::split(row.record.start_of_text(field).unwrap_or_default().as_bytes());
            }
        }
    }
    rows
}

#[test]
fn no_bytes_make_the_decoders_panic() {
    let rounds = std::env::var("PETASOS_FUZZ_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let fixture =
        |name| fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap();
    let stores =
        ["damaged/healthy/state.db", "stores/0.13.0/state.db", "stores/0.19.0/state.db"].map(fixture);
    let log = fixture("damaged/empty-with-wal/state.db-wal");
    let folder = tempfile::tempdir().unwrap();
    let (location, mut rows) = (Location::of(folder.path().join("state.db")), 0);
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = stores[random.usize(..stores.len())].clone();
        let mut log = if random.u8(..6) == 0 { log.clone() } else { Vec::new() };
        mutate(&mut bytes, &mut random);
        if random.bool() {
            mutate(&mut log, &mut random);
        }
        fs::write(&location.database, bytes).unwrap();
        fs::write(&location.wal, log).unwrap();
        rows += std::panic::catch_unwind(|| decode(&location)).unwrap_or_else(|_| panic!("seed {seed}"));
    }
    assert!(rows as u64 > 20 * rounds, "the mutations leave too little to decode");
}
