//! Type terms with row polymorphism, and their unification.

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use crate::budget::deeper;
use crate::model::Type;

/// An index into [`Types`].
pub type Ty = usize;

/// The level of a variable that a definition is polymorphic in.
const GENERIC: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Head {
    Bool,
    Int,
    Str,
    Abstract(Ustr),
    Set,
    List,
    Map,
    /// The parameters, then the result.
    Operator,
    /// These three have one argument, a row. A tuple's labels are its positions.
    Tuple,
    Record,
    Sum,
}

#[derive(Clone, Debug)]
enum Node {
    /// Made at this depth of nested definitions; it is generalised on leaving that depth.
    Var(u32),
    Link(Ty),
    Con(Head, Vec<Ty>),
    /// Fields sorted by label, and a variable for any others.
    Row(Vec<(Ustr, Ty)>, Option<Ty>),
}

#[derive(Default)]
pub struct Types {
    nodes: Vec<Node>,
    pub level: u32,
}

impl Types {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    fn push(&mut self, node: Node) -> Ty {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn fresh(&mut self) -> Ty {
        self.push(Node::Var(self.level))
    }

    pub fn con(&mut self, head: Head, args: impl Into<Vec<Ty>>) -> Ty {
        self.push(Node::Con(head, args.into()))
    }

    pub fn with_row(&mut self, head: Head, mut fields: Vec<(Ustr, Ty)>, rest: Option<Ty>) -> Ty {
        fields.sort();
        let row = self.push(Node::Row(fields, rest));
        self.con(head, [row])
    }

    pub fn tuple(&mut self, items: impl IntoIterator<Item = Ty>) -> Ty {
        let fields = items.into_iter().zip(1..).map(|(ty, position)| (position_label(position), ty)).collect();
        self.with_row(Head::Tuple, fields, None)
    }

    fn find(&self, mut ty: Ty) -> Ty {
        while let Node::Link(next) = self.nodes[ty] {
            ty = next;
        }
        ty
    }

    pub fn shape(&self, ty: Ty) -> Option<(Head, &[Ty])> {
        if let Node::Con(head, args) = &self.nodes[self.find(ty)] { Some((*head, args)) } else { None }
    }

    pub fn row(&self, row: Ty) -> (Vec<(Ustr, Ty)>, Option<Ty>) {
        let (mut fields, mut rest) = (Vec::new(), Some(self.find(row)));
        while let Some(Node::Row(more, tail)) = rest.map(|ty| &self.nodes[ty]) {
            fields.extend(more);
            rest = tail.map(|ty| self.find(ty));
        }
        fields.sort();
        (fields, rest)
    }

    fn children(&self, ty: Ty) -> Vec<Ty> {
        match &self.nodes[ty] {
            Node::Con(_, args) => args.clone(),
            Node::Row(fields, rest) => fields.iter().map(|field| field.1).chain(*rest).collect(),
            Node::Var(_) | Node::Link(_) => Vec::new(),
        }
    }

    fn variables(&self, ty: Ty) -> Vec<Ty> {
        let (mut seen, mut todo, mut found) = (FxHashSet::default(), vec![ty], Vec::new());
        while let Some(ty) = todo.pop().map(|ty| self.find(ty)) {
            match &self.nodes[ty] {
                Node::Con(_, args) if args.is_empty() => {}
                _ if !seen.insert(ty) => {}
                Node::Var(_) => found.push(ty),
                _ => todo.extend(self.children(ty)),
            }
        }
        found
    }

    pub fn unify(&mut self, a: Ty, b: Ty) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        match (self.nodes[a].clone(), self.nodes[b].clone()) {
            _ if a == b => true,
            (Node::Var(level), _) => self.solve(a, level, b),
            (_, Node::Var(level)) => self.solve(b, level, a),
            (Node::Con(f, xs), Node::Con(g, ys)) => {
                let equal =
                    f == g && xs.len() == ys.len() && xs.iter().zip(ys).all(|(&x, y)| deeper(|| self.unify(x, y)));
                if equal && !xs.is_empty() && self.find(a) != self.find(b) {
                    // Shared parts are then compared only once.
                    self.nodes[a.max(b)] = Node::Link(a.min(b));
                }
                equal
            }
            (Node::Row(..), Node::Row(..)) => self.unify_rows(a, b),
            _ => false,
        }
    }

    fn solve(&mut self, var: Ty, level: u32, ty: Ty) -> bool {
        for inner in self.variables(ty) {
            match &mut self.nodes[inner] {
                _ if inner == var => return false,
                Node::Var(own) => *own = level.min(*own),
                _ => {}
            }
        }
        self.nodes[var] = Node::Link(ty);
        true
    }

