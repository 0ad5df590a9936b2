//! Guesses that processes or values are interchangeable, so that one lemma stands for all its renamings.
//!
//! Atoms are named after the keys and elements that they are about. Swapping two constants in all names is taken for
//! a symmetry if it maps atoms to atoms and turns no known lemma into one that a sample contradicts. A wrong guess
//! can only lead to an invariant that fails its certificate.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::atoms::{Atoms, Literal};
use super::mining::Mined;

/// A lemma with more renamings than this is used as it is.
const MAX_ORBIT: usize = 500;
const MAX_DOMAIN: usize = 64;

/// Swaps that generate the group, each as the image of every atom.
#[derive(Default)]
pub struct Symmetry(Vec<Vec<usize>>);

/// An atom's name as the text between its constants, and those constants.
type Split<'a> = (Vec<&'a str>, Vec<&'a str>);

impl Symmetry {
    pub fn guess(atoms: &Atoms, mined: &Mined) -> Symmetry {
        let Ok(constant) = regex_lite::Regex::new(r#""(\\.|[^"\\])*"|-?\b\d+\b"#) else { return Symmetry::default() };
        let names: Vec<Split> = atoms
            .names()
            .map(|name| {
                (constant.split(name).collect(), constant.find_iter(name).map(|found| found.as_str()).collect())
            })
            .collect();
        let by_name: FxHashMap<_, _> = names.iter().zip(0..).collect();
        // A number has many roles. Places in names are taken to have the same role if they have the same values.
        let mut values: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
        for (text, constants) in &names {
            constants
                .iter()
                .enumerate()
                .for_each(|(place, constant)| _ = values.entry((text, place)).or_default().insert(constant));
        }
        let is_string = |constant: &str| constant.starts_with('"');
        let swap = |domain: &BTreeSet<&str>, a: &str, b: &str| {
            let image = |(text, constants): &Split| {
                let renamed = constants.iter().enumerate().map(|(place, &constant)| match constant {
                    _ if !is_string(constant) && values[&(text, place)] != *domain => constant,
                    _ if constant == a => b,
                    _ if constant == b => a,
                    _ => constant,
                });
                by_name.get(&(text.clone(), renamed.collect())).copied()
            };
            names.iter().map(image).collect::<Option<Vec<usize>>>()
        };
        let domains = values.values().filter(|domain| domain.len() <= MAX_DOMAIN).unique();
        let swaps = domains
            .flat_map(|domain| domain.iter().tuple_windows().filter_map(|(a, b)| swap(domain, a, b)).collect_vec());
        let plausible = |swap: &Vec<usize>| {
            let starts_alike = swap
                .iter()
                .enumerate()
                .all(|(atom, &image)| atoms.initial[atom].known() == atoms.initial[image].known());
            starts_alike
                && !mined.excluded.is_empty()
                && mined.excluded.iter().all(|cube| !mined.reachable.meet(&renamed(cube, swap)))
        };
        Symmetry(swaps.unique().filter(plausible).collect())
    }

    pub fn is_trivial(&self) -> bool {
        self.0.is_empty()
    }

    /// The renamings of a sorted cube, starting with itself.
    pub fn orbit(&self, cube: &[Literal]) -> Vec<Vec<Literal>> {
        Some(self.some(cube, MAX_ORBIT)).filter(|orbit| orbit.len() < MAX_ORBIT).unwrap_or_else(|| vec![cube.to_vec()])
    }

    /// About the first `count` of those.
    pub fn some(&self, cube: &[Literal], count: usize) -> Vec<Vec<Literal>> {
        let (mut orbit, mut next) = (vec![cube.to_vec()], 0);
        let mut seen: FxHashSet<_> = orbit.iter().cloned().collect();
        while next < orbit.len() && orbit.len() < count {
            let images = self
                .0
                .iter()
                .map(|swap| renamed(&orbit[next], swap))
                .filter(|image| seen.insert(image.clone()))
                .collect_vec();
            orbit.extend(images);
            next += 1;
        }
        orbit
    }
}

fn renamed(cube: &[Literal], swap: &[usize]) -> Vec<Literal> {
    cube.iter().map(|&literal| 2 * swap[literal / 2] + literal % 2).sorted_unstable().collect()
}
