//! The library's accuracy options as flags.

use ciss::{Accuracy, AccuracyOption, Method, QueryOptions};
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use crate::terminal;

/// How close an answer must be.
#[derive(Clone)]
pub struct AccuracyFlags(pub Accuracy);

impl AccuracyFlags {
    /// The options for one query, which Ctrl-C cancels.
    pub fn options(&self) -> QueryOptions {
        QueryOptions { cancel: terminal::on_interrupt(), ..self.0.options() }
    }
}

fn flag(option: &'static AccuracyOption) -> Arg {
    let check = |text: &str| Accuracy::default().set(option.name, Some(text)).map(|()| text.to_owned());
    let flag = Arg::new(option.name)
        // Clap keeps names for as long as the program runs.
        .long(&*option.name.replace('_', "-").leak())
        .value_name(option.value_name)
        .help(option.about)
        .help_heading("Estimates (plain SQL is exact)")
        .allow_hyphen_values(true)
        .value_parser(check);
    match option.name {
        "width" => flag.conflicts_with("within"),
        "method" => flag.long_help(methods()),
        _ => flag,
    }
}

fn methods() -> String {
    let models: Vec<_> = Method::all().skip(1).map(Method::name).collect();
    format!(
        "What makes the interval. That of certified, the default, is proved. The Bayesian models ({}) estimate one SUM \
         or COUNT, and can miss far more often than they claim. pooled takes a prior, as in pooled:uniform or pooled:2,30",
        models.join(", ")
    )
}

impl Args for AccuracyFlags {
    fn augment_args(command: Command) -> Command {
        command.args(Accuracy::OPTIONS.iter().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for AccuracyFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |option: &AccuracyOption| Some((option.name, matches.get_one::<String>(option.name)?));
        let accuracy = Accuracy::from_pairs(Accuracy::OPTIONS.iter().filter_map(given));
        accuracy.map(Self).map_err(|error| clap::Error::raw(clap::error::ErrorKind::ValueValidation, error))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
