/// A coordinator, which logs its decision before it tells anyone.
/// @primitive commit = [logDecision, announce]
module twoPhase {
  type Phase = Working | Prepared | Committed | Aborted
  pure val NODES = Set("a", "b")
  var state: { nodes: str -> Phase, votes: int, log: List[str] }

  def isOpen = state.log == []
  pure def everyone(phase: Phase): str -> Phase = NODES.mapBy(_ => phase)

  action init = state' = { nodes: everyone(Working), votes: 0, log: [] }

  action prepare(node: str): bool = all {
    state.nodes.get(node) == Working,
    state' = { ...state, nodes: state.nodes.set(node, Prepared), votes: state.votes + 1 },
  }

  action logDecision = all {
    isOpen,
    state.votes == NODES.size(),
    state' = { ...state, log: state.log.append("commit") },
  }

  action announce = all {
    state.log == ["commit"],
    state' = { ...state, nodes: everyone(Committed) },
  }

  action abort = all {
    isOpen,
    state' = { ...state, nodes: everyone(Aborted), log: state.log.append("abort") },
  }

  action step = {
    nondet node = NODES.oneOf()
    any { prepare(node), logDecision, announce, abort }
  }

  /// @conformance
  run commitRun = init
    .then(prepare("a"))
    .then(prepare("b"))
    .then(logDecision)
    .then(announce)
    .then(all { assert(state.nodes == everyone(Committed)), state' = state })
}
