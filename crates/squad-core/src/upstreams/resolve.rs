//! Walking the sources depth first, and giving each its status.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use squad_os::git::Checkout;
use squad_os::{canonicalize, fs, if_present};

use super::content::{Content, Folder};
use super::declared::{self, label};
use super::{FILE, Inherited, SNAPSHOTS, Source, Status, Upstream, consent, export};
use crate::outside::{Address, Reader};
use crate::{Error, Result, Team, text};

const MOST_DEPTH: usize = 3;
const MOST_SOURCES: usize = 50;
const STALE_AFTER: SignedDuration = SignedDuration::from_hours(30 * 24);

/// A team folder that holds an `upstream.json`.
struct Declarer {
    dir: PathBuf,
    /// The names that lead to it.
    via: Vec<String>,
    /// Its own identity and its heirs'.
    lineage: Vec<String>,
    /// For one inside a snapshot, how the paths of its own sources' snapshots start.
    snapshot: Option<PathBuf>,
}

struct Walk<'a> {
    team: &'a Team,
    inherited: Inherited,
    /// The identity and provenance of each source that was read.
    seen: Vec<(String, String)>,
}

struct Refusal(Status, Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(Status::Invalid, error)
    }
}

pub fn resolve(team: &Team) -> Inherited {
    let mut walk = Walk {
        team,
        inherited: Inherited::default(),
        seen: Vec::new(),
    };
    let mut lists = vec![(&team.local_dir, declared::declared(team))];
    // A linked project has that team's members, who must not forget what it inherits.
    if team.home_dir != team.local_dir {
        let file = team.home_dir.join(FILE).display().to_string();
        let text = Reader::new(&team.home_dir).text(FILE);
        let list = text.and_then(|text| text.map(|it| declared::parse(&file, &it)).transpose());
        lists.push((&team.home_dir, list));
    }
    for (dir, list) in lists {
        let own = [&team.local_dir, &team.home_dir, &team.dir];
        match list {
            Ok(None) => {}
            Ok(Some(upstreams)) => {
                let declarer = Declarer {
                    dir: dir.clone(),
                    via: Vec::new(),
                    lineage: own.map(|dir| dir.display().to_string()).to_vec(),
                    snapshot: None,
                };
                walk.visit(&declarer, upstreams);
            }
            Err(error) => walk.inherited.unreadable.push(error),
        }
    }
    walk.inherited
}

/// Returns where a local or export source really is, from the team folder that names it.
pub(super) fn locate(dir: &Path, source: &str) -> Result<Option<PathBuf>> {
    let project = dir.parent().unwrap_or(dir);
    let path: PathBuf = project
        .join(source.replace('\\', "/"))
        .components()
        .collect();
    refuse_link(&path)?;
    Ok(if_present(canonicalize(&path))?)
}

pub(super) fn refuse_link(path: &Path) -> Result<()> {
    match path.is_symlink() {
        true => Err(Error::new(format!(
            "{} is a link, and none is followed",
            path.display()
        ))
        .hint("name the place that it leads to, if that is the one you mean")),
        false => Ok(()),
    }
}