    fn unify_rows(&mut self, a: Ty, b: Ty) -> bool {
        let ((left, left_rest), (right, right_rest)) = (self.row(a), self.row(b));
        let (mut only_left, mut only_right, mut shared) = (Vec::new(), Vec::new(), Vec::new());
        for field in left.into_iter().merge_join_by(right, |x, y| x.0.cmp(&y.0)) {
            match field {
                EitherOrBoth::Left(field) => only_left.push(field),
                EitherOrBoth::Right(field) => only_right.push(field),
                EitherOrBoth::Both(x, y) => shared.push((x.1, y.1)),
            }
        }
        let rests_agree = if left_rest == right_rest {
            only_left.is_empty() && only_right.is_empty()
        } else {
            let rest = left_rest.and(right_rest).map(|_| self.fresh());
            [(left_rest, only_right), (right_rest, only_left)].into_iter().all(|(open, missing)| match open {
                Some(open) => {
                    let row = self.push(Node::Row(missing, rest));
                    self.unify(open, row)
                }
                None => missing.is_empty(),
            })
        };
        rests_agree && shared.into_iter().all(|(x, y)| self.unify(x, y))
    }

    /// Makes `ty` polymorphic in the variables that belong to no enclosing definition. Says whether there are any.
    pub fn generalise(&mut self, ty: Ty) -> bool {
        let mut any = false;
        for var in self.variables(ty) {
            if matches!(self.nodes[var], Node::Var(level) if level > self.level) {
                (self.nodes[var], any) = (Node::Var(GENERIC), true);
            }
        }
        any
    }

    pub fn instantiate(&mut self, ty: Ty) -> Ty {
        self.copy(ty, &mut FxHashMap::default())
    }

    fn copy(&mut self, ty: Ty, copies: &mut FxHashMap<Ty, Ty>) -> Ty {
        let ty = self.find(ty);
        if let Some(&copy) = copies.get(&ty) {
            return copy;
        }
        let mut inner = |this: &mut Self, ty| deeper(|| this.copy(ty, copies));
        let node = match self.nodes[ty].clone() {
            Node::Var(GENERIC) => Node::Var(self.level),
            Node::Con(head, args) if !args.is_empty() => {
                Node::Con(head, args.into_iter().map(|a| inner(self, a)).collect())
            }
            Node::Row(fields, rest) => Node::Row(
                fields.into_iter().map(|(label, ty)| (label, inner(self, ty))).collect(),
                rest.map(|rest| inner(self, rest)),
            ),
            _ => return ty,
        };
        let copy = self.push(node);
        copies.insert(ty, copy);
        copy
    }

    /// The type as Quint writes it; what lies very deep is left out.
    pub fn show(&self, ty: Ty) -> String {
        self.write(ty, 6)
    }

    fn write(&self, ty: Ty, depth: usize) -> String {
        let Some((head, args)) = self.shape(ty) else { return "_".into() };
        let part = |ty: Ty| if depth == 0 { "..".into() } else { self.write(ty, depth - 1) };
        let row = |between: &str, field: &dyn Fn(Ustr, String) -> String| {
            let (fields, rest) = self.row(args[0]);
            fields.into_iter().map(|(label, ty)| field(label, part(ty))).chain(rest.map(|_| "..".into())).join(between)
        };
        match head {
            Head::Bool | Head::Int | Head::Str => format!("{head:?}").to_lowercase(),
            Head::Abstract(name) => name.to_string(),
            Head::Set | Head::List => format!("{head:?}[{}]", part(args[0])),
            Head::Map => format!("({} -> {})", part(args[0]), part(args[1])),
            Head::Operator => {
                let (params, result) = args.split_at(args.len() - 1);
                format!("({}) => {}", params.iter().map(|&ty| part(ty)).join(", "), part(result[0]))
            }
            Head::Tuple => format!("({})", row(", ", &|_, ty| ty)),
            Head::Record => format!("{{ {} }}", row(", ", &|label, ty| format!("{label}: {ty}"))),
            Head::Sum => row(" | ", &|tag, ty| if ty == "()" { tag.to_string() } else { format!("{tag}({ty})") }),
        }
    }

    /// The type in the model's terms; `None` if it has more than `room` parts.
    pub fn export(&self, ty: Ty, room: &mut usize) -> Option<Type> {
        *room = room.checked_sub(1)?;
        let Some((head, args)) = self.shape(ty) else { return Some(Type::Opaque) };
        let mut part = |ty: Ty| deeper(|| self.export(ty, room));
        let mut fields =
            |row| self.row(row).0.into_iter().map(|(label, ty)| Some((label, part(ty)?))).collect::<Option<Vec<_>>>();
        Some(match head {
            Head::Bool => Type::Bool,
            Head::Int => Type::Int,
            Head::Str => Type::Str,
            Head::Abstract(_) | Head::Operator => Type::Opaque,
            Head::Tuple => Type::Tuple(fields(args[0])?.into_iter().map(|field| field.1).collect()),
            Head::Record => Type::Record(fields(args[0])?),
            Head::Sum => Type::Sum(fields(args[0])?),
            Head::Set => Type::Set(Box::new(part(args[0])?)),
            Head::List => Type::List(Box::new(part(args[0])?), None),
            Head::Map => Type::Map(Box::new(part(args[0])?), Box::new(part(args[1])?)),
        })
    }
}

/// Padded, so that labels sort as positions do.
pub fn position_label(position: usize) -> Ustr {
    format!("{position:06}").into()
}
