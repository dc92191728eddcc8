/* A Kokkos tool of the user's, which prints what it is told. */
#include <inttypes.h>
#include <stdio.h>

struct space {
  char name[64];
};

void kokkosp_init_library(int sequence, uint64_t version, uint32_t count, void* devices) {
  printf("init %d %" PRIu64 " %" PRIu32 " %d\n", sequence, version, count, devices != NULL);
}

void kokkosp_finalize_library(void) { puts("finalize"); }

void kokkosp_begin_parallel_for(const char* label, uint32_t device, uint64_t* kernel) {
  static uint64_t last = 40;
  *kernel = ++last;
  printf("begin %s on %" PRIu32 "\n", label, device);
}

void kokkosp_end_parallel_for(uint64_t kernel) { printf("end %" PRIu64 "\n", kernel); }

void kokkosp_allocate_data(struct space space, const char* label, const void* address, uint64_t bytes) {
  printf("allocate %s %s %d %" PRIu64 "\n", space.name, label, address != NULL, bytes);
}

void kokkosp_profile_event(const char* name) { printf("event %s\n", name); }
