//! What Squad needs to know about a coding agent.

use squad_core::activity::usage::Usage;
use squad_core::{Env, Result};

use crate::acp::Line;
use crate::headless::Headless;
use crate::{Lineup, Plan, Settings};

/// The `squad` commands that agents may run unasked. None of them withdraws anything or confirms a directive.
pub(crate) const EVERYDAY_COMMANDS: [&str; 30] = [
    "brief",
    "search",
    "show",
    "decide",
    "learn",
    "route",
    "roster",
    "roles",
    "status",
    "cast",
    "review",
    "lockout status",
    "ask",
    "notify",
    "cost",
    "ceremony list",
    "ceremony run",
    "ceremony record",
    "issues list",
    "issues show",
    "plan submit",
    "plan show",
    "plan list",
    "plan ready",
    "plan start",
    "plan done",
    "skill list",
    "skill show",
    "skill add",
    "skill confirm",
];

/// A coding agent. Each has one module, and one line in [`crate::HOSTS`].
pub trait Host: Sync {
    /// Returns the name in `--client` and in `config.json`.
    fn id(&self) -> &'static str;

    /// Returns the product's own name.
    fn name(&self) -> &'static str;

    /// Returns the program that `squad start` runs.
    fn program(&self) -> &'static str;

    /// Returns the command that installs that program.
    fn install_line(&self) -> &'static str;

    /// Returns the paths that show that a repository is used with this host.
    fn traces(&self) -> &'static [&'static str];

    /// Returns `wanted` in this host's spelling, without what it has no means for.
    ///
    /// Whatever is left out is reported to the user, when `plan` asks through `Plan::settings`.
    fn spell(&self, wanted: &Settings) -> Result<Settings>;

    /// Returns how a model must be named, where a model's own name is not enough.
    fn model_form(&self) -> Option<&'static str> {
        None
    }

    /// Returns the built-in tools that we know of. Hosts add more, so no name is refused by this.
    fn known_tools(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// Returns the tools that read files and the web, and Squad's own: all that Rai and Fact
    /// Checker get. None if the host cannot hold a member to such a list.
    fn reading_tools(&self) -> Option<&'static str> {
        None
    }

    /// Returns `model` as this host takes it after `--model`, if it does.
    fn session_model(&self, model: Option<&str>) -> Result<Option<String>> {
        let wanted = Settings {
            model: model.map(str::to_owned),
            ..Settings::default()
        };
        Ok(self.spell(&wanted)?.model)
    }

    /// Adds what this host needs in the repository to `plan`.
    fn plan(&self, lineup: &Lineup, plan: &mut Plan) -> Result<()>;

    /// Returns the arguments that open the coordinator when the host is started in `env.cwd`.
    ///
    /// The last flag takes one value only, so that a prompt can follow it.
    fn arguments(&self, lineup: &Lineup, env: &Env) -> Result<Vec<String>>;

    /// Returns how the coordinator is opened over the Agent Client Protocol, if the host speaks it.
    fn acp(&self, _lineup: &Lineup, _env: &Env) -> Result<Option<Line>> {
        Ok(None)
    }

    /// Returns whether the host finds its files only when it starts at the repository's root.
    fn starts_at_root(&self) -> bool {
        false
    }

    /// Returns what the user must do in the host before all of Squad works there.
    fn first_use(&self) -> Option<&'static str> {
        None
    }

    /// Returns how it runs a member with nobody watching.
    fn headless(&self) -> &dyn Headless;

    /// Returns what to print for one hook call; `None` lets the host carry on.
    fn hook(&self, _env: &Env, _event: &str, _input: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// Returns what `agent` has used by one of this host's transcripts. The main agent has no id.
    fn usage_in(&self, _transcript: &str, _agent: &str) -> Option<Usage> {
        None
    }
}
