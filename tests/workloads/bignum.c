/* Spends 1 CPU second in libgmp's assembly kernels, which have no call frame information. */
#include <gmp.h>
#include <time.h>

__attribute__((noinline)) void calculate(unsigned long digits) {
  mpz_t power, other, result;
  mpz_inits(power, other, result, NULL);
  mpz_ui_pow_ui(power, 3, digits);
  mpz_ui_pow_ui(other, 7, digits / 3);
  mpz_mul(result, power, other);
  mpz_sqrt(result, result);
  mpz_tdiv_q(result, power, other);
  mpz_gcd(result, result, other);
  mpz_clears(power, other, result, NULL);
}

int main(void) {
  for (unsigned long round = 0; clock() < CLOCKS_PER_SEC; ++round) calculate(100UL << round % 12);
  return 0;
}
