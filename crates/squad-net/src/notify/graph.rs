//! Teams messages and mail, through Microsoft Graph.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use squad_core::{Error, Result};

use super::{Setup, program};
use crate::http::{Api, Method, Token, encode};
use crate::tracker::html;

const API: &str = "https://graph.microsoft.com/v1.0";
const TOKEN: &str = "MS_GRAPH_TOKEN";
/// The chat that a user has with themselves.
const NOTES: &str = "48:notes";
const WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);
const MOST_PAGES: usize = 40;

/// `graph` in the user's file.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Account {
    /// For a national cloud.
    pub api: Option<String>,
    /// Prints a token, which lasts about an hour.
    pub token_command: Vec<String>,
    /// Whose mail is taken beside the user's own: addresses, or `@domain`.
    pub senders: Vec<String>,
}

/// A chat, a team's channel or a person; with none of them, the user's chat with themselves.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Conversation {
    chat_id: Option<String>,
    team_id: Option<String>,
    channel_id: Option<String>,
    recipient_upn: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub id: String,
    pub sender: String,
    /// Of mail, the subject and then the body.
    pub text: String,
}

pub struct Graph {
    base: String,
    api: Api,
}

impl Graph {
    pub fn sign_in(setup: &Setup) -> Result<Self> {
        let (token, from) = match &setup.graph.token_command[..] {
            [] => (std::env::var(TOKEN).unwrap_or_default(), TOKEN),
            command => (
                program::run(command, &setup.folder, "", &[])?,
                "`graph.tokenCommand`",
            ),
        };
        if token.trim().is_empty() {
            return Err(Error::new("there is no token for Microsoft Graph").hint(fix()));
        }
        let base = setup.graph.api.as_deref().unwrap_or(API);
        Ok(Self {
            base: base.trim_end_matches('/').to_owned(),
            api: Api::new(base, Token::new(&token, from, fix()).into())?,
        })
    }

    pub fn say(&self, to: &Conversation, words: &str) -> Result<()> {
        let body = json!({"body": {"contentType": "text", "content": words}});
        self.post(&self.path_of(to)?, &body).map(drop)
    }

    /// Returns what people have written in the last week, oldest first, without replies in threads.
    pub fn messages(&self, from: &Conversation) -> Result<Vec<Message>> {
        let since = Timestamp::now() - WINDOW;
        let is_recent = |it: &Value| {
            text(it, "/createdDateTime")
                .parse()
                .is_ok_and(|at: Timestamp| at > since)
        };
        let path = self.path_of(from)?;
        let found = self.list(&format!("{path}?$top=50"), is_recent)?;
        let written = found.iter().rev().filter(|it| {
            text(it, "/messageType") == "message"
                && it["deletedDateTime"].is_null()
                && it["from"]["user"].is_object()
        });
        let messages = written.map(|it| Message {
            // An id is unique only within its chat or channel.
            id: format!("{path}/{}", text(it, "/id")),
            sender: text(it, "/from/user/displayName").to_owned(),
            text: body(&it["body"]),
        });
        Ok(messages.collect())
    }

