//! Well-typed specs from a seed. Each action and each row has a line of its own, which is what shrinking removes.

use itertools::Itertools;

/// For each type, named by the variable that has it: its declaration, its literals and the ways to make one.
/// `$x` is an expression of the type of `x`, and `@x` one that may use the innermost bound `v` and `w`.
#[rustfmt::skip]
pub const GRAMMAR: &[(char, &str, &[&str], &[&str])] = &[
    ('b', "bool", &["true", "false"], &[
        "not($b)", "$b and $b", "$b or $b", "$b implies $b", "$b iff $b", "any { $b, $b }", "all { $b, $b }", "$i < $i", "$i <= $i",
        "$i > $i", "$i >= $i", "$i == $i", "$s == $s", "$m != $m", "$l == $l", "$o == $o", "$p != $p", "$r == $r", "$t == $t", "$i.in($s)",
        "$p.contains($r)", "$s.subseteq($s)", "$s.subseteq(Nat)", "$s.exists(v => @b)", "$s.forall(v => @b)", "$s.isFinite()", "assert($b)",
        "$s.in($s.powerset())", "$m.in($s.setOfMaps(Int))", "$l.in($s.allLists())", "$l.in(Set(0, 1).allListsUpTo($i % 3))",
        "($i, $t).in(tuples($s, $r.fieldNames()))", "enabled(all { $b, i' = $i })", "$b.in(Bool.filter(_ => $b))",
    ]),
    ('i', "int", &["0", "1", "2", "3", "(-1)", "(-3)", "100", "(-77)"], &[
        "$i + $i", "$i - $i", "$i * $i", "$i / $i", "$i % $i", "-$i", "($i % 4) ^ ($i % 3)", "$s.size()", "$p.size()", "$l.length()",
        "$m.get($i)", "$l[$i]", "$l.head()", "$r.n", "($i, $b)._1", "$s.getOnlyElement()", "$s.chooseSome()", "q::debug($i)",
        "$s.fold($i, (w, v) => w + @i)", "$s.fold($i, (w, v) => 2 * w - v)", "$l.foldl($i, (w, v) => w - @i)", "$l.foldr($i, (v, w) => v - w)",
        "match $o { | Some(v) => @i | None => $i }", "match $o { | None => $i | _ => $i }", "val v = $i if ($b) @i else $i", "twice(v => @i, $i)",
        "$p.fold(0, (w, x) => 3 * w + x.n)", "$s.powerset().size()", "tuples($s, $s).size()", "$s.setOfMaps(Bool).size()",
        "Set($s, $s).chooseSome().size()", "Set($l, $l).chooseSome().length()", "Set($m, $m).chooseSome().keys().size()",
    ]),
    ('t', "str", &["\"n\"", "\"t\"", "\"\""], &["$r.t", "Set($t, $t).chooseSome()"]),
    ('s', "Set[int]", &["Set()", "Set(1)", "Set(0, 2)", "Set(-3, 1, 100)"], &[
        "Set($i, $i)", "($i % 3).to($i % 4)", "$s.union($s)", "$s.intersect($s)", "$s.exclude($s)", "$s.filter(v => @b)", "$s.map(v => @i)",
        "$m.keys()", "$l.indices()", "Set($s, $s).flatten()", "$p.map(x => x.n)", "Set($i, 1).powerset().map(x => x.size())",
        "$s.fold($s, (x, v) => x.union(Set(@i)))", "tuples($s, Set(1, $i)).map(((v, w)) => v + w)",
    ]),
    ('l', "List[int]", &["[]", "[1]", "[2, -1]", "[0, 100, 0]"], &[
        "[$i, $i]", "$l.append($i)", "$l.concat($l)", "$l.tail()", "$l.replaceAt($i, $i)", "$l.slice($i, $i)", "range($i % 3, $i % 3)",
        "$l.select(v => @b)", "$s.fold([], (x, v) => x.append(v))", "Set(999, 70 * i + $i).fold([], (x, v) => x.append(v))",
    ]),
    ('m', "int -> int", &["Map()", "Map(0 -> 1)", "Map(1 -> -3, 2 -> 0)"], &[
        "Map($i -> $i, $i -> $i)", "$m.put($i, $i)", "$m.set($i, $i)", "$m.setBy($i, v => @i)", "$s.mapBy(v => @i)",
        "$s.map(v => (v % 2, @i)).setToMap()", "$s.fold($m, (x, v) => x.put(v, @i))", "Set($i).setOfMaps(Set($i, 1)).chooseSome()",
    ]),
    ('o', "Option", &["None", "Some(1)", "Some(-77)"], &["Some($i)", "Set($o, $o).chooseSome()"]),
    ('r', "{ n: int, t: str }", &["{ n: 0, t: \"n\" }", "{ n: 100, t: \"\" }"], &["{ n: $i, t: $t }", "{ ...$r, n: $i }", "$p.chooseSome()"]),
    ('p', "Set[{ n: int, t: str }]", &["Set()", "Set({ n: 1, t: \"t\" })", "Set({ n: -77, t: \"n\" }, { n: 100, t: \"t\" })"], &[
        "Set($r)", "$p.union(Set($r))", "$p.exclude($p)", "$s.map(v => { n: @i, t: $t })",
    ]),
];

