//! Generated specs of another kind: a few small variables, and actions that each touch one of them. They are finite and
//! so need no bound, and they have what the others lack: independent actions, deep violations and things to prove.

use itertools::Itertools;

use super::generate::Generator;

/// Each variable with its type, its initial values and its updates. `$` is any of the integers, `#` a digit below 4,
/// and `w` a pick that is too wide to be split into cases.
const VARIABLES: [(&str, &str, &[&str], &[&str]); 5] = [
    ("x", "int", &["0", "0", "w / 40"], &["(x + 1) % 4", "if (x < 6) x + 1 else x", "$", "#", "w / 24"]),
    ("y", "int", &["0", "1"], &["(y + 1) % 3", "(y + $) % 5", "$", "#", "if (y > -3) y - 1 else 0"]),
    ("z", "int", &["0"], &["(z + 1) % 4", "$", "#", "(x + 1) / (if (y > 0) -1 else 2)", "($ - 3) % (-2)"]),
    (
        "s",
        "Set[int]",
        &["Set(0)"],
        &["s.union(Set(x))", "Set($, 3 * $)", "s.exclude(Set($))", "s.map(v => (2 * v + 1) % 11)"],
    ),
    (
        "l",
        "List[int]",
        &["[]", "[1, 2]"],
        &[
            "Set(999 * $, 500 * y + x).fold([], (k, v) => k.append(v % 7))",
            "Set(9999, 97 * x + 31 * y + z).fold([], (k, v) => k.append(v % 7))",
            "l.select(v => v != $)",
        ],
    ),
];

#[rustfmt::skip]
const CONDITIONS: &[&str] = &[
    "$ == #", "$ == #", "$ != #", "$ > #", "$ <= #", "$ < $", "$ == $", "$ < 0", "s.contains($)", "s.size() > 1",
    "s.exists(v => v > 3 * #)", "l.length() > 1", "l.length() > 1 and l[0] == #",
];

/// The variables and conditions that come before those with collections.
const SCALARS: (usize, usize) = (3, 8);

/// `P` is a condition, `F` a formula and `A` an action. `leap` is no part of the step.
#[rustfmt::skip]
const FORMULAS: &[&str] = &[
    "always(F)", "eventually(F)", "always(eventually(P))", "eventually(always(P))", "eventually(P)", "P leadsTo P",
    "F leadsTo F", "always(P implies always(P))", "not(F)", "F and F", "F or F", "F implies F", "F iff F",
    "Set(0, 1).forall(v => eventually(x != v or P))", "always(eventually(enabled(A)))", "weakFair(A, vars)",
    "strongFair(A, x)", "always(A.orKeep($))", "always(eventually(A.mustChange(vars)))",
    "always(P implies next($) >= $)", "next(F)", "eventually(next($) == #)",
];
#[rustfmt::skip]
const FAIRNESS: &[&str] = &[
    "weakFair(A, vars)", "weakFair(A, vars)", "strongFair(A, vars)", "weakFair(step, vars)", "strongFair(A, $)",
    "always(eventually(P))",
];
const ACTIONS: &[&str] = &["a0", "a1", "a2", "a3", "a0", "a1", "a2", "a3", "any { a0, a3 }", "leap"];

impl Generator {
    fn fill(&mut self, forms: &[&str]) -> String {
        self.fill_in(forms, 0)
    }

    /// A formula inside is at most `depth` deep.
    fn fill_in(&mut self, forms: &[&str], depth: usize) -> String {
        let form = self.one_of(forms);
        let fill = |(at, c): (usize, char)| match c {
            _ if form[at + 1..].starts_with(char::is_alphabetic) => c.to_string(),
            '$' => self.one_of(&["x", "y", "z"]).into(),
            '#' => self.rng.digit(4).into(),
            'F' if depth > 0 => format!("({})", self.fill_in(FORMULAS, depth - 1)),
            'P' | 'F' => self.condition(true),
            'A' => format!("({})", self.one_of(ACTIONS)),
            c => c.into(),
        };
        form.char_indices().map(fill).collect()
    }

    fn condition(&mut self, scalar: bool) -> String {
        format!("({})", self.fill(if scalar { &CONDITIONS[..SCALARS.1] } else { CONDITIONS }))
    }

    /// With the actions `a0`, `a1` and so on, and these further declarations.
    fn protocol(&mut self, scalar: bool, declarations: &str) -> String {
        let (variables, actions) = if scalar { (&VARIABLES[..SCALARS.0], 4) } else { (&VARIABLES[..], 5) };
        let action = |name: &str, conjuncts: String| {
            let pick = if conjuncts.contains("w /") { "nondet w = 0.to(70).oneOf() " } else { "" };
            format!("action {name} = {pick}all {{ {conjuncts} }}\n")
        };
        let mut text = "module m {\n".to_owned();
        text.extend(variables.iter().map(|var| format!("var {}: {}\n", var.0, var.1)));
        text += &action("init", variables.iter().map(|var| format!("{}' = {}", var.0, self.fill(var.2))).join(", "));
        for number in 0..actions {
            let (name, _, _, updates) = if number < SCALARS.0 { variables[number] } else { self.one_of(variables) };
            let guard = if self.rng.u8(..3) == 0 { self.condition(scalar) } else { "true".into() };
            let kept = variables.iter().filter(|var| var.0 != name).map(|var| format!("{0}' = {0}", var.0)).join(", ");
            text += &action(&format!("a{number}"), format!("{guard}, {name}' = ({}), {kept}", self.fill(updates)));
        }
        let step: String = (0..actions).map(|number| format!("  a{number},\n")).collect();
        text + &format!("action step = any {{\n{step}}}\n{declarations}}}\n")
    }

    pub fn safety(&mut self) -> String {
        let claim = |n| format!("invariant claim{n} = not({})\n", (0..n).map(|_| self.condition(false)).join(" and "));
        let claims: String = (1..3).map(claim).collect();
        self.protocol(false, &claims)
    }

    /// Each action is taken at most once, so every run ends.
    pub fn race(&mut self) -> String {
        let text = self.protocol(true, "var done: Set[int]\n").replacen("all { ", "all { done' = Set(), ", 1);
        let once = |n| format!("  all {{ not(done.contains({n})), a{n}, done' = done.union(Set({n})) }},");
        (0..4).fold(text, |text, n| text.replace(&format!("  a{n},"), &once(n)))
    }

    /// With one temporal claim, named `live`.
    pub fn liveness(&mut self) -> String {
        let fairness = (0..self.rng.usize(..4)).map(|_| format!("({})", self.fill(FAIRNESS))).join(" and ");
        let (fairness, depth) = (if fairness.is_empty() { "true".into() } else { fairness }, self.rng.usize(..2));
        let declarations = format!(
            "val vars = (x, y, z)\naction leap = all {{ {}, x' = 3, y' = y, z' = z }}\ntemporal live = ({fairness}) implies ({})\n",
            self.condition(true),
            self.fill_in(FORMULAS, depth)
        );
        self.protocol(true, &declarations)
    }
}
