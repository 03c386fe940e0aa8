//! Approval, the ready list and the moves of an item.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::Timestamp;

use super::{Approval, Item, Plan, State};
use crate::review::Actor;
use crate::{Error, Result, text};

pub fn check_approver(actor: &Actor) -> Result<()> {
    match actor.is_person {
        true => Ok(()),
        false => Err(Error::new("only a person approves a plan").hint(
            "show it to the user; they run `squad plan approve`, or tell the coordinator to",
        )),
    }
}

impl Plan {
    pub fn approve(&mut self, actor: &Actor) -> Result<()> {
        check_approver(actor)?;
        self.approved.get_or_insert_with(|| Approval {
            by: actor.id.clone(),
            at: Timestamp::now(),
        });
        Ok(())
    }

    /// Returns the item with this id, in any case.
    pub fn item(&self, typed: &str) -> Result<&Item> {
        Ok(&self.items[self.position(typed)?])
    }

    pub fn item_mut(&mut self, typed: &str) -> Result<&mut Item> {
        let position = self.position(typed)?;
        Ok(&mut self.items[position])
    }

    fn position(&self, typed: &str) -> Result<usize> {
        let found = (self.items.iter()).position(|item| item.id.eq_ignore_ascii_case(typed.trim()));
        found.ok_or_else(|| {
            let typed = text::one_line(typed);
            Error::new(format!("the plan {} has no item `{typed}`", self.name))
                .hint("`squad plan show` lists the items")
        })
    }

    /// Returns a few characters that change whenever what a person would approve does.
    pub fn version(&self) -> String {
        let items: Vec<_> = self.items.iter().map(Item::as_planned).collect();
        let content = serde_json::json!([self.source, items]).to_string();
        format!(
            "{:08x}",
            xxhash_rust::xxh3::xxh3_64(content.as_bytes()) >> 32
        )
    }

    /// Returns the items, each after its dependencies.
    pub fn in_order(&self) -> Vec<&Item> {
        let (mut left, mut order): (Vec<_>, _) = (self.items.iter().collect(), Vec::new());
        let is_free =
            |left: &[&Item], item: &Item| !left.iter().any(|it| item.dependencies.contains(&it.id));
        while let Some(free) = left.iter().position(|item| is_free(&left, item)) {
            order.push(left.remove(free));
        }
        order
    }

    pub fn is_done(&self) -> bool {
        self.items.iter().all(|item| item.state == State::Done)
    }

    /// Returns the dependencies of `item` that are not done.
    pub fn waits_for(&self, item: &Item) -> Vec<&str> {
        let open = self.items.iter().filter(|it| it.state != State::Done);
        let needed = open.filter(|it| item.dependencies.contains(&it.id));
        needed.map(|it| &*it.id).collect()
    }

    /// Returns what may start now: the head of the longest chain first, then by priority.
    pub fn ready(&self) -> Vec<&Item> {
        let may_start = |item: &&Item| {
            self.approved.is_some()
                && item.state == State::Unstarted
                && self.waits_for(item).is_empty()
        };
        let mut ready: Vec<_> = self.items.iter().filter(may_start).collect();
        let mut chains = HashMap::new();
        ready.sort_by_cached_key(|item| (Reverse(self.chain(item, &mut chains)), item.priority));
        ready
    }

    /// Returns the weight of `item` and of the heaviest chain that waits for it.
    fn chain<'a>(&'a self, item: &'a Item, known: &mut HashMap<&'a str, u32>) -> u32 {
        if let Some(weight) = known.get(&*item.id) {
            return *weight;
        }
        let dependants = self
            .items
            .iter()
            .filter(|it| it.dependencies.contains(&item.id));
        let after = dependants.map(|it| self.chain(it, known)).max();
        let weight = item.size.weight() + after.unwrap_or(0);
        known.insert(&item.id, weight);
        weight
    }

    /// Claims a ready item, for `run` or for a conversation.
    pub fn start(&mut self, id: &str, run: Option<&str>) -> Result<()> {
        let item = self.item(id)?;
        let (id, waits_for) = (&item.id, self.waits_for(item).join(", "));
        if self.approved.is_none() {
            return Err(
                Error::new(format!("the plan {} is not approved", self.name))
                    .hint("show it to the user, and on their word run `squad plan approve`"),
            );
        } else if item.state != State::Unstarted {
            return Err(
                Error::new(format!("{id} is already {}{}", item.state, item.in_run())).hint(
                    format!("to do it again, run `squad plan reopen {id}` first"),
                ),
            );
        } else if !waits_for.is_empty() {
            return Err(Error::new(format!("{id} waits for {waits_for}"))
                .hint("`squad plan ready` lists what can start"));
        }
        let item = self.item_mut(&id.clone())?;
        (item.state, item.run) = (State::Started, run.map(str::to_owned));
        Ok(())
    }

    /// Records that an item's work is in the user's checkout, whoever began it.
    pub fn finish(&mut self, id: &str) -> Result<()> {
        if self.item(id)?.state == State::Unstarted {
            self.start(id, None)?;
        }
        let item = self.item_mut(id)?;
        (item.state, item.run, item.commit) = (State::Done, None, None);
        Ok(())
    }

    /// Makes an item unstarted again. Its run, if it had one, keeps its branch.
    pub fn reopen(&mut self, id: &str) -> Result<()> {
        let id = &self.item(id)?.id.clone();
        let builds_on_it =
            |it: &&Item| it.state != State::Unstarted && it.dependencies.contains(id);
        if let Some(Item { id: other, .. }) = self.items.iter().find(builds_on_it) {
            return Err(
                Error::new(format!("{other} was started on the result of {id}"))
                    .hint(format!("reopen {other} first, or add a follow-up item")),
            );
        }
        let item = self.item_mut(id)?;
        *item = item.as_planned();
        Ok(())
    }
}
