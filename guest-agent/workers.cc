#include "guest-agent/workers.h"

#include <optional>
#include <system_error>
#include <thread>

#include "base/fail.h"

namespace hutch::agent {
namespace {

constexpr size_t kMaxIdleThreads = 2;

Workers::Reply run_step(const Workers::Step& step, const Frame& request,
                        const std::stop_token& given_up) {
  try {
    return step(request, given_up);
  } catch (const std::exception& error) {
    return {to_failure(error)};
  }
}

}  // namespace

class Workers::Handler : public CallHandler {
 public:
  Handler(Workers& workers, Call& call, Step step)
      : workers_(workers), job_(std::make_shared<Job>(Job{std::move(step), &call})) {}

  ~Handler() override {
    job_->call = nullptr;
    job_->given_up.request_stop();
    if (!is_busy_ && job_->step) {
      // Destroy the step on a worker: closing a large unfinished upload frees its blocks, which
      // would stall the loop.
      try {
        workers_.run([job = std::move(job_)] { job->step = nullptr; });
      } catch (const std::exception&) {
        // No thread could be started, so the step has been destroyed on the loop instead.
        return;
      }
    }
  }

  void on_request(const Frame& request) override {
    if (is_busy_) {
      fail_unexpected(request.header.type);
    }
    workers_.run([&loop = workers_.loop_, job = job_, header = request.header,
                  payload = std::string(to_string_view(request.payload))] {
      Reply reply = run_step(job->step, {header, to_bytes(payload)}, job->given_up.get_token());
      if (reply.is_last) {
        job->step = nullptr;
      }
      loop.post([job, reply = std::move(reply)]() mutable {
        job->reply = std::move(reply);
        if (job->call != nullptr) {
          job->call->wake();
        }
      });
    });
    is_busy_ = true;
  }

  State advance() override {
    const std::optional<Reply> reply = std::exchange(job_->reply, std::nullopt);
    if (!reply) {
      return State::kOpen;
    }
    is_busy_ = false;
    job_->call->send(reply->message);
    return reply->is_last ? State::kFinished : State::kOpen;
  }

 private:
  // Outlives the handler if the call ends first. The thread touches only `step` and `given_up`.
  struct Job {
    Step step;
    Call* call;
    std::optional<Reply> reply;
    std::stop_source given_up;
  };

  Workers& workers_;
  std::shared_ptr<Job> job_;
  bool is_busy_ = false;
};

std::unique_ptr<CallHandler> Workers::serve(Call& call, const Frame& request, Step step) {
  auto handler = std::make_unique<Handler>(*this, call, std::move(step));
  handler->on_request(request);
  return handler;
}

Workers::~Workers() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  changed_.wait(lock, [&] { return threads_ == 0; });
}

void Workers::run(std::function<void()> job) {
  {
    const std::lock_guard lock(mutex_);
    if (idle_ <= jobs_.size()) {
      try {
        std::thread([this] { work(); }).detach();
      } catch (const std::system_error&) {
        fail(ErrorCode::kOutOfMemory,
             "the sandbox is out of memory or processes; end some of its commands");
      }
      ++threads_;
      ++idle_;
    }
    jobs_.push_back(std::move(job));
  }
  changed_.notify_one();
}

void Workers::work() {
  std::unique_lock lock(mutex_);
  while (!jobs_.empty() || (!stopping_ && idle_ <= kMaxIdleThreads)) {
    if (jobs_.empty()) {
      changed_.wait(lock);
      continue;
    }
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    --idle_;
    lock.unlock();
    job();
    job = nullptr;
    lock.lock();
    ++idle_;
  }
  --idle_;
  --threads_;
  if (stopping_) {
    changed_.notify_all();
  }
}

}  // namespace hutch::agent
