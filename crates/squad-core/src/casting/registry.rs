//! `casting/registry.json` and `history.json`: read in any shape, written as upstream checks them.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::universes::{self, CUSTOM};
use crate::roster::{Kind, Member, MemberId, Roster};
use crate::text::name_key;
use crate::{Error, Result, Team};

const REGISTRY: &str = "casting/registry.json";
const HISTORY: &str = "casting/history.json";
const COMMIT: &str = "casting/registry-history.commit.json";
const JOURNAL: &str = "casting/registry-history.transaction.json";
const SCHEMA: &str = "squad-agent-provenance/v1";
const SNAPSHOTS: &str = "assignment_cast_snapshots";
const USAGE: &str = "universe_usage_history";

/// Everyone who has ever been cast, in order.
#[derive(Debug)]
pub struct Registry {
    pub records: Vec<Record>,
    /// The files as they were read, or null.
    registry: Value,
    history: Value,
    now: String,
}

#[derive(Debug, Serialize)]
pub struct Record {
    #[serde(skip)]
    pub id: MemberId,
    display_name: String,
    #[serde(rename = "persistent_name")]
    pub name: String,
    pub role: String,
    pub universe: String,
    /// `active`, `inactive` or `retired`.
    pub status: &'static str,
    created_at: String,
    updated_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    retired_at: Option<String>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl Registry {
    /// Reads the registry, and adds the roster's agents that it lacks.
    pub fn read(team: &Team, roster: &Roster) -> Result<Self> {
        let parse = |key| -> Result<Value> {
            let text = team.text(key)?.filter(|text| !text.trim().is_empty());
            text.map_or(Ok(Value::Null), |text| {
                crate::json::parse(&team.display(&team.path(key)), &text)
            })
        };
        let now = format!("{:.3}", Timestamp::now());
        let (registry, history) = (parse(REGISTRY)?, parse(HISTORY)?);
        if let Some(schema) = registry["schema"]
            .as_str()
            .filter(|it| *it != SCHEMA && it.starts_with("squad-agent-provenance/"))
        {
            return Err(Error::new(format!(
                "{REGISTRY} has the schema `{schema}`, which this version does not know"
            ))
            .hint("update Squad"));
        }
        let list = ["agents", "entries", "members"]
            .iter()
            .find_map(|key| registry.get(key));
        let entries: Vec<(&str, &Value)> = match list.unwrap_or(&registry) {
            Value::Object(map) => map
                .iter()
                .map(|(key, entry)| (key.as_str(), entry))
                .collect(),
            Value::Array(items) => items.iter().map(|entry| ("", entry)).collect(),
            _ => Vec::new(),
        };
        let mut records: Vec<Record> = Vec::new();
        for record in entries
            .into_iter()
            .filter_map(|(key, entry)| Record::read(key, entry, &registry, roster, &now))
        {
            // A name can recur after a retirement; the later record is the live one.
            records.retain(|earlier| {
                earlier.id != record.id && name_key(&earlier.name) != name_key(&record.name)
            });
            records.push(record);
        }
        let mut registry = Self {
            records,
            registry,
            history,
            now,
        };
        for member in roster.agents() {
            if registry.get(&member.name).is_none() {
                registry.activate(member, CUSTOM);
            }
        }
        Ok(registry)
    }

    /// Returns whether the files are in the current form and agree with their recorded hashes.
    pub fn is_current(team: &Team) -> Result<bool> {
        let commit = team.text(COMMIT)?.unwrap_or_default();
        for key in [REGISTRY, HISTORY] {
            // A checkout may have changed the line ends, which is no reason for a new revision.
            let text = team.text(key)?.unwrap_or_default().replace("\r\n", "\n");
            if !commit.contains(&sha256(text.as_bytes())) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn get(&self, typed: &str) -> Option<&Record> {
        self.records.iter().find(|record| record.answers_to(typed))
    }

    /// Returns the universe of the latest member who was named from one.
    pub fn universe(&self, roster: &Roster) -> Option<&str> {
        let is_support = |record: &Record| {
            roster
                .get(&record.id)
                .is_some_and(|member| member.kind != Kind::Agent)
        };
        let mut latest_first = self
            .records
            .iter()
            .rev()
            .filter(|record| !is_support(record));
        latest_first
            .find(|record| !universes::is_custom(&record.universe))
            .map(|record| &*record.universe)
    }

    /// Returns the universes of past casts, oldest first.
    pub fn used_universes(&self) -> Vec<&str> {
        let usage = self.history[USAGE].as_array().into_iter().flatten();
        usage
            .filter_map(|entry| entry["universe"].as_str())
            .collect()
    }

    /// Records `member` as active. One who has a record keeps its universe.
    pub(super) fn activate(&mut self, member: &Member, universe: &str) {
        if self.get(&member.id).or(self.get(&member.name)).is_none() {
            let entry = json!({ "persistent_name": member.name, "universe": universe });
            self.records.extend(Record::read(
                &member.id,
                &entry,
                &json!({ "schema": SCHEMA }),
                &Roster::default(),
                &self.now,
            ));
        }
        self.set_status(member, "active");
    }

    pub(crate) fn set_status(&mut self, member: &Member, status: &'static str) {
        let mut records = self.records.iter_mut();
        if let Some(record) =
            records.find(|record| record.answers_to(&member.id) || record.answers_to(&member.name))
        {
            if !member.role.is_empty() {
                record.role.clone_from(&member.role);
            }
            record.status = status;
            record.updated_at.clone_from(&self.now);
            record.retired_at = (status == "retired").then(|| self.now.clone());
        }
    }

    /// Stages the next revision. `cast` is the ids just cast, if any, and their universe.
    pub(crate) fn write(&self, team: &mut Team, cast: Option<(&[&MemberId], &str)>) -> Result<()> {
        if team.files.exists(&team.path(JOURNAL)) {
            return Err(Error::new(format!(
                "{JOURNAL} holds a change that the TypeScript Squad did not finish"
            ))
            .hint("run its `squad upgrade` to finish it, or delete the file to drop it"));
        }
        let is_managed = self.registry["schema"] == SCHEMA;
        let revision = self.registry["revision"]
            .as_u64()
            .unwrap_or(0)
            .saturating_add(1);
        let transaction = format!("{:032x}", fastrand::u128(..));
        let mut agents = Map::new();
        for record in &self.records {
            agents.insert(record.id.to_string(), serde_json::to_value(record)?);
        }
        let (mut snapshots, mut usage) = self.valid_history(&agents);
        let keeps_all = is_managed
            && self.registry["agents"]
                .as_object()
                .is_some_and(|old| old.keys().all(|id| agents.contains_key(id)))
            && self
                .history
                .as_object()
                .into_iter()
                .flatten()
                .all(|(key, old)| match key.as_str() {
                    SNAPSHOTS => old.as_object() == Some(&snapshots),
                    USAGE => old.as_array() == Some(&usage),
                    key => matches!(key, "transaction_id" | "registry_revision"),
                });
        if !keeps_all {
            archive(team)?;
        }
        if let Some((ids, universe)) = cast {
            snapshots.insert(
                format!("cast-r{revision}"),
                json!({ "created_at": self.now, "agents": ids, "universe": universe }),
            );
            usage.push(json!({ "universe": universe, "used_at": self.now }));
        }

        let mut registry = if is_managed {
            self.registry.clone()
        } else {
            json!({ "schema": SCHEMA })
        };
        registry["schema_version"] = 1.into();
        registry["revision"] = revision.into();
        registry["generated_at"] = self.now.as_str().into();
        registry["agents"] = agents.into();
        registry["transaction_id"] = transaction.as_str().into();
        let history = json!({ SNAPSHOTS: snapshots, USAGE: usage, "transaction_id": transaction, "registry_revision": revision });
        let (registry, history) = (
            crate::json::pretty(&registry)?,
            crate::json::pretty(&history)?,
        );
        let commit = crate::json::pretty(&json!({
            "version": 1,
            "transaction_id": transaction,
            "registry_revision": revision,
            "registry_sha256": sha256(registry.as_bytes()),
            "history_sha256": sha256(history.as_bytes()),
        }))?;
        // Bytes, not text in the old encoding: the hashes are of exactly these.
        for (key, text) in [(HISTORY, history), (COMMIT, commit), (REGISTRY, registry)] {
            team.files.write(&team.path(key), text)?;
        }
        Ok(())
    }

    /// Returns the snapshots and usage entries that have the current form.
    fn valid_history(&self, agents: &Map<String, Value>) -> (Map<String, Value>, Vec<Value>) {
        let snapshots = self.history[SNAPSHOTS].as_object().into_iter().flatten().filter_map(|(key, snapshot)| {
            let ids = snapshot["agents"].as_array()?;
            let are_known = ids.iter().all(|id| id.as_str().is_some_and(|id| agents.contains_key(id)));
            let valid = json!({ "created_at": time(&snapshot["created_at"])?, "agents": ids, "universe": filled(&snapshot["universe"])? });
            are_known.then(|| (key.clone(), valid))
        });
        let usage = self.history[USAGE].as_array().into_iter().flatten().filter_map(|entry| {
            Some(json!({ "universe": filled(&entry["universe"])?, "used_at": time(&entry["used_at"])? }))
        });
        (snapshots.collect(), usage.collect())
    }
}

impl Record {
    fn read(
        key: &str,
        entry: &Value,
        registry: &Value,
        roster: &Roster,
        now: &str,
    ) -> Option<Self> {
        const KNOWN: [&str; 8] = [
            "display_name",
            "persistent_name",
            "role",
            "universe",
            "status",
            "created_at",
            "updated_at",
            "retired_at",
        ];
        let mut other = entry.as_object()?.clone();
        other.retain(|field, _| !KNOWN.contains(&field.as_str()));
        let name = ["persistent_name", "display_name", "name"]
            .iter()
            .find_map(|field| filled(&entry[field]))
            .unwrap_or(key);
        let member = roster.get(name);
        // Older registries key their records by role; a current one's ids are for ever.
        let kept_id = MemberId::from_name(key).filter(|_| registry["schema"] == SCHEMA);
        let id = kept_id
            .or(member.map(|member| member.id.clone()))
            .or_else(|| MemberId::from_name(name))?;
        let status = match entry["status"].as_str().map(str::to_lowercase).as_deref() {
            Some("retired" | "alumni" | "removed") => "retired",
            Some("inactive" | "dormant") => "inactive",
            _ => "active",
        };
        let listed_role = member
            .map(|member| &*member.role)
            .filter(|role| !role.is_empty());
        let created_at = time(&entry["created_at"]).unwrap_or_else(|| now.to_owned());
        let retired_at = (status == "retired")
            .then(|| time(&entry["retired_at"]).unwrap_or_else(|| created_at.clone()));
        Some(Self {
            id,
            display_name: name.to_owned(),
            name: name.to_owned(),
            role: filled(&entry["role"])
                .or(listed_role)
                .unwrap_or("Member")
                .to_owned(),
            universe: filled(&entry["universe"])
                .or(filled(&registry["universe"]))
                .unwrap_or(CUSTOM)
                .to_owned(),
            status,
            updated_at: time(&entry["updated_at"])
                .or(retired_at.clone())
                .unwrap_or_else(|| created_at.clone()),
            created_at,
            retired_at,
            other,
        })
    }

    fn answers_to(&self, typed: &str) -> bool {
        let typed = name_key(typed);
        typed == name_key(&self.id) || typed == name_key(&self.name)
    }
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.trim().is_empty())
}

/// Returns a full timestamp as it was written, or one made from a bare date.
fn time(value: &Value) -> Option<String> {
    let text = value.as_str()?;
    let completions = ["", "Z", "T00:00:00Z"].map(|ending| format!("{text}{ending}"));
    completions
        .into_iter()
        .find(|time| time.parse::<Timestamp>().is_ok())
}

fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Keeps the originals, since the current form has no place for some of what they hold.
fn archive(team: &mut Team) -> Result<()> {
    let originals = [
        team.files.read(&team.path(REGISTRY))?,
        team.files.read(&team.path(HISTORY))?,
    ];
    let hash = sha256(
        &originals
            .iter()
            .flatten()
            .flatten()
            .copied()
            .collect::<Vec<_>>(),
    );
    for (name, bytes) in ["registry.json", "history.json"].into_iter().zip(originals) {
        if let Some(bytes) = bytes {
            team.files.write(
                &team.path(&format!("casting/handwritten-archive-{hash}/{name}")),
                bytes,
            )?;
        }
    }
    Ok(())
}
