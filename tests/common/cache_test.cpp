#include "common/cache.hpp"

#include <gtest/gtest.h>

#include "common/files.hpp"
#include "tests/support/paths.hpp"

namespace sonde {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

TEST(Cache, WhatWasIdleLongestGoesUntilTheRestFits) {
  const testing::ScratchDirectory cache;
  for (const auto& [name, idle] : {std::pair{"entry-new", 1h}, {"entry-old", 2h}, {"other", 3h}}) {
    write_file(cache / name, std::string(1000, 'x'));
    fs::last_write_time(cache / name, fs::file_time_type::clock::now() - idle);
  }
  const auto is_entry = [](std::string_view name) { return name.starts_with("entry"); };
  trim_cache(list_cache(cache.path(), is_entry), {.age = 24h, .bytes = 1500});
  EXPECT_TRUE(fs::exists(cache / "entry-new"));
  EXPECT_FALSE(fs::exists(cache / "entry-old"));
  trim_cache(list_cache(cache.path(), is_entry), {.age = 30min, .bytes = 1500});
  EXPECT_FALSE(fs::exists(cache / "entry-new"));
  EXPECT_TRUE(fs::exists(cache / "other"));
}

}  // namespace
}  // namespace sonde
