//! IC3, or property-directed reachability (Bradley 2011; Eén, Mishchenko and Brayton 2011), over the atoms of a
//! finite circuit. It starts from the mined lemmas, and never tries a lemma that a sampled state contradicts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use super::Result;
use super::atoms::{Atoms, Literal};
use super::certificate::{Flaw, Lemma};
use super::mining::{self, Mined, Samples, signed};
use super::symmetry::Symmetry;
use super::system::{Escape, System};
use crate::circuit::graph::Bit;
use crate::engine::{DEFAULT_DEPTH, Optimisation, Task};
use crate::solver::sat::{Lit, Sat};

/// How many renamings of a candidate lemma are held against the samples.
const RENAMINGS_TRIED: usize = 24;

/// A sorted conjunction of literals, which stands for the states that satisfy it.
type Cube = Vec<Literal>;

/// A solver with the step in it.
struct Circuit {
    sat: Sat,
    now: Vec<Lit>,
    next: Vec<Lit>,
    inputs: Vec<Lit>,
    /// The step is taken, from a state that violates no goal.
    taken: Lit,
    /// The state violates a goal, or the step fails or escapes.
    bad: Lit,
    escapes: Lit,
    selectors: Vec<Lit>,
}

struct Frame {
    /// Switches on this frame's lemmas, and with them those of all later frames.
    active: Lit,
    /// The cubes that are known to be unreachable in this many steps, but not in more.
    /// Each comes with its renamings.
    blocked: Vec<Vec<Cube>>,
}

struct Ic3 {
    main: Circuit,
    /// Has no lemmas; it widens one state to a cube of states that do the same.
    lifter: Circuit,
    /// Frame 0 is the initial states.
    frames: Vec<Frame>,
    /// The value of each atom that is the same in all initial states.
    initially: Vec<Option<bool>>,
    reachable: Samples,
    symmetry: Symmetry,
    /// How often each literal has been in a lemma, with recent ones counting more.
    activity: Vec<f64>,
    bump: f64,
}

/// Lemmas that are inductive together with the goals, provided that a guess at symmetry is right. That guess is made
/// if `symmetric` is set, and `symmetric` is cleared if none is found.
pub fn invariant(
    task: &Task,
    system: &mut System,
    symmetric: &mut bool,
) -> Result<std::result::Result<Vec<Lemma>, Flaw>> {
    let budget = task.budget;
    let mut atoms = Atoms::new(system, budget)?;
    let mined = match task.uses(Optimisation::Lemmas).then(|| mining::mine(system, &mut atoms, budget)).transpose()? {
        Some(Err(flaw)) => return Ok(Err(flaw)),
        Some(Ok(mined)) => mined,
        None => Mined { excluded: Vec::new(), reachable: Samples::default() },
    };
    let symmetry = if *symmetric { Symmetry::guess(&atoms, &mined) } else { Symmetry::default() };
    *symmetric = !symmetry.is_trivial();
    let Mined { mut excluded, reachable } = mined;
    let (violation, step, init) = (system.violation(), system.step.clone(), system.init.taken);
    let graph = system.graph();
    let terms =
        [graph.and(step.taken, !violation), graph.any([violation, step.fails, step.escapes]), step.escapes, init];
    let terms = terms.into_iter().map(|term| atoms.blaster.bit(graph, term, budget)).collect::<Result<Vec<_>>>()?;
    let mut inputs = graph.support(terms[..2].iter().chain(&atoms.next).map(|bit| bit.node()));
    let state = graph.support(atoms.now.iter().map(|bit| bit.node()));
    inputs.retain(|id| state.binary_search(id).is_err());
    let inputs: Vec<_> = inputs.into_iter().map(Bit::of).collect();
    let circuit = || {
        let mut sat = Sat::for_small_queries(budget);
        let [now, next, inputs, selectors, terms] =
            [&atoms.now, &atoms.next, &inputs, &step.selectors, &terms[..3]].map(|bits| sat.encode(graph, bits));
        sat.require(graph, None, &atoms.blaster.valid)?;
        let (now, next, inputs, selectors, terms) = (now?, next?, inputs?, selectors?, terms?);
        Result::Ok(Circuit { sat, now, next, inputs, selectors, taken: terms[0], bad: terms[1], escapes: terms[2] })
    };
    let (mut main, lifter) = (circuit()?, circuit()?);
    let starts: Vec<_> = atoms
        .now
        .iter()
        .zip(&atoms.initial)
        .map(|(&now, &initial)| !graph.xor(now, initial))
        .chain([terms[3]])
        .collect();
    let active = main.sat.fresh();
    main.sat.require(graph, Some(active), &starts)?;
    excluded.iter().for_each(|cube| main.sat.clause(cube.iter().map(|&literal| -signed(&main.now, literal))));
    let (frames, initially) =
        (vec![Frame { active, blocked: Vec::new() }], atoms.initial.iter().map(|bit| bit.known()).collect());
    let mut ic3 =
        Ic3 { main, lifter, frames, initially, reachable, symmetry, activity: vec![0.0; atoms.literals()], bump: 1.0 };
    Ok(ic3.run(2 * task.limits.max_depth.max(DEFAULT_DEPTH))?.map(|blocked| {
        excluded.extend(blocked);
        excluded.iter().map(|cube| atoms.excluding(cube, graph)).collect()
    }))
}

