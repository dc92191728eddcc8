// Whose code a frame is, on made-up trees.

#include "viewer-cli/model/frames.hpp"

#include <gtest/gtest.h>

#include "tests/viewer-cli/last_call.hpp"
#include "viewer-cli/model/activity.hpp"

namespace sonde::viewer {
namespace {

Site function(std::string_view name, std::string_view module, std::string_view file = {}) {
  return {.kind = Kind::function,
          .name = name,
          .file = file,
          .line = file.empty() ? 0U : 7U,
          .module = module,
          .language = module.empty() ? Language::other : language_of(name, file)};
}

// One call path below an entry, which is node 1.
CallTree path(std::initializer_list<Site> sites) {
  CallTree tree;
  tree.sites.push_back({.kind = Kind::entry, .name = "main thread"});
  tree.sites.insert(tree.sites.end(), sites);
  assign_owners(tree.sites);
  for (Node node = 1; node < tree.sites.size(); ++node)
    tree.add({.parent = node - 1, .site = id_at<SiteId>(node), .kind = tree.sites[node].kind});
  tree.finish();
  return tree;
}

Owner owner_of(const Site& site) { return path({site}).sites.back().owner; }

const Site solve = function("solve", "/bin/app", "/src/solver.c");
const Site malloc_call = function("malloc", "/lib/libc.so.6");
const Site receive = function("MPI_Recv", "/lib/libmpi.so.40");

TEST(Owners, AreToldFromModuleSourceAndName) {
  const std::pair<Site, Owner> cases[]{
      {solve, Owner::user},
      {receive, Owner::mpi},
      {malloc_call, Owner::system},
      {function("MPI_Send", "/bin/static_app"), Owner::mpi},
      {function("progress", "/lib/openmpi/mca_btl_vader.so"), Owner::mpi},
      {function("GOMP_parallel", "/bin/static_app"), Owner::openmp},
      {function("<omp barrier>", ""), Owner::openmp},
      {function("cudaMemcpyAsync", "/bin/app"), Owner::gpu_runtime},
      {function("exp", "/lib/libm.so.6"), Owner::language},
      {function("push_back", "/bin/app", "/usr/include/c++/12/bits/stl_vector.h"), Owner::language},
      {function("loads", "", "/usr/lib/python3.11/json/__init__.py"), Owner::language},
      {function("void RAJA::forall<int>(int)", "/bin/app"), Owner::framework},
      {function("forward", "", "/env/lib/python3.11/site-packages/torch/nn/linear.py"), Owner::framework},
      {function("step", "", "/env/lib/python3.11/site-packages/mine/step.py"), Owner::package},
      {function("<not sampled>", ""), Owner::nobody},
      {function("set-up", ""), Owner::user}};
  for (const auto& [site, owner] : cases) EXPECT_EQ(owner_of(site), owner) << site.name;
}

TEST(Owners, LeaveTheUserNamesThatOnlyLookLikeALibrarys) {
  for (const Site& site :
       {function("mpi_gather_results", "/bin/app"), function("mpi_test_solver_", "/bin/app"),
        function("main", "/bin/mca_solver"), function("migrate", "/lib/librtm.so"),
        function("radiate", "/lib/librte.so.1"), function("cudaSolve", "/bin/app"),
        function("fill(Kokkos::View<int>, std::string)", "/bin/app")})
    EXPECT_EQ(owner_of(site), Owner::user) << site.name;
  EXPECT_EQ(owner_of(function("aio_read", "/lib/librt.so.1")), Owner::system);
}

TEST(Owners, TellARuntimeThatIsLinkedInFromTheUsersNamesakes) {
  const std::pair<const char*, Owner> names[]{{"gomp_thread_start", Owner::openmp},
                                              {"GOMP_barrier", Owner::openmp},
                                              {"cudaStreamSynchronize", Owner::gpu_runtime},
                                              {"cudaMemcpyAsync", Owner::gpu_runtime},
                                              {"clFinish", Owner::gpu_runtime},
                                              {"f90io_ldw", Owner::language}};
  for (const auto& [name, owner] : names) {
    EXPECT_EQ(owner_of(function(name, "/bin/app")), owner) << name;
    EXPECT_EQ(owner_of(function(name, "/bin/app", "/src/mine.c")), Owner::user) << name;
    EXPECT_EQ(owner_of(function(name, "", "/src/mine.py")), Owner::user) << name;
  }
  EXPECT_EQ(owner_of(function("gomp_fit", "/bin/app")), Owner::user);
  EXPECT_EQ(owner_of(function("do_spin", "/bin/app", "../src/libgomp/config/linux/wait.h")), Owner::openmp);
  EXPECT_EQ(owner_of(function("__device_stub__Z4stepv", "/bin/app", "/src/mine.cu")), Owner::gpu_runtime);
}

TEST(Owners, TakeAnInnerNameForLibgompsOnlyInABinaryThatHoldsIt) {
  const Site wait = function("gomp_team_barrier_wait_end", "/bin/app");
  const auto owner_below = [&](const Site& caller) { return path({caller, wait}).sites.back().owner; };
  EXPECT_EQ(owner_below(function("GOMP_parallel", "/bin/app")), Owner::openmp);
  EXPECT_EQ(owner_below(function("gomp_thread_start", "/bin/app")), Owner::openmp);
  EXPECT_EQ(owner_below(function("main", "/bin/app")), Owner::user);
  EXPECT_EQ(owner_below(function("GOMP_parallel@plt", "/bin/app")), Owner::user);
  EXPECT_EQ(owner_below(function("GOMP_parallel [libgomp.so.1]", "/lib/libgomp.so.1")), Owner::user);
  EXPECT_EQ(owner_of(function("cudaStreamCompact(int*, int)", "/bin/app")), Owner::user);
}

TEST(CallSites, AreTheUsersLineThroughEveryKindOfLibrary) {
  const Site wrapper = function("Comm_Recv", "/env/site-packages/mpi4py/MPI.so", "/build/MPI.c");
  EXPECT_EQ(last_call(path({solve, wrapper, receive})), "solve > Comm_Recv");
  EXPECT_EQ(last_call(path({solve, function("RAJA::forall()", "/bin/app", "/raja/forall.hpp"), malloc_call})),
            "solve > RAJA::forall");
  EXPECT_EQ(last_call(path({solve, function("H5Dwrite", "/lib/libhdf5.so"), malloc_call})),
            "solve > H5Dwrite");
  EXPECT_EQ(last_call(path({solve, function("a region", ""), malloc_call})), "solve > malloc");
  EXPECT_EQ(last_call(path({solve, receive, function("poll", "/lib/libfabric.so", "/fabric/poll.c")})),
            "solve > MPI_Recv");
}

TEST(CallSites, AreTheInnermostFunctionOfAProgramWithoutLines) {
  EXPECT_EQ(last_call(path({function("main", "/bin/app"), function("grow", "/bin/app"), malloc_call})),
            "grow > malloc");
  EXPECT_EQ(last_call(path({function("start_thread", "/lib/libc.so.6"), receive})),
            "main thread > start_thread");
}

TEST(OwnFunctions, HoldTheirInlinedCode) {
  CallTree tree = path({solve, function("Kokkos::Impl::execute()", "/bin/app"),
                        function("body", "/bin/app", "/src/a.cpp"),
                        function("square", "/bin/app", "/src/a.cpp"), malloc_call});
  tree.nodes[4].inlined = tree.nodes[5].inlined = true;
  const Frames frames(tree);
  EXPECT_EQ(tree.site_at(frames.own_frame(6)).name, "square");
  EXPECT_EQ(tree.site_at(frames.own_function(6)).name, "body");
  EXPECT_EQ(tree.site_at(frames.own_function(3)).name, "solve");
}

TEST(Threads, BelongToTheCodeThatTheyWereStartedIn) {
  const Site start = function("start_thread", "/lib/libc.so.6");
  EXPECT_EQ(threads_started_in(path({start, receive}), Owner::mpi).added, std::vector<Node>{3});
  EXPECT_TRUE(threads_started_in(path({start, solve, receive}), Owner::mpi).added.empty());
}

TEST(Activities, FollowTheOwners) {
  const auto last = [](std::initializer_list<Site> sites) {
    const CallTree tree = path(sites);
    return Activities(tree, Blocking::by_names)[tree.size() - 1];
  };
  const Site sleep = function("nanosleep", "/lib/libc.so.6"),
             team = function("GOMP_parallel", "/lib/libgomp.so.1");
  EXPECT_EQ(last({function("mpi_gather_results", "/bin/app"), solve}), Activity::computing);
  EXPECT_EQ(last({solve, receive, malloc_call}), Activity::in_mpi);
  EXPECT_EQ(last({solve, sleep}), Activity::blocked);
  EXPECT_EQ(last({team, sleep}), Activity::in_openmp);
  EXPECT_EQ(last({team, function("exp", "/lib/libm.so.6")}), Activity::computing);
}

}  // namespace
}  // namespace sonde::viewer
