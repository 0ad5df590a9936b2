/// A counter that a follower trails by a few: deep and narrow.
module odometer {
  const LIMIT: int
  var ahead: int
  var behind: int

  action init = all { ahead' = 0, behind' = 0 }
  action step = any {
    all { ahead < LIMIT, ahead < behind + 3, ahead' = ahead + 1, behind' = behind },
    all { behind < ahead, behind' = behind + 1, ahead' = ahead },
  }

  val close = ahead - behind <= 3
}
