/// After a change here, run `specodelic conformance generate --cover`.
module counter {
  pure val LIMIT = 5
  var state: { count: int }

  action init = state' = { count: 0 }
  action add(amount: int): bool = all { state.count + amount <= LIMIT, state' = { count: state.count + amount } }
  action reset = state' = { count: 0 }
  action step = { nondet amount = 1.to(3).oneOf() any { add(amount), reset } }

  invariant withinLimit = state.count <= LIMIT

  /// @conformance
  run addTwice = init.then(add(2)).then(add(3)).then(all { assert(state.count == 5), state' = state })
}
