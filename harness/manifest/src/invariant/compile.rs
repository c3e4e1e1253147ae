//! Finding the mistakes in an expression before it is run, and what it reads.

use std::thread;

use kube_cel::cel::common::ast::{CallExpr, Expr, LiteralValue, operators};

use super::field::Field;
use crate::cel::{Expression, bounded, has_function, operands, try_parse};

/// The names of the matched object: that of a CRD's rules, and that of an admission policy.
pub(super) const SELF: [&str; 2] = ["self", "object"];
const SOURCE_BYTES_MAX: usize = 4096;
const LOOP_DEPTH_MAX: usize = 4;
/// Evaluation recurses this deep, on the stack of whichever thread calls it.
const DEPTH_MAX: usize = 32;
/// Enough for the parser on any source within the limit, even without optimization.
const PARSER_STACK_BYTES: usize = 256 << 20;

/// A kind, as the document names it.
#[derive(Clone, Debug)]
pub(super) struct KindName {
    pub api_version: Option<String>,
    pub kind: String,
    /// The field of the document that first names it.
    pub origin: String,
}

/// What the expressions of one invariant read.
#[derive(Clone, Debug, Default)]
pub(super) struct Reads {
    pub has_match: bool,
    /// The matched kind, if there is one, and then those of `objects()`.
    pub kinds: Vec<KindName>,
    /// Each with the field of the document whose expression reads it.
    pub fields: Vec<(String, Field)>,
}

/// The variable that stands for `objects()` of the kind at this position.
pub(super) fn list_variable(position: usize) -> String {
    format!("@objects{position}")
}

/// Compiles `source`, which is in the field `origin` of its document.
pub(super) fn compile(source: &str, origin: &str, reads: &mut Reads) -> Result<Expression, String> {
    if source.len() > SOURCE_BYTES_MAX {
        return Err(format!("it is over the limit of {SOURCE_BYTES_MAX} bytes"));
    }
    let parse_and_check = || {
        let mut expression = try_parse(source.trim())?;
        Walk { origin, reads, loop_variables: Vec::new(), depth: 0 }.visit(&mut expression)?;
        bounded(&mut expression);
        Ok(expression)
    };
    thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(PARSER_STACK_BYTES);
        let parser = parser.spawn_scoped(scope, parse_and_check).map_err(|it| it.to_string())?;
        parser.join().unwrap_or_else(|_| Err("it is malformed".to_owned()))
    })
}

struct Walk<'a> {
    origin: &'a str,
    reads: &'a mut Reads,
    loop_variables: Vec<(String, Known)>,
    depth: usize,
}

/// What is known of an expression's value.
#[derive(Clone)]
enum Known {
    Nothing,
    /// It is the objects of the kind at this position.
    Objects(usize),
    Field(Field),
}

