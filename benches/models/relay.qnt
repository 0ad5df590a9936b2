/// Each of N runners goes through LAPS stages and may fall back once. With fairness for each, all finish.
module relay {
  const N: int
  const LAPS: int
  val RUNNERS = 1.to(N)

  var stage: int -> int
  var fell: Set[int]

  action init = all { stage' = RUNNERS.mapBy(_ => 0), fell' = Set() }
  action advance(r) = all { stage.get(r) < LAPS, stage' = stage.setBy(r, s => s + 1), fell' = fell }
  action fall(r) = all { stage.get(r) == 1, not(fell.contains(r)), stage' = stage.set(r, 0), fell' = fell.union(Set(r)) }
  action step = { nondet r = RUNNERS.oneOf() any { advance(r), fall(r) } }

  val vars = (stage, fell)
  temporal fair = RUNNERS.forall(r => weakFair(advance(r), vars))
  temporal finishes = fair implies eventually(RUNNERS.forall(r => stage.get(r) == LAPS))
  temporal responds = fair implies (stage.get(1) == 1 leadsTo stage.get(1) == LAPS)
  /// Fails: a runner that is not fair may stop.
  temporal hasty = weakFair(advance(1), vars) implies eventually(stage.get(2) == LAPS)
}
