//! An account that never goes below zero.

#[derive(Default)]
pub struct Account {
    balance: i64,
    frozen: bool,
    withdrawals: i64,
}

#[derive(Debug)]
pub enum Refusal {
    NotPositive,
    NotCovered,
    Frozen,
}

impl Account {
    pub fn deposit(&mut self, amount: i64) -> Result<(), Refusal> {
        if amount <= 0 {
            return Err(Refusal::NotPositive);
        }
        self.balance += amount;
        Ok(())
    }

    pub fn withdraw(&mut self, amount: i64) -> Result<(), Refusal> {
        match amount {
            ..=0 => return Err(Refusal::NotPositive),
            _ if amount > self.balance => return Err(Refusal::NotCovered),
            _ if self.frozen => return Err(Refusal::Frozen),
            _ => self.balance -= amount,
        }
        self.withdrawals += 1;
        Ok(())
    }

    pub fn freeze(&mut self) {
        self.frozen = true;
    }
}

#[cfg(test)]
#[rustfmt::skip]
mod conformance;

#[cfg(test)]
type Subject = Account;

#[cfg(test)]
mod adapter {
    use super::Account;
    use super::conformance::{Implementation, State, Status};

    impl Implementation for Account {
        fn from_initial_state(State { balance, status, withdrawals }: State) -> Result<Self, String> {
            Ok(Account { balance, frozen: status == Status::Frozen, withdrawals })
        }

        fn snapshot(&self) -> State {
            let status = if self.frozen { Status::Frozen } else { Status::Open };
            State { balance: self.balance, status, withdrawals: self.withdrawals }
        }

        fn deposit(&mut self, amount: i64) -> Result<(), String> {
            Account::deposit(self, amount).map_err(|refusal| format!("{refusal:?}"))
        }

        fn withdraw(&mut self, amount: i64) -> Result<(), String> {
            Account::withdraw(self, amount).map_err(|refusal| format!("{refusal:?}"))
        }

        fn freeze(&mut self) -> Result<(), String> {
            Account::freeze(self);
            Ok(())
        }
    }
}
