//! The visited states: exact, in open-addressed tables, one for each shard of the hash.

pub const SHARDS: usize = 64;
/// How many states ahead a table's slot is fetched into the cache.
const LOOKAHEAD: usize = 16;

/// Calls `$body` with `$words` as a constant for the common sizes, so that loops over a state's words unroll.
macro_rules! specialised {
    ($words:ident => $body:expr) => {
        match $words {
            1 => {
                let $words = 1;
                $body
            }
            2 => {
                let $words = 2;
                $body
            }
            3 => {
                let $words = 3;
                $body
            }
            4 => {
                let $words = 4;
                $body
            }
            _ => $body,
        }
    };
}
pub(super) use specialised;

#[inline(always)]
fn hash(state: &[u64]) -> u64 {
    let mix = |hash: u64, &word: &u64| {
        let product = u128::from(hash ^ word) * 0x9E37_79B9_7F4A_7C15;
        (product >> 64) as u64 ^ product as u64
    };
    state.iter().fold(0x243F_6A88_85A3_08D3, mix).wrapping_mul(0xD6E8_FEB8_6659_FD93)
}

/// The top bits of the hash choose the shard, and those below them the slot.
#[inline(always)]
pub fn shard_of(state: &[u64]) -> usize {
    (hash(state) >> (64 - SHARDS.ilog2())) as usize
}

/// Appends each state to the bucket of its shard.
pub fn route(words: usize, states: &[u64], buckets: &mut [Vec<u64>; SHARDS]) {
    specialised!(words => for state in states.chunks_exact(words) {
        buckets[shard_of(state)].extend_from_slice(state);
    })
}

/// Aligned so that threads working on neighbouring shards do not share a cache line.
#[derive(Default)]
#[repr(align(128))]
pub struct Shard {
    /// A slot whose first word is zero is empty.
    table: Vec<u64>,
    slots: usize,
    count: usize,
}

impl Shard {
    pub fn bytes(&self) -> usize {
        self.table.len() * 8
    }

    /// Adds states, and appends those that were not there yet to `fresh`.
    pub fn insert(&mut self, words: usize, states: &[u64], fresh: &mut Vec<u64>) {
        specialised!(words => self.insert_each(words, states, |state| fresh.extend_from_slice(state)))
    }

    #[inline(always)]
    fn slot(&self, state: &[u64]) -> usize {
        ((u128::from(hash(state) << SHARDS.ilog2()) * self.slots as u128) >> 64) as usize
    }

    #[inline(always)]
    fn insert_each(&mut self, words: usize, states: &[u64], mut on_new: impl FnMut(&[u64])) {
        let mut upcoming = states.chunks_exact(words).skip(LOOKAHEAD);
        for state in states.chunks_exact(words) {
            if let Some(later) = upcoming.next() {
                prefetch_index::prefetch_index(&self.table, self.slot(later) * words);
            }
            if self.count * 10 >= self.slots * 7 {
                self.grow(words);
            }
            if self.place(words, state) {
                self.count += 1;
                on_new(state);
            }
        }
    }

    /// Says whether the state is new.
    #[inline(always)]
    fn place(&mut self, words: usize, state: &[u64]) -> bool {
        let mut slot = self.slot(state);
        loop {
            let stored = &mut self.table[slot * words..][..words];
            if stored.iter().zip(state).fold(0, |differ, (a, b)| differ | (a ^ b)) == 0 {
                return false;
            }
            if stored[0] == 0 {
                stored.copy_from_slice(state);
                return true;
            }
            slot = if slot + 1 == self.slots { 0 } else { slot + 1 };
        }
    }

    /// Slots follow the order of the hash, so this reads and writes both tables from front to back.
    #[cold]
    fn grow(&mut self, words: usize) {
        self.slots = (self.slots * 2).max(8);
        let old = std::mem::replace(&mut self.table, vec![0; self.slots * words]);
        specialised!(words => for state in old.chunks_exact(words).filter(|state| state[0] != 0) {
            self.place(words, state);
        })
    }
}
