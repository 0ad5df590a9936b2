//! Expressions in TLA+. A list is a sequence, a map a function, and a variant a record whose one field is its tag.

use std::collections::BTreeSet;

use itertools::Itertools;
use ustr::Ustr;

use super::Translation;
use super::names::{Names, is_plain, string};
use crate::budget::deeper;
use crate::model::{Arm, Binder, DefId, Expr, Kind, LazySet, Level, Op, Slot, Type, Value, VarId};

pub struct Printer<'a> {
    context: &'a Translation<'a>,
    def: DefId,
    /// Whether assignments give initial values.
    initial: bool,
    names: Names<'a>,
    locals: Vec<String>,
}

/// Indents all lines but the first, so that a text can follow a prefix of this width.
fn hanging(text: &str, width: usize) -> String {
    text.replace('\n', &format!("\n{:width$}", ""))
}

fn bullets(sign: &str, items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("{sign} {}", hanging(&item, 3))).join("\n")
}

fn record(fields: impl IntoIterator<Item = (Ustr, String)>) -> String {
    let fields: Vec<_> = fields.into_iter().collect();
    match &fields[..] {
        [] => "<<>>".into(),
        _ if fields.iter().all(|field| is_plain(&field.0)) => {
            format!("[{}]", fields.iter().map(|(name, value)| format!("{name} |-> {value}")).join(", "))
        }
        _ => format!("({})", fields.iter().map(|(name, value)| format!("{} :> ({value})", string(name))).join(" @@ ")),
    }
}

fn selector(field: &str) -> String {
    if is_plain(field) { format!(".{field}") } else { format!("[{}]", string(field)) }
}

/// The constants that a front end writes; compound values are built by operators.
fn constant(value: &Value) -> String {
    match value {
        Value::Bool(b) => b.to_string().to_uppercase(),
        Value::Str(text) => string(text),
        Value::Variant(tag, None) => record([(*tag, "<<>>".into())]),
        Value::Set(items) => format!("{{{}}}", items.iter().map(constant).join(", ")),
        Value::Lazy(set) if matches!(**set, LazySet::Int | LazySet::Nat) => value.to_string(),
        _ if *value < Value::Int(0) => format!("({value})"),
        _ => value.to_string(),
    }
}

