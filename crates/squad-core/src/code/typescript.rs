//! Writing a config's value as TypeScript.

use serde_json::Value;

const WIDTH: usize = 80;
/// The builder that wraps each part, by its key.
const WRAPPERS: [(&str, &str); 7] = [
    ("team", "defineTeam"),
    ("agents", "defineAgent"),
    ("routing", "defineRouting"),
    ("defaults", "defineDefaults"),
    ("hooks", "defineHooks"),
    ("casting", "defineCasting"),
    ("telemetry", "defineTelemetry"),
];

/// Returns a module that exports `config`, and takes its types from the file `types`.
pub(super) fn module(config: &Value, types: &str) -> String {
    let (mut imports, mut body) = ("defineSquad".to_owned(), String::new());
    for (key, builder) in WRAPPERS.iter().filter(|(key, _)| !config[*key].is_null()) {
        imports += &format!(", {builder}");
        let call = |value, depth| format!("{builder}({})", expression(value, depth));
        let value = match &config[*key] {
            Value::Array(items) => block(
                '[',
                items.iter().map(|item| call(item, 2)).collect(),
                ']',
                1,
            ),
            value => call(value, 1),
        };
        body += &format!("  {key}: {value},\n");
    }
    format!(
        "/// <reference path=\"{types}\" />\n// After a change, run `squad build`.\nimport {{ {imports} }} from \"{}\";\n\nexport default defineSquad({{\n{body}}});\n",
        super::PACKAGES[0]
    )
}

fn expression(value: &Value, depth: usize) -> String {
    match value {
        Value::String(text) if text.contains('\n') => template(text),
        Value::Array(items) => block(
            '[',
            items
                .iter()
                .map(|item| expression(item, depth + 1))
                .collect(),
            ']',
            depth,
        ),
        Value::Object(entries) => {
            let entries =
                entries
                    .iter()
                    .filter(|(_, value)| !value.is_null())
                    .map(|(key, value)| {
                        let is_word =
                            !key.is_empty() && key.chars().all(|c| c.is_ascii_alphabetic());
                        let key = if is_word {
                            key.clone()
                        } else {
                            Value::from(&**key).to_string()
                        };
                        format!("{key}: {}", expression(value, depth + 1))
                    });
            block('{', entries.collect(), '}', depth)
        }
        _ => value.to_string(),
    }
}

fn block(open: char, items: Vec<String>, close: char, depth: usize) -> String {
    let (line, indent) = (items.join(", "), "  ".repeat(depth));
    if line.len() + indent.len() <= WIDTH && !line.contains('\n') {
        let gap = if open == '{' { " " } else { "" };
        return format!("{open}{gap}{line}{gap}{close}");
    }
    let lines: String = items
        .iter()
        .map(|item| format!("{indent}  {item},\n"))
        .collect();
    format!("{open}\n{lines}{indent}{close}")
}

/// Returns a template literal for exactly `text`, whatever line ends the config is saved with.
fn template(text: &str) -> String {
    if text.matches("\r\n").count() == text.matches('\n').count() && !text.contains("\r\r\n") {
        return template(&text.replace("\r\n", "\n")) + r#".replaceAll("\n", "\r\n")"#;
    }
    let mut literal = String::from("`");
    for character in text
        .replace('\\', r"\\")
        .replace('`', r"\`")
        .replace("${", r"\${")
        .chars()
    {
        let is_unseen =
            character.is_control() || matches!(character, '\u{feff}' | '\u{2028}' | '\u{2029}');
        if is_unseen && !matches!(character, '\n' | '\t') {
            literal.extend(character.escape_unicode());
        } else {
            literal.push(character);
        }
    }
    literal + "`"
}
