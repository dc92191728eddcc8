// The target handler_decoder with AArch64's decoder, on any processor. That is plain arithmetic, and only its
// header asks which processor this is.
#include <elf.h>

#include <algorithm>
#include <iterator>

#include "common/aarch64_word.hpp"
#include "tests/fuzz/code_seeds.hpp"
#include "tests/fuzz/fuzz.hpp"

// The system's headers have all been read. That header's one piece of assembly is not called.
#if defined(__x86_64__)
#undef __x86_64__
#define asm(...)
#define register
#endif

#include "hpcrun-like/arch/aarch64/decoder.cpp"
#include "tests/fuzz/handler_decoder.cpp"