const MARKDOWN_HEAD: &str = "---\nid: m\nkind: intent\nstatement: \"THE m SHALL hold.\"\n---\n";
const HELPERS: &str = "type Option = Some(int) | None\ndef twice(f, x) = f(f(x))";

pub struct Generator {
    pub rng: fastrand::Rng,
    /// Whether `v` is bound.
    bound: bool,
}

fn rule(ty: char) -> &'static (char, &'static str, &'static [&'static str], &'static [&'static str]) {
    GRAMMAR.iter().find(|rule| rule.0 == ty).unwrap_or(&GRAMMAR[0])
}

/// `x' = x` for each variable that is not `changed`.
pub fn keeping_all_but(changed: &[char]) -> String {
    GRAMMAR.iter().filter(|rule| !changed.contains(&rule.0)).map(|rule| format!("{0}' = {0}", rule.0)).join(", ")
}

impl Generator {
    pub fn new(seed: u64) -> Generator {
        Generator { rng: fastrand::Rng::with_seed(seed), bound: false }
    }

    pub(super) fn one_of<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    pub fn expr(&mut self, ty: char, depth: usize) -> String {
        let conditional = format!("if ($b) ${ty} else ${ty}");
        let form = match self.rng.usize(..if depth == 0 { 3 } else { 12 }) {
            0 => return self.one_of(rule(ty).2).into(),
            1 if ty == 'i' && self.bound => return "v".into(),
            1 | 2 => return ty.into(),
            3 => &conditional,
            _ => self.one_of(rule(ty).3),
        };
        let (mut text, mut chars) = (String::new(), form.chars());
        while let Some(c) = chars.next() {
            let outer = self.bound;
            self.bound |= c == '@';
            match "$@".contains(c).then(|| chars.next()).flatten() {
                Some(ty) => text += &format!("({})", self.expr(ty, depth - 1)),
                None => text.push(c),
            }
            self.bound = outer;
        }
        text
    }

    /// A module with a variable of each type, these conjuncts of `init`, and these further declarations.
    pub fn module(init: impl IntoIterator<Item = String>, declarations: &str) -> String {
        let vars = GRAMMAR.iter().map(|rule| format!("var {}: {}", rule.0, rule.1)).join("\n");
        format!(
            "module m {{\n{HELPERS}\n{vars}\naction init = all {{ {} }}\n{declarations}\n}}\n",
            init.into_iter().join(", ")
        )
    }

