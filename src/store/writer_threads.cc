#include "store/writer_threads.h"

#include <system_error>

namespace tfeventd::store {

void WriterThreads::join() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  for (const auto& sleeper : sleepers_) sleeper->notify_one();
  all_ended_.wait(lock, [this] { return threads_.empty(); });
  ended_.clear();
}

void WriterThreads::post(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  start_thread_if_needed();
  if (sleepers_.empty()) return;
  const auto sleeper = std::move(sleepers_.back());
  sleepers_.pop_back();
  lock.unlock();
  sleeper->notify_one();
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
  const auto wake = std::make_shared<std::condition_variable>();
  std::unique_lock lock(mutex_);
  for (bool timed_out = false; !tasks_.empty() || !(stopping_ || timed_out);) {
    if (tasks_.empty()) {
      sleepers_.push_back(wake);
      timed_out = wake->wait_for(lock, linger_) == std::cv_status::timeout;
      std::erase(sleepers_, wake);
      continue;
    }
    timed_out = false;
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
  if (stopping_) all_ended_.notify_all();
}

}  // namespace tfeventd::store
