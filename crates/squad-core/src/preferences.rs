//! Which model a member runs on, with how much effort and context, and who said so.
//!
//! Each host spells the result its own way.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::charter::{Charter, Field, model_name};
use crate::roster::{Member, Roster};
use crate::{Config, Error, Result, Team, text};

/// `None` leaves the choice to the host. No value is `auto`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preferences {
    /// As the team wrote it: names are data, and no list of ours could stay current.
    pub model: Option<String>,
    /// One of [`crate::charter::EFFORTS`].
    pub effort: Option<String>,
    /// One of [`crate::charter::TIERS`].
    pub tier: Option<String>,
    pub sources: Sources,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Sources {
    pub model: Source,
    pub effort: Source,
    pub tier: Source,
}

/// Who made a choice, from the highest rank down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    ConfigMember,
    ConfigDefault,
    Charter,
    Economy,
    Environment,
    #[default]
    Host,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Model,
    Effort,
    Tier,
    /// The host that a run launches.
    Client,
}

/// The key in `config.json` that turns economy mode on.
pub const ECONOMY: &str = "economyMode";

impl Preferences {
    /// Takes each from the config's entry for the member, else its default, else the charter.
    ///
    /// The environment has no say here, because the result goes into committed files.
    pub fn resolve(config: &Config, member: &Member, charter: Option<&Charter>) -> Result<Self> {
        // The charter's problems say why one with errors gives nothing.
        let chartered = charter.and_then(|charter| charter.runtime().ok());
        let chartered = chartered.unwrap_or_default();
        let (model, model_source) = Setting::Model.choose(config, member, chartered.model)?;
        let (effort, effort_source) = Setting::Effort.choose(config, member, chartered.effort)?;
        let (tier, tier_source) = Setting::Tier.choose(config, member, chartered.tier)?;
        Ok(Self {
            model,
            effort,
            tier,
            sources: Sources {
                model: model_source,
                effort: effort_source,
                tier: tier_source,
            },
        })
    }
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::ConfigMember => "config for the member",
            Self::ConfigDefault => "config default",
            Self::Charter => "charter",
            Self::Economy => "economy mode",
            Self::Environment => crate::env::DEFAULT_MODEL,
            Self::Host => "host",
        }
    }
}

impl Setting {
    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Effort => "reasoning effort",
            Self::Tier => "context tier",
            Self::Client => "client",
        }
    }

    /// Returns the keys of the per-member map and of the default in `config.json`.
    pub(crate) fn keys(self) -> (&'static str, &'static str) {
        match self {
            Self::Model => ("agentModelOverrides", "defaultModel"),
            Self::Effort => ("agentReasoningEffortOverrides", "defaultReasoningEffort"),
            Self::Tier => ("agentContextTierOverrides", "defaultContextTier"),
            Self::Client => ("agentClientOverrides", "defaultClient"),
        }
    }

    /// Returns the team's default, as written.
    pub fn default_in(self, config: &Config) -> Result<Option<String>> {
        config.get(self.keys().1)
    }

    /// Returns the entries for single members, as written.
    pub fn entries_in(self, config: &Config) -> Result<BTreeMap<String, Option<String>>> {
        Ok(config.get(self.keys().0)?.unwrap_or_default())
    }

    /// Stages the team's default or one member's entry; `None` removes it.
    ///
    /// Returns the value as it was saved.
    pub fn set(
        self,
        team: &mut Team,
        member: Option<&str>,
        value: Option<&str>,
    ) -> Result<Option<String>> {
        let (per_member, default) = self.keys();
        let value = value.map(|value| self.clean(value)).transpose()?;
        let saved = value.clone().map(Value::from);
        let Some(typed) = member else {
            // Only a null hides the default of a linked team.
            let hidden = (team.home_dir != team.local_dir).then_some(Value::Null);
            team.set_config(default, saved.or(hidden))?;
            return Ok(value);
        };
        let (roster, entries) = (team.roster()?, self.entries_in(&team.config)?);
        let name = match roster.find(typed) {
            Ok(member) if !member.is_spawnable() => {
                let message = format!("{} does not run on a model of ours", member.name);
                return Err(Error::new(message).hint("choose an agent of `squad status`"));
            }
            Ok(member) => {
                let written = entries.keys().find(|name| member.answers_to(name));
                written.map_or(&*member.id, String::as_str)
            }
            // The entry of a member who has left can still be cleared.
            Err(_) if value.is_none() && entries.contains_key(typed) => typed,
            Err(error) => return Err(error),
        };
        team.set_config_entry(per_member, name, saved)?;
        Ok(value)
    }

    pub(crate) fn clean(self, value: &str) -> Result<String> {
        let value = text::one_line(value);
        let field = match self {
            Self::Effort => Field::Effort,
            Self::Tier => Field::Tier,
            // Which hosts there are is not known here.
            Self::Client => return Ok(value.to_lowercase()),
            Self::Model => {
                let name = Some(model_name(&value)).filter(|name| name.len() == value.len());
                return name.filter(|name| !name.is_empty()).ok_or_else(|| {
                    Error::new(format!("{value:?} is not a model name"))
                        .hint("give the one word that your coding agent takes after --model")
                });
            }
        };
        field.check(&value)?;
        Ok(value.trim_matches('`').to_lowercase())
    }

    /// Returns the member's entry, else the team's default, else what its charter says.
    pub fn choose(
        self,
        config: &Config,
        member: &Member,
        chartered: Option<&str>,
    ) -> Result<(Option<String>, Source)> {
        let mut entries = self.entries_in(config)?.into_iter();
        let own = entries.find(|(name, _)| member.answers_to(name));
        let ranked = [
            (own.and_then(|(_, value)| value), Source::ConfigMember),
            (self.default_in(config)?, Source::ConfigDefault),
            (chartered.map(str::to_owned), Source::Charter),
        ];
        let chosen = ranked.into_iter().find_map(|(value, source)| {
            let value = text::one_line(&value?);
            (!value.is_empty() && !value.eq_ignore_ascii_case("auto")).then_some((value, source))
        });
        match chosen {
            None => Ok((None, Source::Host)),
            Some((model, source)) if self == Self::Model => Ok((Some(model), source)),
            Some((value, source)) => match self.clean(&value) {
                Ok(value) => Ok((Some(value), source)),
                Err(error) => Err(Error {
                    message: format!("config.json, for {}: {error}", member.name),
                    ..error
                }),
            },
        }
    }
}

/// Returns a warning for each entry in the config that is for nobody on the roster.
pub fn stray_entries(config: &Config, roster: &Roster) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for setting in [
        Setting::Model,
        Setting::Effort,
        Setting::Tier,
        Setting::Client,
    ] {
        let (key, names) = (setting.keys().0, setting.entries_in(config)?.into_keys());
        let strays = names.filter(|name| roster.get(name).is_none());
        warnings
            .extend(strays.map(|name| {
                format!("config.json: `{key}` names `{name}`, who is not on the team")
            }));
    }
    Ok(warnings)
}

/// Returns whether the team's config turns economy mode on.
pub fn is_economy(config: &Config) -> Result<bool> {
    Ok(config.get(ECONOMY)?.unwrap_or(false))
}
