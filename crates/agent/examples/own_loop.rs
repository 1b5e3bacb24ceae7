//! A program that owns its `while`: `cargo run -p yoke-agent --example own_loop -- DEVICE TASK`
use yoke_agent::{Agent, Effect, Message, Result, Settings, Transcript, tools};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Place {
    city: String,
}

fn main() -> Result<()> {
    let argument = |n, default: &str| std::env::args().nth(n).unwrap_or(default.into());
    let mut settings = Settings::default();
    settings.device = argument(1, "fixture/two-cities");
    settings.builtin_tools.clear();
    let look_up = |place: Place| Ok(format!("29 °C in {}", place.city));
    let weather = tools::from_fn("get_weather", "The weather in a city.", Effect::Read, look_up);
    let mut agent = Agent::new(settings)?.with_tool(weather)?;
    let mut transcript = Transcript::in_memory();
    transcript.append(Message::user(argument(2, "How warm are Recife and Olinda?")))?;
    while agent.next(transcript.state()).is_running() {
        agent.llm(&mut transcript)?;
        agent.gate(&mut transcript)?;
        agent.act(&mut transcript)?;
    }
    println!("{:?}: {:?}", agent.next(transcript.state()), transcript.state().answer());
    Ok(())
}
