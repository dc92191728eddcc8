// Of a blocked thread, only the program counter and the stack pointer are known. They must give the path that
// all registers give.
#include <gtest/gtest.h>
#include <pthread.h>
#include <ucontext.h>

#include <memory>

#include "hpcrun-like/arch/context.hpp"
#include "hpcrun-like/unwind/unwinder.hpp"
#include "tests/hpcrun-like/loaded_modules.hpp"

using Shape = void (*)();
// NOLINTNEXTLINE(modernize-avoid-c-arrays): defined in C
extern "C" const Shape unoptimised_shapes[], optimised_shapes[], hardened_shapes[];
extern "C" const Shape unoptimised_doubtful, optimised_doubtful, hardened_doubtful;

// A shape sets this if it has called its last function before, through another. On AArch64, GCC puts a return
// address at the bottom of its frame, so the earlier path stays whole and fits as well as the true one.
extern "C" {
int repeats_a_function = 0;
}

namespace sonde::unwind {
namespace {

int walks_without_bp = 0;
bool may_give_up = false;

// Like the runtime's caller of a thread's routine.
void* run_as_root(void* shape) {
  reinterpret_cast<Shape>(shape)();
  return nullptr;
}

Range own_stack() {
  pthread_attr_t attributes;
  void* begin = nullptr;
  std::size_t size = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &begin, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<Address>(begin), reinterpret_cast<Address>(begin) + size};
}

// One unwinder serves all threads, as it does in the runtime.
std::unique_ptr<Path> walk(Address pc, Address sp, Address bp) {
  static LoadedModules host;
  static const auto unwinder = std::make_unique<Unwinder>();
  unwinder->attach(host, {{.functions = {reinterpret_cast<Address>(&run_as_root)}}, false}, own_stack());
  Registers registers;
  registers.set_only(pc, sp, bp);
  auto path = std::make_unique<Path>();
  unwinder->unwind(registers, *path);
  return path;
}

std::vector<Address> callers(const Path& path, std::uint32_t first) {
  std::vector<Address> addresses;
  for (std::uint32_t i = first; i < path.size; ++i) addresses.push_back(path.frames[i].address);
  return addresses;
}

extern "C" void compare_walks() {
  ucontext_t context;
  getcontext(&context);
  Registers all;
  arch::read_registers(context, [&](unsigned number, Address value) { all.set(number, value); });
  const auto truth = walk(all.get(Registers::program_counter), all.get(Registers::stack_pointer),
                          all.get(Registers::frame_pointer));
  ASSERT_EQ(truth->stop, Stop::root);
  ASSERT_FALSE(truth->guessed);
  const auto found = walk(reinterpret_cast<Address>(__builtin_return_address(0)), truth->frames[1].stack, 0);
  const bool is_ambiguous = may_give_up || (arch::has_link_register && repeats_a_function != 0);
  if (is_ambiguous && found->stop != Stop::root && found->size == 1) return;
  EXPECT_EQ(found->stop, Stop::root);
  EXPECT_EQ(callers(*found, 1), callers(*truth, 2));
  walks_without_bp += found->guessed ? 1 : 0;
}

void run_on_a_clean_stack(Shape shape) {
  std::vector<char> stack(1 << 20);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, &run_as_root, reinterpret_cast<void*>(shape)), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

void check(const Shape* shapes) {
  walks_without_bp = 0;
  for (int index = 0; shapes[index] != nullptr; ++index) {
    SCOPED_TRACE(index);
    may_give_up = false;
    repeats_a_function = 0;
    run_on_a_clean_stack(shapes[index]);
    // Here each shape finds the remains of the others, which the same call through a pointer has made.
    may_give_up = true;
    shapes[index]();
  }
  EXPECT_GT(walks_without_bp, 20);
}

TEST(FewRegisters, Unoptimised) { check(unoptimised_shapes); }
TEST(FewRegisters, Optimised) { check(optimised_shapes); }
TEST(FewRegisters, WithFramePointersAndProbes) { check(hardened_shapes); }

TEST(FewRegisters, NeverTakeTheCallersOfAnEarlierCallThroughThePointer) {
  may_give_up = true;
  for (const Shape shape : {unoptimised_doubtful, optimised_doubtful, hardened_doubtful})
    run_on_a_clean_stack(shape);
}

}  // namespace
}  // namespace sonde::unwind
