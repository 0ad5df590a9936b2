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
        &["Set(999 * $, 500 * y + x).fold([], (k, v) => k.append(v % 7))", "l.select(v => v != $)"],
    ),
];

#[rustfmt::skip]
const CONDITIONS: &[&str] = &[
    "$ == #", "$ == #", "$ != #", "$ > #", "$ <= #", "$ < $", "$ == $", "$ < 0", "s.contains($)", "s.size() > 1",
    "s.exists(v => v > 3 * #)", "l.length() > 1", "l.length() > 1 and l[0] == #",
];

pub const ACTIONS: usize = 5;

impl Generator {
    fn fill(&mut self, forms: &[&str]) -> String {
        let form = self.one_of(forms);
        let fill = |c| match c {
            '$' => self.one_of(&['x', 'y', 'z']),
            '#' => self.rng.digit(4),
            c => c,
        };
        form.chars().map(fill).collect()
    }

    pub fn condition(&mut self) -> String {
        format!("({})", self.fill(CONDITIONS))
    }

    /// With the actions `a0`, `a1` and so on, and these further declarations.
    pub fn protocol(&mut self, declarations: &str) -> String {
        let action = |name: &str, conjuncts: String| {
            let pick = if conjuncts.contains("w /") { "nondet w = 0.to(70).oneOf() " } else { "" };
            format!("action {name} = {pick}all {{ {conjuncts} }}\n")
        };
        let mut text = "module m {\n".to_owned();
        text.extend(VARIABLES.iter().map(|var| format!("var {}: {}\n", var.0, var.1)));
        text += &action("init", VARIABLES.iter().map(|var| format!("{}' = {}", var.0, self.fill(var.2))).join(", "));
        for number in 0..ACTIONS {
            let (name, _, _, updates) = VARIABLES[if number < 3 { number } else { self.rng.usize(..VARIABLES.len()) }];
            let guard = if self.rng.u8(..3) == 0 { self.condition() } else { "true".into() };
            let kept = VARIABLES.iter().filter(|var| var.0 != name).map(|var| format!("{0}' = {0}", var.0)).join(", ");
            text += &action(&format!("a{number}"), format!("{guard}, {name}' = ({}), {kept}", self.fill(updates)));
        }
        let step: String = (0..ACTIONS).map(|number| format!("  a{number},\n")).collect();
        text + &format!("action step = any {{\n{step}}}\n{declarations}}}\n")
    }

    pub fn safety(&mut self) -> String {
        let claim = |n| format!("invariant claim{n} = not({})\n", (0..n).map(|_| self.condition()).join(" and "));
        let claims: String = (1..3).map(claim).collect();
        self.protocol(&claims)
    }
}
