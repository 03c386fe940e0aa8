//! What only GitHub has: project boards, Copilot's coding agent and discussions.

use serde::Deserialize;
use serde_json::{Value, json};
use squad_core::{Error, Result, text};

use super::{GitHub, marked};
use crate::http::{locked, once};
use crate::tracker::{ProjectBoard, marker};

const BOARD: &str = r#"query Board($owner: String!, $number: Int!) { repositoryOwner(login: $owner) {
    ... on ProjectV2Owner { projectV2(number: $number) {
        id field(name: "Status") { ... on ProjectV2SingleSelectField { id options { id name } } }
    } }
} }"#;
const ADD_CARD: &str = r#"mutation AddCard($input: AddProjectV2ItemByIdInput!) { addProjectV2ItemById(input: $input) {
    item { id fieldValueByName(name: "Status") { ... on ProjectV2ItemFieldSingleSelectValue { optionId } } }
} }"#;
const MOVE_CARD: &str = "mutation MoveCard($input: UpdateProjectV2ItemFieldValueInput!) {
    updateProjectV2ItemFieldValue(input: $input) { clientMutationId }
}";
const ASSIGNABLE: &str =
    "query Assignable($id: ID!, $after: String) { node(id: $id) { ... on Repository {
    suggestedActors(capabilities: [CAN_BE_ASSIGNED], first: 100, after: $after) {
        nodes { login ... on Bot { id } } pageInfo { hasNextPage endCursor }
    }
} } }";
const ASSIGN: &str = "mutation Assign($input: AddAssigneesToAssignableInput!) {
    addAssigneesToAssignable(input: $input) { clientMutationId }
}";
const CATEGORIES: &str = "query Categories($id: ID!) { node(id: $id) { ... on Repository {
    discussionCategories(first: 25) { nodes { id name } }
} } }";
const DISCUSSIONS: &str =
    "query Discussions($id: ID!, $after: String) { node(id: $id) { ... on Repository {
    discussions(first: 100, after: $after, orderBy: {field: CREATED_AT, direction: DESC}) {
        nodes { url body viewerDidAuthor } pageInfo { hasNextPage endCursor }
    }
} } }";
const DISCUSS: &str = "mutation Discuss($input: CreateDiscussionInput!) {
    createDiscussion(input: $input) { discussion { url } }
}";

/// How many pages of the newest discussions are searched for a marker.
const DISCUSSION_PAGES: usize = 5;

#[derive(Clone, Deserialize)]
pub(super) struct Columns {
    id: String,
    field: Field,
}

#[derive(Clone, Deserialize)]
struct Field {
    id: String,
    options: Vec<Named>,
}

#[derive(Clone, Deserialize)]
struct Named {
    id: String,
    name: String,
}

/// People put emoji and hyphens in the names of columns.
fn named<'a>(all: &'a [Named], name: &str) -> Option<&'a Named> {
    let key = |name: &str| {
        name.to_lowercase()
            .replace(|it: char| !it.is_alphanumeric(), "")
    };
    all.iter().find(|it| key(&it.name) == key(name))
}

impl GitHub {
    fn columns(&self, board: &ProjectBoard) -> Result<Columns> {
        let owner = match board.owner.as_str() {
            "" => self
                .access
                .source
                .project
                .split('/')
                .next()
                .unwrap_or_default(),
            owner => owner,
        };
        let data = self.query(BOARD, json!({"owner": owner, "number": board.number}))?;
        Columns::deserialize(&data["repositoryOwner"]["projectV2"]).map_err(|_| {
            Error::new(format!(
                "{owner} has no project {} with a Status field",
                board.number
            ))
            .hint("check the board's owner and number")
        })
    }

