//! What this machine can do, for issues with `needs:` labels.

use serde::Deserialize;
use squad_core::{Env, Result, Team, files, json, text};
use squad_net::tracker::Issue;

#[derive(Default, Deserialize)]
pub(super) struct Machine {
    /// None if no file says, and then the machine takes every issue.
    capabilities: Option<Vec<String>>,
}

impl Machine {
    pub fn read(team: &Team, env: &Env) -> Result<Self> {
        let variable = |name| std::env::var(name).ok();
        let is_per_pod = variable("SQUAD_DEPLOYMENT_MODE").as_deref() == Some("squad-per-pod");
        let pod = variable("SQUAD_POD_ID").filter(|id| is_per_pod && !id.contains(['/', '\\']));
        let own = pod.map(|id| format!("machine-capabilities-{id}.json"));
        let name = "machine-capabilities.json";
        let mut found = None;
        for name in own.iter().map(String::as_str).chain([name]) {
            if found.is_none() {
                found = team.text(name)?.map(|it| (team.path(name), it));
            }
        }
        if let (None, Some(home)) = (&found, &env.squad_home) {
            let bytes = files::read_limited(&home.join(name))?;
            found = bytes.map(|it| (home.join(name), text::decode(&it).into_owned()));
        }
        let Some((path, source)) = found else {
            return Ok(Self::default());
        };
        let listed = json::parse::<Self>(&team.display(&path), &source)?.capabilities;
        Ok(Self {
            capabilities: Some(listed.unwrap_or_default()),
        })
    }

    /// Returns a label of `issue` that asks for what the machine lacks.
    pub fn lacks<'a>(&self, issue: &'a Issue) -> Option<&'a String> {
        let has = self.capabilities.as_ref()?;
        issue.labels.iter().find(|label| {
            let label = label.to_lowercase();
            let need = label.strip_prefix("needs:").map(str::trim);
            need.is_some_and(|need| !has.iter().any(|it| it.to_lowercase() == need))
        })
    }
}
