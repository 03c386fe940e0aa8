//! The exported value as JSON, with the line of each part.

use std::collections::HashMap;

use rquickjs::{Ctx, Function, Value};
use serde_json::{Map, Value as Json, json};
use squad_core::code::{Definition, Place};
use squad_core::{Error, Result, text};

use crate::modules::{Modules, SITE_OF};

const DEEPEST: usize = 32;
/// A value that is small in the engine can be huge as a tree, by holding one part many times.
const MOST_BYTES: usize = 32 << 20;
const BYTES_PER_PART: usize = 256;

enum Stop {
    Engine(rquickjs::Error),
    Refused(Error),
}

impl From<rquickjs::Error> for Stop {
    fn from(error: rquickjs::Error) -> Self {
        Self::Engine(error)
    }
}

struct Converter<'a, 'js> {
    modules: &'a Modules,
    site_of: Function<'js>,
    places: HashMap<String, Place>,
    bytes: usize,
}

pub fn convert<'js>(
    context: &Ctx<'js>,
    modules: &Modules,
    entry: &str,
    value: Value<'js>,
) -> rquickjs::Result<Result<Definition>> {
    let site_of = context.globals().get(SITE_OF)?;
    let mut converter = Converter {
        modules,
        site_of,
        places: HashMap::new(),
        bytes: 0,
    };
    match converter.part(&value, String::new(), (entry.to_owned(), 1), 0) {
        Ok(value) => Ok(Ok(Definition {
            value,
            places: converter.places,
        })),
        Err(Stop::Refused(error)) => Ok(Err(error)),
        Err(Stop::Engine(error)) => Err(error),
    }
}

impl<'js> Converter<'_, 'js> {
    fn part(
        &mut self,
        value: &Value<'js>,
        path: String,
        mut place: Place,
        depth: usize,
    ) -> std::result::Result<Json, Stop> {
        let refuse = |(file, line): &Place, reason: &str| {
            let name = if path.is_empty() {
                "the config".to_owned()
            } else {
                format!("`{}`", text::shorten(&path, 60))
            };
            Stop::Refused(Error::new(format!("{file}:{line}: {name} {reason}")))
        };
        let string = value
            .as_string()
            .map(rquickjs::String::to_string)
            .transpose();
        let string = string.map_err(|_| refuse(&place, "is not valid Unicode"))?;
        self.bytes += BYTES_PER_PART + path.len() + string.as_ref().map_or(0, String::len);
        if self.bytes > MOST_BYTES {
            return Err(refuse(
                &place,
                &format!(
                    "takes the config over its size limit of {} MB",
                    MOST_BYTES >> 20
                ),
            ));
        } else if depth > DEEPEST {
            return Err(refuse(&place, "contains itself, or is nested too deep"));
        } else if value.is_promise() {
            return Err(refuse(&place, "is a promise; `await` it"));
        }
        let json = if let Some(string) = string {
            string.into()
        } else if let Some(flag) = value.as_bool() {
            flag.into()
        } else if let Some(number) = value.as_number() {
            match number {
                _ if !number.is_finite() => return Err(refuse(&place, "is not a finite number")),
                _ if number == (number as i64) as f64 => (number as i64).into(),
                _ => number.into(),
            }
        } else if value.is_null() || value.is_undefined() {
            Json::Null
        } else if let Some(array) = value.as_array() {
            let mut items = Vec::new();
            // A length past 32 bits is read as a number, where `Array::len` would panic.
            for index in 0..array.as_object().get::<_, f64>("length")? as usize {
                items.push(self.part(
                    &array.get(index)?,
                    format!("{path}[{index}]"),
                    place.clone(),
                    depth + 1,
                )?);
            }
            items.into()
        } else if let Some(object) = value.as_object().filter(|_| !value.is_function()) {
            let number: Option<usize> = self.site_of.call((value.clone(),))?;
            let mut lines = HashMap::new();
            if let Some(site) =
                number.and_then(|number| self.modules.loaded.borrow().sites.get(number).cloned())
            {
                (place, lines) = ((site.file, site.line), site.keys);
            }
            let mut entries = Map::new();
            for entry in object.props::<String, Value>() {
                let (key, value) = entry?;
                let line = lines.get(&key).copied().unwrap_or(place.1);
                let path = if path.is_empty() {
                    key.clone()
                } else {
                    format!("{path}.{key}")
                };
                let json = self.part(&value, path, (place.0.clone(), line), depth + 1)?;
                if !json.is_null() {
                    entries.insert(key, json);
                }
            }
            // A regular expression has a `source`, but no keys of its own.
            match object
                .get::<_, Value>("source")?
                .as_string()
                .filter(|_| entries.is_empty())
            {
                Some(source) => json!({ "regex": source.to_string()? }),
                None => entries.into(),
            }
        } else {
            return Err(refuse(
                &place,
                &format!("is a {}, and a config holds only data", value.type_name()),
            ));
        };
        self.places.insert(path, place);
        Ok(json)
    }
}
