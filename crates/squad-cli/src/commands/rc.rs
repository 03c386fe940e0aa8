use std::net::Ipv4Addr;
use std::path::PathBuf;

use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;
use serde_json::json;
use squad_core::{Env, Error, Team};
use squad_hosts::Launch;
use squad_runner::conversations::{Harness, Stored};

use crate::error::CommandResult;
use crate::ui::Ui;
use crate::web::tunnel::Tunnel;
use crate::web::{Server, conversations};

/// Talk to the team from a browser or a phone
#[derive(clap::Args, Default)]
pub struct Args {
    /// The coding agent that does the work [default: the team's first that is installed]
    #[arg(long, value_name = "CLIENT")]
    pub client: Option<String>,
    /// Also serve the page through your `devtunnel`, and print its address as a QR code
    #[arg(long)]
    pub tunnel: bool,
    /// The port; 0 takes any [default: the first free one from 4280]
    #[arg(long)]
    pub port: Option<u16>,
    /// The project's folder, as with -C
    #[arg(long, value_name = "DIR")]
    pub path: Option<PathBuf>,
    /// Print the addresses as JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(ui: &mut Ui, env: &Env, args: Args) -> CommandResult {
    squad_runner::refuse_controls_to_agents(env)?;
    let mut env = env.clone();
    if let Some(path) = &args.path {
        env.cwd = squad_os::canonicalize(&env.cwd.join(path)).map_err(|error| {
            Error::new(format!("cannot work in {}: {error}", path.display()))
                .hint("give --path an existing folder")
        })?;
    }
    let mut team = Team::find(&env)?;
    let host = Launch::choose_host(&team, args.client.as_deref())?;
    let lock = team.lock()?;
    let report = squad_hosts::project(&mut team, &[host])?;
    report.warnings().for_each(|warning| ui.warn(warning));
    // What is missing is said here, and not on the phone.
    squad_hosts::acp::launch(&team, &env, host)?;
    team.files.apply()?;
    drop(lock);

    squad_os::interrupt::watch()?;
    let server = Server::bind(Ipv4Addr::LOCALHOST.into(), args.port)?;
    let tunnel = args
        .tunnel
        .then(|| Tunnel::open(server.address.port()))
        .transpose()?;
    let url = format!("{}#chat", server.url());
    let remote = tunnel.as_ref().map(|tunnel| {
        let name = server.guard.tunnel.get_or_init(|| tunnel.name.clone());
        format!("https://{name}/?token={}#chat", server.guard.token)
    });
    let mut stored = Stored::open(&team)?;
    let _harness = Harness::start(&env, &mut stored, vec![host], |warning| {
        Ui::new().warn(warning)
    });
    if args.json {
        ui.json_line(&json!({"url": url, "tunnel": remote, "client": host.id()}))?;
    } else {
        ui.line(url)?;
        if let Some(remote) = remote {
            ui.line(&remote)?;
            ui.note(qr_code(&remote)?);
        }
    }
    ui.note(format_args!(
        "Whoever has this address can have {} work in this repository. Ctrl-C stops it.",
        host.name()
    ));
    Ok(server.serve(&env, conversations::routes(stored))?)
}

/// Draws the light squares, since most terminals are dark.
fn qr_code(url: &str) -> Result<String, Error> {
    let code =
        QrCode::new(url).map_err(|error| Error::new(format!("cannot draw a QR code: {error}")))?;
    Ok(code
        .render()
        .dark_color(Dense1x2::Light)
        .light_color(Dense1x2::Dark)
        .build())
}
