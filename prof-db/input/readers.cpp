#include "prof-db/input/readers.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>

#include "common/error.hpp"
#include "common/text.hpp"
#include "prof-db/format/database.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

struct Reader {
  std::unique_ptr<Input> (*open)(const fs::path&);
  bool is_database;
};

// A legacy database comes first, since it may hold hpcrun's files too.
constexpr std::array readers{
    Reader{open_legacy, true},
    Reader{open_sonde, false},
    Reader{open_hpcrun, false},
    Reader{open_python, false},
};

Error is_a_database(const fs::path& path) {
  return Error(path.string() + " is a database, not measurements; read it with: sonde report " +
               shell_quoted(path.string()));
}

}  // namespace

std::unique_ptr<Input> open_input(const fs::path& path, Accept accept) {
  if (access(path.c_str(), R_OK) != 0) throw system_error("cannot read " + path.string(), errno);
  std::error_code error;
  if (database::is_database(path)) throw is_a_database(path);
  if (fs::exists(path / "profile.db", error) || fs::exists(path / "cct.db", error))
    throw Error(path.string() + " is not a whole database: it has no meta.db");
  for (const Reader& reader : readers) {
    auto input = reader.open(path);
    if (input && reader.is_database && accept == Accept::measurements) throw is_a_database(path);
    if (input) return input;
  }
  if (!fs::is_directory(path, error))
    throw Error(path.string() + " is a file that Sonde cannot read; give the directory of a measurement" +
                (accept == Accept::anything ? " or a database" : ""));
  if (fs::is_empty(path, error))
    throw Error(path.string() + " is empty: it holds no measurements; make some with: sonde run -o " +
                shell_quoted(path.string()) + " PROGRAM");
  throw Error(path.string() +
              " holds no measurements: neither Sonde's (rank-*/*.sonde) nor hpcrun's (*.hpcrun)");
}

}  // namespace sonde::prof
