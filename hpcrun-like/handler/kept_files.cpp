#include "hpcrun-like/handler/kept_files.hpp"

#include "hpcrun-like/handler/private_task.hpp"
#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/storage.hpp"

namespace sonde::runtime {

void make_directories(std::string_view relative, PathText& absolute) {
  absolute.assign(configuration.directory);
  for (;;) {
    absolute.append("/", take_field(relative, '/'));
    if (relative.empty()) return;
    system_call(SYS_mkdir, absolute.c_str(), 0777);
  }
}

bool save_once(const PathText& path, std::string_view bytes, PathText& temporary) {
  if (system_call(SYS_access, path.c_str(), 0) == 0) return true;
  if (!may_grow_file_to(bytes.size())) return false;
  temporary.assign(path.view(), ".", configuration.host, "-", system_call(SYS_gettid));
  bool saved = false;
  privately([&] {
    const PrivateFile file(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL);
    if (file.error() != 0) return;
    saved = write_at(file.get(), bytes.data(), bytes.size(), 0) == 0 &&
            system_call(SYS_rename, temporary.c_str(), path.c_str()) == 0;
    if (!saved) system_call(SYS_unlink, temporary.c_str());
  });
  return saved;
}

}  // namespace sonde::runtime
