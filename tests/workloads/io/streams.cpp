// streams FAULT COUNT [fixed]: the faults of C++ streams.
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

#include "../calls/cases.h"

static FRAME void ends_lines(long count, bool is_fixed) {
  std::ofstream log("steps.log");
  for (long i = 0; i < count; ++i) {
    log.write("one more step", 13);
    // NOLINTNEXTLINE(performance-avoid-endl): it is the fault
    is_fixed ? log << '\n' : log << std::endl;  // ends_lines
  }
}

static FRAME void formats(const std::vector<double>& field, bool is_fixed) {
  std::ofstream file("field.txt");
  if (is_fixed) {
    file.write(reinterpret_cast<const char*>(field.data()), std::ssize(field) * 8);
    return;
  }
  for (const double value : field) file << value << '\n';  // formats
}

static FRAME void parses(std::vector<double>& field, bool is_fixed) {
  std::ifstream file("field.txt");
  if (is_fixed) {
    file.read(reinterpret_cast<char*>(field.data()), std::ssize(field) * 8);
    return;
  }
  for (double& value : field) file >> value;  // parses
}

int main(int argument_count, char** arguments) {
  CHECK(argument_count >= 3);
  const std::string fault = arguments[1];
  const long count = std::stol(arguments[2]);
  const bool is_fixed = argument_count > 3;
  std::vector<double> field(fault != "ends_lines" ? count : 0);
  for (double next = 0; double& value : field) value = std::sqrt(++next);
  if (fault == "ends_lines") ends_lines(count, is_fixed);
  if (fault == "formats") formats(field, is_fixed);
  if (fault == "parses") parses(field, is_fixed);
}
