#include "structure/hpcstruct/hpcstruct.hpp"

#include "tests/fuzz/structure_checks.hpp"

namespace sonde::fuzz {

std::vector<std::string> seeds() {
  return {R"xml(<?xml version="1.0"?><!DOCTYPE HPCToolkitStructure [ <!-- > --> <!ELEMENT C (C)*> ]>
<HPCToolkitStructure version="4.9"><LM n="/app" build-id="01"><F n="a.c">
<P n="f&lt;T&gt;" ln="f" l="5" v="{[0x10-0x11)}"><S l="6-7" v="{[0x10-0x12) [0x30-0x32)}"/>
<L l="7" f="a.c" v="{[0x14-0x15)}">
<A l="8" f="a.c" n=""><A l="2" f="b.h" n="dot"><C l="3" v="{[0x14-0x18)}"/></A></A>
<A l="40" f="c.h" n="&lt;inline&gt;"><S l="41" v="{[0x18-0x1a)}"/></A>
</L></P></F></LM></HPCToolkitStructure>)xml"};
}

void test_one(Bytes input) {
  for (const structure::ModuleStructure& module : structure::read_hpcstruct(as_file(input))) {
    check_structure(module);
    structure::to_hpcstruct(module);
  }
}

}  // namespace sonde::fuzz
