#include "hpcrun-like/handler/known_paths.hpp"

#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"

namespace sonde::runtime {
namespace {

// Remembering takes a second walk, which is wasted where paths never repeat.
constexpr std::uint32_t misses_for_each_kept = 4;

// Python's frames are not on the stack, and what an OpenMP runtime is doing is not either.
bool follows_from_stack(Thread& thread) {
  return configuration.unwinder == UnwinderChoice::fast && thread.path.stop == unwind::Stop::root &&
         thread.openmp.found == OpenMpState::working && !thread.finder.python().is_present();
}

std::uint64_t hash_of(const PathEnd& end) {
  std::uint64_t hash = reinterpret_cast<unwind::Address>(end.callee) << 16 | (end.keeps_entry ? 1 : 0);
  for (const std::uint32_t module : end.hidden_modules) hash = combine_words(hash, module);
  return hash;
}

void hide_modules(unwind::Path& path, const PathEnd& end) {
  std::uint32_t hidden = 0;
  while (hidden < path.size && std::ranges::count(end.hidden_modules, path.frames[hidden].module) > 0)
    ++hidden;
  if (end.keeps_entry && hidden > 0) --hidden;
  if (hidden == 0) return;
  path.size -= hidden;
  for (std::uint32_t depth = 0; depth < path.size; ++depth) path.frames[depth] = path.frames[depth + hidden];
}

}  // namespace

Item place_caller(Thread& thread, const PathEnd& end) {
  unwind::Address pc = 0, sp = 0, bp = 0;
  asm volatile("mov %%rbp, %2\nmov %%rsp, %1\nlea 0(%%rip), %0" : "=a"(pc), "=d"(sp), "=c"(bp));
  KnownPaths& known = thread.known_paths;
  const bool is_plain = thread.regions.empty() && thread.openmp.parent.profile == 0;
  const Item base = is_plain ? Item::root : thread.regions.innermost(thread.profile, origin_item(thread));
  const std::uint64_t surroundings =
      (known.generation + unload_count()) << 32 | static_cast<std::uint32_t>(base);
  const std::uint64_t hash = combine_words(combine_words(sp, hash_of(end)), surroundings) | 1;
  KnownPaths::Set& set = known.sets[hash >> (64 - KnownPaths::set_bits)];
  for (std::size_t way = 0; way < KnownPaths::ways; ++way) {
    if (set.keys[way].hash == hash && set.witnesses[way].holds(sp, bp)) return set.keys[way].item;
  }

  unwind_here(thread, reinterpret_cast<unwind::Address>(end.callee));
  hide_modules(thread.path, end);
  const Item item = place_path(thread);
  // The choice is scrambled, so that no cycle of calls keeps missing it.
  const std::uint64_t draw = combine_words(hash, ++set.misses);
  if (draw % misses_for_each_kept == 0 && item != Item::lost && follows_from_stack(thread)) {
    KnownPaths::Key* free = std::ranges::find(set.keys, 0, &KnownPaths::Key::hash);
    const std::size_t way = free != std::end(set.keys) ? free - set.keys : (draw >> 32) % KnownPaths::ways;
    set.keys[way] = {thread.unwinder.witness(pc, sp, bp, set.witnesses[way]) ? hash : 0, item};
  }
  return item;
}

}  // namespace sonde::runtime
