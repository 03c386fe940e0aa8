//! Running a config within its limits, and saying where it failed.

use std::time::Instant;

use rquickjs::{Coerced, Context, Ctx, Module, Runtime, Value};
use squad_core::code::Definition;
use squad_core::{Error, Result, text};

use crate::Limits;
use crate::convert::convert;
use crate::modules::{Loaded, Modules, SITE_OF};
use crate::transpile::MARK;

const EXPORTS: [&str; 3] = ["default", "config", "squadConfig"];
const NODE_GLOBALS: [&str; 6] = [
    "process",
    "require",
    "fetch",
    "console",
    "__dirname",
    "module",
];

pub fn run(modules: Modules, entry: &str, limits: Limits) -> Result<Definition> {
    let code = modules.code(entry)?;
    let broken = |error: rquickjs::Error| Error::new(format!("{entry}: {error}"));
    let runtime = Runtime::new().map_err(broken)?;
    let context = Context::full(&runtime).map_err(broken)?;
    let deadline = Instant::now() + limits.time;
    runtime.set_memory_limit(limits.memory_bytes);
    runtime.set_max_stack_size(limits.stack_bytes);
    runtime.set_interrupt_handler(Some(Box::new(move || Instant::now() > deadline)));
    runtime.set_loader(modules.clone(), modules.clone());
    let outcome = context.with(|context| match export(&context, &modules, entry, code) {
        Err(rquickjs::Error::Exception) => Ok(Err(Thrown::read(&context.catch()))),
        Err(rquickjs::Error::Allocation) => Ok(Err(Thrown::out_of_memory())),
        other => other.map(Ok),
    });
    let thrown = match outcome.map_err(broken)? {
        Ok(_) if Instant::now() > deadline => return Err(too_slow(entry, limits)),
        Ok(definition) => return definition,
        Err(thrown) => thrown,
    };
    let loaded = modules.loaded.borrow();
    let place = thrown.place(&loaded).unwrap_or(entry.to_owned());
    if Instant::now() > deadline {
        return Err(too_slow(&place, limits));
    }
    Err(thrown.explain(&place, &loaded, limits))
}

pub fn too_slow(place: &str, limits: Limits) -> Error {
    Error::new(format!(
        "{place}: the config was still running after {:?}, its time limit",
        limits.time
    ))
    .hint("look for a loop that never ends")
}

fn export(
    context: &Ctx,
    modules: &Modules,
    entry: &str,
    code: String,
) -> rquickjs::Result<Result<Definition>> {
    context.eval::<(), _>(format!(
        "{{ const sites = new WeakMap(); globalThis.{MARK} = (site, object) => (sites.set(object, site), object); globalThis.{SITE_OF} = (object) => sites.get(object); }}"
    ))?;
    let (module, done) = Module::declare(context.clone(), entry, code)?.eval()?;
    match done.finish::<()>() {
        Err(rquickjs::Error::WouldBlock) => {
            return Ok(Err(Error::new(format!(
                "{entry}: the config awaits something that never happens"
            ))));
        }
        other => other?,
    }
    let exports = module.namespace()?;
    for name in EXPORTS {
        let value: Value = exports.get(name)?;
        if !value.is_undefined() {
            return convert(context, modules, entry, value);
        }
    }
    Ok(Err(Error::new(format!("{entry} exports no config"))
        .hint("end it with `export default defineSquad({ … })`")))
}

/// What the engine threw, apart from the engine.
struct Thrown {
    message: String,
    stack: String,
}

impl Thrown {
    fn out_of_memory() -> Self {
        Self {
            message: "out of memory".to_owned(),
            stack: String::new(),
        }
    }

    fn read(value: &Value) -> Self {
        match value.as_exception() {
            Some(error) => Self {
                message: error.message().unwrap_or_default(),
                stack: error.stack().unwrap_or_default(),
            },
            // With no room left for an error, the engine throws null.
            None if value.is_null() => Self::out_of_memory(),
            None => Self {
                message: value
                    .get::<Coerced<String>>()
                    .map_or("an error".to_owned(), |text| text.0),
                stack: String::new(),
            },
        }
    }

    /// Returns the innermost frame in the user's code, as `file:line`.
    fn place(&self, loaded: &Loaded) -> Option<String> {
        self.stack.lines().find_map(|frame| {
            let (rest, column) = frame.trim_end_matches(')').rsplit_once(':')?;
            let (rest, line) = rest.rsplit_once(':')?;
            let is_named = |name: &str| {
                rest.strip_suffix(name)
                    .is_some_and(|it| it.ends_with(['(', ' ']))
            };
            let (name, script) = loaded.scripts.iter().find(|(name, _)| is_named(name))?;
            Some(format!(
                "{name}:{}",
                script.source_line(line.parse().ok()?, column.parse().ok()?)
            ))
        })
    }

    fn explain(&self, place: &str, loaded: &Loaded, limits: Limits) -> Error {
        if let Some(failure) = loaded
            .failure
            .as_ref()
            .filter(|it| it.message == self.message)
        {
            return failure.clone();
        }
        let error = |message: &str| {
            Error::new(format!(
                "{place}: {}",
                text::shorten(&text::one_line(message), 500)
            ))
        };
        let missing = self.message.strip_suffix(" is not defined");
        match &*self.message {
            "out of memory" => error(&format!("the config needs more than {} MB, its memory limit", limits.memory_bytes >> 20)).hint("look for an array or a string that grows without end"),
            "Maximum call stack size exceeded" | "stack overflow" => error("the config's calls nest deeper than its stack limit").hint("look for a function that calls itself without end"),
            message if missing.is_some_and(|name| NODE_GLOBALS.contains(&name)) => error(message).hint("a config is an ES module that runs without Node: it has no environment, console, files or network"),
            message => error(message),
        }
    }
}
