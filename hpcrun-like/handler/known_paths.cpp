#include "hpcrun-like/handler/known_paths.hpp"

#include "hpcrun-like/arch/context.hpp"
#include "hpcrun-like/handler/walk.hpp"
#include "hpcrun-like/python/fingerprint.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

// Remembering takes a second walk, which is wasted where paths never repeat.
constexpr std::uint32_t misses_for_each_kept = 4;

// Python's frames are not on the stack, and what an OpenMP runtime is doing is not either.
bool follows_from_stack(const Walk& walk, bool has_python_frames) {
  return configuration.unwinder == UnwinderChoice::fast && walk.path().stop == unwind::Stop::root &&
         walk.is_working() && (has_python_frames || !walk.walker()->finder.python().is_present());
}

// 0 if there is no interpreter, or its frames cannot be told so.
std::uint64_t python_frames_of(const Thread& thread, const PathEnd& end) {
  const KnownPaths::Python& known = thread.known_paths.python;
  if (known.layout == nullptr || !end.is_foreign_to_python ||
      thread.entry != measurement::Entry::main_thread || known.unloads != unload_count())
    return 0;
  return python::fingerprint_of(*known.layout, known.thread_state());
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
  const auto [pc, sp, bp] = arch::own_frame();
  KnownPaths& known = thread.known_paths;
  if (known.sets == nullptr) [[unlikely]] {
    known.sets = static_cast<KnownPaths::Set*>(map_memory(sizeof(KnownPaths::Set) << KnownPaths::set_bits));
    if (known.sets == nullptr) return Item::lost;
  }
  const bool is_plain = thread.regions.empty() && thread.openmp.parent.profile == 0;
  const Item base = is_plain ? Item::root : thread.regions.innermost(thread.profile, origin_item(thread));
  const std::uint64_t surroundings =
      (known.generation + unload_count()) << 32 | static_cast<std::uint32_t>(base);
  const std::uint64_t python_frames = python_frames_of(thread, end);
  const std::uint64_t hash = combine_words(combine_words(sp ^ python_frames, hash_of(end)), surroundings) | 1;
  KnownPaths::Set& set = known.sets[hash >> (64 - KnownPaths::set_bits)];
  for (std::size_t way = 0; way < KnownPaths::ways; ++way) {
    if (set.keys[way].hash == hash && set.witnesses[way].holds(sp, bp)) return set.keys[way].item;
  }

  Walk walk(thread);
  walk.from_here(reinterpret_cast<unwind::Address>(end.callee));
  hide_modules(walk.path(), end);
  const Item item = walk.place();
  if (walk.walker() != nullptr && walk.walker()->finder.python().is_present()) {
    const python::Interpreter& interpreter = walk.walker()->finder.python();
    known.python = {&interpreter.layout(), interpreter.thread_state_finder(), unload_count()};
  }
  // The choice is scrambled, so that no cycle of calls keeps missing it.
  const std::uint64_t draw = combine_words(hash, ++set.misses);
  if (draw % misses_for_each_kept == 0 && item != Item::lost &&
      follows_from_stack(walk, python_frames != 0)) {
    KnownPaths::Key* free = std::ranges::find(set.keys, 0, &KnownPaths::Key::hash);
    const std::size_t way = free != std::end(set.keys) ? free - set.keys : (draw >> 32) % KnownPaths::ways;
    set.keys[way] = {walk.walker()->unwinder.witness(pc, sp, bp, set.witnesses[way]) ? hash : 0, item};
  }
  return item;
}

}  // namespace sonde::runtime
