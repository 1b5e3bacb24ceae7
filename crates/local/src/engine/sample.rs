//! From logits to one token.

use super::vocab::Token;
use yoke_model::Sampling;

/// Each token's probability.
pub fn softmax(logits: &[f32], temperature: f32) -> Vec<f32> {
    let most = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let mut weights: Vec<f32> =
        logits.iter().map(|logit| ((logit - most) / temperature).exp()).collect();
    let total = weights.iter().map(|&weight| f64::from(weight)).sum::<f64>() as f32;
    weights.iter_mut().for_each(|weight| *weight /= total);
    weights
}

/// The `count` likeliest tokens, best first.
pub fn likeliest(probabilities: &[f32], count: usize) -> Vec<(Token, f32)> {
    let mut ranked: Vec<(Token, f32)> = (0..).zip(probabilities.iter().copied()).collect();
    let better = |a: &(Token, f32), b: &(Token, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if count < ranked.len() {
        ranked.select_nth_unstable_by(count, better);
        ranked.truncate(count);
    }
    ranked.sort_by(better);
    ranked
}

pub struct Sampler {
    temperature: f32,
    top_p: f32,
    random: fastrand::Rng,
}

impl Sampler {
    /// Greedy, unless a temperature is set.
    pub fn new(sampling: &Sampling) -> Self {
        Self {
            temperature: sampling.temperature.unwrap_or(0.0) as f32,
            top_p: sampling.top_p.unwrap_or(1.0) as f32,
            random: sampling.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed),
        }
    }

    pub fn pick(&mut self, logits: &[f32]) -> Token {
        if self.temperature <= 0.0 {
            return (0..)
                .zip(logits)
                .fold(
                    (0, f32::NEG_INFINITY),
                    |best, (token, &logit)| if logit > best.1 { (token, logit) } else { best },
                )
                .0;
        }
        let probabilities = softmax(logits, self.temperature);
        let mut nucleus =
            likeliest(&probabilities, probabilities.iter().filter(|&&p| p > 1e-7).count().max(1));
        let mut total = 0.0;
        let enough = nucleus.iter().position(|(_, p)| {
            total += p;
            total >= self.top_p
        });
        nucleus.truncate(enough.map_or(nucleus.len(), |last| last + 1));
        let mut point = self.random.f32() * total;
        let hit = nucleus.iter().find(|(_, p)| {
            point -= p;
            point <= 0.0
        });
        hit.unwrap_or(&nucleus[0]).0
    }
}
