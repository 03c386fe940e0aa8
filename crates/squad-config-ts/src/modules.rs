//! What a config may import: the builders, and its own files inside the project.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Exception, Module};
use squad_core::code::{BUILDERS, PACKAGES};
use squad_core::{Error, Problem, Result, files, json, text};

use crate::transpile::{MARK, Script, Site, transpile};

/// The global that gives the number of an object's [`Site`].
pub const SITE_OF: &str = "__squadSite";
const EXTENSIONS: [&str; 5] = ["ts", "mts", "js", "mjs", "json"];
const MOST_SOURCE_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub struct Modules {
    project: PathBuf,
    files: Arc<Mutex<Vec<PathBuf>>>,
    pub loaded: Rc<RefCell<Loaded>>,
}

#[derive(Default)]
pub struct Loaded {
    pub scripts: HashMap<String, Script>,
    pub sites: Vec<Site>,
    /// Why the latest import failed. The engine would keep only its message.
    pub failure: Option<Error>,
    sources: HashMap<String, String>,
}

/// Returns a module's name: its path from the project, with `/`.
pub fn name_of(project: &Path, path: &Path) -> String {
    let relative = path.strip_prefix(project).unwrap_or(path);
    relative.to_string_lossy().replace('\\', "/")
}

impl Modules {
    pub fn new(project: PathBuf, files: Arc<Mutex<Vec<PathBuf>>>) -> Self {
        Self {
            project,
            files,
            loaded: Rc::default(),
        }
    }

    fn find(&self, base: &str, specifier: &str) -> Result<String> {
        let is_builders = |package: &&str| {
            specifier
                .strip_prefix(*package)
                .is_some_and(|rest| ["", "/builders"].contains(&rest))
        };
        if PACKAGES.iter().any(is_builders) {
            return Ok(PACKAGES[0].to_owned());
        }
        let refuse = |reason: &str| {
            let loaded = self.loaded.borrow();
            let mut lines = loaded
                .sources
                .get(base)
                .into_iter()
                .flat_map(|source| source.lines());
            let line =
                lines.position(|line| line.split(['"', '\'', '`']).any(|part| part == specifier));
            let message = format!("cannot import {specifier:?}: {reason}");
            Error::new(Problem::new(base, line.unwrap_or(0) + 1, message).to_string())
        };
        if !specifier.starts_with("./") && !specifier.starts_with("../") {
            return Err(
                refuse("a config has no packages, files, network or processes").hint(format!(
                    "import only {} and the project's own modules, by relative path",
                    PACKAGES[0]
                )),
            );
        }
        let mut parts: Vec<_> = base.split('/').collect();
        parts.pop();
        for part in specifier.split(['/', '\\']) {
            match part {
                "" | "." => {}
                ".." => drop(
                    parts
                        .pop()
                        .ok_or_else(|| refuse("it is outside the project"))?,
                ),
                part => parts.push(part),
            }
        }
        let path = PathBuf::from_iter(parts);
        // TypeScript has `./a.js` stand for `./a.ts`.
        let typed = (path.extension() == Some("js".as_ref())).then(|| path.with_extension("ts"));
        let completed = ["ts", "js"].map(|it| {
            [
                path.with_added_extension(it),
                path.join("index").with_extension(it),
            ]
        });
        for candidate in typed
            .into_iter()
            .chain([path.clone()])
            .chain(completed.into_iter().flatten())
        {
            if !candidate
                .extension()
                .is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known))
            {
                continue;
            }
            let file = self.project.join(&candidate);
            self.files
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(file.clone());
            if file.is_file() {
                let real = squad_os::confine(&self.project, &candidate)
                    .map_err(|error| refuse(&error.to_string()))?;
                return Ok(name_of(&self.project, &real));
            }
        }
        Err(refuse("there is no such .ts, .js or .json file"))
    }

    /// Returns the JavaScript of the module `name`.
    pub fn code(&self, name: &str) -> Result<String> {
        if name == PACKAGES[0] {
            let builders = BUILDERS
                .map(|name| format!("export const {name} = (value) => value;"))
                .concat();
            return Ok(format!(
                "{builders} export const useRole = (useRole, options) => {MARK}({SITE_OF}(options), {{ ...options, useRole }});"
            ));
        }
        let path = squad_os::confine(&self.project, Path::new(name))?;
        let bytes = files::read_limited(&path)?
            .ok_or_else(|| Error::new(format!("{name} does not exist")))?;
        let loaded = &mut *self.loaded.borrow_mut();
        if loaded.sources.values().map(String::len).sum::<usize>() + bytes.len() > MOST_SOURCE_BYTES
        {
            let limit = MOST_SOURCE_BYTES >> 20;
            return Err(Error::new(format!(
                "with {name}, the config is over the {limit} MB limit"
            ))
            .hint("keep long charters in files, and give their paths as `charter`"));
        }
        if !text::is_well_formed(&bytes) {
            return Err(Error::new(format!("{name} is not valid UTF-8")).hint("save it as UTF-8"));
        }
        let source = loaded
            .sources
            .entry(name.to_owned())
            .or_insert(text::decode(&bytes).into_owned());
        if name.ends_with(".json") {
            return Ok(format!(
                "export default {};",
                json::parse::<serde_json::Value>(name, source)?
            ));
        }
        let script = transpile(name, source, &mut loaded.sites)?;
        let code = script.code.clone();
        loaded.scripts.insert(name.to_owned(), script);
        Ok(code)
    }

    fn throw(&self, context: &Ctx, error: Error) -> rquickjs::Error {
        let thrown = Exception::throw_message(context, &error.message);
        self.loaded.borrow_mut().failure = Some(error);
        thrown
    }
}

impl Resolver for Modules {
    fn resolve<'js>(
        &mut self,
        context: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        self.find(base, name)
            .map_err(|error| self.throw(context, error))
    }
}

impl Loader for Modules {
    fn load<'js>(
        &mut self,
        context: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js>> {
        let code = self
            .code(name)
            .map_err(|error| self.throw(context, error))?;
        Module::declare(context.clone(), name, code)
    }
}