impl Ic3 {
    fn run(&mut self, most_frames: usize) -> Result<std::result::Result<Vec<Cube>, Flaw>> {
        while self.frames.len() <= most_frames {
            let last = self.frames.len() - 1;
            while self.main.sat.solve([self.frames[last].active, self.main.bad], None)? {
                let Circuit { sat, selectors, escapes, .. } = &mut self.main;
                let action = selectors.iter().position(|&selector| sat.holds(selector)).filter(|_| sat.holds(*escapes));
                let cube = self.lift(&[self.lifter.bad])?;
                if !self.block(cube, last)? {
                    return Ok(Err(action.map_or(Flaw::Violated, |action| Flaw::Escape(Escape::by(action, false)))));
                }
            }
            let active = self.main.sat.fresh();
            self.main.sat.clause([-self.frames[last].active, active]);
            self.frames.push(Frame { active, blocked: Vec::new() });
            if let Some(level) = self.propagate()? {
                let orbits = self.frames.drain(level..).flat_map(|frame| frame.blocked).collect();
                return self.needed(orbits).map(Ok);
            }
        }
        Ok(Err(Flaw::NotInductive))
    }

    /// The lemmas that the goals depend on, directly or through other lemmas. Most of what IC3 learns is not needed
    /// in the end, and every lemma costs time in the certificate.
    fn needed(&mut self, orbits: Vec<Vec<Cube>>) -> Result<Vec<Cube>> {
        let Circuit { sat, now, next, taken, bad, .. } = &mut self.main;
        let switch = |orbit: &Vec<Cube>| {
            let switch = sat.fresh();
            orbit
                .iter()
                .for_each(|cube| sat.clause(cube.iter().map(|&literal| -signed(now, literal)).chain([-switch])));
            switch
        };
        let switches: Vec<_> = orbits.iter().map(switch).collect();
        let mut spare: Vec<_> =
            (0..orbits.len()).sorted_by_key(|&index| (orbits[index][0].len(), orbits[index].len())).collect();
        let (mut kept, mut duties) = (Vec::<usize>::new(), vec![vec![*bad]]);
        while let Some(duty) = duties.pop() {
            let refutes = |sat: &mut Sat, more: &[usize]| {
                sat.solve(kept.iter().chain(more).map(|&index| switches[index]).chain(duty.iter().copied()), None)
                    .map(|found| !found)
            };
            if refutes(sat, &[])? {
                continue;
            }
            if !refutes(sat, &spare)? {
                return Ok(orbits.concat());
            }
            let mut core: Vec<_> = spare.iter().copied().filter(|&index| sat.needed(switches[index])).collect();
            for position in (0..core.len()).rev() {
                let dropped = core.remove(position);
                if !refutes(sat, &core)? {
                    core.insert(position, dropped);
                }
            }
            spare.retain(|index| !core.contains(index));
            duties.extend(
                core.iter().map(|&index| {
                    orbits[index][0].iter().map(|&literal| signed(next, literal)).chain([*taken]).collect()
                }),
            );
            kept.extend(core);
        }
        Ok(kept.into_iter().flat_map(|index| orbits[index].clone()).collect())
    }

