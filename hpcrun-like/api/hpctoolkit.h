/* HPCToolkit's start and stop calls, for programs written against them. Link with -lhpctoolkit. */
#ifndef SONDE_HPCTOOLKIT_H
#define SONDE_HPCTOOLKIT_H

#ifdef __cplusplus
extern "C" {
#endif

void hpctoolkit_sampling_start(void);
void hpctoolkit_sampling_stop(void);
int hpctoolkit_sampling_is_active(void);

#ifdef __cplusplus
}
#endif

#endif
