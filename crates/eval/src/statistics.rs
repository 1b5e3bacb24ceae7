//! Estimators. Tasks are the unit throughout, since trials of one task are not independent.

const Z: f64 = 1.959_964;
const EXACT_UP_TO: usize = 16;
const DRAWS: u32 = 20_000;

/// The chance that `k` trials drawn from `trials` are all among `hits`: C(hits, k) / C(trials, k).
pub fn all_of(hits: u64, trials: u64, k: u64) -> f64 {
    (0..k).map(|drawn| hits.saturating_sub(drawn) as f64 / (trials - drawn) as f64).product()
}

/// The mean of values between `least` and 1, and its 95% interval. Imagined values at both ends
/// keep the interval honest for few tasks and for none that differ; for 0s and 1s this is
/// Agresti and Coull's interval.
pub fn mean_with_interval(values: &[f64], least: f64) -> (f64, f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let weight = Z * Z / 2.0 / (1.0 - least).powi(2);
    let weighted =
        || values.iter().map(|&value| (value, 1.0)).chain([(least, weight), (1.0, weight)]);
    let count = values.len() as f64 + 2.0 * weight;
    let centre = weighted().map(|(value, weight)| value * weight).sum::<f64>() / count;
    let variance =
        weighted().map(|(value, weight)| (value - centre).powi(2) * weight).sum::<f64>() / count;
    let margin = Z * (variance / count).sqrt();
    (mean, (centre - margin).clamp(least, mean), (centre + margin).clamp(mean, 1.0))
}

/// How often swapping the two sides of tasks at random gives a sum as far from 0.
pub fn sign_flip_p_value(differences: &[f64]) -> f64 {
    let differences: Vec<f64> =
        differences.iter().copied().filter(|difference| *difference != 0.0).collect();
    let observed = differences.iter().sum::<f64>().abs() - 1e-9;
    let is_extreme = |flips: &mut dyn FnMut(usize) -> bool| {
        let signed = differences
            .iter()
            .enumerate()
            .map(|(place, value)| if flips(place) { -value } else { *value });
        signed.sum::<f64>().abs() >= observed
    };
    if differences.len() <= EXACT_UP_TO {
        let ways = 1_u32 << differences.len();
        return (0..ways).filter(|way| is_extreme(&mut |place| way >> place & 1 == 1)).count()
            as f64
            / f64::from(ways);
    }
    let mut random = fastrand::Rng::with_seed(1);
    (1 + (0..DRAWS).filter(|_| is_extreme(&mut |_| random.bool())).count()) as f64
        / f64::from(DRAWS + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn known_values() {
        assert_eq!(sign_flip_p_value(&[1.0; 6]), 2.0 / 64.0);
        assert_eq!(sign_flip_p_value(&[0.0; 6]), 1.0);
        assert!(sign_flip_p_value(&[0.5; 40]) < 0.001);
        let (mean, low, high) = mean_with_interval(&[0.0; 10], 0.0);
        assert_eq!((mean, low, format!("{high:.3}")), (0.0, 0.0, "0.321".into()));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn pass_hat_k_is_unbiased(p in 0.0..1.0_f64, k in 1..6_u64, more in 0..6_u64) {
            let n = k + more;
            let ways = |hits: u64| (0..hits).map(|i| (n - i) as f64 / (i + 1) as f64).product::<f64>();
            let chance = |hits: u64| ways(hits) * p.powi(hits as i32) * (1.0 - p).powi((n - hits) as i32);
            let expected: f64 = (0..=n).map(|hits| chance(hits) * all_of(hits, n, k)).sum();
            prop_assert!((expected - p.powi(k as i32)).abs() < 1e-9);
        }
    }
}
