// Messages and collectives of every kind, for the record that matches them across ranks. Each message holds
// its number among those with its communicator, sender, receiver and tag. A rank writes what it has received,
// in the order of posting, to received-RANK.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
enum { COMMS = 3, TAGS = 3, MOST_RANKS = 8, BATCH = 12 };

static int rank, size, left, right;
static FILE* received;

static void note(const int* message) { fprintf(received, "%d %d %d\n", message[0], message[1], message[2]); }

static void complete(int count, MPI_Request* requests, int way) {
  int flag = 0, done = 0, indices[2 * BATCH];
  if (way == 0) MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  for (int index = count - 1; way == 1 && index >= 0; --index) MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
  while (way == 2 && done != MPI_UNDEFINED) MPI_Waitany(count, requests, &done, MPI_STATUS_IGNORE);
  while (way == 3 && done != MPI_UNDEFINED)
    MPI_Testsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
  while (way == 4 && !flag) MPI_Testall(count, requests, &flag, MPI_STATUSES_IGNORE);
}

// All ranks draw the same batches. Wildcards are posted last, unless there is only one channel to take from.
static void batches(void) {
  static int sent[COMMS][MOST_RANKS][TAGS];
  MPI_Comm comms[COMMS] = {WORLD};
  MPI_Comm_dup(WORLD, &comms[1]);
  MPI_Comm_split(WORLD, 0, -rank, &comms[2]);
  unsigned seed = 1;
  for (int round = 0; round < 30; ++round) {
    int in[BATCH][3], out[BATCH][3], to[BATCH], posted = 0, sending = 0;
    MPI_Request requests[2 * BATCH];
    const int comm = rand_r(&seed) % COMMS, is_one_channel = round % 3 == 0;
    int from = 0, target = 0, tag = 0;
    for (int nth = 0; nth < BATCH; ++nth) {
      if (nth == 0 || !is_one_channel)
        from = rand_r(&seed) % size, target = rand_r(&seed) % size, tag = rand_r(&seed) % TAGS;
      const int is_wild = is_one_channel ? rand_r(&seed) % 2 : nth >= BATCH / 2;
      const int source = is_wild ? MPI_ANY_SOURCE : comm == 2 ? size - 1 - from : from;
      if (target == rank) {
        MPI_Irecv(in[posted], 3, MPI_INT, source, is_wild ? MPI_ANY_TAG : tag, comms[comm],
                  &requests[posted]);
        ++posted;
      }
      if (from != rank) continue;
      memcpy(out[sending], (int[]){rank, tag, sent[comm][target][tag]++}, sizeof *out);
      to[sending++] = comm == 2 ? size - 1 - target : target;
    }
    for (int nth = 0; nth < sending; ++nth) {
      (nth % 2 ? MPI_Issend : MPI_Isend)(out[nth], 3, MPI_INT, to[nth], out[nth][1], comms[comm],
                                         &requests[posted + nth]);
    }
    complete(posted + sending, requests, round % 5);
    for (int nth = 0; nth < posted; ++nth) note(in[nth]);
    MPI_Barrier(WORLD);
  }
}

