/// A till. The third purchase, and each one after it, is cheaper.
module shop {
  type Item = { name: str, price: int }
  pure val coffee: Item = { name: "coffee", price: 3 }
  pure val cake: Item = { name: "cake", price: 5 }
  pure val DISCOUNT = 1

  var state: { stock: str -> int, sold: int, takings: int }

  action init = state' = { stock: Map("coffee" -> 2, "cake" -> 1), sold: 0, takings: 0 }

  action sell(good: Item): bool = {
    val price = if (state.sold >= 2) good.price - DISCOUNT else good.price
    all {
      state.stock.get(good.name) > 0,
      state' = { stock: state.stock.setBy(good.name, n => n - 1), sold: state.sold + 1, takings: state.takings + price },
    }
  }

  action emptyTill = state' = { ...state, takings: 0 }

  action step = {
    nondet good = Set(coffee, cake).oneOf()
    any { sell(good), emptyTill }
  }
}
