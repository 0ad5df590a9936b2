//! `--input` and `--assume`: frees variables in the initial action, and restricts what it gives.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::error::Diagnostic;
use crate::model::{At, DefId, Expr, Kind, LazySet, Level, Op, Program, Slot, Type, Value, VarId};
use crate::spec::Spec;

/// What the command line adds besides claims, each with its text.
pub struct Extras<T> {
    pub inputs: Vec<(String, T)>,
    pub assumptions: Vec<(String, T)>,
    pub observed: Vec<(String, T)>,
}

impl<T> Extras<T> {
    pub fn map<U, E>(self, mut f: impl FnMut(&T) -> Result<U, E>) -> Result<Extras<U>, E> {
        let mut each =
            |list: Vec<(String, T)>| list.into_iter().map(|(text, item)| Ok((text, f(&item)?))).try_collect();
        Ok(Extras { inputs: each(self.inputs)?, assumptions: each(self.assumptions)?, observed: each(self.observed)? })
    }
}

impl Extras<DefId> {
    pub fn apply(self, mut spec: Spec) -> Result<Spec, Diagnostic> {
        let Extras { inputs, assumptions, observed } = self;
        let (model, texts) = (&mut spec.model, |list: &[(String, _)]| list.iter().map(|item| item.0.clone()).collect());
        (spec.inputs, spec.assumptions, spec.observed) = (texts(&inputs), texts(&assumptions), observed);
        if inputs.is_empty() && assumptions.is_empty() {
            return Ok(spec);
        }
        let (at, program) = (At(model.program.defs[model.init].span), &mut model.program);
        let vars: Vec<_> = inputs.iter().map(|(text, def)| variable(program, text, *def)).try_collect()?;
        let assumed = at.op(Op::And, assumptions.iter().map(|assumption| at.call(program, assumption.1)));
        let (mut locals, mut parts) = (Vec::new(), Vec::new());
        for (&var, (_, def)) in vars.iter().zip(&inputs).unique_by(|input| input.0) {
            let (own, mut picks) = (&program.vars[var], Vec::new());
            let states = spec.diagram.as_ref().filter(|_| model.control == Some(var)).map(|diagram| &diagram.states);
            let states =
                states.map(|states| at.constant(Value::set(states.iter().map(|state| Value::str(state)).collect())));
            let mut pick = |set| {
                locals.push(own.name);
                picks.push((locals.len() - 1, set));
                at.local(locals.len() - 1)
            };
            let value = match states.or_else(|| domain(program, &assumed, var)) {
                Some(set) => pick(set),
                None => any_value(at, &own.ty, &mut pick).ok_or_else(|| {
                    Diagnostic::new(
                        "usage",
                        program.defs[*def].span,
                        format!("`{}` has no domain to range over", own.name),
                    )
                    .with_hint(format!("give it one, as in `--assume '{}.in(S)'`", own.name))
                })?,
            };
            let picked = |body, (slot, set): (Slot, Expr)| at.pick(slot, set, body);
            parts.push(picks.into_iter().rfold(at.assign(var, value), picked));
        }
        let rest = without(program, model.init, &vars, &mut FxHashMap::default());
        let chosen = at.op(Op::All, [at.call(program, rest)].into_iter().chain(parts));
        model.init = program.define_with("init", locals, at.op(Op::Observe, [chosen, at.op(Op::Primed, [assumed])]));
        Ok(spec)
    }
}

fn variable(program: &Program, text: &str, def: DefId) -> Result<VarId, Diagnostic> {
    let def = &program.defs[def];
    if let Kind::Var(var) = def.body.kind {
        return Ok(var);
    }
    let error = Diagnostic::new("usage", def.span, format!("`{text}` is no variable, so it cannot be an input"));
    Err(match program.reads(&def.body).into_iter().map(|var| format!("`{}`", program.vars[var].name)).join(", ") {
        sources if sources.is_empty() => error.with_hint("a constant gets its value from `--const`"),
        sources => error.with_hint(format!("it is derived from {sources}; free that in its place")),
    })
}

