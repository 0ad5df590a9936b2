//! The visited states: exact, in open-addressed tables, one for each shard of the hash.

use memmap2::MmapMut;
use multiversion::multiversion;

/// How many states have their place in a table fetched into the cache before any is looked up.
const LOOKAHEAD: usize = 32;
/// A table of at least this many words gets pages of its own.
const MAPPED: usize = 1 << 15;

/// Calls `$body` with `$words` as a constant for the common sizes, so that loops over a state's words unroll.
macro_rules! specialised {
    ($words:ident => $body:expr) => {
        $crate::engine::bfs::store::specialised!($words => $body, 1 2 3 4)
    };
    ($words:ident => $body:expr, $($size:literal)*) => {
        match $words {
            $($size => {
                let $words = $size;
                $body
            })*
            _ => $body,
        }
    };
}
pub(super) use specialised;

#[inline(always)]
fn hash(state: &[u64]) -> u64 {
    let mut hash = 0x243F_6A88_85A3_08D3;
    for word in state {
        let product = u128::from(hash ^ word) * 0x9E37_79B9_7F4A_7C15;
        hash = (product >> 64) as u64 ^ product as u64;
    }
    hash
}

/// The low bits of the hash choose the shard, and the high ones the place in it. `shards` is a power of two.
#[inline(always)]
pub fn shard_of(state: &[u64], shards: usize) -> usize {
    hash(state) as usize & (shards - 1)
}

/// Appends each state to the bucket of its shard.
pub fn route(words: usize, states: &[u64], buckets: &mut [Vec<u64>]) {
    specialised!(words => for state in states.chunks_exact(words) {
        buckets[shard_of(state, buckets.len())].extend(state.iter().copied());
    })
}

/// Zeroed words. A large table is mapped by itself, so that it starts on a cache line, can have huge pages and goes
/// back to the system as soon as it is outgrown.
enum Memory {
    Heap(Vec<u64>),
    Mapped(MmapMut),
}

impl Memory {
    fn zeroed(words: usize) -> Memory {
        let Some(Ok(pages)) = (words >= MAPPED).then(|| MmapMut::map_anon(8 * words)) else {
            return Memory::Heap(vec![0; words]);
        };
        #[cfg(target_os = "linux")]
        // A page that is read before it is written would fault twice.
        for advice in [memmap2::Advice::HugePage, memmap2::Advice::PopulateWrite] {
            pages.advise(advice).ok();
        }
        Memory::Mapped(pages)
    }

    #[inline(always)]
    fn words(&mut self) -> &mut [u64] {
        match self {
            Memory::Heap(words) => words,
            Memory::Mapped(pages) => bytemuck::cast_slice_mut(pages),
        }
    }
}

/// Slots come in groups of about a cache line. A state is compared with a whole group at once, which takes no branch
/// that depends on where in the group it is. A slot whose first word is zero is empty.
///
/// Aligned so that threads working on neighbouring shards do not share a cache line.
#[repr(align(128))]
pub struct Shard {
    table: Memory,
    groups: usize,
    count: usize,
}

const fn group_size(words: usize) -> usize {
    if words == 1 { 8 } else { 4 }
}

impl Default for Shard {
    fn default() -> Shard {
        Shard { table: Memory::Heap(Vec::new()), groups: 0, count: 0 }
    }
}

impl Shard {
    pub fn bytes(&mut self) -> usize {
        self.table.words().len() * 8
    }

    /// Adds states, and appends those that were not there yet to `fresh`.
    pub fn insert(&mut self, words: usize, states: &[u64], fresh: &mut Vec<u64>) {
        insert(self, words, states, fresh);
    }

    #[inline(always)]
    fn insert_each(&mut self, words: usize, states: &[u64], fresh: &mut Vec<u64>) {
        for block in states.chunks(LOOKAHEAD * words) {
            while (self.count + block.len() / words) * 20 > self.groups * group_size(words) * self.load() {
                self.grow(words);
            }
            let (table, before, mut homes) = (self.table.words(), fresh.len(), [0; LOOKAHEAD]);
            for (home, state) in homes.iter_mut().zip(block.chunks_exact(words)) {
                *home = home_of(state, self.groups);
                for line in (0..group_size(words) * words).step_by(8) {
                    prefetch_index::prefetch_index(&*table, *home + line);
                }
            }
            for (&home, state) in homes.iter().zip(block.chunks_exact(words)) {
                if place(table, home, state) {
                    fresh.extend(state.iter().copied());
                }
            }
            self.count += (fresh.len() - before) / words;
        }
    }

    /// A small table favours speed, and a large one memory: it gets fuller, and grows by less.
    fn is_large(&self) -> bool {
        self.groups >= 1 << 16
    }

    /// How full the table may get, in twentieths.
    fn load(&self) -> usize {
        if self.is_large() { 17 } else { 14 }
    }

    /// Groups follow the order of the hash, so this reads and writes both tables from front to back.
    #[inline(always)]
    fn grow(&mut self, words: usize) {
        self.groups += if self.is_large() { self.groups / 2 } else { self.groups.max(1) };
        let mut old = std::mem::replace(&mut self.table, Memory::zeroed(self.groups * group_size(words) * words));
        let table = self.table.words();
        for state in old.words().chunks_exact(words) {
            if state[0] != 0 {
                place(table, home_of(state, self.groups), state);
            }
        }
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn insert(shard: &mut Shard, words: usize, states: &[u64], fresh: &mut Vec<u64>) {
    specialised!(words => shard.insert_each(words, states, fresh))
}

/// The first word of the group in which the search for a state starts.
#[inline(always)]
fn home_of(state: &[u64], groups: usize) -> usize {
    ((u128::from(hash(state)) * groups as u128) >> 64) as usize * group_size(state.len()) * state.len()
}

/// Says whether the state is new.
#[inline(always)]
fn place(table: &mut [u64], mut at: usize, state: &[u64]) -> bool {
    let (words, end) = (state.len(), table.len());
    loop {
        let group = &mut table[at..][..group_size(words) * words];
        let mut known = false;
        for slot in group.chunks_exact(words) {
            known |= slot.iter().zip(state).fold(0, |differ, (a, b)| differ | (a ^ b)) == 0;
        }
        if known {
            return false;
        }
        let mut used = 0;
        for slot in group.chunks_exact(words) {
            used += usize::from(slot[0] != 0);
        }
        if used < group_size(words) {
            group[used * words..][..words].copy_from_slice(state);
            return true;
        }
        at = if at + group.len() == end { 0 } else { at + group.len() };
    }
}
