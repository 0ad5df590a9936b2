\* Evaluates the value first and once, so that an error in it is not passed over.
QuintLet(q__v, q__in(_)) == CHOOSE q__r \in {q__in(q__x) : q__x \in {q__v}} : TRUE

\* Unlike a quantifier or a disjunction, these evaluate every case.
QuintSome(q__s) == TRUE \in q__s

QuintEvery(q__s) == FALSE \notin q__s

\* Rounds toward zero.
QuintDiv(q__a, q__b) ==
  IF q__b < 0 THEN (IF q__a < 0 THEN (-q__a) \div (-q__b) ELSE -(q__a \div (-q__b)))
  ELSE (IF q__a < 0 THEN -((-q__a) \div q__b) ELSE q__a \div q__b)

\* Has the sign of the dividend.
QuintRem(q__a, q__b) ==
  LET q__m == IF q__b < 0 THEN -q__b ELSE q__b IN IF q__a < 0 THEN -((-q__a) % q__m) ELSE q__a % q__m

\* A key that is not there is an error.
QuintSet(q__f, q__k, q__v) == IF q__k \in DOMAIN q__f THEN [q__f EXCEPT ![q__k] = q__v] ELSE q__f[q__k]

QuintOnly(q__s) == CHOOSE q__x \in q__s : Cardinality(q__s) = 1

QuintRange(q__a, q__b) ==
  IF q__a <= q__b THEN [q__i \in 1..(q__b - q__a) |-> q__a + q__i - 1]
  ELSE [q__i \in 1..(q__a - q__b) |-> q__a - q__i + 1]

QuintLists(q__s, q__n) == QuintLet(q__s, LAMBDA q__t : {<<>>} \cup UNION {[1..q__i -> q__t] : q__i \in 1..q__n})

QuintSlice(q__l, q__a, q__b) ==
  CASE 0 <= q__a /\ q__a <= q__b /\ q__b <= Len(q__l) -> SubSeq(q__l, q__a + 1, q__b)

\* A set as a sequence in ascending order: numbers by size, strings as listed in QuintTexts, and the rest
\* lexicographically. TLA+ cannot ask for the kind of a value, so the first character of its text tells.
RECURSIVE QuintItems(_), QuintSorted(_), QuintLess(_, _)
QuintItems(q__s) ==
  IF q__s = {} THEN <<>>
  ELSE QuintLet(CHOOSE q__e \in q__s : TRUE,
    LAMBDA q__e : QuintLet(q__s \ {q__e}, LAMBDA q__t : <<q__e>> \o QuintItems(q__t)))
QuintSorted(q__s) == QuintLet(q__s, LAMBDA q__t : SortSeq(QuintItems(q__t), LAMBDA q__a, q__b : QuintLess(q__a, q__b)))
QuintLess(q__a, q__b) ==
  LET q__kind == SubSeq(ToString(TLCEval(q__a)), 1, 1)
      q__rank(q__t) == CHOOSE q__i \in DOMAIN QuintTexts : QuintTexts[q__i] = q__t
      q__parts(q__v) ==
        IF q__kind = "{" THEN QuintSorted(q__v)
        ELSE QuintLet(QuintSorted(DOMAIN q__v), LAMBDA q__k : [q__i \in DOMAIN q__k |-> <<q__k[q__i], q__v[q__k[q__i]]>>])
      q__before(q__x, q__y) ==
        IF q__kind = "{" THEN QuintLess(q__x, q__y)
        ELSE IF q__x[1] = q__y[1] THEN QuintLess(q__x[2], q__y[2]) ELSE QuintLess(q__x[1], q__y[1])
  IN CASE q__a = q__b -> FALSE
       [] q__a /= q__b /\ q__kind \in {"T", "F"} -> q__b
       [] q__a /= q__b /\ q__kind = "\"" -> q__rank(q__a) < q__rank(q__b)
       [] q__a /= q__b /\ q__kind \in {"{", "<", "[", "("} ->
            \E q__x \in {q__parts(q__a)}, q__y \in {q__parts(q__b)} : \E q__i \in DOMAIN q__y :
              /\ \A q__j \in 1..(q__i - 1) : q__j <= Len(q__x) /\ q__x[q__j] = q__y[q__j]
              /\ q__i > Len(q__x) \/ q__before(q__x[q__i], q__y[q__i])
       [] OTHER -> q__a < q__b

QuintFold(q__op(_, _), q__first, q__l) ==
  QuintLet(q__l, LAMBDA q__m :
    LET q__upto[q__i \in 0..Len(q__m)] ==
      IF q__i = 0 THEN q__first ELSE QuintLet(q__upto[q__i - 1], LAMBDA q__a : q__op(q__a, q__m[q__i]))
    IN q__upto[Len(q__m)])

QuintReverse(q__l) == [q__i \in 1..Len(q__l) |-> q__l[Len(q__l) + 1 - q__i]]

\* Of pairs with the same key, the greatest counts.
QuintToMap(q__s) == QuintFold(LAMBDA q__f, q__p : q__p[1] :> q__p[2] @@ q__f, <<>>, QuintSorted(q__s))
