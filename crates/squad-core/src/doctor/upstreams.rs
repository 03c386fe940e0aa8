//! Sources that give less than the user may expect.

use super::{Check, Finding};
use crate::upstreams::{FILE, Inherited, Status};
use crate::{Result, Team};

pub const CHECK: Check = Check {
    id: "upstreams",
    find,
    repair: None,
};

fn find(team: &Team) -> Result<Vec<Finding>> {
    let sources = Inherited::load_strictly(team)?.sources.into_iter();
    let findings = sources.filter(|it| it.status != Status::Ok).map(|source| {
        let otherwise = format!("correct the source, or the {FILE} that names it");
        Finding::manual(source.summary(), source.fix.unwrap_or(otherwise))
    });
    Ok(findings.collect())
}
