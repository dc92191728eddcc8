/* Preloaded, it lets Sonde's plug-ins have ALLOCATIONS_LEFT blocks of memory, and then none. The program and
 * its libraries get all that they ask for. */
#define _GNU_SOURCE
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

void* __libc_malloc(size_t size);

static int is_plugin_that_holds(struct dl_phdr_info* library, size_t size, void* code) {
  (void)size;
  if (strstr(library->dlpi_name, "/libsonde-") == NULL) return 0;
  for (int i = 0; i < library->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &library->dlpi_phdr[i];
    if ((ElfW(Addr))code - library->dlpi_addr - segment->p_vaddr < segment->p_memsz) return 1;
  }
  return 0;
}

void* malloc(size_t size) {
  static _Atomic long asked;
  const char* left = getenv("ALLOCATIONS_LEFT");
  if (left != NULL && dl_iterate_phdr(is_plugin_that_holds, __builtin_return_address(0)) &&
      asked++ >= atol(left)) {
    errno = ENOMEM;
    return NULL;
  }
  return __libc_malloc(size);
}
