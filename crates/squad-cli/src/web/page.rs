//! The page, as one file: its script and styles cannot ask for themselves with the token.

use axum::http::header;
use axum::response::{Html, IntoResponse};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

const STYLE: &str = include_str!("../../web/style.css");
const SCRIPT: &str = concat!(
    include_str!("../../web/dom.js"),
    include_str!("../../web/team.js"),
    include_str!("../../web/runs.js"),
    include_str!("../../web/memory.js"),
    include_str!("../../web/spend.js"),
    include_str!("../../web/chat.js"),
    include_str!("../../web/app.js"),
);

pub async fn page() -> impl IntoResponse {
    // Browsers hash what they parse, in which every line ends in LF.
    let [style, script] = [STYLE, SCRIPT].map(|text| text.replace("\r\n", "\n"));
    let hash = |text| BASE64_STANDARD.encode(Sha256::digest(text));
    // Trusted Types make it an error for the script to set any text as markup.
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; connect-src 'self'; \
         img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'",
        hash(&script),
        hash(&style),
    );
    let page = format!(
        include_str!("../../web/page.html"),
        style = style,
        script = script
    );
    ([(header::CONTENT_SECURITY_POLICY, policy)], Html(page))
}
