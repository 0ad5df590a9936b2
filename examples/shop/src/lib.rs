//! A till with a discount for regulars.

use std::collections::BTreeMap;

pub const COFFEE: i64 = 3;
pub const DISCOUNT: i64 = 1;

pub struct Till {
    stock: BTreeMap<String, i64>,
    sold: i64,
    takings: i64,
}

impl Till {
    pub fn new(stock: BTreeMap<String, i64>) -> Till {
        Till { stock, sold: 0, takings: 0 }
    }

    pub fn sell(&mut self, name: &str, price: i64) -> Result<(), String> {
        let left = self.stock.get_mut(name).filter(|left| **left > 0).ok_or(format!("there is no {name}"))?;
        *left -= 1;
        self.takings += if self.sold >= 2 { price - DISCOUNT } else { price };
        self.sold += 1;
        Ok(())
    }

    pub fn empty(&mut self) -> i64 {
        std::mem::take(&mut self.takings)
    }
}

#[cfg(test)]
#[rustfmt::skip]
mod conformance;

#[cfg(test)]
type Subject = Till;

#[cfg(test)]
mod adapter {
    use super::conformance::{Fixtures, Implementation, Item, State};
    use super::{COFFEE, DISCOUNT, Till};

    impl Implementation for Till {
        fn from_initial_state(state: State) -> Result<Self, String> {
            Ok(Till::new(state.stock))
        }

        fn snapshot(&self) -> State {
            State { stock: self.stock.clone(), sold: self.sold, takings: self.takings }
        }

        fn fixtures() -> Fixtures {
            let coffee = Item { name: "coffee".into(), price: COFFEE };
            Fixtures { coffee: Some(coffee), discount: Some(DISCOUNT), ..Fixtures::default() }
        }

        fn sell(&mut self, item: Item) -> Result<(), String> {
            Till::sell(self, &item.name, item.price)
        }

        fn empty_till(&mut self) -> Result<(), String> {
            self.empty();
            Ok(())
        }
    }
}
