use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;

use squad_core::{Env, Error, text};
use squad_os::program;

use crate::error::CommandResult;
use crate::ui::Ui;

const IMAGE: &str = "mcr.microsoft.com/dotnet/aspire-dashboard:latest";

/// Start the Aspire dashboard on this machine, to look at Squad's telemetry
#[derive(clap::Args)]
pub struct Args {
    /// Use Docker only [default: Docker, else Podman]
    #[arg(long)]
    docker: bool,
    /// The port that takes OTLP over gRPC
    #[arg(long, default_value_t = 4317, value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
    /// The port of the page
    #[arg(long, default_value_t = 18888, value_parser = clap::value_parser!(u16).range(1..))]
    ui_port: u16,
}

pub fn run(ui: &mut Ui, _env: &Env, args: Args) -> CommandResult {
    let engines = match args.docker {
        true => &["docker"][..],
        false => &["docker", "podman"],
    };
    let found = (engines.iter()).find_map(|name| Some((name, program::find(name)?)));
    let (name, engine) = found.ok_or_else(|| {
        let missing = engines.join(" or ");
        Error::new(format!(
            "the Aspire dashboard runs in a container, and there is no {missing} on PATH"
        ))
        .hint("install Docker, or set OTEL_EXPORTER_OTLP_ENDPOINT to any other collector")
    })?;
    let info = Command::new(&engine).arg("info").output()?;
    if !info.status.success() {
        let why = String::from_utf8_lossy(&info.stderr);
        let error = Error::new(format!("{name} is not ready: {}", text::one_line(&why)));
        return Err(error
            .hint(format!("start it, and try `{name} info`"))
            .into());
    }
    let mut command = Command::new(engine);
    command.args(["run", "--rm", "--name", "squad-aspire-dashboard"]);
    let mut held = Vec::new();
    for (flag, port, inside) in [
        ("--ui-port", args.ui_port, 18888),
        ("--port", args.port, 18889),
    ] {
        held.push(
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
                Error::new(format!("cannot use port {port}: {error}"))
                    .hint(format!("pass another with {flag}"))
            })?,
        );
        command.args(["--publish", &format!("127.0.0.1:{port}:{inside}")]);
    }
    drop(held);
    ui.note(format_args!(
        "Starting the Aspire dashboard at http://127.0.0.1:{}; its log below has the login token. Ctrl-C stops it.\n\
         Where you run Squad, set OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:{}",
        args.ui_port, args.port
    ));
    Err(program::hand_over(command.arg(IMAGE)).into())
}
