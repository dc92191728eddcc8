// Users choose what their measurements hold, down to the paths that the builder opens. So root reads each
// user's jobs as that user, which also works where a file server takes root for nobody.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

namespace sonde::viewer {

// Returns what `work` returns in a child process of that user's, or throws Error. The caller must have no
// other threads. Another user's child has neither this terminal nor this environment.
std::string run_as_user(uid_t user, const std::function<std::string()>& work);

// The number, if there is no name.
std::string user_name(uid_t user);

}  // namespace sonde::viewer
