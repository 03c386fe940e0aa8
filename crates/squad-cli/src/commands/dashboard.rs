use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use squad_core::{Env, Error, Result, Team};
use squad_os::{fs, if_present, process};

use crate::error::{CommandError, CommandResult};
use crate::ui::Ui;
use crate::web::Server;

/// See and steer the team in a browser
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum, default_value_t = Action::Start)]
    action: Action,
    #[command(flatten)]
    place: Place,
    /// Keep serving in the background, until `squad dashboard stop`
    #[arg(long)]
    detach: bool,
    /// Open the page in your browser
    #[arg(long)]
    open: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[arg(long, hide = true, alias = "stream")]
    session: Vec<String>,
}

#[derive(clap::Args)]
pub struct Place {
    /// The port; 0 takes any [default: the first free one from 4280]
    #[arg(long)]
    pub port: Option<u16>,
    /// The address to listen on. Beyond loopback, the token and the pages travel unencrypted
    #[arg(long, value_name = "ADDRESS", default_value_t = IpAddr::V4(Ipv4Addr::LOCALHOST))]
    pub host: IpAddr,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    Start,
    Stop,
    Status,
}

/// A dashboard that is being served. Its address holds the token, so only the user may read it.
#[derive(Serialize, Deserialize)]
struct Serving {
    url: String,
    process: (u32, u64),
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    squad_runner::refuse_controls_to_agents(env)?;
    let team = Team::find(env)?;
    let file = record_file(&team, env)?;
    if !args.session.is_empty() {
        ui.note(
            "--session and --stream change nothing: the page shows every session of every host.",
        );
    }
    let serving = match (args.action, read(&file)) {
        (Action::Stop, Some(serving)) => {
            process::ask_to_end(serving.process)?;
            wait(|| read(&file).is_none().then_some(()))
                .ok_or_else(|| Error::new("the dashboard did not stop"))?;
            None
        }
        (Action::Start, None) if args.detach => Some(detach(&team, &args.place, &file)?),
        (Action::Start, None) => return serve(ui, env, &args, &file),
        (_, serving) => serving,
    };
    announce(ui, &args, serving.as_ref())?;
    match (args.action, serving) {
        (Action::Status, None) => Err(CommandError::Reported(1)),
        _ => Ok(()),
    }
}

fn serve(ui: &mut Ui, env: &Env, args: &Args, file: &std::path::Path) -> CommandResult {
    squad_os::interrupt::watch()?;
    let server = Server::bind(args.place.host, args.place.port)?;
    let process = process::this().unwrap_or_default();
    let serving = Serving {
        url: server.url(),
        process,
    };
    squad_os::write_private(file, json!(serving).to_string().as_bytes())?;
    announce(ui, args, Some(&serving))?;
    ui.note("Whoever has this address can steer the team. Ctrl-C stops it.");
    let served = server.serve(
        env,
        crate::web::conversations::routes(squad_runner::conversations::Stored::open(
            &squad_core::Team::find(env)?,
        )?),
    );
    if_present(fs::remove_file(file))?;
    Ok(served?)
}

fn detach(team: &Team, place: &Place, file: &std::path::Path) -> Result<Serving> {
    // Tried here first, where the user sees why it fails.
    drop(Server::bind(place.host, place.port)?);
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["dashboard", "--host", &place.host.to_string()]);
    command.args(place.port.map(|port| format!("--port={port}")));
    squad_os::program::start_apart(command.current_dir(&team.project))?;
    wait(|| read(file)).ok_or_else(|| {
        Error::new("the dashboard did not start").hint("run it without --detach to see why")
    })
}

fn announce(ui: &mut Ui, args: &Args, serving: Option<&Serving>) -> CommandResult {
    if let Some(serving) = serving.filter(|_| args.open)
        && let Err(error) = open::that_detached(&serving.url)
    {
        ui.warn(format_args!("cannot open a browser: {error}"));
    }
    let (url, pid) = serving.map(|it| (&it.url, it.process.0)).unzip();
    match url {
        _ if args.json => ui.json_line(&json!({"running": url.is_some(), "url": url, "pid": pid})),
        Some(url) => ui.line(url),
        None => ui.line("The dashboard is not running."),
    }
}

fn record_file(team: &Team, env: &Env) -> Result<PathBuf> {
    Ok(env
        .folder_for("dashboards", &team.project)?
        .with_added_extension("json"))
}

fn read(file: &std::path::Path) -> Option<Serving> {
    let serving: Serving = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    process::is_running(serving.process).then_some(serving)
}

fn wait<T>(look: impl Fn() -> Option<T>) -> Option<T> {
    (0..1000).find_map(|_| {
        std::thread::sleep(Duration::from_millis(10));
        look()
    })
}