impl Walk<'_> {
    fn visit(&mut self, expression: &mut Expression) -> Result<Known, String> {
        if self.depth == DEPTH_MAX {
            return Err(format!("it is nested more than {DEPTH_MAX} deep"));
        }
        self.depth += 1;
        let known = self.visit_parts(expression);
        self.depth -= 1;
        known
    }

    fn visit_parts(&mut self, expression: &mut Expression) -> Result<Known, String> {
        match &mut expression.expr {
            Expr::Ident(name) => return self.variable(name),
            Expr::Struct(it) => return Err(format!("there is no type {}", it.type_name)),
            Expr::Select(select) => {
                let operand = self.visit(&mut select.operand)?;
                self.select(operand, Some(&select.field));
                return Ok(Known::Nothing);
            }
            Expr::Comprehension(it) => {
                let range = self.visit(&mut it.iter_range)?;
                if self.loop_variables.len() == LOOP_DEPTH_MAX {
                    return Err(format!("its loops are nested more than {LOOP_DEPTH_MAX} deep"));
                }
                let item = self.select(range, None);
                self.loop_variables.push((it.iter_var.clone(), item));
                self.visit(&mut it.loop_step)?;
                self.loop_variables.pop();
                return Ok(Known::Nothing);
            }
            Expr::Call(call) if call.func_name == "objects" && call.target.is_none() => {
                let position = self.kind_of(call)?;
                expression.expr = Expr::Ident(list_variable(position));
                return Ok(Known::Objects(position));
            }
            Expr::Call(call) => return self.call(call),
            _ => {}
        }
        operands(expression).into_iter().try_for_each(|it| self.visit(it).map(drop))?;
        Ok(Known::Nothing)
    }

    fn variable(&self, name: &str) -> Result<Known, String> {
        if let Some((_, known)) = self.loop_variables.iter().rfind(|(it, _)| it == name) {
            return Ok(known.clone());
        }
        match (SELF.contains(&name), self.reads.has_match) {
            (true, true) => Ok(Known::Field(Field { kind: 0, keys: Vec::new() })),
            (true, false) => Err(format!("{name} needs a kind in spec.match")),
            // A loop's own result.
            _ if name.starts_with('@') => Ok(Known::Nothing),
            _ => Err(format!("there is no variable {name}; there are self and objects('Kind')")),
        }
    }

    fn call(&mut self, call: &mut CallExpr) -> Result<Known, String> {
        let name = call.func_name.as_str();
        if let (operators::INDEX | operators::OPT_INDEX, [operand, key]) = (name, &mut *call.args) {
            let operand = self.visit(operand)?;
            self.visit(key)?;
            return Ok(match &key.expr {
                Expr::Literal(LiteralValue::String(key)) => self.select(operand, Some(key.inner())),
                Expr::Literal(LiteralValue::Int(_)) => self.select(operand, None),
                _ => Known::Nothing,
            });
        }
        let qualified = match call.target.as_deref().map(|it| &it.expr) {
            Some(Expr::Ident(prefix)) => Some(format!("{prefix}.{name}")),
            _ => None,
        };
        let is_operator = !name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        match qualified.filter(|it| has_function(it)).as_deref() {
            Some("lists.range") => return Err("lists.range has no bound on its cost".to_owned()),
            Some(_) => {}
            None if is_operator || has_function(name) => {
                call.target.iter_mut().try_for_each(|it| self.visit(it).map(drop))?;
            }
            None => return Err(format!("there is no function {name} that takes these arguments")),
        }
        call.args.iter_mut().try_for_each(|it| self.visit(it).map(drop))?;
        Ok(Known::Nothing)
    }

    /// Notes that a key of `operand` is read, or else one of its items.
    fn select(&mut self, operand: Known, key: Option<&str>) -> Known {
        match (operand, key) {
            (Known::Objects(kind), None) => Known::Field(Field { kind, keys: Vec::new() }),
            (Known::Field(field), key) => {
                let field = field.then(key);
                self.reads.fields.push((self.origin.to_owned(), field.clone()));
                Known::Field(field)
            }
            _ => Known::Nothing,
        }
    }

    /// The position of the kind that a call of `objects` names.
    fn kind_of(&mut self, call: &CallExpr) -> Result<usize, String> {
        let texts = call.args.iter().map(|arg| match &arg.expr {
            Expr::Literal(LiteralValue::String(text)) => Some(text.inner().to_owned()),
            _ => None,
        });
        let (api_version, kind) = match texts.collect::<Option<Vec<_>>>().as_deref() {
            Some([kind]) => (None, kind.clone()),
            Some([api_version, kind]) => (Some(api_version.clone()), kind.clone()),
            _ => return Err("write objects('Kind') or objects('apiVersion', 'Kind')".to_owned()),
        };
        let kinds = &mut self.reads.kinds;
        // The matched kind has a position of its own, since its objects are not a variable.
        let mut lists = kinds.iter().enumerate().skip(self.reads.has_match.into());
        let known = lists.find(|(_, it)| it.api_version == api_version && it.kind == kind);
        Ok(known.map(|(position, _)| position).unwrap_or_else(|| {
            kinds.push(KindName { api_version, kind, origin: self.origin.to_owned() });
            kinds.len() - 1
        }))
    }
}
