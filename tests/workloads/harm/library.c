/* Built twice, with the same layout and frames of different sizes, so that a stale rule would go astray. */
void WORK(void (*burn)(void)) {
  volatile char frame[FRAME_SIZE];
  frame[0] = 0;
  burn();
  frame[FRAME_SIZE - 1] = frame[0];
}
