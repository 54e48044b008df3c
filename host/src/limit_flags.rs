//! A flag and a variable for each limit.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use toolcell_core::LimitSettings;

/// The help of `call` lists these, and so does `serve -h`. `serve --help` lists all, and any other command takes them unlisted.
const SHOWN_FIRST: [&str; 4] = ["isolation", "timeout", "memory", "max_output"];

#[derive(Default)]
pub(crate) struct LimitFlags(pub(crate) LimitSettings);

impl Args for LimitFlags {
    fn augment_args(command: Command) -> Command {
        let (is_serve, is_call) = (command.get_name() == "serve", command.get_name() == "call");
        command.args(LimitSettings::KEYS.iter().map(|key| {
            let check = |text: &str| LimitSettings::default().set(key.field, text).map(|()| text.to_owned());
            Arg::new(key.field)
                .long(key.field.replace('_', "-").leak() as &str)
                .value_name(key.unit.to_ascii_uppercase().leak() as &str)
                .value_parser(check)
                .env(key.variable)
                .hide_env(true)
                .help(key.help.trim())
                .help_heading("Limits")
                .hide(!(is_serve || (is_call && SHOWN_FIRST.contains(&key.field))))
                .hide_short_help(is_serve && !SHOWN_FIRST.contains(&key.field))
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for LimitFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self::default();
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for key in LimitSettings::KEYS {
            if let Some(text) = matches.get_one::<String>(key.field) {
                self.0
                    .set(key.field, text)
                    .map_err(|why| clap::Error::raw(clap::error::ErrorKind::InvalidValue, why))?;
            }
        }
        Ok(())
    }
}
