/// Dining philosophers who each count their meals: wide states, of which a step changes little.
module philosophers {
  const N: int
  type Hands = Thinking | Left | Both
  type Seat = { hands: Hands, hunger: int, served: List[int] }
  pure val Seats = 0.to(N - 1)
  pure def right(s) = (s + 1) % N

  var seats: int -> Seat
  var forks: int -> int

  action init = all { seats' = Seats.mapBy(_ => { hands: Thinking, hunger: 0, served: [] }), forks' = Seats.mapBy(_ => -1) }
  action reach(s, fork, before, after) = all {
    seats.get(s).hands == before, forks.get(fork) == -1,
    forks' = forks.set(fork, s),
    seats' = seats.setBy(s, seat => { ...seat, hands: after, served: seat.served.append(fork) }),
  }
  action eat(s) = all {
    seats.get(s).hands == Both,
    forks' = forks.set(s, -1).set(right(s), -1),
    seats' = seats.setBy(s, seat => { hands: Thinking, hunger: (seat.hunger + 1) % 2, served: [] }),
  }
  action step = {
    nondet s = Seats.oneOf()
    any { reach(s, s, Thinking, Left), reach(s, right(s), Left, Both), eat(s) }
  }

  val polite = Seats.forall(s => seats.get(s).hands != Both or seats.get(right(s)).hands != Both)
}
