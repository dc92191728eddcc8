// The part of the plug-in interface that is for work done elsewhere than on a thread: on a GPU.
#pragma once

#include "hpcrun-like/handler/observer.hpp"
#include "hpcrun-like/runtime/plugin_api.hpp"

// Starts the runtime and its plug-ins, unless that has happened.
SONDE_EXPORT void sonde_runtime_start();

// Only from sonde_plugin_start. There is one observer.
SONDE_EXPORT void sonde_runtime_observe(const sonde::runtime::Observer* observer);

// The monotonic clock of samples and traces.
SONDE_EXPORT std::uint64_t sonde_runtime_now_ns();

// A note in the measurement, and nothing on standard error.
SONDE_EXPORT void sonde_runtime_note(const char* message);

// False in all but one rank of a job and its children, for what they would all have to say.
SONDE_EXPORT bool sonde_runtime_speaks_for_job();

// A profile that belongs to no thread; null if there is no memory. The plug-in sees to it that one thread
// uses it at a time.
SONDE_EXPORT sonde::runtime::Profile* sonde_runtime_add_stream(std::uint32_t device, std::uint32_t context,
                                                               std::uint32_t number);

SONDE_EXPORT sonde::runtime::Item sonde_runtime_add_node(sonde::runtime::Profile* profile,
                                                         sonde::runtime::Item parent,
                                                         sonde::measurement::NodeKind kind,
                                                         std::uint32_t reference, std::uint64_t address);

// Adds to the profile's timeline, and to any trace. Item::root means that nothing runs from then on.
SONDE_EXPORT void sonde_runtime_trace(sonde::runtime::Profile* profile, std::uint64_t time_ns,
                                      sonde::runtime::Item item);

// The reference for a named node.
SONDE_EXPORT std::uint32_t sonde_runtime_name_frame(const char* text);

// Saves a binary that is no file as FOLDER/NAME in the measurement, and returns the reference for its code
// nodes, or max_reference if it could not. The name must follow from the content.
SONDE_EXPORT std::uint32_t sonde_runtime_keep_binary(const char* folder, const char* name, const void* bytes,
                                                     std::size_t size);

// The reference of the loaded library that holds this code, or max_reference.
SONDE_EXPORT std::uint32_t sonde_runtime_module_of(sonde::runtime::Thread* thread, const void* code);