impl<'a> Printer<'a> {
    pub fn new(context: &'a Translation, def: DefId, initial: bool) -> Printer<'a> {
        let mut names = context.names.inner();
        let locals = context.program.defs[def]
            .locals
            .iter()
            .map(|local| names.fresh(local.split('#').next().unwrap_or_default()))
            .collect();
        Printer { context, def, initial, names, locals }
    }

    pub fn definition(&mut self) -> String {
        let def = &self.context.program.defs[self.def];
        let params = if def.arity == 0 { String::new() } else { format!("({})", self.locals[..def.arity].join(", ")) };
        let body = if def.body.level == Level::Action { self.action(&def.body) } else { self.value(&def.body) };
        let body = if body.contains('\n') { hanging(&format!("\n{body}"), 2) } else { format!(" {body}") };
        format!("{}{params} =={body}", self.context.name_as(self.def, self.initial))
    }

    fn action(&mut self, e: &Expr) -> String {
        let block = |head: String, body: String| format!("{head}{}", hanging(&format!("\n{body}"), 2));
        deeper(|| match &e.kind {
            _ if e.level <= Level::State => self.guard(e),
            Kind::Op(Op::All, conjuncts) => bullets("/\\", conjuncts.iter().map(|conjunct| self.action(conjunct))),
            Kind::Op(Op::Any, branches) => bullets("\\/", self.branches(e, branches.iter())),
            Kind::Op(Op::Ite, args) => {
                let branches = self.branches(e, args[1..].iter());
                format!(
                    "IF {}\nTHEN {}\nELSE {}",
                    self.value(&args[0]),
                    hanging(&branches[0], 5),
                    hanging(&branches[1], 5)
                )
            }
            Kind::Match(subject, arms) => {
                let bodies = self.branches(e, arms.iter().map(|arm| &arm.body));
                let bodies = bodies.iter().map(|body| hanging(&format!("\n{body}"), 6)).collect();
                self.cases(e, subject, arms, bodies, "\n  ")
            }
            Kind::Let { slot, value, lazy: false, body } if value.partial => {
                block(format!("\\E {} \\in {{{}}} :", self.locals[*slot].clone(), self.value(value)), self.action(body))
            }
            Kind::Let { slot, value, body, .. } => {
                block(format!("LET {} == {} IN", self.locals[*slot].clone(), self.value(value)), self.action(body))
            }
            Kind::Pick { slot, set, body } => {
                block(format!("\\E {} \\in {} :", self.locals[*slot].clone(), self.atom(set)), self.action(body))
            }
            _ => self.value(e),
        })
    }

    /// A part of an action. TLC would take a disjunction there for alternative steps, and evaluate all of them.
    fn guard(&mut self, e: &Expr) -> String {
        match &e.kind {
            Kind::Op(Op::And, only) if only.len() == 1 => self.guard(&only[0]),
            Kind::Op(Op::Eq | Op::Neq | Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Not | Op::In | Op::Contains, _) => {
                self.value(e)
            }
            _ if e.level <= Level::State => format!("{} = TRUE", self.atom(e)),
            _ => self.value(e),
        }
    }

    /// `body`, which stands for `whole`, after `value` has been evaluated and given a name.
    fn after(&mut self, name: &str, value: &Expr, whole: &Expr, body: &str) -> String {
        match whole.level {
            _ if !value.partial => format!("LET {name} == {} IN {body}", self.value(value)),
            Level::Constant | Level::State => format!("QuintLet({}, LAMBDA {name} : {body})", self.value(value)),
            Level::Action => format!("\\E {name} \\in {{{}}} : {body}", self.value(value)),
            Level::Temporal => format!("LET {name} == {} IN {body}", self.value(value)),
        }
    }

    fn call(&mut self, whole: &Expr, def: DefId, args: &[Expr]) -> String {
        let name = self.context.name_as(def, self.initial);
        let argument = |arg: &Expr| if arg.partial { self.names.fresh("argument") } else { self.value(arg) };
        let texts: Vec<_> = args.iter().map(argument).collect();
        let call = if args.is_empty() { name.into() } else { format!("{name}({})", texts.join(", ")) };
        let first = args.iter().zip(&texts).filter(|(arg, _)| arg.partial);
        first.rfold(call, |call, (arg, name)| self.after(name, arg, whole, &call))
    }

    /// Each branch keeps the variables that only the others assign.
    fn branches<'e>(&mut self, whole: &Expr, branches: impl Iterator<Item = &'e Expr>) -> Vec<String> {
        let all: BTreeSet<VarId> = self.context.program.assigned(whole);
        let branch = |branch: &Expr| match all
            .difference(&self.context.program.assigned(branch))
            .map(|&var| &self.context.vars[var])
            .join(", ")
        {
            kept if kept.is_empty() => self.action(branch),
            kept => bullets("/\\", [self.action(branch), format!("UNCHANGED <<{kept}>>")]),
        };
        branches.map(branch).collect()
    }

    fn cases(&mut self, whole: &Expr, subject: &Expr, arms: &[Arm], bodies: Vec<String>, gap: &str) -> String {
        let name = self.names.fresh("subject");
        let reachable = arms.iter().zip(bodies).take_while_inclusive(|(arm, _)| arm.tag.is_some());
        let mut cases = reachable.enumerate().map(|(index, (arm, body))| match arm.tag {
            Some(tag) => format!(
                "{} \\in DOMAIN {name} -> (LET {} == {name}{} IN {body})",
                string(&tag),
                self.locals[arm.payload],
                selector(&tag)
            ),
            None => format!("{} -> ({body})", if index == 0 { "TRUE" } else { "OTHER" }),
        });
        let cases = cases.join(&format!("{gap}[] "));
        self.after(&name, subject, whole, &format!("{}CASE {cases}", gap.trim_start_matches(' ')))
    }

