// NVTX ranges as frames. NVTX loads the library that NVTX_INJECTION64_PATH names, and lets it fill in a table
// of functions, so this needs neither CUPTI nor a GPU.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstring>
#include <string>

#include "hpcrun-like/runtime/plugin_api.hpp"

namespace {

// All domains share the thread's one stack of regions.
constinit thread_local int depth = 0;

std::string to_utf8(const wchar_t* wide) {
  std::string text;
  for (; wide != nullptr && *wide != 0; ++wide) {
    const auto point = static_cast<std::uint32_t>(*wide) & 0x1fffff;
    const int tail = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    constexpr unsigned marks[] = {0, 0xc0, 0xe0, 0xf0};
    text += static_cast<char>(marks[tail] | point >> 6 * tail);
    for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
  }
  return text;
}

int push(const char* name) {
  if (name == nullptr || *name == 0) name = "<nvtx range>";
  sonde_api_region_begin(name, std::strlen(name), 0);
  return depth++;
}

int push_wide(const wchar_t* name) { return push(to_utf8(name).c_str()); }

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
  return reinterpret_cast<nvtxStringHandle_t>(text != nullptr ? strdup(text) : nullptr);
}

nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain, const wchar_t* text) {
  return register_text(domain, to_utf8(text).c_str());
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
