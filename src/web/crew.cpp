#include "web/crew.h"

#include <thread>

namespace roost::web {
namespace {

constexpr std::size_t most_waiting_tasks = 256;

}  // namespace

Sources::Sources(const Home& home) : viewer_{home}, own_jobs_{home}, pool_{home} {
  pool_.only_watch();
  pool_.pose_as_anyone();
}

void Sources::catch_up(std::uint64_t actions) {
  if (std::exchange(actions_, actions) != actions) viewer_.forget_answers();
}

Crew::Crew(const Home& home, int threads) {
  for (int count = 0; count < threads; ++count) std::thread{[this, home] { work(home); }}.detach();
}

bool Crew::take(Task task) {
  const std::lock_guard lock{mutex_};
  if (tasks_.size() == most_waiting_tasks) return false;
  tasks_.push_back(std::move(task));
  has_task_.notify_one();
  return true;
}

void Crew::work(const Home& home) {
  Sources sources{home};
  for (;;) {
    std::unique_lock lock{mutex_};
    has_task_.wait(lock, [this] { return !tasks_.empty(); });
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task(sources);
  }
}

}  // namespace roost::web
