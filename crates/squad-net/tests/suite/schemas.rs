//! The requests that tests made of the fake GitHub, against GitHub's own descriptions.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use squad_testkit::TestRepo;
use squad_testkit::trackers::Request;

fn installed() -> PathBuf {
    std::env::var_os("SQUAD_GITHUB_SCHEMAS")
        .expect("scripts/check-github runs this")
        .into()
}

fn recorded() -> Vec<Request> {
    let log = std::fs::read_to_string(std::env::var_os("SQUAD_GITHUB_LOG").unwrap()).unwrap();
    let read = |line| {
        let (method, target, body) = serde_json::from_str(line).unwrap();
        Request {
            method,
            target,
            body,
            ..Request::default()
        }
    };
    BTreeSet::from_iter(log.lines())
        .into_iter()
        .map(read)
        .collect()
}

struct Description(Value);

impl Description {
    /// Returns `value` with its references followed, and closed to members that it does not list.
    fn strict(&self, value: &Value) -> Value {
        match value {
            Value::Object(map) => match map.get("$ref").and_then(Value::as_str) {
                Some(target) => self.strict(self.0.pointer(&target[1..]).unwrap()),
                None => {
                    let mut strict: Value = map
                        .iter()
                        .map(|(key, it)| (key.clone(), self.strict(it)))
                        .collect();
                    if map.contains_key("properties") {
                        strict["additionalProperties"] = json!(false);
                    }
                    strict
                }
            },
            Value::Array(items) => items.iter().map(|it| self.strict(it)).collect(),
            other => other.clone(),
        }
    }

    /// Returns the operation's id.
    fn check(&self, request: &Request) -> Result<String, String> {
        let mut segments = request.segments().split_off(2);
        // A reference's name goes on over several segments.
        if segments.get(3..5).is_some_and(|it| it == ["git", "refs"]) {
            let name = segments.split_off(5).join("/");
            segments.push(name);
        }
        let fits = |template: &str| {
            let parts: Vec<_> = template.split('/').skip(1).collect();
            parts.len() == segments.len()
                && parts
                    .iter()
                    .zip(&segments)
                    .all(|(part, it)| part.starts_with('{') || part == it)
        };
        let paths = self.0["paths"]
            .as_object()
            .unwrap()
            .iter()
            .filter(|(template, _)| fits(template));
        let (template, path) = paths
            .min_by_key(|(template, _)| template.matches('{').count())
            .ok_or("no such path")?;
        let operation = path
            .get(request.method.to_lowercase())
            .ok_or("no such method")?;

        let in_path = template
            .split('/')
            .skip(1)
            .zip(&segments)
            .filter(|(part, _)| part.starts_with('{'));
        let in_path =
            in_path.map(|(part, it)| (part.trim_matches(['{', '}']).to_owned(), it.clone()));
        let parameters = self.strict(&operation["parameters"]);
        for (name, text) in in_path.chain(request.pairs()) {
            let parameter = parameters
                .as_array()
                .into_iter()
                .flatten()
                .find(|it| it["name"] == name);
            let schema = &parameter.ok_or(format!("no parameter {name}"))?["schema"];
            let number = text
                .parse::<u64>()
                .ok()
                .filter(|_| schema["type"] == "integer");
            validate(schema, &number.map_or(json!(text), Value::from))?;
        }
        let body = &operation["requestBody"];
        match &body["content"]["application/json"]["schema"] {
            _ if request.body.is_null() && body["required"] != true => {}
            Value::Null => return Err("it takes no body".to_owned()),
            schema => validate(&self.strict(schema), &request.body)?,
        }
        Ok(operation["operationId"].to_string())
    }
}

fn validate(schema: &Value, value: &Value) -> Result<(), String> {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.set_default_draft(boon::Draft::V4);
    compiler.add_resource("urn:schema", schema.clone()).unwrap();
    let index = compiler.compile("urn:schema", &mut schemas).unwrap();
    schemas
        .validate(value, index)
        .map_err(|error| format!("{error:#}"))
}

#[test]
#[ignore = "needs scripts/check-github"]
fn rest_requests_fit_the_openapi_descriptions() {
    let requests: Vec<_> = recorded()
        .into_iter()
        .filter(|it| it.path() != "/api/graphql")
        .collect();
    for name in ["api.github.com", "ghes-3.17"] {
        let file = installed().join(format!(
            "node_modules/@octokit/openapi/generated/{name}.json"
        ));
        let description =
            Description(serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap());
        let check = |request| {
            description
                .check(request)
                .unwrap_or_else(|fault| panic!("{name}: {request:?}: {fault}"))
        };
        let operations: BTreeSet<_> = requests.iter().map(check).collect();
        assert!(
            operations.len() >= 26,
            "the tests make each of the client's calls: {operations:?}"
        );

        for (method, rest, body) in [
            ("GET", "isues", json!(null)),
            ("GET", "issues?state=opened", json!(null)),
            ("GET", "issues?limit=5", json!(null)),
            ("POST", "pulls/1/merge", json!({})),
            ("PUT", "pulls/1/merge", json!({"merge_method": "fast"})),
            ("POST", "issues", json!({"title": "A", "description": "B"})),
            ("POST", "pulls", json!({"head": "a"})),
        ] {
            let (method, target) = (method.to_owned(), format!("/api/v3/repos/o/r/{rest}"));
            let wrong = Request {
                method,
                target,
                body,
                ..Request::default()
            };
            assert!(description.check(&wrong).is_err(), "{wrong:?}");
        }
    }
}

fn graphql_faults(folder: &Path, requests: &[Value]) -> Vec<String> {
    let mut node = Command::new("node");
    node.current_dir(folder)
        .args(["--input-type=module", "-e", include_str!("graphql.mjs")]);
    let run = TestRepo::new().run(&mut node, &json!(requests).to_string());
    serde_json::from_value(run.json()).unwrap()
}

#[test]
#[ignore = "needs scripts/check-github"]
fn graphql_requests_fit_the_schema() {
    let requests = recorded()
        .into_iter()
        .filter(|it| it.path() == "/api/graphql");
    let requests: Vec<_> = requests.map(|it| it.body).collect();
    let documents: BTreeSet<_> = requests.iter().map(|it| it["query"].to_string()).collect();
    assert_eq!(
        documents.len(),
        10,
        "the tests send each of the client's documents"
    );
    assert_eq!(
        graphql_faults(&installed(), &requests),
        vec![""; requests.len()]
    );

    let mut wrong_variable = requests
        .into_iter()
        .find(|it| it["variables"]["input"].is_object())
        .unwrap();
    wrong_variable["variables"]["input"]["unknown"] = json!(1);
    let wrong_field = json!({"query": "query Viewer { viewer { logon } }", "variables": {}});
    let faults = graphql_faults(&installed(), &[wrong_variable, wrong_field]);
    assert!(
        faults[0].contains("unknown") && faults[1].contains("logon"),
        "{faults:?}"
    );
}
