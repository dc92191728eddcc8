// Loads and unloads a library, whose `_fini` and `__do_global_dtors_aux` have no CFI.
#include <dlfcn.h>
#include <time.h>

int main(void) {
  while (clock() < CLOCKS_PER_SEC / 2) dlclose(dlopen("libm.so.6", RTLD_NOW));
  return 0;
}