    /// An expression that can be an operand.
    fn atom(&mut self, e: &Expr) -> String {
        use Op::*;
        match e.kind {
            Kind::Const(_)
            | Kind::Var(_)
            | Kind::Local(_)
            | Kind::Lazy(..)
            | Kind::Record(_)
            | Kind::Field(..)
            | Kind::Item(..) => self.value(e),
            Kind::Call(_, ref args) if args.iter().all(|arg| !arg.partial) => self.value(e),
            Kind::Variant(..)
            | Kind::Op(Set | List | Tuple | Get | Nth | Size | Length | Head | Tail | Append | Update | Div | Mod, _) => {
                self.value(e)
            }
            _ => format!("({})", self.value(e)),
        }
    }

    fn list(&mut self, items: &[Expr]) -> String {
        items.iter().map(|item| self.value(item)).join(", ")
    }

    fn value(&mut self, e: &Expr) -> String {
        deeper(|| match &e.kind {
            Kind::Const(value) => constant(value),
            Kind::Var(var) => self.context.vars[*var].clone(),
            Kind::Local(slot) | Kind::Lazy(slot, _) => self.locals[*slot].clone(),
            Kind::Call(def, args) => self.call(e, *def, args),
            Kind::Op(op, args) => self.operator(e, *op, args),
            Kind::Record(fields) => record(fields.iter().map(|(name, value)| (*name, self.value(value)))),
            Kind::Field(whole, name) => format!("{}{}", self.atom(whole), selector(name)),
            Kind::With(whole, name, value) => {
                format!("[{} EXCEPT !{} = {}]", self.atom(whole), selector(name), self.value(value))
            }
            Kind::Item(tuple, index) => format!("{}[{}]", self.atom(tuple), index + 1),
            Kind::Variant(tag, payload) => record([(*tag, self.value(payload))]),
            Kind::Match(subject, arms) => {
                let bodies = arms.iter().map(|arm| self.value(&arm.body)).collect();
                self.cases(e, subject, arms, bodies, " ")
            }
            Kind::Let { slot, value, lazy: false, body } => {
                let body = self.value(body);
                self.after(&self.locals[*slot].clone(), value, e, &body)
            }
            Kind::Let { slot, value, body, .. } => {
                format!("LET {} == {} IN {}", self.locals[*slot].clone(), self.value(value), self.value(body))
            }
            Kind::Bind { binder, args, item, acc, body } => self.binder(*binder, args, *item, *acc, body),
            Kind::Values(ty, size) => {
                let size = self.atom(size);
                self.all_of(ty, &size)
            }
            Kind::Assign(var, value) => {
                format!("{}{} = {}", self.context.vars[*var], if self.initial { "" } else { "'" }, self.atom(value))
            }
            Kind::Pick { slot, set, body } => {
                format!("\\E {} \\in {} : {}", self.locals[*slot].clone(), self.atom(set), self.value(body))
            }
        })
    }

    fn binder(&mut self, binder: Binder, args: &[Expr], item: Slot, acc: Slot, body: &Expr) -> String {
        // TLC would stop at the first case that decides, and put off a filter or a function until it is used.
        let eager = body.partial && body.level <= Level::State;
        let (x, acc, subject, body) =
            (self.locals[item].clone(), self.locals[acc].clone(), self.atom(&args[0]), self.atom(body));
        let second = args.get(1).map(|arg| self.value(arg)).unwrap_or_default();
        let (each, forced) = (format!("{{({body}) : {x} \\in {subject}}}"), if eager { "TLCEval" } else { "" });
        let fold = |items: String| format!("QuintFold(LAMBDA {acc}, {x} : {body}, {second}, {items})");
        match binder {
            Binder::Exists if eager => format!("QuintSome({each})"),
            Binder::Forall if eager => format!("QuintEvery({each})"),
            Binder::Exists => format!("\\E {x} \\in {subject} : {body}"),
            Binder::Forall | Binder::Reps => format!("\\A {x} \\in {subject} : {body}"),
            Binder::Filter => format!("{forced}({{{x} \\in {subject} : {body}}})"),
            Binder::Map => each,
            Binder::MapBy => format!("{forced}([{x} \\in {subject} |-> {body}])"),
            Binder::SetBy => format!("QuintSet({subject}, {second}, LET {x} == {subject}[{second}] IN {body})"),
            Binder::Select => format!("SelectSeq({subject}, LAMBDA {x} : {body})"),
            Binder::Fold => fold(format!("QuintSorted({subject})")),
            Binder::Foldl => fold(subject),
            Binder::Foldr => fold(format!("QuintReverse({subject})")),
        }
    }

