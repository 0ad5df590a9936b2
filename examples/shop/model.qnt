module scenarios {
  import shop.* from "./shop"

  /// @conformance
  run sellBothRun = init
    .then(sell(coffee))
    .then(sell(cake))
    .then(all { assert(state.takings == coffee.price + cake.price), state' = state })
    .then(emptyTill)
}
