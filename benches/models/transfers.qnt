/// Any account may pay any other any small amount: hundreds of action instances.
module transfers {
  const N: int
  pure val Accounts = 1.to(N)
  var balance: int -> int

  action init = balance' = Accounts.mapBy(_ => 3)
  action step = {
    nondet payer = Accounts.oneOf()
    nondet payee = Accounts.exclude(Set(payer)).oneOf()
    nondet amount = 1.to(4).oneOf()
    all {
      balance.get(payer) >= amount,
      balance' = balance.setBy(payer, b => b - amount).setBy(payee, b => b + amount),
    }
  }

  val conserved = Accounts.fold(0, (sum, a) => sum + balance.get(a)) == 3 * N
}