    /// Returns the last week's mail in the inbox that names Squad, from the user or `senders`.
    pub fn mail(&self, senders: &[String]) -> Result<Vec<Message>> {
        let me = self.get("/me")?;
        let is_known = |address: &str| {
            let domain = address.rfind('@').map_or("", |at| &address[at..]);
            let own = [text(&me, "/mail"), text(&me, "/userPrincipalName")];
            let mut known = senders
                .iter()
                .map(String::as_str)
                .chain(own)
                .filter(|it| !it.is_empty());
            known.any(|it| it.eq_ignore_ascii_case(address) || it.eq_ignore_ascii_case(domain))
        };
        // Other mail is never even fetched.
        let since = Timestamp::now() - WINDOW;
        let filter = encode(&format!(
            "receivedDateTime ge {since:.0} and startswith(subject,'[squad:')"
        ));
        let fields = "internetMessageId,subject,from,uniqueBody";
        let path =
            format!("/me/mailFolders/inbox/messages?$top=50&$select={fields}&$filter={filter}");
        let found = self.list(&path, |_| true)?;
        let known = found
            .iter()
            .filter(|it| is_known(text(it, "/from/emailAddress/address")));
        let messages = known.map(|it| {
            let name = text(it, "/from/emailAddress/name");
            Message {
                // Graph's own id changes when a message moves.
                id: it["internetMessageId"]
                    .as_str()
                    .unwrap_or(text(it, "/id"))
                    .to_owned(),
                // A sender without a name goes by their address.
                sender: name.split('@').next().unwrap_or_default().to_owned(),
                text: format!("{}\n\n{}", text(it, "/subject"), body(&it["uniqueBody"])),
            }
        });
        Ok(messages.collect())
    }

    fn path_of(&self, to: &Conversation) -> Result<String> {
        let chat = match (
            &to.team_id,
            &to.channel_id,
            &to.chat_id,
            to.recipient_upn.as_deref(),
        ) {
            (Some(team), Some(channel), ..) => {
                return Ok(format!(
                    "/teams/{}/channels/{}/messages",
                    encode(team),
                    encode(channel)
                ));
            }
            (Some(_), None, ..) | (None, Some(_), ..) => {
                return Err(Error::new(
                    "a Teams channel needs both `teamId` and `channelId`",
                ));
            }
            (.., Some(chat), _) => chat.clone(),
            (.., None | Some("me")) => NOTES.to_owned(),
            (.., Some(person)) => {
                let member = |who: &str| {
                    json!({
                        "@odata.type": "#microsoft.graph.aadUserConversationMember",
                        "roles": ["owner"],
                        "user@odata.bind": format!("{}/users('{}')", self.base, who.replace('\'', "''")),
                    })
                };
                let members = [member(text(&self.get("/me")?, "/id")), member(person)];
                // Two people have one chat, which this returns if it exists.
                let chat = self.post(
                    "/chats",
                    &json!({"chatType": "oneOnOne", "members": members}),
                )?;
                text(&chat, "/id").to_owned()
            }
        };
        Ok(format!("/chats/{}/messages", encode(&chat)))
    }

    /// Returns the items that are wanted, up to the first page that has none.
    fn list(&self, path: &str, is_wanted: impl Fn(&Value) -> bool) -> Result<Vec<Value>> {
        let (mut path, mut found) = (path.to_owned(), Vec::new());
        for _ in 0..MOST_PAGES {
            let (page, before) = (self.get(&path)?, found.len());
            let items = page["value"].as_array().map_or(&[][..], Vec::as_slice);
            found.extend(items.iter().filter(|it| is_wanted(it)).cloned());
            let is_past = !items.is_empty() && found.len() == before;
            let Some(next) = page["@odata.nextLink"].as_str().filter(|_| !is_past) else {
                break;
            };
            path = next.to_owned();
        }
        Ok(found)
    }

    fn get(&self, path: &str) -> Result<Value> {
        let request = self.api.request(Method::GET, path);
        Ok(request
            .header("prefer", r#"outlook.body-content-type="text""#)
            .read()?)
    }

    fn post(&self, path: &str, body: &Value) -> Result<Value> {
        Ok(self.api.post(path, body).read()?)
    }
}

fn fix() -> String {
    format!(
        "set {TOKEN}, or `graph.tokenCommand` in ~/.squad/notify.json, with the scopes that docs/notify.md lists"
    )
}

fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value
        .pointer(pointer)
        .and_then(Value::as_str)
        .unwrap_or_default()
}

fn body(body: &Value) -> String {
    match (text(body, "/contentType"), text(body, "/content")) {
        ("html", content) => html::to_text(content),
        (_, content) => content.to_owned(),
    }
}
