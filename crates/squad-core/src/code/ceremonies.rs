//! The config's ceremonies, in `ceremonies.md`.

use super::builder::{Builder, Item};
use super::node::Node;
use crate::ceremonies::{self, Ceremony, parse_ceremonies};
use crate::text::name_key;
use crate::{Result, markdown};

const FILE: &str = "ceremonies.md";
const PREFIX: &str = "ceremony:";

pub(super) fn build(builder: &mut Builder, list: &Node) -> Result<()> {
    let roster = builder.team.roster()?;
    // Written to a blank page first, to compare each as it will be read.
    let mut blank = builder.team.clone();
    blank.files.remove(&blank.path(FILE))?;
    for node in list.items() {
        ceremonies::add(&mut blank, &roster, &ceremony(&node))
            .map_err(|error| node.blame(error))?;
        if node.get("schedule").is_set() {
            let message = "is for the coordinator to judge, and starts nothing by itself; `squad schedule` runs a task by the clock";
            builder
                .report
                .warnings
                .push(node.get("schedule").problem(message));
        }
    }
    let wanted = ceremonies::read(&blank)?.0;
    let mut keys: Vec<_> = wanted.iter().map(|it| name_key(&it.name)).collect();
    let dropped: Vec<_> = builder
        .built_under(PREFIX)
        .into_iter()
        .filter(|key| !keys.contains(key))
        .collect();
    keys.extend(dropped);
    for key in keys {
        let (file, mut text) = (builder.team.path(FILE), builder.text(FILE)?);
        let current = parse_ceremonies(&text)
            .0
            .into_iter()
            .find(|it| name_key(&it.name) == key);
        let wanted = wanted.iter().find(|it| name_key(&it.name) == key);
        let said = |it: &Ceremony| {
            serde_json::to_string(&Ceremony {
                line: 0,
                ..it.clone()
            })
        };
        let (old, new) = (
            current.as_ref().map(said).transpose()?,
            wanted.map(said).transpose()?,
        );
        let part = current
            .as_ref()
            .map(|it| format!("the ceremony {}", it.name))
            .unwrap_or_default();
        let item = Item {
            key: &format!("{PREFIX}{key}"),
            file: &file,
            part: &part,
            current: old.as_deref(),
            wanted: new.as_deref(),
        };
        if !builder.settle(item)? {
            continue;
        }
        if let Some(current) = current {
            let section = markdown::sections(&text)
                .into_iter()
                .find(|it| it.line == current.line);
            if let Some(range) = section.map(|it| it.start..it.body.end) {
                text.replace_range(range, "");
                builder.team.write_text(FILE, &text)?;
            }
        }
        if let Some(wanted) = wanted {
            ceremonies::add(builder.team, &roster, wanted)?;
        }
    }
    Ok(())
}

fn ceremony(node: &Node) -> Ceremony {
    let trigger = node
        .text("trigger")
        .filter(|it| !["manual", "schedule"].contains(it));
    let schedule = node.text("schedule");
    let mut participants = node.texts("participants");
    if participants.is_empty() {
        participants.push("all-relevant");
    }
    let agenda = node
        .texts("agenda")
        .into_iter()
        .flat_map(str::lines)
        .map(str::trim);
    Ceremony {
        name: node.text("name").unwrap_or_default().to_owned(),
        automatic: trigger.or(schedule).is_some(),
        when: schedule.unwrap_or_default().to_owned(),
        condition: trigger.or(schedule).unwrap_or_default().to_owned(),
        facilitator: node
            .text("facilitator")
            .unwrap_or("lead")
            .trim_start_matches('@')
            .to_owned(),
        participants: participants
            .iter()
            .map(|name| name.trim_start_matches('@').to_owned())
            .collect(),
        agenda: agenda
            .filter(|item| !item.is_empty())
            .map(str::to_owned)
            .collect(),
        enabled: true,
        ..Ceremony::default()
    }
}
