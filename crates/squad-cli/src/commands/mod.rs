//! One file per command, each with its `Args` and its `run`.

use squad_core::Env;

use crate::error::CommandResult;
use crate::ui::Ui;

/// Declares each command once: its module, its variant and its dispatch.
macro_rules! commands {
    ($($(#[$attribute:meta])* $variant:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($(#[$attribute])* $variant($module::Args),)*
        }

        impl Command {
            pub fn run(self, ui: &mut Ui, env: &Env) -> CommandResult {
                match self {
                    $(Self::$variant(args) => $module::run(ui, env, args),)*
                }
            }
        }
    };
}

mod answer;
mod ask;
mod aspire;
mod brief;
mod build;
mod cast;
mod ceremony;
mod charter;
mod client;
mod config;
mod confirm;
mod copilot;
mod copilot_bridge;
mod cost;
mod dashboard;
mod decide;
mod delegate;
mod discover;
mod doctor;
mod economy;
mod export;
mod externalize;
mod forget;
mod health;
pub mod hook;
mod import;
mod init;
mod internalize;
mod issues;
mod learn;
mod link;
mod lockout;
mod looping;
mod memory;
mod mesh;
mod migrate;
mod models;
mod nap;
mod notes;
mod notify;
mod plan;
mod plugin;
mod preset;
mod rc;
mod rc_tunnel;
mod registry;
mod retire;
mod review;
mod roles;
mod roster;
mod route;
mod run;
mod runs;
mod schedule;
mod scribe;
mod scrub_emails;
mod search;
mod show;
mod skill;
mod start;
mod state_mcp;
mod status;
mod subsquads;
mod sync;
mod uninstall;
mod update_check;
mod upgrade;
mod upgrade_backend;
mod upstream;
mod watch;

// In the order of `squad --help`.
commands! {
    Init => init,
    Start => start,
    #[command(visible_alias = "remote-control")]
    Rc => rc,
    Run => run,
    Runs => runs,
    #[command(visible_alias = "triage")]
    Watch => watch,
    Loop => looping,
    Schedule => schedule,
    Issues => issues,
    Status => status,
    Dashboard => dashboard,
    Cost => cost,
    Aspire => aspire,
    #[command(alias = "hire")]
    Cast => cast,
    Retire => retire,
    Copilot => copilot,
    Roster => roster,
    Roles => roles,
    Preset => preset,
    #[command(visible_aliases = ["workstreams", "streams"])]
    Subsquads => subsquads,
    Route => route,
    Charter => charter,
    Config => config,
    Economy => economy,
    Models => models,
    Ceremony => ceremony,
    #[command(alias = "clients")]
    Client => client,
    Brief => brief,
    Decide => decide,
    Learn => learn,
    Search => search,
    Show => show,
    Forget => forget,
    Confirm => confirm,
    Skill => skill,
    Plugin => plugin,
    Plan => plan,
    Review => review,
    Lockout => lockout,
    Ask => ask,
    Answer => answer,
    Notify => notify,
    Memory => memory,
    Scribe => scribe,
    Upstream => upstream,
    Registry => registry,
    Discover => discover,
    Delegate => delegate,
    Mesh => mesh,
    Export => export,
    Import => import,
    #[command(visible_alias = "init-remote")]
    Link => link,
    Externalize => externalize,
    Internalize => internalize,
    Nap => nap,
    Doctor => doctor,
    Health => health,
    RcTunnel => rc_tunnel,
    CopilotBridge => copilot_bridge,
    ScrubEmails => scrub_emails,
    Sync => sync,
    Notes => notes,
    Upgrade => upgrade,
    Migrate => migrate,
    Build => build,
    UpdateCheck => update_check,
    Uninstall => uninstall,
    StateMcp => state_mcp,
    Hook => hook,
}
