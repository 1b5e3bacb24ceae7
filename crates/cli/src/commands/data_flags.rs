//! The flags of `yoke eval` that say how to read and score a data set.

use crate::terminal::warn;
use std::path::Path;
use yoke_agent::{Error, Result};
use yoke_eval::{DataOptions, Scoring, Suite, is_data_set};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Data sets")]
pub struct DataFlags {
    /// How an answer is compared with its row's [default: contains]
    #[arg(long, value_name = "SCORER")]
    scorer: Option<Scorer>,
    /// The scorer `command`: it passes by exiting with 0, and has $YOKE_ANSWER and $YOKE_TARGET
    #[arg(long, value_name = "COMMAND", conflicts_with = "judge_device")]
    check: Option<String>,
    /// The scorer `judge`, with this model [default: the agent's]
    #[arg(long, value_name = "DEVICE")]
    judge_device: Option<String>,
    /// The model that plays the user, for conversations of many turns
    #[arg(long, value_name = "DEVICE")]
    user_device: Option<String>,
    /// The column of prompts [default: prompt or question]
    #[arg(long, value_name = "NAME")]
    prompt_column: Option<String>,
    /// The column of expected answers [default: answer or target]
    #[arg(long, value_name = "NAME", alias = "target-column")]
    answer_column: Option<String>,
    /// The column of the tasks' names [default: id or task_id, or else a name from the prompt]
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,
    /// The column of what the played user is told [default: user or instructions, or else the prompt]
    #[arg(long, value_name = "NAME")]
    user_column: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Scorer {
    /// It holds the row's answer, as whole words in any case
    Contains,
    /// It is the row's answer, apart from case, spacing and a final full stop
    Exact,
    /// Its last number is the last number of the row's answer
    Number,
    /// It matches the row's answer, which is a regular expression
    Pattern,
    /// It is the same JSON
    Json,
    /// The calls that the row's answer lists were made
    Calls,
    /// The command of --check passes
    Command,
    /// A model finds that it agrees with the row's answer
    Judge,
}

impl DataFlags {
    /// The tasks of a data set, of a folder, or of one task's file.
    pub fn read_suite(&self, path: &Path) -> Result<Suite> {
        if !is_data_set(path) {
            if *self != Self::default() {
                return Err(Error::usage(
                    "the flags for scorers and columns need a .csv or .jsonl file",
                )
                .hint("a task's file has its own [check] and [user]"));
            }
            return Suite::read(path);
        }
        let mut options = DataOptions::default();
        options.prompt_column = self.prompt_column.clone();
        options.answer_column = self.answer_column.clone();
        options.id_column = self.id_column.clone();
        options.user_column = self.user_column.clone();
        options.user_device = self.user_device.clone();
        options.scoring = self.scoring()?;
        let (mut suite, warnings) = Suite::read_data(path, &options)?;
        warnings.iter().for_each(warn);
        // A trial works in an empty folder, so it would not find the project's settings by itself.
        if let Some(file) = yoke_agent::find_project_file(&std::env::current_dir()?) {
            if yoke_agent::is_trusted(&file, &yoke_sys::read_user_file(&file)?) {
                suite.config = Some(file);
            } else {
                warn(format_args!(
                    "{} is not trusted, so it is used only if --config names it",
                    file.display()
                ));
            }
        }
        Ok(suite)
    }

    fn scoring(&self) -> Result<Scoring> {
        Ok(match (self.scorer, &self.check, &self.judge_device) {
            (None | Some(Scorer::Command), Some(command), _) => Scoring::Command(command.clone()),
            (Some(Scorer::Command), None, _) => {
                return Err(Error::usage("the scorer `command` needs --check COMMAND"));
            }
            (Some(Scorer::Judge), None, device) | (None, None, device @ Some(_)) => {
                Scoring::Judge(device.clone())
            }
            (Some(_), Some(_), _) | (Some(_), _, Some(_)) => {
                return Err(Error::usage(
                    "--check and --judge-device each choose a scorer, and --scorer names another",
                ));
            }
            (None | Some(Scorer::Contains), ..) => Scoring::Contains,
            (Some(Scorer::Exact), ..) => Scoring::Exact,
            (Some(Scorer::Number), ..) => Scoring::Number,
            (Some(Scorer::Pattern), ..) => Scoring::Pattern,
            (Some(Scorer::Json), ..) => Scoring::Json,
            (Some(Scorer::Calls), ..) => Scoring::Calls,
        })
    }
}
