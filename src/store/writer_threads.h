#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace tfeventd::store {

// Runs tasks that touch the disk. A task never waits for another: if every thread is busy, and so
// perhaps stuck, a new one starts. Threads that are not needed end. For any thread.
class WriterThreads {
 public:
  WriterThreads() = default;
  ~WriterThreads() { join(); }

  // Waits for all tasks.
  void join();

  void post(std::function<void()> task);

  // Starts a thread for tasks that found none because the system had none to give.
  void retry();

 private:
  void start_thread_if_needed();
  void work(std::list<std::jthread>::iterator self);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  std::list<std::jthread> threads_;
  std::list<std::jthread> ended_;
  size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace tfeventd::store
