/// One account, which may be frozen.
module bank {
  type Status = Open | Frozen
  var state: { balance: int, status: Status, withdrawals: int }

  action init = state' = { balance: 0, status: Open, withdrawals: 0 }

  action deposit(amount: int): bool = all {
    amount > 0,
    state' = { ...state, balance: state.balance + amount },
  }

  action withdraw(amount: int): bool = all {
    amount > 0,
    amount <= state.balance,
    state.status == Open,
    state' = { ...state, balance: state.balance - amount, withdrawals: state.withdrawals + 1 },
  }

  action freeze = state' = { ...state, status: Frozen }

  action step = {
    nondet amount = 0.to(3).oneOf()
    any { deposit(amount), withdraw(amount), freeze }
  }

  /// @conformance
  run withdrawRun = init
    .then(deposit(10))
    .then(withdraw(4))
    .then(all { assert(state.balance == 6), state' = state })

  /// @conformance
  run overdraftRun = init.then(deposit(1)).then(withdraw(2).fail())
}