/// A copy of an action that leaves these variables unassigned.
fn without(program: &mut Program, def: DefId, vars: &[VarId], copies: &mut FxHashMap<DefId, DefId>) -> DefId {
    fn strip(program: &mut Program, e: &Expr, vars: &[VarId], copies: &mut FxHashMap<DefId, DefId>) -> Expr {
        let kind = match &e.kind {
            // It stays an action, so that an `any` around it stays a choice.
            Kind::Assign(var, _) if vars.contains(var) => {
                Kind::Op(Op::Observe, [true; 2].map(|b| At(e.span).bool(b)).into())
            }
            Kind::Call(def, args) if e.level == Level::Action => {
                Kind::Call(without(program, *def, vars, copies), args.clone())
            }
            kind => kind.map_actions(|part| strip(program, part, vars, copies)),
        };
        Expr::new(kind, e.span, &program.defs)
    }
    let copy = copies
        .get(&def)
        .copied()
        .unwrap_or_else(|| program.redefine(def, |program, body| strip(program, body, vars, copies)));
    *copies.entry(def).or_insert(copy)
}

/// A constant set that the conjuncts of an assumption keep a variable in. With one, it need not be left to a solver.
fn domain(program: &Program, assumed: &Expr, var: VarId) -> Option<Expr> {
    let (at, mut todo, mut low, mut high) = (At(assumed.span), vec![assumed], None, None);
    // It is moved to another definition, so it cannot have locals.
    let is_fixed = |e: &Expr| {
        let mut fixed = e.level == Level::Constant;
        e.walk(&mut |e| {
            fixed &=
                matches!(e.kind, Kind::Const(_) | Kind::Op(..) | Kind::Call(..) | Kind::Record(_) | Kind::Variant(..))
        });
        fixed
    };
    while let Some(e) = todo.pop() {
        match &e.kind {
            Kind::Call(def, args) if args.is_empty() => todo.push(&program.defs[*def].body),
            Kind::Op(Op::And | Op::All, parts) => todo.extend(parts),
            Kind::Op(op, sides) if sides.len() == 2 => {
                let own = sides.iter().position(|side| matches!(side.kind, Kind::Var(same) if same == var));
                let Some((own, other)) =
                    own.map(|own| (own, sides[1 - own].clone())).filter(|found| is_fixed(&found.1))
                else {
                    continue;
                };
                match (op, own) {
                    (Op::In, 0) | (Op::Contains, 1) => return Some(other),
                    (Op::Subseteq, 0) => return Some(at.op(Op::Powerset, [other])),
                    (Op::Eq, _) => return Some(at.op(Op::Set, [other])),
                    (Op::Ge | Op::Gt, 0) | (Op::Le | Op::Lt, 1) => low = Some(other),
                    (Op::Le | Op::Lt, 0) | (Op::Ge | Op::Gt, 1) => high = Some(other),
                    _ => {}
                }
            }
            _ => {}
        }
    }
    Some(at.op(Op::To, [low?, high?]))
}

/// Any value of a type without strings and collections, from picks.
fn any_value(at: At, ty: &Type, pick: &mut dyn FnMut(Expr) -> Expr) -> Option<Expr> {
    let mut named = |parts: &[(_, Type)]| {
        parts.iter().map(|(name, ty)| Some((*name, any_value(at, ty, pick)?))).collect::<Option<Vec<_>>>()
    };
    Some(match ty {
        Type::Record(fields) => at.node(Kind::Record(named(fields)?.into())),
        Type::Sum(tags) => {
            let variants =
                named(tags)?.into_iter().map(|(tag, payload)| at.node(Kind::Variant(tag, Box::new(payload))));
            pick(at.op(Op::Set, variants))
        }
        Type::Bool => pick(at.booleans()),
        Type::Int => pick(at.constant(LazySet::Int.into())),
        Type::Tuple(parts) => {
            at.op(Op::Tuple, parts.iter().map(|ty| any_value(at, ty, pick)).collect::<Option<Vec<_>>>()?)
        }
        _ => return None,
    })
}
