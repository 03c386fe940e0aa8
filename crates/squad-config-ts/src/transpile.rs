//! TypeScript to JavaScript, with the way back to the lines that the user wrote.

use std::collections::HashMap;
use std::path::Path;

use oxc_allocator::Allocator;
use oxc_ast::ast::{ObjectExpression, ObjectPropertyKind};
use oxc_ast_visit::{Visit, walk};
use oxc_codegen::{Codegen, CodegenOptions};
use oxc_diagnostics::Diagnostics;
use oxc_parser::Parser;
use oxc_semantic::SemanticBuilder;
use oxc_span::SourceType;
use oxc_transformer::{TransformOptions, Transformer};
use squad_core::{Error, Problem, Result};

/// The global that every object literal is passed through, with the number of its [`Site`].
pub const MARK: &str = "__squadMark";
const DEEPEST_NESTING: usize = 2000;

/// Where an object literal and each of its keys stand.
#[derive(Clone)]
pub struct Site {
    pub file: String,
    pub line: usize,
    pub keys: HashMap<String, usize>,
}

pub struct Script {
    pub code: String,
    /// Line and column in `code`, then the line in the source; in order, all from 0.
    mappings: Vec<(u32, u32, u32)>,
}

impl Script {
    /// Returns the source's line for a position in the code, all counted from 1.
    pub fn source_line(&self, line: u32, column: u32) -> usize {
        let position = (line.saturating_sub(1), column.saturating_sub(1));
        let after = self.mappings.partition_point(|it| (it.0, it.1) <= position);
        let on_line = |index: usize| self.mappings.get(index).filter(|it| it.0 == position.0);
        let before = after.saturating_sub(1);
        let nearest = on_line(before)
            .or(on_line(after))
            .or(self.mappings.get(before));
        nearest.map_or(1, |it| it.2 as usize + 1)
    }
}

/// Transpiles the module `name`, and adds its object literals to `sites`.
pub fn transpile(name: &str, source: &str, sites: &mut Vec<Site>) -> Result<Script> {
    refuse_deep_nesting(name, source)?;
    let allocator = Allocator::default();
    let source_type = SourceType::ts().with_module(true);
    let parsed = Parser::new(&allocator, source, source_type).parse();
    first_error(name, source, &parsed.diagnostics)?;
    let line_ends = source.match_indices('\n').map(|(at, _)| at).collect();
    let mut marker = Marker {
        name,
        line_ends,
        sites,
        insertions: Vec::new(),
    };
    marker.visit_program(&parsed.program);
    let marked = marker.apply(source);

    let parsed = Parser::new(&allocator, &marked, source_type).parse();
    first_error(name, &marked, &parsed.diagnostics)?;
    let mut program = parsed.program;
    let analysed = SemanticBuilder::new()
        .with_check_syntax_error(true)
        .with_enum_eval(true)
        .build(&program);
    first_error(name, &marked, &analysed.diagnostics)?;
    let scoping = analysed.semantic.into_scoping();
    let transformed = Transformer::new(&allocator, Path::new(name), &TransformOptions::default())
        .build_with_scoping(scoping, &mut program);
    first_error(name, &marked, &transformed.diagnostics)?;
    let options = CodegenOptions {
        source_map_path: Some(name.into()),
        ..CodegenOptions::default()
    };
    let generated = Codegen::new().with_options(options).build(&program);
    let tokens = generated.map.iter().flat_map(|map| map.get_tokens());
    let mappings = tokens
        .map(|token| {
            (
                token.get_dst_line(),
                token.get_dst_col(),
                token.get_src_line(),
            )
        })
        .collect();
    Ok(Script {
        code: generated.code,
        mappings,
    })
}

/// Brackets in strings count too, which the limit leaves room for.
fn refuse_deep_nesting(name: &str, source: &str) -> Result<()> {
    let mut depth = 0usize;
    for (at, byte) in source.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > DEEPEST_NESTING {
            let message = format!("brackets are nested more than {DEEPEST_NESTING} deep");
            return Err(error_at(name, source, at, &message));
        }
    }
    Ok(())
}

fn first_error(name: &str, source: &str, diagnostics: &Diagnostics) -> Result<()> {
    let Some(error) = diagnostics.errors().next() else {
        return Ok(());
    };
    let at = error
        .labels
        .iter()
        .map(|label| label.offset())
        .max()
        .unwrap_or(0);
    let hint = error.help.as_ref().map(ToString::to_string);
    Err(Error {
        hint,
        ..error_at(name, source, at as usize, &error.message)
    })
}

fn error_at(name: &str, source: &str, offset: usize, message: &str) -> Error {
    let line = source
        .bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
        + 1;
    Error::new(Problem::new(name, line, message).to_string())
}

/// Wraps each object literal in a call of [`MARK`], on the lines that it already has.
struct Marker<'a> {
    name: &'a str,
    line_ends: Vec<usize>,
    sites: &'a mut Vec<Site>,
    insertions: Vec<(u32, String)>,
}

impl Marker<'_> {
    fn line(&self, offset: u32) -> usize {
        self.line_ends.partition_point(|end| *end < offset as usize) + 1
    }

    fn apply(mut self, source: &str) -> String {
        self.insertions.sort_by_key(|(at, _)| *at);
        let (mut marked, mut done) = (String::new(), 0);
        for (at, text) in self.insertions {
            marked.extend([&source[done..at as usize], &text]);
            done = at as usize;
        }
        marked + &source[done..]
    }
}

impl<'ast> Visit<'ast> for Marker<'_> {
    fn visit_object_expression(&mut self, object: &ObjectExpression<'ast>) {
        let keys = object
            .properties
            .iter()
            .filter_map(|property| match property {
                ObjectPropertyKind::ObjectProperty(it) => {
                    Some((it.key.static_name()?.into_owned(), self.line(it.span.start)))
                }
                ObjectPropertyKind::SpreadProperty(_) => None,
            });
        let site = Site {
            file: self.name.to_owned(),
            line: self.line(object.span.start),
            keys: keys.collect(),
        };
        self.insertions
            .push((object.span.start, format!(" {MARK}({},", self.sites.len())));
        self.insertions.push((object.span.end, ")".to_owned()));
        self.sites.push(site);
        walk::walk_object_expression(self, object);
    }
}
