/* Plays a loader that Sonde cannot see, and a driver that leaves its table to that loader. With "layer" it
 * takes the plug-in as Khronos's loader does. Either way it calls clFinish through Sonde, and prints the
 * status. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef cl_int Finish(cl_command_queue);
typedef cl_int InitLayer(cl_uint, const cl_icd_dispatch*, cl_uint*, const cl_icd_dispatch**,
                         const cl_properties*);

static cl_int finish(cl_command_queue queue) { return queue != NULL ? 42 : 0; }

int main(int count, char** arguments) {
  (void)arguments;
  static cl_icd_dispatch drivers, loaders;
  const intptr_t tag = 0x4F50454E434C3331;
  memcpy(&drivers, &tag, sizeof tag);
  *(Finish**)&loaders.clFinish = finish;
  const cl_icd_dispatch* queue[] = {&drivers, &loaders};
  void* plugin = dlopen(getenv("OPENCL_LAYERS"), RTLD_NOW);
  Finish* through_sonde = NULL;
  *(void**)&through_sonde = dlsym(plugin, "clFinish");
  if (count > 1) {
    InitLayer* start = NULL;
    *(void**)&start = dlsym(plugin, "clInitLayerWithProperties");
    const cl_icd_dispatch* layer = NULL;
    cl_uint entries = 0;
    if (start == NULL || start(sizeof loaders / sizeof(void*), &loaders, &entries, &layer, NULL) != 0)
      return 1;
    through_sonde = *(Finish* const*)&layer->clFinish;
  }
  printf("status %d\n", through_sonde((cl_command_queue)queue));
  return 0;
}
