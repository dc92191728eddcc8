/* What these calls do without Sonde. Under it, the preloaded runtime's definitions come first. */
#include "hpctoolkit.h"

void hpctoolkit_sampling_start(void) {}
void hpctoolkit_sampling_start_(void) {}
void hpctoolkit_sampling_start__(void) {}
void hpctoolkit_sampling_stop(void) {}
void hpctoolkit_sampling_stop_(void) {}
void hpctoolkit_sampling_stop__(void) {}
int hpctoolkit_sampling_is_active(void) { return 0; }
int hpctoolkit_sampling_is_active_(void) { return 0; }
int hpctoolkit_sampling_is_active__(void) { return 0; }
