//! Counting how often intervals miss, over load seeds.

use ciss::{Answer, Confidence, Database, QueryOptions, Stop, Tolerance};
use statrs::distribution::{Binomial, DiscreteCDF};

/// A query whose true result is known.
pub trait Trial {
    const TOLERANCE: f64;

    fn sql(&self) -> &str;

    /// The most that the median run may read, as a share of the rows.
    fn most_read(&self) -> f64;

    fn holds_in(&self, answer: &Answer) -> bool;

    fn share_read(last: &Answer) -> f64 {
        last.rows_read as f64 / last.rows_total as f64
    }
}

/// Runs every case after every load. The 50% level is tried too, since at 95% even a wrong interval seldom misses.
pub fn simulate<T: Trial>(label: &str, seeds: u64, cases: &[T], load: impl Fn(&Database, u64)) {
    let levels = [0.95, 0.5];
    let (mut misses, mut shares) = (vec![[0; 2]; cases.len()], vec![Vec::new(); cases.len()]);
    for seed in 0..seeds {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(folder.path()).unwrap();
        load(&database, seed);
        for (index, case) in cases.iter().enumerate() {
            for (misses, level) in misses[index].iter_mut().zip(levels) {
                let confidence = Confidence::new(level).unwrap();
                let options =
                    QueryOptions { confidence, ..QueryOptions::within(Tolerance::relative(T::TOLERANCE).unwrap()) };
                let rounds: Vec<Answer> = database.rounds(case.sql(), &options).unwrap().map(Result::unwrap).collect();
                *misses += u64::from(!rounds.iter().all(|round| case.holds_in(round)));

                let last = rounds.last().unwrap();
                assert!(
                    last.stop == Some(Stop::Tolerance) || case.holds_in(last),
                    "{label}, seed {seed}: {}",
                    case.sql()
                );
                for found in (0..last.row_count()).filter_map(|row| last.columns.last().unwrap().estimate(row)) {
                    let allowed = 1.000_001 * T::TOLERANCE * found.low.abs().min(found.high.abs());
                    assert!(
                        found.value - found.low <= allowed && found.high - found.value <= allowed,
                        "{}: {found:?}",
                        case.sql()
                    );
                }
                shares[index].extend((level == levels[0]).then_some(T::share_read(last)));
            }
        }
    }
    for ((case, misses), shares) in cases.iter().zip(misses).zip(&mut shares) {
        shares.sort_by(f64::total_cmp);
        let median = shares[shares.len() / 2];
        println!("{label}: missed {misses:?} of {seeds}, read {:.1}%: {}", 100.0 * median, case.sql());
        assert!(median <= case.most_read(), "{label}: {} read {median}", case.sql());
        for (misses, level) in misses.into_iter().zip(levels).filter(|(misses, _)| *misses > 0) {
            let chance = Binomial::new(1.0 - level, seeds).unwrap().sf(misses - 1);
            assert!(chance > 0.001, "{label}: {misses} of {seeds} runs missed at {level}: {}", case.sql());
        }
    }
}