    /// The state of the last solution, cut down to what makes its step meet all of `targets`.
    fn lift(&mut self, targets: &[Lit]) -> Result<Cube> {
        let (main, lifter) = (&mut self.main, &mut self.lifter);
        let mut state: Cube =
            main.now.iter().enumerate().map(|(atom, &lit)| 2 * atom + usize::from(!main.sat.holds(lit))).collect();
        state.sort_by(|&a, &b| self.activity[b].total_cmp(&self.activity[a]));
        let inputs =
            main.inputs.iter().zip(&lifter.inputs).map(|(&own, &lit)| if main.sat.holds(own) { lit } else { -lit });
        let missed: Vec<_> = targets.iter().map(|target| -target).collect();
        if !lifter.sat.solve(inputs.chain(state.iter().map(|&literal| signed(&lifter.now, literal))), Some(&missed))? {
            state.retain(|&literal| lifter.sat.needed(signed(&lifter.now, literal)));
        }
        state.sort_unstable();
        Ok(state)
    }

    /// Whether the cube has a state that is known to be reachable.
    fn is_reached(&mut self, cube: &[Literal]) -> Result<bool> {
        let initially = |&literal: &Literal| self.initially[literal / 2].map(|value| value == (literal % 2 == 0));
        Ok(match () {
            () if self.reachable.meet(cube) => true,
            () if cube.iter().any(|literal| initially(literal) == Some(false)) => false,
            () => self.main.sat.solve(
                cube.iter().map(|&literal| signed(&self.main.now, literal)).chain([self.frames[0].active]),
                None,
            )?,
        })
    }

    /// If no state of the frame before `level` steps into the cube from outside it, a part of the cube of which that
    /// is true as well. The cube must not be reached.
    fn blocked(&mut self, cube: &[Literal], level: usize) -> Result<Option<Cube>> {
        let Circuit { sat, now, next, taken, .. } = &mut self.main;
        let mut order = cube.to_vec();
        order.sort_by(|&a, &b| self.activity[b].total_cmp(&self.activity[a]));
        let outside: Vec<_> = cube.iter().map(|&literal| -signed(now, literal)).collect();
        if sat.solve(
            [self.frames[level - 1].active, *taken]
                .into_iter()
                .chain(order.iter().map(|&literal| signed(next, literal))),
            Some(&outside),
        )? {
            return Ok(None);
        }
        let (mut core, mut rest): (Cube, Cube) =
            order.into_iter().partition(|&literal| sat.needed(signed(next, literal)));
        // Literals are put back until no reached state is left, and those that rule one out come first.
        while !rest.is_empty() && self.is_reached(&core)? {
            let telling = rest.iter().position(|&literal| {
                !self.reachable.meet(&[&core[..], &[literal]].concat())
                    && self.initially[literal / 2] == Some(literal % 2 == 1)
            });
            core.push(rest.remove(telling.unwrap_or(0)));
        }
        core.sort_unstable();
        Ok(Some(core))
    }