impl Walk<'_> {
    fn visit(&mut self, declarer: &Declarer, upstreams: Vec<Upstream>) {
        let mut names = Vec::new();
        for upstream in upstreams {
            let count = self.inherited.sources.len();
            if count > MOST_SOURCES && !declarer.via.is_empty() {
                return;
            }
            let mut source = Source {
                name: label(&upstream.name),
                kind: label(&upstream.kind),
                source: None,
                provenance: upstream.provenance(),
                via: declarer.via.clone(),
                depth: declarer.via.len() + 1,
                status: Status::Ok,
                reason: None,
                fix: None,
                last_synced: upstream.last_synced.as_deref().map(text::one_line),
                entries: 0,
                skills: 0,
                folder: None,
                snapshot: None,
                upstream,
            };
            let name = source.name.to_lowercase();
            let read = match () {
                () if names.contains(&name) => {
                    Err(Error::new("an earlier one has its name").into())
                }
                () if count >= MOST_SOURCES && !declarer.via.is_empty() => {
                    Err(Error::new(format!("there are over {MOST_SOURCES} sources")).into())
                }
                () => self.read(declarer, &mut source),
            };
            names.push(name);
            let read = read.unwrap_or_else(|Refusal(status, error)| {
                // It may quote names from the source, and is shown outside any fence.
                let reason = text::one_line(&error.message).replace(['<', '>'], " ");
                source.status = status;
                source.reason = Some(text::shorten(&reason, 300).into());
                (source.fix, source.folder) = (error.hint, None);
                None
            });
            self.inherited.sources.push(source);
            if let Some((mut content, next)) = read {
                let upstreams = std::mem::take(&mut content.upstreams);
                self.inherited.contents.push(content);
                self.visit(&next, upstreams);
            }
        }
    }

    /// Returns what the source gives, or `None` if it was reached before.
    fn read(
        &mut self,
        declarer: &Declarer,
        source: &mut Source,
    ) -> Result<Option<(Content, Declarer)>, Refusal> {
        let upstream = source.upstream.clone();
        upstream.check()?;
        source.source = Some(upstream.source.clone());
        let is_git = upstream.kind == "git";
        let (identity, path) = match is_git {
            true => self.git_source(declarer, &upstream)?,
            false => self.local_source(declarer, &upstream)?,
        };
        if declarer.lineage.contains(&identity) {
            return Err(cycle());
        }
        let earlier = self.seen.iter().find(|(seen, _)| *seen == identity);
        if source.depth > MOST_DEPTH && earlier.is_none() {
            let error = Error::new(format!("it is over {MOST_DEPTH} sources away"))
                .hint("add it here with `squad upstream add` if you need it");
            return Err(Refusal(Status::DepthExceeded, error));
        }
        if is_git {
            if self.is_ours(declarer) || declarer.snapshot.is_some() {
                source.snapshot =
                    Some(path.clone()).filter(|it| it.starts_with(&self.team.local_dir));
            }
            let synced = check_snapshot(&path, &upstream, &self.sync_hint(declarer, &upstream));
            // A second name for a repository needs no second snapshot.
            let age = match synced {
                Err(_) if earlier.is_some() => SignedDuration::ZERO,
                synced => Timestamp::now().duration_since(synced?),
            };
            if age > STALE_AFTER {
                source.status = Status::Stale;
                source.reason = Some(format!("it was fetched {} days ago", age.as_hours() / 24));
                source.fix = Some(self.sync_hint(declarer, &upstream));
            }
        }
        let folder = (upstream.kind != "export").then(|| Folder::at(&path));
        if let Some((_, provenance)) = earlier {
            source.reason = Some(format!("it counts once, as {provenance}"));
            source.folder = folder.and_then(Result::ok).map(|it| it.team_dir());
            return Ok(None);
        }
        let folder = folder.transpose()?;
        let content = match &folder {
            Some(folder) => folder.read(self.team, &source.provenance, is_git)?,
            None => export::read(self.team, &source.provenance, &path)?,
        };
        source.folder = folder.map(|folder| folder.team_dir());
        source.entries = content.memory.entries().count();
        source.skills = content.skills.len();
        let remarks = source
            .reason
            .take()
            .into_iter()
            .chain(content.notes.clone());
        source.reason = remarks.reduce(|all, next| format!("{all}; {next}"));
        self.seen
            .push((identity.clone(), source.provenance.clone()));
        let next = Declarer {
            dir: source.folder.clone().unwrap_or_default(),
            via: [&declarer.via[..], std::slice::from_ref(&source.name)].concat(),
            lineage: [&declarer.lineage[..], &[identity]].concat(),
            snapshot: is_git.then_some(path),
        };
        Ok(Some((content, next)))
    }

    fn is_ours(&self, declarer: &Declarer) -> bool {
        declarer.dir == self.team.local_dir
    }

    fn sync_hint(&self, declarer: &Declarer, upstream: &Upstream) -> String {
        match declarer.dir.parent() {
            _ if declarer.snapshot.is_some() => "run `squad upstream sync`".to_owned(),
            Some(project) if !self.is_ours(declarer) => {
                let project = text::one_line(&project.display().to_string());
                format!("run `squad upstream sync {}` in {project}", upstream.name)
            }
            _ => format!("run `squad upstream sync {}`", upstream.name),
        }
    }

    /// Returns the identity of a git source, and where its snapshot belongs.
    fn git_source(
        &self,
        declarer: &Declarer,
        upstream: &Upstream,
    ) -> Result<(String, PathBuf), Refusal> {
        let address = Address::parse(&upstream.source)?.to_string();
        let is_this_repository = |checkout: &Checkout| {
            self.team.project == checkout.root && first_remote(checkout) == Some(bare(&address))
        };
        if !declarer.via.is_empty() && self.team.checkout.as_ref().is_some_and(is_this_repository) {
            return Err(cycle());
        }
        let path = match &declarer.snapshot {
            // No name holds a `+`.
            Some(parent) => {
                let mut path = parent.clone().into_os_string();
                path.push(format!("+{}", upstream.name));
                path.into()
            }
            None => declarer.dir.join(SNAPSHOTS).join(&upstream.name),
        };
        path.ancestors().take(2).try_for_each(refuse_link)?;
        Ok((format!("{}#{}", bare(&address), upstream.branch()), path))
    }

    /// Returns the identity and the place of a folder or an export.
    fn local_source(
        &self,
        declarer: &Declarer,
        upstream: &Upstream,
    ) -> Result<(String, PathBuf), Refusal> {
        if declarer.snapshot.is_some() {
            return Err(Error::new("a fetched source cannot name a path on this machine").into());
        }
        let Some(path) = locate(&declarer.dir, &upstream.source)? else {
            let error = Error::new(format!("{} is not there", upstream.source))
                .hint(format!("put it back, or correct the {FILE} that names it"));
            return Err(Refusal(Status::Missing, error));
        };
        let real = match &*upstream.kind {
            "local" => Folder::at(&path).map_or(path.clone(), |folder| folder.team_dir()),
            _ => path.clone(),
        };
        let identity = real.display().to_string();
        if !declarer.lineage.contains(&identity)
            && !consent::is_given(Checkout::containing(&declarer.dir).as_ref(), &path)
        {
            let error = Error::new(format!(
                "{} is outside the repository, and nobody here has allowed reading it",
                path.display()
            ));
            let hint = format!("to allow it, {}", self.sync_hint(declarer, upstream));
            return Err(Refusal(Status::Unavailable, error.hint(hint)));
        }
        Ok((identity, path))
    }
}