    fn operator(&mut self, whole: &Expr, op: Op, args: &[Expr]) -> String {
        use Op::*;
        let between = |this: &mut Self, sign: &str, none: &str| {
            if args.is_empty() { none.into() } else { args.iter().map(|arg| this.atom(arg)).join(sign) }
        };
        // `$1` and so on stand for the operands, and `$x` for a new bound name.
        let template = match op {
            All | Any if whole.level == Level::Action => {
                let sign = if op == All { " /\\ " } else { " \\/ " };
                return args.iter().map(|arg| format!("({})", self.guard(arg))).join(sign);
            }
            Any if whole.partial && whole.level <= Level::State => {
                return format!("QuintSome({{{}}})", self.list(args));
            }
            // The first test takes every way through the action, so that an error on any of them counts.
            Enabled if whole.partial => {
                let action = self.guard(&args[0]);
                return format!("(ENABLED (({action}) /\\ FALSE)) \\/ (ENABLED ({action}))");
            }
            Enabled => return format!("ENABLED ({})", self.guard(&args[0])),
            And | All => return between(self, " /\\ ", "TRUE"),
            Or | Any => return between(self, " \\/ ", "FALSE"),
            Tuples if args.len() > 1 => return between(self, " \\X ", ""),
            Set => return format!("{{{}}}", self.list(args)),
            List | Tuple => return format!("<<{}>>", self.list(args)),
            Map => {
                let pair = |pair: &Expr| match &pair.kind {
                    Kind::Op(Tuple, parts) => format!("{} :> {}", self.atom(&parts[0]), self.atom(&parts[1])),
                    _ => format!("QuintToMap({{{}}})", self.value(pair)),
                };
                return if args.is_empty() { "<<>>".into() } else { args.iter().rev().map(pair).join(" @@ ") };
            }
            Tuples if args.is_empty() => "{<<>>}",
            Tuples => "{<<$x>> : $x \\in $1}",
            Eq => "$1 = $2",
            Neq => "$1 /= $2",
            Not | Fail => "~$1",
            Iff => "$1 <=> $2",
            Implies => "$1 => $2",
            Ite => "IF $1 THEN $2 ELSE $3",
            Add => "$1 + $2",
            Sub => "$1 - $2",
            Mul => "$1 * $2",
            Div => "QuintDiv($1, $2)",
            Mod => "QuintRem($1, $2)",
            Pow => "$1 ^ $2",
            Neg => "-$1",
            Lt => "$1 < $2",
            Le => "$1 <= $2",
            Gt => "$1 > $2",
            Ge => "$1 >= $2",
            To => "$1 .. $2",
            Contains => "$2 \\in $1",
            In => "$1 \\in $2",
            Subseteq => "$1 \\subseteq $2",
            Union => "$1 \\cup $2",
            Intersect => "$1 \\cap $2",
            Exclude => "$1 \\ $2",
            Size => "Cardinality($1)",
            IsFinite => "QuintLet($1, LAMBDA $x : TRUE)",
            Flatten => "UNION $1",
            Powerset => "SUBSET $1",
            AllLists => "Seq($1)",
            AllListsUpTo => "QuintLists($1, $2)",
            GetOnlyElement => "QuintOnly($1)",
            ChooseSome => "Head(QuintSorted($1))",
            Get => "$1[$2]",
            Update => "QuintSet($1, $2, $3)",
            Put => "$2 :> $3 @@ $1",
            Keys | FieldNames => "DOMAIN $1",
            SetToMap => "QuintToMap($1)",
            SetOfMaps => "[$1 -> $2]",
            Nth => "$1[$2 + 1]",
            Append => "Append($1, $2)",
            Concat => "$1 \\o $2",
            Head => "Head($1)",
            Tail => "Tail($1)",
            Length => "Len($1)",
            Indices => "0 .. Len($1) - 1",
            ReplaceAt => "QuintSet($1, $2 + 1, $3)",
            Slice => "QuintSlice($1, $2, $3)",
            Range => "QuintRange($1, $2)",
            Then => "$1 \\cdot $2",
            Expect => "$1 /\\ $2'",
            Assert => "Assert($1, \"the assertion failed\")",
            Debug => "$2",
            Always => "[]$1",
            Eventually => "<>$1",
            Primed if self.initial => "$1",
            Next | Primed => "$1'",
            Observe => "$1 /\\ $2",
            Holds => "$1",
            LeadsTo => "$1 ~> $2",
            OrKeep | MustChange | WeakFair | StrongFair => {
                let framed = self.context.framed && args[0].level == Level::Action;
                let action = self.atom(&args[0]) + &if framed { self.context.frame(&args[0]) } else { String::new() };
                let value = self.value(&args[1]);
                return match op {
                    OrKeep => format!("[{action}]_<<{value}>>"),
                    MustChange => format!("<<{action}>>_<<{value}>>"),
                    _ => format!("{}F_<<{value}>>({action})", if op == WeakFair { 'W' } else { 'S' }),
                };
            }
        };
        let bound = if template.contains("$x") { self.names.fresh("x") } else { String::new() };
        let mut pieces = template.split('$');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| {
            let operand =
                piece[..1].parse::<usize>().map_or_else(|_| bound.clone(), |number| self.atom(&args[number - 1]));
            text + &operand + &piece[1..]
        })
    }

    /// The values of a type whose collections have at most `size` elements.
    fn all_of(&mut self, ty: &Type, size: &str) -> String {
        let x = self.names.fresh("x");
        let small = |set: String| format!("{{{x} \\in SUBSET {set} : Cardinality({x}) <= {size}}}");
        match ty {
            Type::Bool => "BOOLEAN".into(),
            Type::Int => "Int".into(),
            Type::Str | Type::Opaque => "STRING".into(),
            Type::Set(item) => small(self.all_of(item, size)),
            Type::List(item, _) => format!("(UNION {{[1..{x} -> {}] : {x} \\in 0..{size}}})", self.all_of(item, size)),
            Type::Map(key, value) => format!(
                "(UNION {{[{x} -> {}] : {x} \\in {}}})",
                self.all_of(value, size),
                self.all_of(&Type::Set(key.clone()), size)
            ),
            Type::Sum(tags) => {
                format!(
                    "({})",
                    tags.iter()
                        .map(|(tag, ty)| format!(
                            "{{{} : {x} \\in {}}}",
                            record([(*tag, x.clone())]),
                            self.all_of(ty, size)
                        ))
                        .join(" \\cup ")
                )
            }
            Type::Tuple(parts) if parts.is_empty() => "{<<>>}".into(),
            Type::Tuple(parts) => format!("({})", parts.iter().map(|part| self.all_of(part, size)).join(" \\X ")),
            Type::Record(fields) => {
                let built = record(fields.iter().zip(1..).map(|(field, index)| (field.0, format!("{x}[{index}]"))));
                format!(
                    "{{{built} : {x} \\in {}}}",
                    fields.iter().map(|field| self.all_of(&field.1, size)).chain(["{0}".into()]).join(" \\X ")
                )
            }
        }
    }
}
