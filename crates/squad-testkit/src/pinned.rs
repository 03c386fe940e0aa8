//! Running the pinned copies of real hosts, cut off from everything but the scripted model.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use squad_os::fs;

use crate::TestRepo;
use crate::model::ScriptedModel;

const HOSTS: [&str; 4] = ["claude", "copilot", "codex", "opencode"];

/// What the hosts' shell tools and our hook lines need.
const SYSTEM_PROGRAMS: [&str; 8] = [
    "bash", "sh", "env", "cat", "ls", "mkdir", "uname", "timeout",
];

/// Returns the folder of the pinned programs, which run only where there is no network.
pub(crate) fn folder() -> PathBuf {
    let pinned = std::env::var_os("SQUAD_PINNED_HOSTS").map(PathBuf::from);
    let pinned = pinned.expect("run this test through scripts/real-hosts");
    let routes = fs::read_to_string("/proc/self/net/route").unwrap();
    assert!(
        routes.lines().count() <= 1,
        "real hosts run only where there is no network"
    );
    pinned
}

impl TestRepo {
    /// Returns a command for `program`, on a PATH of the pinned hosts, `squad` and a few basics.
    ///
    /// It is given five minutes, so that a host that hangs fails its test.
    pub fn offline_command(&self, model: &ScriptedModel, squad: &str, program: &str) -> Command {
        let pinned = folder();
        let link = |name: &str, target: &Path| {
            if fs::symlink_metadata(self.bin().join(name)).is_err() {
                symlink(target, self.bin().join(name)).unwrap();
            }
        };
        link("squad", Path::new(squad));
        for host in HOSTS {
            link(host, &pinned.join(host));
        }
        for name in SYSTEM_PROGRAMS {
            link(name, &which::which(name).unwrap());
        }

        let temporary = self.scratch.join("tmp");
        fs::create_dir_all(&temporary).unwrap();
        let mut command = self.command(self.bin().join("timeout"));
        command.args(["--kill-after=5", "300", program]);
        command
            .env("TMPDIR", &temporary)
            .env("CLAUDE_CODE_TMPDIR", &temporary);
        command.env("SHELL", self.bin().join("bash"));
        command.envs([
            ("ANTHROPIC_BASE_URL", &*model.url()),
            ("ANTHROPIC_API_KEY", "dummy"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("DISABLE_TELEMETRY", "1"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("COPILOT_PROVIDER_BASE_URL", &format!("{}/v1", model.url())),
            ("COPILOT_PROVIDER_API_KEY", "dummy"),
            ("COPILOT_MODEL", "scripted"),
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_AUTO_UPDATE", "false"),
            // What trusting the folder does in Copilot's terminal.
            ("GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS", "true"),
            ("SCRIPTED_MODEL_KEY", "dummy"),
            ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
            ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
            ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
            ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
            // With a plugin in the project, OpenCode otherwise waits for npm.
            ("npm_config_offline", "true"),
        ]);
        self.write_user_settings(&format!("{}/v1", model.url()));
        command
    }

    /// Codex and OpenCode take a model provider only from a file.
    fn write_user_settings(&self, url: &str) {
        let codex = format!(
            r#"model = "gpt-6.2-sol"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
# A login shell would bring the machine's PATH back.
allow_login_shell = false
features = {{ plugins = false, apps = false, api_key_model_discovery = false, daemon_auto_start = false, shell_snapshot = false }}
model_providers.scripted = {{ name = "scripted", base_url = "{url}", env_key = "SCRIPTED_MODEL_KEY", wire_api = "responses" }}
"#
        );
        self.write(self.home.join(".codex/config.toml"), codex);
        let provider = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": url, "apiKey": "dummy"},
            "models": {"main": {}, "member": {}},
        });
        let opencode = json!({
            "model": "scripted/main", "enabled_providers": ["scripted"], "share": "disabled",
            "provider": {"scripted": provider},
        });
        self.write(
            self.home.join(".config/opencode/opencode.json"),
            opencode.to_string(),
        );
    }
}