    pub(super) fn place_card(&self, board: &ProjectBoard, id: &str, status: &str) -> Result<()> {
        // Put back only after a success, so that a changed board is read anew.
        let known = locked(&self.boards).remove(board);
        let columns = known.map_or_else(|| self.columns(board), Ok)?;
        let (project, Field { id: field, options }) = (&columns.id, &columns.field);
        let column = named(options, status).ok_or_else(|| {
            let names: Vec<_> = options.iter().map(|it| it.name.as_str()).collect();
            Error::new(format!("project {} has no status `{status}`", board.number)).hint(format!(
                "add it on the board, which has {}",
                self.api.quote(&names.join(", "))
            ))
        })?;
        // Adding what is there already gives its card.
        let input = json!({"projectId": project, "contentId": self.raw_issue(id)?.node_id});
        let card =
            self.query(ADD_CARD, json!({"input": input}))?["addProjectV2ItemById"]["item"].take();
        if card["fieldValueByName"]["optionId"] != column.id {
            let value = json!({"singleSelectOptionId": column.id});
            let input = json!({"projectId": project, "itemId": card["id"], "fieldId": field, "value": value});
            self.query(MOVE_CARD, json!({"input": input}))?;
        }
        locked(&self.boards).insert(board.clone(), columns);
        Ok(())
    }

    pub(super) fn give_to_copilot(&self, id: &str, base: &str) -> Result<()> {
        let (repository, issue) = (self.repository()?.node_id, self.raw_issue(id)?.node_id);
        let agent = self.walk(ASSIGNABLE, &repository, "suggestedActors", |_, actors| {
            actors
                .iter()
                .find(|it| it["login"] == "copilot-swe-agent")
                .map(|it| it["id"].clone())
        })?;
        let agent = agent.ok_or_else(|| {
            Error::new("Copilot's coding agent cannot be assigned here").hint(
                "turn it on for the repository, and in Actions set COPILOT_ASSIGN_TOKEN to the token of a person who has Copilot",
            )
        })?;
        let assignment = json!({"targetRepositoryId": repository, "baseRef": base});
        let input =
            json!({"assignableId": issue, "assigneeIds": [agent], "agentAssignment": assignment});
        let is_assigned = || {
            let mut assignees = self.raw_issue(id)?.assignees.into_iter().flatten();
            Ok(assignees
                .any(|it| it.login == "Copilot" || it.login.starts_with("copilot-swe-agent"))
                .then_some(()))
        };
        // Each assignment starts a session that is paid for.
        once(is_assigned, || {
            self.operate(ASSIGN, json!({"input": input}), false)
                .map(drop)
        })
    }

    pub(super) fn start_discussion(&self, title: &str, text: &str, marker: &str) -> Result<String> {
        let repository = self.repository()?.node_id;
        let data = self.query(CATEGORIES, json!({"id": repository}))?;
        let categories =
            Vec::deserialize(&data["node"]["discussionCategories"]["nodes"]).unwrap_or_default();
        let category = ["Squad", "General"]
            .iter()
            .find_map(|name| named(&categories, name));
        let category = category.or(categories.first()).ok_or_else(|| {
            Error::new(format!("{} has no discussions", self.access.source.project))
                .hint("turn them on in its settings")
        })?;
        let url = |discussion: &Value| discussion["url"].as_str().map(str::to_owned);
        let is_ours = |it: &&Value| {
            it["viewerDidAuthor"] == true
                && marker::split(it["body"].as_str().unwrap_or_default())
                    .1
                    .as_deref()
                    == Some(marker)
        };
        let find = || {
            let mut pages = 0;
            let found = self.walk(DISCUSSIONS, &repository, "discussions", |_, discussions| {
                pages += 1;
                let found = discussions.iter().find(is_ours).and_then(url);
                (found.is_some() || pages == DISCUSSION_PAGES).then_some(found)
            });
            Ok(found?.flatten())
        };
        let input = json!({
            "repositoryId": repository,
            "categoryId": category.id,
            "title": text::shorten(title, 250),
            "body": marked(text, marker),
        });
        once(find, || {
            let data = self.operate(DISCUSS, json!({"input": input}), false)?;
            Ok(
                url(&data["createDiscussion"]["discussion"])
                    .ok_or_else(|| self.lacks("address"))?,
            )
        })
    }
}
