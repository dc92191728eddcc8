#include "hpcrun-like/plugins/io/file_names.hpp"

#include <gtest/gtest.h>

#include <memory>
#include <set>
#include <string>

#include "common/schema/io.hpp"

namespace sonde::runtime::io {
namespace {

class FileNamesTest : public testing::Test {
 protected:
  std::string name_for(const std::string& path) { return std::string(names->name(names->id_of(path))); }

  std::unique_ptr<FileNames> names = std::make_unique<FileNames>();
};

std::string letters_for(unsigned number) {
  std::string letters;
  for (; number > 0; number /= 26) letters += static_cast<char>('a' + number % 26);
  return letters;
}

TEST_F(FileNamesTest, ASeriesStandsForItsLaterFiles) {
  for (int step = 0; step < 16; ++step) {
    const std::string path = "/run2/step" + std::to_string(step) + ".h5";
    EXPECT_EQ(name_for(path), path);
  }
  EXPECT_EQ(name_for("/run2/step16.h5"), "/run*/step*.h5");
  EXPECT_EQ(name_for("/run2/step3.h5"), "/run2/step3.h5");
  EXPECT_EQ(name_for("/run2/log"), "/run2/log");
  EXPECT_EQ(name_for("/sys/devices/system/cpu/online"), "/sys/*");
}

TEST_F(FileNamesTest, ABusyFileIsNamedAfterAMillionOthers) {
  std::set<FileId> ids;
  for (unsigned file = 1; file <= 1'000'000; ++file)
    ids.insert(names->id_of("/data/" + letters_for(file % 1000) + "/" + letters_for(file)));
  EXPECT_FALSE(ids.contains(FileId::none));
  EXPECT_LT(ids.size(), FileNames::capacity);
  EXPECT_EQ(name_for("/scratch/late.log"), schema::io::other_files);
  for (int opens = 0; opens < 64; ++opens) names->id_of("/scratch/late.log");
  EXPECT_EQ(name_for("/scratch/late.log"), "/scratch/late.log");
}

TEST_F(FileNamesTest, TheOtherFilesAreAGroupWhoeverAsksFirst) {
  EXPECT_TRUE(names->is_group(names->id_of(schema::io::other_files)));
}

TEST_F(FileNamesTest, ALongPathKeepsItsEnd) {
  EXPECT_TRUE(name_for("/" + std::string(4000, 'd') + "/field.h5").ends_with("d/field.h5"));
  EXPECT_TRUE(name_for(std::string(4000, 'd') + "/").ends_with("d/"));
}

TEST(SizeClasses, EachEndsAtAPowerOfFour) {
  using schema::io::size_class_of;
  EXPECT_EQ(size_class_of(0), 0U);
  for (unsigned size_class = 0; size_class + 1 < schema::io::size_class_count; ++size_class) {
    EXPECT_EQ(size_class_of(schema::io::largest_in_class(size_class)), size_class);
    EXPECT_EQ(size_class_of(schema::io::largest_in_class(size_class) + 1), size_class + 1);
  }
  EXPECT_EQ(size_class_of(UINT64_MAX), schema::io::size_class_count - 1);
}

}  // namespace
}  // namespace sonde::runtime::io
