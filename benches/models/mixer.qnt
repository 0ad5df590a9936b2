/// Three registers stirred by products and remainders: heavy arithmetic.
module mixer {
  const P: int
  var a: int
  var b: int
  var c: int

  action init = all { a' = 1, b' = 2, c' = 3 }
  action step = any {
    all { a' = (a * b + c) % P, b' = b, c' = c },
    all { a' = a, b' = (b * b + 7 * c + 1) % P, c' = c },
    all { a' = a, b' = b, c' = (c * 31 + a / (b + 1) + 1) % P },
  }

  val bounded = a + b + c < 3 * P
}
