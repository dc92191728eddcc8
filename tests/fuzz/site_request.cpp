// The variable SONDE_AUTO.
#include "hpcrun-like/site/request.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace sonde::fuzz {

std::vector<std::string> seeds() {
  return {site::Request{"/var/all jobs/100%", {"-e", "CPUTIME@5000", "a+b"}}.text()};
}

void test_one(Bytes input) {
  const site::Request request = site::Request::from_text(as_text(parts_of(input, 1).front()));
  site::Request again = site::Request::from_text(request.text());
  // An empty word at the end leaves no trace.
  if (!request.options.empty() && request.options.back().empty()) again.options.emplace_back();
  require(again.directory == request.directory && again.options == request.options, "its text says the same");
}

}  // namespace sonde::fuzz