    /// Shows that the cube cannot be reached in `level` steps. False if it can be reached.
    fn block(&mut self, cube: Cube, level: usize) -> Result<bool> {
        let last = self.frames.len() - 1;
        let (mut obligations, mut age) = (BinaryHeap::from([(Reverse(level), 0, cube)]), 0);
        while let Some((Reverse(level), _, cube)) = obligations.pop() {
            if level == 0 || self.is_reached(&cube)? {
                return Ok(false);
            }
            age += 1;
            let known = (level..=last)
                .rev()
                .find(|&at| self.frames[at].blocked.iter().flatten().any(|lemma| subsumes(lemma, &cube)));
            let holds_to = match known {
                Some(known) => known,
                None => match self.blocked(&cube, level)? {
                    Some(core) => self.learn(core, level)?,
                    None => {
                        obligations
                            .extend([(Reverse(level - 1), age, self.predecessor(&cube)?), (Reverse(level), age, cube)]);
                        continue;
                    }
                },
            };
            // A cube that leads to a violation has to be blocked at every level, so it is tried at the next.
            obligations.extend((holds_to < last).then_some((Reverse(holds_to + 1), age, cube)));
        }
        Ok(true)
    }

    /// The states around that of the last solution, which steps into the cube.
    fn predecessor(&mut self, cube: &[Literal]) -> Result<Cube> {
        let targets: Vec<_> =
            cube.iter().map(|&literal| signed(&self.lifter.next, literal)).chain([self.lifter.taken]).collect();
        self.lift(&targets)
    }

    /// Generalises a blocked cube and adds it to the last frame at which it stays blocked, which is returned.
    fn learn(&mut self, mut cube: Cube, mut level: usize) -> Result<usize> {
        let mut order = cube.clone();
        order.sort_by(|&a, &b| self.activity[a].total_cmp(&self.activity[b]));
        for literal in order {
            let shorter: Cube = cube.iter().copied().filter(|&other| other != literal).collect();
            if shorter.len() < cube.len() && !self.is_reached(&shorter)? && !self.is_reached_renamed(&shorter) {
                cube = self.blocked(&shorter, level)?.unwrap_or(cube);
            }
        }
        while level + 1 < self.frames.len()
            && let Some(core) = self.blocked(&cube, level + 1)?
        {
            (cube, level) = (core, level + 1);
        }
        self.bump *= 1.02;
        if self.bump > 1e100 {
            self.activity.iter_mut().chain([&mut self.bump]).for_each(|score| *score *= 1e-100);
        }
        cube.iter().for_each(|&literal| self.activity[literal] += self.bump);
        self.add(cube, level);
        Ok(level)
    }

    fn add(&mut self, cube: Cube, level: usize) {
        let orbit = self.symmetry.orbit(&cube);
        for frame in &mut self.frames[..=level] {
            frame.blocked.retain(|known| !orbit.iter().any(|cube| subsumes(cube, &known[0])));
        }
        for cube in &orbit {
            self.main.sat.clause(
                cube.iter().map(|&literal| -signed(&self.main.now, literal)).chain([-self.frames[level].active]),
            );
        }
        self.frames[level].blocked.push(orbit);
    }

    /// Moves lemmas forward. A frame that is left without any of its own equals the next, and is inductive.
    fn propagate(&mut self) -> Result<Option<usize>> {
        for level in 1..self.frames.len() - 1 {
            for cube in self.frames[level].blocked.iter().map(|orbit| orbit[0].clone()).collect::<Vec<_>>() {
                if self.frames[level].blocked.iter().any(|orbit| orbit[0] == cube)
                    && let Some(core) = self.blocked(&cube, level + 1)?
                {
                    self.add(core, level + 1);
                }
            }
            if self.frames[level].blocked.is_empty() {
                return Ok(Some(level));
            }
        }
        Ok(None)
    }

    /// Whether a sample meets one of a few renamings of the cube, which multiplies the samples at little cost.
    fn is_reached_renamed(&self, cube: &[Literal]) -> bool {
        self.symmetry.some(cube, RENAMINGS_TRIED).iter().skip(1).any(|cube| self.reachable.meet(cube))
    }
}

/// Whether every state of `specific` is one of `general`.
fn subsumes(general: &[Literal], specific: &[Literal]) -> bool {
    let mut rest = specific.iter();
    general.len() <= specific.len()
        && general.iter().all(|literal| rest.find(|other| *other >= literal) == Some(literal))
}
