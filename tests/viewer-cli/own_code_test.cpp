// Which code is the user's, and which of its lines a call counts for, on made-up trees.

#include "viewer-cli/model/own_code.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/viewer-cli/last_call.hpp"
#include "viewer-cli/model/frames.hpp"
#include "viewer-cli/model/site_search.hpp"

namespace sonde::viewer {
namespace {

using ::testing::ElementsAre;
using Path = std::vector<Site>;

Site native(std::string_view name, std::string_view module, std::string_view file = {}) {
  return {
      .kind = Kind::function, .name = name, .file = file, .line = file.empty() ? 0U : 7U, .module = module};
}

Site script(std::string_view name, std::string_view file) { return native(name, {}, file); }

// Each path lies below an entry of its own. Frames of one name share a site.
CallTree tree_of(const std::vector<Path>& paths, const std::vector<Pattern>& own = {}) {
  CallTree tree;
  tree.sites.push_back({.kind = Kind::entry, .name = "main thread"});
  for (const Path& path : paths) {
    Node node = tree.add({.site = SiteId{1}, .kind = Kind::entry});
    for (const Site& site : path) {
      const auto known = std::ranges::find(tree.sites.begin() + 2, tree.sites.end(), site.name, &Site::name);
      const auto id = id_at<SiteId>(known - tree.sites.begin());
      if (known == tree.sites.end()) tree.sites.push_back(site);
      node = tree.add({.parent = node, .site = id, .kind = site.kind});
    }
  }
  tree.finish();
  assign_owners(tree.sites);
  choose_own_code(tree, own);
  return tree;
}

std::vector<std::string_view> own_in(const std::vector<Path>& paths, const std::vector<Pattern>& own = {}) {
  std::vector<std::string_view> names;
  for (const Site& site : tree_of(paths, own).sites) {
    if (is_own(site)) names.push_back(site.name);
  }
  return names;
}

const Site solve = native("solve", "/home/me/app", "/home/me/solver/solve.c");
const Site foam = native("writeObject", "/usr/lib/libOpenFOAM.so");
const Site fft = native("fftw_execute", "/usr/lib/libfftw3.so.3");
const Site write_call = native("write", "/lib/libc.so.6");
const Site runpy = script("_run_code", "/env/lib/python3.12/runpy.py");
const Site format = script("reformat", "/env/lib/python3.12/site-packages/black/main.py");
const Site click = script("invoke", "/env/lib/python3.12/site-packages/click/core.py");

TEST(OwnCode, LeavesOutWhatIsInstalled) {
  const Site mine = native("flux", "/home/me/libflux.so");
  const Site header = native("product", "/home/me/app", "/usr/include/eigen3/Product.h");
  EXPECT_THAT(own_in({{solve, mine, header, foam, fft}}), ElementsAre("solve", "flux"));
  const Site in_environment = native("decode", "/env/lib/libavif.so");
  EXPECT_THAT(own_in({{script("load", "/me/a.py"), runpy, format, in_environment}}), ElementsAre("load"));
}

TEST(OwnCode, IsAnInstalledApplicationWithItsOwnLibraries) {
  EXPECT_THAT(own_in({{native("main", "/usr/bin/simpleFoam"), foam, fft}}),
              ElementsAre("main", "writeObject"));
  // A shell that starts the user's program has no claim on that program's libraries.
  EXPECT_THAT(own_in({{native("execute", "/bin/bash")}, {solve, foam}}), ElementsAre("execute", "solve"));
}

TEST(OwnCode, IsThePackageThatPythonWasStartedFor) {
  EXPECT_THAT(own_in({{runpy, format, click}}), ElementsAre("reformat"));
  EXPECT_THAT(own_in({{script("start", "/env/bin/black"), format, click}}), ElementsAre("start", "reformat"));
  EXPECT_THAT(own_in({{runpy, format, script("test_it", "/me/test.py")}}), ElementsAre("test_it"));
}

TEST(OwnCode, TakesInAProgramFromTheCommandLineButNoGeneratedFunction) {
  EXPECT_THAT(own_in({{script("<module>", "<string>"), format, script("__init__", "<string>")}}),
              ElementsAre("<module>"));
}

TEST(OwnCode, IsWhatPatternsMatch) {
  const Path path{script("load", "/me/a.py"), script("a region", ""), format, click};
  EXPECT_THAT(own_in({path}, {Pattern("black")}), ElementsAre("a region", "reformat"));
  EXPECT_THAT(own_in({path}, {Pattern("^/me/"), Pattern("core.py")}),
              ElementsAre("load", "a region", "invoke"));
  EXPECT_THAT(own_in({path}, {Pattern("absent")}), ElementsAre("load", "a region"));
}

TEST(Patterns, MatchWholeDirectoriesOrAnyPartOfAPathWithASlash) {
  const std::vector sites{native("relax", "/home/me/app", "/home/me/solver/grid.c")};
  for (const char* text : {"solver", "sol.*er|x1", "me/sol", "grid"})
    EXPECT_TRUE(matches_any_frame(sites, Pattern(text))) << text;
  for (const char* text : {"solve", "olver", "^std::"})
    EXPECT_FALSE(matches_any_frame(sites, Pattern(text))) << text;
}

TEST(OwnLines, PassOverRuntimesHeadersAndGlue) {
  const Site fortran = native("_gfortran_st_write", "/home/me/app");
  const Site its_insides = native("flush_unit", "/home/me/app", "/gcc/libgfortran/io/unit.c");
  EXPECT_EQ(last_call(tree_of({{solve, fortran, its_insides, write_call}})), "solve > _gfortran_st_write");
  const Site fortified = native("pread", "/home/me/app", "/usr/include/x86_64-linux-gnu/bits/unistd.h");
  EXPECT_EQ(last_call(tree_of({{solve, fortified, write_call}})), "solve > pread");
  const Site ctypes =
      native("PyCFuncPtr_call", "/env/lib/python3.12/lib-dynload/_ctypes.so", "/py/callproc.c");
  EXPECT_EQ(last_call(tree_of(
                {{script("save", "/me/a.py"), ctypes, native("store", "/me/libstore.so"), write_call}})),
            "save > store");
}

TEST(OwnCode, HasARegionThatIsNamedAfterALibrary) {
  const auto region = [](std::string_view name) { return native(name, {}); };
  EXPECT_THAT(own_in({{region("std::sort"), region("Eigen::solve"), region("Kokkos::View::initialization")}}),
              ElementsAre("std::sort", "Eigen::solve"));
}

TEST(OwnLines, PreferANameToAnOffset) {
  const Site stripped = native("", "/home/me/app"), exported = native("relax", "/home/me/app");
  EXPECT_EQ(last_call(tree_of({{exported, stripped, write_call}})), "relax > write");
  const CallTree tree = tree_of({{solve, native("deflate", "/lib/libz.so.1"), native("", "/lib/libz.so.1")}});
  EXPECT_EQ(telling_name(tree, tree.size() - 1), "code under deflate");
}

TEST(OwnLines, PassOverAWrapperThatManyCallersShare) {
  const auto own = [](std::string_view name) { return native(name, "/home/me/app", "/home/me/app.c"); };
  const Site put = own("put");
  std::vector<Path> paths{{own("log"), put, write_call}, {own("dump"), put, write_call}};
  EXPECT_EQ(last_call(tree_of(paths)), "put > write");
  paths.push_back({solve, put, write_call});
  EXPECT_EQ(last_call(tree_of(paths)), "solve > write");
  // One that does anything else is a step of the program.
  paths.insert(paths.begin(), {solve, put, fft});
  EXPECT_EQ(last_call(tree_of(paths)), "put > write");
}

TEST(OwnLines, PassOverALayerThatChoosesAmongMpiCalls) {
  const auto own = [](std::string_view name) { return native(name, "/home/me/app", "/home/me/app.c"); };
  const auto mpi = [](std::string_view name) { return native(name, "/lib/libmpi.so.40"); };
  const Site receive = own("receive");
  std::vector<Path> paths{{own("gather"), receive, mpi("MPI_Probe")},
                          {own("gather"), receive, native("malloc", "/lib/libc.so.6")},
                          {own("scatter"), receive, mpi("MPI_Recv")},
                          {solve, receive, mpi("MPI_Irecv")}};
  EXPECT_EQ(last_call(tree_of(paths)), "solve > MPI_Irecv");
  paths.insert(paths.begin(), {solve, receive, fft});
  EXPECT_EQ(last_call(tree_of(paths)), "receive > MPI_Irecv");
}

TEST(OwnLines, CountTheCallersOfOverloadsTogether) {
  const auto own = [](std::string_view name) {
    Site site = native(name, "/home/me/app", "/home/me/app.cpp");
    site.language = Language::cpp;
    return site;
  };
  const Site reduce = native("MPI_Allreduce", "/lib/libmpi.so.40");
  EXPECT_EQ(last_call(tree_of({{own("norm"), own("sum(double&)"), reduce},
                               {own("dot"), own("sum(double&)"), reduce},
                               {solve, own("sum(Vector&)"), reduce}})),
            "solve > MPI_Allreduce");
}

}  // namespace
}  // namespace sonde::viewer
