//! Azure DevOps: the organisation, and who may do what in it.

mod items;
mod pulls;

use std::sync::OnceLock;

use serde_json::Value;
use squad_core::{Error, Result};

use super::common::*;

const VERSION: &str = "api-version=7.1";
/// The security namespace of git repositories, and its permission to push.
const REPOSITORIES: &str = "2e9eb7ed-3c0a-47d4-87c1-0ffdd275fd87";
const CONTRIBUTE: i64 = 4;
const PAGE: usize = 100;

pub(super) struct Azure {
    access: Access,
    /// Its base is the organisation's address.
    api: Api,
    identities: Api,
    organisation: String,
    project: String,
    repository: Option<String>,
    me: OnceLock<String>,
    states: OnceLock<Vec<items::State>>,
    described: OnceLock<Value>,
}

impl Azure {
    pub fn new(access: Access) -> Result<Self> {
        let source = &access.source;
        let mut parts = source.project.split('/').map(str::to_owned);
        let organisation = encode(&parts.next().unwrap_or_default());
        let api = |server: &str| {
            let api = Api::new(&format!("{server}/{organisation}"), access.token.clone());
            api.map(|api| api.header("x-tfs-fedauthredirect", "Suppress"))
        };
        Ok(Self {
            api: api(&source.api)?,
            // Microsoft's own service keeps them on a second host, which takes the same token.
            identities: api(if source.is_vendors() {
                "https://vssps.dev.azure.com"
            } else {
                &source.api
            })?,
            organisation: format!("{}/{organisation}", source.url),
            project: parts.next().unwrap_or_default(),
            repository: parts.next(),
            me: OnceLock::new(),
            states: OnceLock::new(),
            described: OnceLock::new(),
            access,
        })
    }

    /// Returns one of the keys of `ado` in config.json.
    fn setting(&self, name: &str) -> Option<&str> {
        self.access
            .source
            .settings
            .get(name)?
            .as_str()
            .filter(|it| !it.is_empty())
    }

    fn repo(&self) -> Result<String> {
        let name = self.repository.as_ref().ok_or_else(|| {
            Error::new(format!(
                "{} names no repository",
                self.access.source.project
            ))
            .hint("run `squad issues connect` with the repository's address")
        })?;
        Ok(format!(
            "/{}/_apis/git/repositories/{}",
            encode(&self.project),
            encode(name)
        ))
    }

    fn described(&self) -> Result<&Value> {
        remembered(&self.described, || {
            Ok(self.api.get(&format!("{}?{VERSION}", self.repo()?))?)
        })
    }

    fn account(&self) -> Result<String> {
        let ask = || {
            let found: Value = self
                .api
                .get(&format!("/_apis/connectionData?{VERSION}-preview"))?;
            Ok(found
                .text("/authenticatedUser/properties/Account/$value")
                .to_lowercase())
        };
        remembered(&self.me, ask).cloned()
    }

    /// Asks for the effective permission on the repository, or else on all of the project's.
    fn may_contribute(&self, user: &str) -> Result<bool> {
        if user.is_empty() {
            return Ok(false);
        }
        let path = format!(
            "/_apis/identities?searchFilter=General&filterValue={}&queryMembership=None&{VERSION}",
            encode(user)
        );
        let found: Value = self.identities.get(&path)?;
        // The search also matches display names, which anyone can choose.
        let is_user = |it: &&Value| {
            it.is("/isActive")
                && it
                    .text("/properties/Account/$value")
                    .eq_ignore_ascii_case(user)
        };
        let [identity] = Vec::from_iter(found.list("/value").iter().filter(is_user))[..] else {
            return Ok(false);
        };
        let secured = match self.repository {
            Some(_) => ["/project/id", "/id"]
                .map(|it| self.described().map(|found| found.text(it)))
                .into_iter()
                .collect::<Result<Vec<_>>>()?
                .join("/"),
            None => self
                .api
                .get::<Value>(&format!(
                    "/_apis/projects/{}?{VERSION}",
                    encode(&self.project)
                ))?
                .text("/id"),
        };
        let (secured, descriptor) = (
            encode(&format!("repoV2/{secured}")),
            encode(&identity.text("/descriptor")),
        );
        let path = format!(
            "/_apis/accesscontrollists/{REPOSITORIES}?token={secured}&descriptors={descriptor}&includeExtendedInfo=true&{VERSION}"
        );
        let lists: Value = self.api.get(&path)?;
        let mut entries = lists["value"][0]["acesDictionary"]
            .as_object()
            .into_iter()
            .flat_map(|it| it.values());
        Ok(entries.any(|it| {
            it.number("/extendedInfo/effectiveAllow")
                & !it.number("/extendedInfo/effectiveDeny")
                & CONTRIBUTE
                != 0
        }))
    }

    /// Returns a whole listing that is paged by `$top` and `$skip`.
    fn skipping(&self, path: &str) -> Result<Vec<Value>> {
        let (first, mut seen) = (format!("{path}&$top={PAGE}"), 0);
        Ok(self.api.pages(&first, |page: Value| {
            let items = page.list("/value").to_vec();
            seen += items.len();
            let next = (items.len() >= PAGE).then(|| format!("{first}&$skip={seen}"));
            (items, next)
        })?)
    }
}

/// Returns the name with which someone signs in.
fn person(identity: &Value) -> String {
    identity.text("/uniqueName").to_lowercase()
}
