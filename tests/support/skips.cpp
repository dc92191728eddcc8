// Not tests themselves: tests/e2e/test_checks.py runs them.
#include <gtest/gtest.h>

TEST(Skips, WithLeave) { GTEST_SKIP() << "the reference material has no such file"; }

TEST(Skips, WithoutLeave) { GTEST_SKIP() << "misspelt is not installed"; }
