//! The files of a repository that tell a host what to run and what to allow.

/// A host reads these in any folder between the root and the one where it starts.
const FOLDERS: [&str; 8] = [
    ".claude",
    ".codex",
    ".opencode",
    ".cursor",
    ".kiro",
    ".agents",
    ".agent",
    ".copilot",
];

const FILES: [&str; 3] = [".mcp.json", "opencode.json", "opencode.jsonc"];

/// Folders that hosts share with other tools, each with the names in it that are a host's.
const SHARED: [(&str, &[&str]); 2] = [
    (
        ".github",
        &[
            "agents",
            "copilot",
            "extensions",
            "hooks",
            "lsp.json",
            "mcp.json",
            "plugin",
            "skills",
        ],
    ),
    (".vscode", &["mcp.json", "settings.json"]),
];

/// Returns whether any host takes hooks, servers, agents, plugins or permissions from `path`.
pub fn is_host_file(path: &str) -> bool {
    // Some file systems ignore case.
    let path = path.to_lowercase();
    let names: Vec<&str> = path.split('/').collect();
    let is_shared = |pair: &[&str]| {
        (SHARED.iter()).any(|(folder, own)| *folder == pair[0] && own.contains(&pair[1]))
    };
    names.iter().any(|name| FOLDERS.contains(name))
        || names.last().is_some_and(|name| FILES.contains(name))
        || names.windows(2).any(is_shared)
}