fn cycle() -> Refusal {
    let error = Error::new("it leads back to a team that inherits from it");
    Refusal(
        Status::Cycle,
        error.hint("run `squad upstream remove` in one of the teams"),
    )
}

fn bare(address: &str) -> String {
    let address = address.trim().trim_matches('"').trim_end_matches('/');
    address.trim_end_matches(".git").to_owned()
}

fn first_remote(checkout: &Checkout) -> Option<String> {
    let config = consent::git_config(checkout)?;
    let mut lines = config.lines();
    lines.find_map(|line| line.trim().strip_prefix("url = ").map(bare))
}

/// Returns when the snapshot was fetched, if it is one of the address and branch that are declared.
fn check_snapshot(path: &Path, upstream: &Upstream, hint: &str) -> Result<Timestamp, Refusal> {
    let unavailable = |why: &str| Refusal(Status::Unavailable, Error::new(why).hint(hint));
    // Git checks out no `.git`, so files that came with the project cannot pass for a snapshot.
    let checkout = Checkout::containing(path).filter(|it| it.git_dir == path.join(".git"));
    let checkout = checkout.ok_or_else(|| unavailable("it has not been fetched here"))?;
    let address = bare(&Address::parse(&upstream.source)?.to_string());
    if first_remote(&checkout) != Some(address)
        || checkout.branch().is_some_and(|it| it != upstream.branch())
    {
        return Err(unavailable(
            "its address or ref changed since it was fetched",
        ));
    }
    let written = ["HEAD", "FETCH_HEAD"].into_iter().filter_map(|name| {
        let modified = fs::metadata(checkout.git_dir.join(name)).ok()?.modified();
        Timestamp::try_from(modified.ok()?).ok()
    });
    // `last_synced` is shared, so it may tell of a colleague's later fetch.
    let is_nested = path.file_name().is_some_and(|it| *it != *upstream.name);
    let recorded = upstream.last_synced.as_deref().filter(|_| !is_nested);
    let recorded = recorded.and_then(|time| time.parse().ok());
    Ok(written
        .max()
        .into_iter()
        .chain(recorded)
        .min()
        .unwrap_or_default())
}