static void others(void) {
  int in[3], out[3] = {rank, 7, 0}, flag = 0;
  MPI_Request requests[2];
  MPI_Irecv(in, 3, MPI_INT, left, 7, WORLD, requests);
  MPI_Cancel(requests);
  MPI_Wait(requests, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  MPI_Sendrecv(out, 3, MPI_INT, MPI_PROC_NULL, 7, in, 3, MPI_INT, MPI_PROC_NULL, 7, WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(out, 3, MPI_INT, right, 7, in, 3, MPI_INT, MPI_ANY_SOURCE, 7, WORLD, MPI_STATUS_IGNORE);
  note(in);
  MPI_Recv_init(in, 3, MPI_INT, left, 7, WORLD, &requests[0]);
  MPI_Send_init(out, 3, MPI_INT, right, 7, WORLD, &requests[1]);
  for (out[2] = 1; out[2] < 4; ++out[2]) {
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    note(in);
  }
  for (int nth = 0; nth < 2; ++nth) MPI_Request_free(&requests[nth]);
  for (; out[2] < 7; ++out[2]) {
    MPI_Message message;
    MPI_Isend(out, 3, MPI_INT, right, 7, WORLD, requests);
    if (out[2] == 4) MPI_Probe(MPI_ANY_SOURCE, 7, WORLD, MPI_STATUS_IGNORE);
    while (out[2] == 5 && !flag) MPI_Iprobe(left, 7, WORLD, &flag, MPI_STATUS_IGNORE);
    if (out[2] < 6) MPI_Recv(in, 3, MPI_INT, left, 7, WORLD, MPI_STATUS_IGNORE);
    if (out[2] == 6) MPI_Mprobe(left, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
    if (out[2] == 6) MPI_Mrecv(in, 3, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    note(in);
  }
}

static void collectives(void) {
  int value = 0, result[MOST_RANKS], zero = 0;
  MPI_Comm reversed, copy, half, line, ring, both, merged, pair;
  MPI_Request request;
  MPI_Comm_split(WORLD, 0, -rank, &reversed);
  MPI_Bcast(&value, 1, MPI_INT, 0, reversed);
  MPI_Scan(&value, result, 1, MPI_INT, MPI_SUM, reversed);
  MPI_Comm_free(&reversed);
  MPI_Comm_idup(WORLD, &copy, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Ireduce(&value, result, 1, MPI_INT, MPI_SUM, 1, copy, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Cart_create(WORLD, 1, &size, &zero, 0, &line);
  MPI_Neighbor_allgather(&value, 1, MPI_INT, result, 1, MPI_INT, line);
  MPI_Dist_graph_create_adjacent(WORLD, 1, &left, &size, 1, &right, &size, MPI_INFO_NULL, 0, &ring);
  MPI_Ineighbor_allgather(&value, 1, MPI_INT, result, 1, MPI_INT, ring, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_split(WORLD, rank > 0, 0, &half);
  MPI_Intercomm_create(half, 0, WORLD, rank == 0, 9, &both);
  int in[3], out[3] = {rank, 8, 0};
  if (rank < 2) {
    MPI_Sendrecv(out, 3, MPI_INT, 0, 8, in, 3, MPI_INT, 0, 8, both, MPI_STATUS_IGNORE);
    note(in);
  }
  MPI_Intercomm_merge(both, rank > 0, &merged);
  MPI_Allreduce(&value, result, 1, MPI_INT, MPI_SUM, merged);
  MPI_Group everyone, two;
  MPI_Comm_group(WORLD, &everyone);
  MPI_Group_incl(everyone, 2, (int[]){1, 0}, &two);
  for (int nth = 0; nth < 2 && rank < 2; ++nth) {
    MPI_Comm_create_group(WORLD, two, 0, &pair);
    MPI_Barrier(pair);
  }
#if MPI_VERSION >= 4
  MPI_Allreduce_init(&value, result, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
  for (int nth = 0; nth < 2; ++nth) MPI_Start(&request), MPI_Wait(&request, MPI_STATUS_IGNORE);
#endif
  MPI_Win window;
  MPI_Win_create(result, sizeof result, 1, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

static __attribute__((noinline)) void nap(void) {
  usleep(300000);
  asm volatile("");
}

static __attribute__((noinline)) void work(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
    for (volatile int step = 0; step < 100000; ++step) continue;
  }
}

static void late(void) {
  int flag = 0;
  MPI_Request request;
  MPI_Barrier(WORLD);
  if (rank == 0) nap(), work();
  MPI_Ibarrier(WORLD, &request);
  while (!flag) MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
  MPI_Pcontrol(0);
  MPI_Barrier(WORLD);
  MPI_Pcontrol(1);
  MPI_Barrier(WORLD);
}

static void* with_self(void* tag_of_thread) {
  for (int nth = 0, in; nth < (tag_of_thread != NULL ? 2000 : 200000); ++nth) {
    const int tag = tag_of_thread != NULL ? *(int*)tag_of_thread : nth % 32000;
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_INT, rank, tag, WORLD, &request);
    MPI_Send(&nth, 1, MPI_INT, rank, tag, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    // Without a rest, the few windows that fit could all miss so short a run.
    if (nth % 500 == 0) usleep(2000);
  }
  return NULL;
}

static void threads(void) {
  pthread_t all[3];
  static int tags[] = {0, 1, 2};
  for (int nth = 0; nth < 3; ++nth) pthread_create(&all[nth], NULL, with_self, &tags[nth]);
  for (int nth = 0; nth < 3; ++nth) pthread_join(all[nth], NULL);
}

static void many_tags(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  with_self(NULL);
  for (int tag = 0, in; tag < 100; ++tag)
    MPI_Sendrecv(&tag, 1, MPI_INT, rank, tag, &in, 1, MPI_INT, rank, tag, copy, MPI_STATUS_IGNORE);
}

static void call_often(void) {
  for (const double end = MPI_Wtime() + 3; MPI_Wtime() < end; MPI_Barrier(WORLD)) {
    for (volatile int step = 0; step < 20000; ++step) continue;
  }
}

int main(int count, char** words) {
  int provided;
  const int is_threaded = strcmp(words[1], "threads") == 0;
  MPI_Init_thread(&count, &words, is_threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
  char name[32];
  snprintf(name, sizeof name, "received-%d", rank);
  received = fopen(name, "w");
  if (is_threaded) threads();
  if (strcmp(words[1], "all") == 0) batches(), others(), collectives();
  if (strcmp(words[1], "late") == 0) late();
  if (strcmp(words[1], "many_tags") == 0) many_tags();
  if (strcmp(words[1], "often") == 0) call_often();
  if (strcmp(words[1], "unending") == 0) {
    printf("%d\n", getpid());
    fflush(stdout);
    for (;;) with_self(NULL);
  }
  return MPI_Finalize();
}
