//! The config's skills, in `skills/`.

use super::builder::Builder;
use super::node::Node;
use crate::{Result, skills, text};

const PREFIX: &str = "skill:";
const LONGEST_NAME: usize = 64;

pub(super) fn build(builder: &mut Builder, list: &Node) -> Result<()> {
    for node in list.items() {
        let name = text::slug(node.text("name").unwrap_or_default(), LONGEST_NAME);
        if name.is_empty()
            || name == skills::PROJECTED
            || builder.is_wanted(&format!("{PREFIX}{name}"))
        {
            return Err(node
                .get("name")
                .error("is empty or taken")
                .hint("choose another name"));
        }
        // JSON is YAML, and keeps any text a string.
        let mut file = format!("---\nname: \"{name}\"\n");
        for key in ["description", "domain", "confidence", "source", "tools"] {
            if node.get(key).is_set() {
                file += &format!("{key}: {}\n", node.value[key]);
            }
        }
        file += &format!(
            "---\n\n{}\n",
            node.text("content").unwrap_or_default().trim()
        );
        settle(builder, &name, Some(&file))?;
    }
    for name in builder.built_under(PREFIX) {
        if name == text::slug(&name, LONGEST_NAME) && !builder.is_wanted(&format!("{PREFIX}{name}"))
        {
            settle(builder, &name, None)?;
        }
    }
    Ok(())
}

fn settle(builder: &mut Builder, name: &str, wanted: Option<&str>) -> Result<()> {
    let file = builder.team.path(&format!("skills/{name}/SKILL.md"));
    builder.file(&format!("{PREFIX}{name}"), &file, wanted)
}
