#include "store/writer_threads.h"

#include <system_error>

namespace tfeventd::store {

void WriterThreads::join() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  changed_.wait(lock, [this] { return threads_.empty(); });
  ended_.clear();
}

void WriterThreads::post(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    start_thread_if_needed();
  }
  changed_.notify_one();
}

void WriterThreads::retry() {
  const std::lock_guard lock(mutex_);
  start_thread_if_needed();
}

void WriterThreads::start_thread_if_needed() {
  ended_.clear();
  while (idle_ < tasks_.size()) {
    const auto self = threads_.emplace(threads_.end());
    try {
      *self = std::jthread([this, self] { work(self); });
    } catch (const std::system_error&) {
      threads_.erase(self);
      return;
    }
    ++idle_;
  }
}

void WriterThreads::work(std::list<std::jthread>::iterator self) {
  constexpr std::chrono::seconds kLinger(10);
  std::unique_lock lock(mutex_);
  while (changed_.wait_for(lock, kLinger, [this] { return stopping_ || !tasks_.empty(); }) &&
         !tasks_.empty()) {
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    --idle_;
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
    ++idle_;
  }
  --idle_;
  ended_.splice(ended_.end(), threads_, self);
  if (stopping_) changed_.notify_all();
}

}  // namespace tfeventd::store
