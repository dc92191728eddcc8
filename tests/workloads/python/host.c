/* A program that embeds Python: `python_host LIBPYTHON CODE`. With LINKED it has the interpreter linked in.
 */
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>

static void (*initialise)(void);
static int (*run)(const char*);
static void (*finalise)(void);

#ifdef LINKED
void Py_Initialize(void);
int PyRun_SimpleString(const char* code);
void Py_Finalize(void);

static int find_python(const char* unused) {
  initialise = Py_Initialize;
  run = PyRun_SimpleString;
  finalise = Py_Finalize;
  return unused != NULL;
}
#else
static int find_python(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  if (library == NULL) return fputs(dlerror(), stderr), 0;
  *(void**)&initialise = dlsym(library, "Py_Initialize");
  *(void**)&run = dlsym(library, "PyRun_SimpleString");
  *(void**)&finalise = dlsym(library, "Py_Finalize");
  return 1;
}
#endif

static __attribute__((noinline)) int host_script(const char* code) {
  initialise();
  const int status = run(code);
  finalise();
  return status;
}

int main(int count, char** arguments) {
  return count != 3 || !find_python(arguments[1]) || host_script(arguments[2]) != 0;
}
