//! Which folders of this machine a repository's `upstream.json` may have read.
//!
//! The file travels with a clone or a pull, so it could name the user's private team next door.
//! Consent is kept in the git directory, where nothing that is pulled can put it.

use std::path::{Path, PathBuf};

use squad_os::git::Checkout;
use squad_os::{Durability, fs, if_present};

use crate::Result;

fn record(checkout: &Checkout, source: &Path) -> PathBuf {
    use sha2::Digest;
    let digest = sha2::Sha256::digest(source.as_os_str().as_encoded_bytes());
    let name: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    checkout.common_dir.join("squad/upstreams").join(name)
}

pub(super) fn git_config(checkout: &Checkout) -> Option<String> {
    fs::read_to_string(checkout.common_dir.join("config")).ok()
}

/// Returns whether a team in `checkout` may read the canonical path `source`.
pub fn is_given(checkout: Option<&Checkout>, source: &Path) -> bool {
    checkout.is_none_or(|checkout| {
        source.starts_with(&checkout.root)
            || record(checkout, source).exists()
            || git_config(checkout).is_some_and(|config| !config.contains("[remote "))
    })
}

pub fn give(checkout: Option<&Checkout>, source: &Path) -> Result<()> {
    if let Some(checkout) = checkout {
        let (record, bytes) = (record(checkout, source), source.as_os_str());
        squad_os::write_atomic(&record, bytes.as_encoded_bytes(), Durability::Lazy)?;
    }
    Ok(())
}

pub fn withdraw(checkout: Option<&Checkout>, source: &Path) -> Result<()> {
    if let Some(checkout) = checkout {
        if_present(fs::remove_file(record(checkout, source)))?;
    }
    Ok(())
}
