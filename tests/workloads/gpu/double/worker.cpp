// CUPTI's own thread, which hands back the buffers. A fork's child does not have it, and CUPTI does not know.
#include <pthread.h>

#include <condition_variable>
#include <thread>

#include "double.hpp"

namespace cuda_double {
namespace {

struct Worker {
  std::mutex lock;
  std::condition_variable changed;
  std::uint64_t asked = 0, done = 0;
  Delivery most = Delivery::full;
  bool is_running = false, must_end = false;
};

Worker& worker = *new Worker;

void serve() {
  std::unique_lock locked(worker.lock);
  while (true) {
    worker.changed.wait(locked, [] { return worker.done < worker.asked || worker.must_end; });
    if (worker.done == worker.asked) break;
    const std::uint64_t asked = worker.asked;
    const Delivery delivery = std::exchange(worker.most, Delivery::full);
    locked.unlock();
    deliver(delivery);
    locked.lock();
    worker.done = asked;
    worker.changed.notify_all();
  }
  worker.is_running = false;
}

}  // namespace

// It ends with the thread that started it, or it would keep a process whose main thread has left.
void start_worker() {
  const std::lock_guard locked(worker.lock);
  if (worker.must_end || std::exchange(worker.is_running, true)) return;
  std::thread(&serve).detach();
  pthread_key_t key{};
  pthread_key_create(&key, [](void* /*unused*/) {
    const std::lock_guard ending(worker.lock);
    worker.must_end = true;
    worker.changed.notify_all();
  });
  pthread_setspecific(key, &worker);
}

void ask_worker(Delivery delivery) {
  std::unique_lock locked(worker.lock);
  if (!worker.is_running) {
    locked.unlock();
    return deliver(delivery);
  }
  const std::uint64_t asked = ++worker.asked;
  worker.most = std::max(worker.most, delivery);
  worker.changed.notify_all();
  if (delivery != Delivery::full) worker.changed.wait(locked, [&] { return worker.done >= asked; });
}

}  // namespace cuda_double
