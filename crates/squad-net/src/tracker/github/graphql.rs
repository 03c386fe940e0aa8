//! GraphQL, whose errors come with the status 200.

use serde_json::{Value, json};
use squad_core::{Error, Result};

use super::GitHub;
use crate::http::{Answer, Failure};

const MOST_PAGES: usize = 100;

impl GitHub {
    /// Returns the data of an operation that may be repeated.
    pub(super) fn query(&self, document: &str, variables: Value) -> Answer<Value> {
        self.operate(document, variables, true)
    }

    pub(super) fn operate(
        &self,
        document: &str,
        variables: Value,
        is_repeatable: bool,
    ) -> Answer<Value> {
        let body = json!({"query": document, "variables": variables});
        let mut reply: Value = self
            .graphql
            .post("", &body)
            .repeatable(is_repeatable)
            .read()?;
        let error = &reply["errors"][0];
        if error.is_null() && reply["data"].is_object() {
            return Ok(reply["data"].take());
        }
        let (host, from) = (self.api.host(), &self.access.token.from);
        let said = self
            .api
            .quote(error["message"].as_str().unwrap_or("nothing"));
        let scope = if document.contains("rojectV2") {
            "project"
        } else {
            "repo"
        };
        let hint = match error["type"].as_str() {
            Some("RATE_LIMITED" | "RATE_LIMIT") => match self.graphql.quota() {
                Some(quota) => format!("try again after {}", quota.reset.strftime("%F %T UTC")),
                None => "try again later".to_owned(),
            },
            Some("INSUFFICIENT_SCOPES" | "FORBIDDEN") => {
                format!(
                    "give the token from {from} the `{scope}` scope; `gh auth refresh --scopes {scope}` does that for gh's own"
                )
            }
            Some("NOT_FOUND") => format!(
                "check the name or number, and that the token from {from} has the `{scope}` scope"
            ),
            _ => "try again; an Enterprise Server may lack the feature".to_owned(),
        };
        Err(Failure {
            status: 200,
            // A timeout inside GitHub has no type.
            is_uncertain: error["type"].is_null(),
            error: Error::new(format!("{host} answered: {said}")).hint(hint),
        })
    }

    /// Gives `look` each page of the connection `field` of the node `id`, until it finds something.
    pub(super) fn walk<T>(
        &self,
        document: &str,
        id: &str,
        field: &str,
        mut look: impl FnMut(&Value, &[Value]) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut after = Value::Null;
        for _ in 0..MOST_PAGES {
            let node = self.query(document, json!({"id": id, "after": after}))?["node"].take();
            let (nodes, page) = (node[field]["nodes"].as_array(), &node[field]["pageInfo"]);
            let nodes = nodes.ok_or_else(|| self.lacks(field))?;
            let found = look(&node, nodes);
            if found.is_some() || page["hasNextPage"] != true {
                return Ok(found);
            }
            after = page["endCursor"].clone();
        }
        Err(Error::new(format!(
            "{field} does not end within {MOST_PAGES} pages"
        )))
    }

    pub(super) fn lacks(&self, what: &str) -> Error {
        Error::new(format!("the answer from {} has no {what}", self.api.host())).hint("try again")
    }

    pub(super) fn app_name(&self) -> Result<String> {
        let data = self.query("query Viewer { viewer { login } }", json!({}))?;
        let name = data["viewer"]["login"]
            .as_str()
            .ok_or_else(|| self.lacks("login"))?;
        Ok(format!("{}[bot]", name.trim_end_matches("[bot]")))
    }
}
