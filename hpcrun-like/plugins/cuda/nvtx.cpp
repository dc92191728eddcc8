// NVTX ranges as frames. NVTX loads the library that NVTX_INJECTION64_PATH names, and lets it fill in a table
// of functions, so this needs neither CUPTI nor a GPU.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdlib>
#include <cstring>
#include <cwchar>

#include "hpcrun-like/base/utf8.hpp"
#include "hpcrun-like/plugins/support/inside_sonde.hpp"

namespace {

using namespace sonde::runtime;

// All domains share the thread's one stack of regions.
constinit thread_local int depth = 0;

// From malloc. Null if there is no text, or no memory.
char* to_utf8(const wchar_t* wide) {
  const InsideSonde inside;
  auto* text =
      static_cast<char*>(wide != nullptr ? std::malloc(most_utf8_bytes * std::wcslen(wide) + 1) : nullptr);
  if (text == nullptr) return nullptr;
  char* next = text;
  for (; *wide != 0; ++wide) next = put_utf8(*wide, next);
  *next = 0;
  return text;
}

int push(const char* name) {
  if (name == nullptr || *name == 0) name = "<nvtx range>";
  sonde_api_region_begin(name, std::strlen(name), 0);
  return depth++;
}

int push_wide(const wchar_t* wide) {
  char* name = to_utf8(wide);
  const int level = push(name);
  std::free(name);
  return level;
}

int push_event(const nvtxEventAttributes_t* event) {
  switch (event != nullptr ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII: return push(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE: return push_wide(event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED: return push(reinterpret_cast<const char*>(event->message.registered));
    default: return push(nullptr);
  }
}

int pop() {
  if (depth == 0) return -1;
  sonde_api_region_end();
  return --depth;
}

int push_in_domain(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* event) {
  return push_event(event);
}

int pop_in_domain(nvtxDomainHandle_t /*domain*/) { return pop(); }

// The handle is a copy of the text, which lasts as long as the process.
nvtxStringHandle_t register_text(nvtxDomainHandle_t /*domain*/, const char* text) {
  const InsideSonde inside;
  return reinterpret_cast<nvtxStringHandle_t>(text != nullptr ? strdup(text) : nullptr);
}

nvtxStringHandle_t register_wide(nvtxDomainHandle_t /*domain*/, const wchar_t* text) {
  return reinterpret_cast<nvtxStringHandle_t>(to_utf8(text));
}

// Bindings take a null handle to mean that no tool is listening.
nvtxDomainHandle_t create_domain(const void* /*name*/) {
  static constinit char domain = 0;
  return reinterpret_cast<nvtxDomainHandle_t>(&domain);
}

}  // namespace

// Each binary that uses NVTX has a table of its own, and calls this once.
SONDE_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  const auto install = [&](NvtxCallbackModule module, unsigned id, auto function) {
    NvtxFunctionTable table = nullptr;
    unsigned size = 0;
    if (callbacks->GetModuleFunctionTable(module, &table, &size) != 0 && id < size && table[id] != nullptr)
      *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  install(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, &push);
  install(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushW, &push_wide);
  install(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushEx, &push_event);
  install(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, &pop);
  install(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, &push_in_domain);
  install(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, &pop_in_domain);
  install(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, &register_text);
  install(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringW, &register_wide);
  install(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateA, &create_domain);
  install(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateW, &create_domain);
  return 1;
}