    fn initial(&mut self, ty: char) -> &'static str {
        if ty == 'i' { "0" } else { self.one_of(rule(ty).2) }
    }

    /// A guard, an effect that may use `v`, and the variables that it assigns. `i` counts up, and most conditions are
    /// waived while it is small, so that runs get somewhere before they end.
    fn transition(&mut self) -> (String, String, [char; 2]) {
        let (ty, guard) = (self.one_of(GRAMMAR).0, self.expr('b', 1));
        self.bound = true;
        let (value, count) = (self.expr(ty, 2), self.expr('i', 1));
        self.bound = false;
        let counts = if ty == 'i' { String::new() } else { format!(", i' = (i + 1 + ({count})) % 7") };
        (format!("i < 2 or ({guard})"), format!("{ty}' = ({value}){counts}"), [ty, 'i'])
    }

    fn invariant(&mut self) -> String {
        format!("i < {} or ({})", self.rng.u8(2..6), self.expr('b', 2))
    }

    pub fn quint(&mut self) -> String {
        let action = |_| {
            let (guard, effect, changed) = self.transition();
            format!("  nondet v = Set(0, 1, 3).oneOf() all {{ {guard}, {effect}, {} }},", keeping_all_but(&changed))
        };
        let step = (0..3).map(action).join("\n");
        let invariants = (0..2).map(|number| format!("invariant claim{number} = {}", self.invariant())).join("\n");
        let init = GRAMMAR.iter().map(|rule| format!("{}' = {}", rule.0, self.initial(rule.0)));
        Generator::module(init, &format!("action step = any {{\n{step}\n}}\n{invariants}"))
    }

    /// With claims of every kind but Rust's, and with variables if `data`.
    pub fn markdown(&mut self, data: bool) -> String {
        let mut text = format!("{MARKDOWN_HEAD}## Constraints\n| id | kind | expr | supersedes |\n");
        for row in 0..8 {
            let expr = match row {
                0 | 1 if data => format!("quint: state == \"a\" or {}", self.invariant()),
                0 | 1 => format!("quint: state != \"{}\"", self.one_of(&["b", "c", "d", "e"])),
                2 | 3 => format!("{}[[k{}]] ∧ [[m.k{}]]", self.one_of(&["", "¬"]), self.rng.u8(..4), self.rng.u8(..5)),
                _ => format!("**kernel:** {}", self.formula(&mut Vec::new(), 3)),
            };
            let link = if self.rng.bool() { format!("[[m.k{}]]", self.rng.u8(..10)) } else { String::new() };
            text += &format!("| k{row} | invariant | `{expr}` | {link} |\n");
        }
        text += "## Model\n### States\n- `a`\n- `b`\n- `c`\n- `d`\n- `e`\n### Transitions\n| id | from | to | inputs | guard | effect |\n";
        let states = &["a", "b", "c", "d", "e"][..if data { 2 } else { 5 }];
        for row in 0..if data { 4 } else { 7 } {
            let (from, to) = (if row == 0 { "a" } else { self.one_of(states) }, self.one_of(states));
            let cells = data
                .then(|| self.transition())
                .map(|(guard, effect, _)| format!("`v in Set(0, 1, 3)` | `quint: {guard}` | `{effect}` |"));
            text += &format!("| t{row} | {from} | {to} | {}\n", cells.unwrap_or_default());
        }
        if data {
            let rows = GRAMMAR
                .iter()
                .map(|rule| format!("| {} | `{}` | `{}` |", rule.0, rule.1, self.initial(rule.0)))
                .join("\n");
            text += &format!("## Variables\n| id | type | initial |\n{rows}\n```quint\n{HELPERS}\n```\n");
        }
        text
    }

    /// A kernel formula. `bound` has the morphisms of each variable.
    fn formula(&mut self, bound: &mut Vec<[&'static str; 3]>, depth: usize) -> String {
        let mut value = || match self.rng.usize(..bound.len() * 3 + 2) / 3 {
            var if var < bound.len() => format!("v{var}{}", self.one_of(&bound[var])),
            _ => self.one_of(&["⊥", "m.a", "m.b", "m.k1", "m.nothing", "|State|", "5"]).to_owned(),
        };
        let equation = format!("{} == {}", value(), value());
        match self.rng.usize(..if depth == 0 { 4 } else { 12 }) {
            0..=2 => equation,
            3 => {
                let path = format!("reachable(m.k{}, m.k{}, supersedes)", self.rng.u8(..9), self.rng.u8(..9));
                self.one_of(&["unique(to)", "unique(supersedes)", "acyclic(supersedes)", "resolves(supersedes)", &path])
                    .to_owned()
            }
            4 | 5 => format!("¬({})", self.formula(bound, depth - 1)),
            6 => format!("({}) ∧ ({})", self.formula(bound, depth - 1), self.formula(bound, depth - 1)),
            _ => {
                let (object, morphisms) = self.one_of(&[
                    ("Transition", ["", ".from", ".to"]),
                    ("Constraint", ["", ".traces_to", ".supersedes"]),
                    ("State", ["", "", ".emits"]),
                    ("Property", ["", "", ".derives_from"]),
                ]);
                bound.push(morphisms);
                let body = self.formula(bound, depth - 1);
                bound.pop();
                format!("{} v{} ∈ {object}: {body}", self.one_of(&["∀", "∃"]), bound.len())
            }
        }
    }
}
