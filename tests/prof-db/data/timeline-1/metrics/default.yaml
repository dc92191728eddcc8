version: 0
inputs:
  - &m0-sum-execution
    metric: "CPUTIME (sec)"
    scope: execution
    formula: $$
    combine: sum
  - &m0-sum-lex_aware
    metric: "CPUTIME (sec)"
    scope: lex_aware
    formula: $$
    combine: sum
  - &m0-sum-function
    metric: "CPUTIME (sec)"
    scope: function
    formula: $$
    combine: sum
  - &m1-sum-execution
    metric: "GKER (sec)"
    scope: execution
    formula: $$
    combine: sum
  - &m1-sum-lex_aware
    metric: "GKER (sec)"
    scope: lex_aware
    formula: $$
    combine: sum
  - &m1-sum-function
    metric: "GKER (sec)"
    scope: function
    formula: $$
    combine: sum
  - &m2-sum-execution
    metric: "Bytes"
    scope: execution
    formula: $$
    combine: sum
  - &m2-sum-lex_aware
    metric: "Bytes"
    scope: lex_aware
    formula: $$
    combine: sum
  - &m2-sum-function
    metric: "Bytes"
    scope: function
    formula: $$
    combine: sum
roots:
  - name: "CPUTIME (sec)"
    description: "CPUTIME (sec)"
    variants:
      Sum:
        render: [number, percent]
        formula:
          inclusive:
            standard: *m0-sum-execution
          exclusive:
            custom: *m0-sum-lex_aware
            standard: *m0-sum-function
  - name: "GKER (sec)"
    description: "GKER (sec)"
    variants:
      Sum:
        render: [number, percent]
        formula:
          inclusive:
            standard: *m1-sum-execution
          exclusive:
            custom: *m1-sum-lex_aware
            standard: *m1-sum-function
  - name: "Bytes"
    description: "Bytes"
    variants:
      Sum:
        render: [number, percent]
        formula:
          inclusive:
            standard: *m2-sum-execution
          exclusive:
            custom: *m2-sum-lex_aware
            standard: *m2-sum-function
