//! Random sequences of commands, each killed at its commit points in turn, against a model of what must exist.
//!
//! After each kill, every conversation must be whole or be reported as not whole. One more command then runs
//! on what the kill left, the trash is undone, and each message must exist exactly once. The test knows
//! petasos only as a program, so `PETASOS_TEST_BINARY` can aim it at another build.

mod world;

use world::{Step, World};

const LONG: &str = "long";

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.parse().unwrap())
}

/// Kills `step` at each point in turn, or at every few, and follows each kill with `next`. The world ends up in one of the
/// states that the step can leave.
fn explore(world: &mut World, dice: &mut fastrand::Rng, step: &Step, next: Option<&Step>) {
    // The steps that have a fixed follower are always killed at each point.
    let stride = if next.is_some() { 1 } else { setting("PETASOS_TEST_STRIDE").unwrap_or(3) as u32 };
    world.prepare(step);
    let start = world.save();
    let mut points = 0;
    for point in (if stride > 1 { dice.u32(1..=stride) } else { 1 }..).step_by(stride as usize) {
        world.load(&start);
        let has_ended = world.run(step, Some(point));
        world.check_whole_or_reported();
        let next = next.cloned().unwrap_or_else(|| world.random_step(dice));
        world.prepare(&next);
        world.run(&next, None);
        world.check_whole_or_reported();
        world.check_each_message_exists_once();
        points = point;
        if has_ended {
            break;
        }
    }
    println!("{step:?} was stopped up to point {points}");
    world.load(&start);
    world.run(step, Some(if dice.bool() { points } else { dice.u32(1..=points) }));
}

fn random_sequence(release: &str, mode: &str, seed: u64, steps: usize, keeps: bool) {
    let (mut world, mut dice) = (World::new(release, mode), fastrand::Rng::with_seed(seed));
    world.keeps = keeps;
    for _ in 0..steps {
        let step = world.random_step(&mut dice);
        explore(&mut world, &mut dice, &step, None);
    }
    world.check_each_message_exists_once();
}

#[test]
fn half_of_a_deleted_conversation_is_never_branched_as_the_whole() {
    let (mut world, mut dice) = (World::new("0.22.2", "wal"), fastrand::Rng::with_seed(1));
    explore(&mut world, &mut dice, &Step::Delete(LONG.into()), Some(&Step::Branch(LONG.into())));
}

#[test]
fn a_restore_after_a_killed_delete_loses_no_newer_message() {
    let (mut world, mut dice) = (World::new("0.19.0", "delete"), fastrand::Rng::with_seed(1));
    world.run(&Step::Turn("short".into()), None);
    explore(&mut world, &mut dice, &Step::Delete("short".into()), Some(&Step::Restore));
}

#[test]
#[ignore = "takes minutes"]
fn heavy_each_step_on_the_kept_store_is_killed_at_each_point() {
    let (mut world, mut dice) = (World::new("0.22.2", "wal"), fastrand::Rng::with_seed(1));
    world.keeps = true;
    let long = || LONG.to_owned();
    for (step, next) in [
        (Step::Keep, Step::BringBack(long())),
        (Step::Scrub, Step::Scrub),
        (Step::BringBack(long()), Step::Turn(long())),
        (Step::MoveOut, Step::Branch(long())),
        (Step::Delete(long()), Step::Keep),
    ] {
        explore(&mut world, &mut dice, &step, Some(&next));
        world.check_each_message_exists_once();
    }
}

macro_rules! sequences {
    ($($name:ident: $release:literal, $mode:literal, $seed:literal, $keeps:literal;)*) => {$(
        #[test]
        #[ignore = "takes minutes"]
        fn $name() {

            let steps = setting("PETASOS_TEST_STEPS").unwrap_or(5) as usize;
            random_sequence($release, $mode, $seed + setting("PETASOS_TEST_SEED").unwrap_or(0), steps, $keeps);
        }
    )*};
}

sequences! {
    heavy_sequence_on_an_old_store_in_wal_mode: "0.13.0", "wal", 1000, false;
    heavy_sequence_on_an_old_store_in_delete_mode: "0.19.0", "delete", 2000, false;
    heavy_sequence_on_a_current_store_in_wal_mode: "0.22.2", "wal", 3000, false;
    heavy_sequence_on_a_current_store_in_delete_mode: "0.22.2", "delete", 4000, false;
    heavy_sequence_with_a_kept_store: "0.22.2", "wal", 5000, true;
}
