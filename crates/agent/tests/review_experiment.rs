//! An agent that errs in 5% of 20 steps, and a reviewer who catches 90% of bad stretches, drive the
//! real review and checkpoint code. Success is judged from the files that are left.
//!
//! `TRIALS=2000 cargo test --release -p yoke-agent --test review_experiment -- --nocapture`

use std::path::Path;
use yoke_agent::transcript::{Call, Role};
use yoke_agent::{
    Agent, Folders, Judgement, Message, Next, Runtime, Settings, Stretch, Transcript, model,
};

const STEPS: usize = 20;

fn is_bad(folder: &Path, name: &str) -> bool {
    std::fs::read(folder.join(name)).unwrap() != b"good"
}

/// Success, reviews and working steps of one trial.
fn trial(folder: &Path, every: Option<usize>, mut random: fastrand::Rng) -> [f64; 3] {
    std::fs::create_dir(folder).unwrap();
    let mut settings = Settings::default();
    settings.workspace = folder.into();
    settings.budget.max_steps = 10_000;
    settings.budget.max_tool_calls = 10_000;
    settings.review.every = every;
    settings.review.max_redos = 1000;
    let mut luck = random.fork();
    // It goes by its context alone, and never writes a name twice. So it finishes with exactly 20
    // files only if a rollback takes back both.
    let worker = model::from_fn(move |request| {
        if request.messages.iter().flat_map(|message| message.results()).count() == STEPS {
            return Ok(Message::assistant("done"));
        }
        let arguments = serde_json::json!({"path": request.turns_taken.to_string(), "content": if luck.f64() < 0.05 { "bad" } else { "good" }});
        Ok(Message::new(
            Role::Assistant,
            vec![Call::new("c", "write", arguments.to_string()).into()],
        ))
    });
    let runtime = Runtime::new(settings)
        .unwrap()
        .with_folders(Folders::under(&folder.with_file_name("state")));
    let mut agent = Agent::from_runtime(runtime).unwrap().with_model(worker);
    if every.is_some() {
        let folder = folder.to_path_buf();
        agent = agent.with_reviewer(move |stretch: &Stretch| {
            let has_error =
                stretch.steps.iter().any(|step| is_bad(&folder, &(step.number - 1).to_string()));
            if has_error && random.f64() < 0.9 {
                Judgement::Reject("a file is bad".into())
            } else {
                Judgement::Accept
            }
        });
    }
    let mut transcript = Transcript::in_memory();
    transcript.append(Message::user("Write 20 files.")).unwrap();
    assert_eq!(agent.run(&mut transcript).unwrap(), Next::Done);
    let files: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    assert_eq!(files.len(), STEPS);
    let success = !files.iter().any(|name| is_bad(folder, name));
    std::fs::remove_dir_all(folder).unwrap();
    [
        f64::from(u8::from(success)),
        transcript.state().verdicts().len() as f64,
        transcript.state().used().tool_calls as f64,
    ]
}

#[test]
fn review_in_stretches_matches_the_arithmetic() {
    // Each `write` syncs, which is quick in memory.
    let scratch = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    // Few by default, so that the crate's tests answer quickly. `make test` asks for more.
    let trials = std::env::var("TRIALS").map_or(50, |trials| trials.parse().unwrap());
    let predictions = [
        (None, [0.358, 0.0, 20.0]),
        (Some(1), [0.900, 20.94, 20.94]),
        (Some(5), [0.891, 5.02, 25.11]),
        (Some(10), [0.878, 3.13, 31.31]),
        (Some(20), [0.848, 2.37, 47.33]),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for (every, predicted) in predictions {
        let results: Vec<_> = (0..trials)
            .map(|_| trial(&scratch.path().join("work"), every, random.fork()))
            .collect();
        for (column, name) in ["success", "reviews", "steps"].into_iter().enumerate() {
            let mean = results.iter().map(|result| result[column]).sum::<f64>() / f64::from(trials);
            let error =
                results.iter().map(|result| (result[column] - mean).powi(2)).sum::<f64>().sqrt()
                    / f64::from(trials);
            println!(
                "every {every:?}: {name} {mean:.3} ± {error:.3}, predicted {}",
                predicted[column]
            );
            assert!((mean - predicted[column]).abs() <= 3.5 * error);
        }
        std::fs::remove_dir_all(scratch.path().join("state")).unwrap();
    }
}
